#include "random_dump.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/field_numbers.h"
#include "dump/v1_writer.h"
#include "pack/writer.h"

static const struct dtype *random_dtype(void) {
    for (;;) {
        const struct dtype *dtype = dtype_from_number(
            random_below(3) ? (uint64_t)random_between(DT_FLOAT32, DT_UINT4) : DT_FLOAT32);
        if (dtype->class <= CLASS_STRING)
            return dtype;
    }
}

static void choose_shape(struct random_tensor *tensor, int64_t largest) {
    const bool is_large = !random_below(12) && tensor->dtype->class != CLASS_STRING;
    int64_t room = is_large ? largest : MIN(largest, 40);
    tensor->rank = (int)random_below(COUNT_OF(tensor->dims) + 1);
    tensor->size = 1;
    for (int axis = 0; axis < tensor->rank; axis++) {
        tensor->dims[axis] = random_below(20) ? random_between(1, room) : 0;
        tensor->size *= tensor->dims[axis];
        room /= MAX(tensor->dims[axis], 1);
    }
}

/* numpy pads a string with NULs, so none ends in one. */
static struct bytes random_values(const struct random_tensor *tensor) {
    const struct dtype *dtype = tensor->dtype;
    struct bytes values = {0};
    if (dtype->class == CLASS_STRING) {
        for (int64_t i = 0; i < tensor->size; i++) {
            const struct bytes string = random_bytes(random_below(9));
            if (string.size)
                string.data[string.size - 1] |= 1;
            put_bytes(&values, 1, string);
        }
        return values;
    }
    values = random_bytes((size_t)tensor->size * dtype->width);
    const bool is_narrow = dtype->number == DT_INT4 || dtype->number == DT_UINT4;
    for (size_t i = 0; (is_narrow || dtype->class == CLASS_BOOL) && i < values.size; i++)
        values.data[i] &= is_narrow ? 7 : 1;
    return values;
}

struct random_dump random_dump(int64_t steps, size_t nodes, int64_t largest) {
    struct random_dump dump = {.count = (size_t)steps * nodes};
    dump.tensors = scratch(dump.count * sizeof *dump.tensors);
    for (size_t i = 0; i < dump.count; i++) {
        struct random_tensor *tensor = &dump.tensors[i];
        if (i && !random_below(8)) {
            *tensor = dump.tensors[random_below(i)];
        } else {
            tensor->dtype = random_dtype();
            choose_shape(tensor, largest);
            tensor->values = random_values(tensor);
        }
        tensor->node = scratch_format("scope_%zu/node_%zu", i % nodes % 3, i % nodes);
        tensor->step = (int64_t)(i / nodes);
    }
    return dump;
}

static struct bytes proto_of(const struct random_tensor *tensor) {
    struct bytes proto = tensor_head(tensor->dtype->number, tensor->dims, tensor->rank);
    const struct bytes values = tensor->values;
    if (tensor->dtype->class != CLASS_STRING) {
        put_bytes(&proto, PB_TENSOR_CONTENT, values);
        return proto;
    }
    for (size_t at = 0; at < values.size; at += 2 + values.data[at + 1])
        put_bytes(&proto, PB_TENSOR_STRINGS, bytes_of(values.data + at + 2, values.data[at + 1]));
    return proto;
}

static void write_v1(const struct random_dump *dump, const char *path) {
    struct v1_writer writer = {.outlet.root = path};
    struct bytes graph = {0};
    for (size_t i = 0; i < dump->count && !dump->tensors[i].step; i++)
        put_bytes(&graph, 1, node_def(dump->tensors[i].node, "Relu", ""));
    CHECK_OK(outlet_open(&writer.outlet, &last_error));
    CHECK_OK(v1_write_graph(&writer, LOCAL_CPU, graph.data, graph.size, &last_error));
    for (size_t i = 0; i < dump->count; i++) {
        const struct random_tensor *tensor = &dump->tensors[i];
        const struct bytes proto = proto_of(tensor);
        const size_t head = random_below(proto.size + 1);
        const struct v1_tensor pieces = {LOCAL_CPU, tensor->node,     "DebugIdentity",
                                         0,         proto.data,       proto.data + head,
                                         head,      proto.size - head};
        if (!i || tensor->step != tensor[-1].step)
            CHECK_OK(v1_write_run(&writer, &(struct v1_run){.step = tensor->step}, &last_error));
        CHECK_OK(v1_write_tensor(&writer, &pieces, &last_error));
    }
    v1_writer_close(&writer);
}

static void write_v2(const struct random_dump *dump, const char *path) {
    struct file_set set = new_set("debug.Event:1", "run");
    for (size_t i = 0; i < dump->count; i++) {
        const struct random_tensor *tensor = &dump->tensors[i];
        if (!tensor->step)
            add_op(&set, "Relu", tensor->node, (int32_t)i + 1);
        add_trace(&set, (int64_t)i + 1, tensor->node, FULL_TENSOR, proto_of(tensor));
    }
    for (enum set_file file = 0; file < SET_FILE_COUNT; file++)
        write_file(scratch_format("%s/%s", path, basename(set_path("host", file))),
                   set.files[file]);
}

const char *write_random_dump(const struct random_dump *dump, enum dump_format format,
                              const char *name) {
    const char *path = scratch_format("%s/%s-v%d", test_folder(), name, format + 1);
    (format == FORMAT_V1 ? write_v1 : write_v2)(dump, path);
    return path;
}

const char *write_pack(const char *path, unsigned threads, const char *name) {
    static const struct selection everything;
    const struct pack_request request = {
        .selection = &everything, .depth = UNKNOWN, .report = refuse_damage, .lose = refuse_damage};
    struct pack_plan plan = {.dump = dump_open(path, threads, &last_error), .request = &request};
    const char *pack = scratch_format("%s-%s.tar.zst", path, name);
    struct pack_output output = {open(pack, O_WRONLY | O_CREAT | O_EXCL, 0600), pack, DEFAULT_LEVEL,
                                 NULL, 0};
    CHECK_OK(plan.dump && pack_plan_make(&plan, &last_error));
    CHECK_OK(pack_write(&plan, &output, &last_error));
    close(output.file);
    pack_plan_release(&plan);
    dump_close(plan.dump);
    return pack;
}
