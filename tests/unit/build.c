#include "build.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"

#define GRAPH_ID "00000000-0000-4000-8000-000000000001"
#define V1_DEVICE "_tfdbg_device_,job_localhost,replica_0,task_0,device_CPU_0"

static uint8_t *extend(struct bytes *out, size_t size) {
    if (!out->data || out->size + size > out->capacity) {
        out->capacity = MAX(out->size + size + 64, 2 * out->capacity);
        uint8_t *grown = scratch(out->capacity);
        out->data = out->data ? memcpy(grown, out->data, out->size) : grown;
    }
    out->size += size;
    return out->data + out->size - size;
}

void put_raw(struct bytes *out, const void *data, size_t size) {
    uint8_t *room = extend(out, size);
    if (size)
        memcpy(room, data, size);
}

void put_varint(struct bytes *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *extend(out, 1) = (uint8_t)(value | 0x80);
    *extend(out, 1) = (uint8_t)value;
}

struct bytes bytes_of(const void *data, size_t size) {
    return (struct bytes){scratch_copy(data, size), size, size};
}

struct bytes random_bytes(size_t size) {
    struct bytes bytes = {scratch(size), size, size};
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        const uint64_t bits = random_bits();
        memcpy(bytes.data + at, &bits, MIN(sizeof bits, size - at));
    }
    return bytes;
}

void put_number(struct bytes *out, unsigned field, uint64_t value) {
    put_varint(out, VARINT_FIELD(field));
    put_varint(out, value);
}

void put_double(struct bytes *out, unsigned field, double value) {
    put_varint(out, FIXED64_FIELD(field));
    put_raw(out, &value, sizeof value);
}

static void put_delimited(struct bytes *out, unsigned field, const void *data, size_t size) {
    put_varint(out, BYTES_FIELD(field));
    put_varint(out, size);
    put_raw(out, data, size);
}

void put_bytes(struct bytes *out, unsigned field, struct bytes value) {
    put_delimited(out, field, value.data, value.size);
}

void put_text(struct bytes *out, unsigned field, const char *text) {
    put_delimited(out, field, text, strlen(text));
}

struct bytes wrap(unsigned field, struct bytes value) {
    struct bytes message = {0};
    put_bytes(&message, field, value);
    return message;
}

struct bytes tensor_head(uint64_t dtype, const int64_t *dims, int rank) {
    struct bytes proto = {0}, shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        struct bytes dim = {0};
        if (dims[axis])
            put_number(&dim, 1, (uint64_t)dims[axis]);
        put_bytes(&shape, 2, dim);
    }
    put_number(&proto, 1, dtype);
    put_bytes(&proto, 2, shape);
    return proto;
}

struct bytes vector_head(uint64_t dtype, int64_t size) {
    return tensor_head(dtype, &size, 1);
}

struct bytes vector_proto(enum dtype_number dtype, const void *elements, size_t count) {
    struct bytes proto = vector_head(dtype, (int64_t)count);
    put_delimited(&proto, 4, elements, count * dtype_from_number(dtype)->width);
    return proto;
}

struct bytes node_def(const char *name, const char *op, const char *inputs) {
    struct bytes node = {0};
    put_text(&node, 1, name);
    put_text(&node, 2, op);
    for (size_t size; *inputs; inputs += size + (inputs[size] == ' ')) {
        size = strcspn(inputs, " ");
        put_delimited(&node, 3, inputs, size);
    }
    return node;
}

struct window *whole_window(struct bytes bytes) {
    const struct window window = {.bytes = scratch_copy(bytes.data, bytes.size),
                                  .size = bytes.size};
    return scratch_copy(&window, sizeof window);
}

struct awkward_window {
    struct window window;
    struct bytes file;
    uint8_t *room; /* as large as the file; what is held lies at its end */
};

static bool slide_awkwardly(struct window *window, uint64_t offset, size_t size,
                            struct error *error) {
    (void)error;
    struct awkward_window *awkward = (struct awkward_window *)window;
    const struct bytes *file = &awkward->file;
    CHECK(offset <= file->size && size <= file->size - offset);
    uint8_t *end = awkward->room + file->size;
    const size_t before = random_below(3), after = random_below(12);
    memset(end - window->size, 0xa5, window->size);
    window->start = offset - MIN(before, offset);
    window->size = MIN(offset + size + after, file->size) - window->start;
    window->bytes = memcpy(end - window->size, file->data + window->start, window->size);
    return true;
}

struct window *awkward_window(struct bytes bytes) {
    struct awkward_window *awkward = scratch(sizeof *awkward);
    *awkward = (struct awkward_window){{.slide = slide_awkwardly}, bytes, scratch(bytes.size)};
    return &awkward->window;
}

void seal_tfrecord(uint8_t *data, size_t size) {
    const uint32_t crc = crc32c_for(cpu_level())(0, data, size);
    const uint32_t masked = ((crc >> 15) | (crc << 17)) + 0xa282ead8u;
    memcpy(data + size, &masked, sizeof masked);
}

static void put_sealed(struct bytes *file, const void *data, size_t size) {
    put_raw(file, data, size);
    seal_tfrecord(extend(file, sizeof(uint32_t)) - size, size);
}

void put_tfrecord(struct bytes *file, struct bytes data) {
    put_sealed(file, &data.size, sizeof data.size);
    put_sealed(file, data.data, data.size);
}

struct bytes read_file(const char *path) {
    struct stat status;
    const int file = open(path, O_RDONLY);
    if (file < 0 || fstat(file, &status) != 0)
        fail_at(PLACE(path), "cannot be read: %s", strerror(errno));
    const size_t size = (size_t)status.st_size;
    const struct bytes bytes = {scratch(size), size, size};
    CHECK_INT(read(file, bytes.data, size), size);
    close(file);
    return bytes;
}

static void make_parents(const char *path) {
    char *copy = scratch_format("%s", path);
    for (char *slash = copy + strlen(test_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        CHECK(mkdir(copy, 0700) == 0 || errno == EEXIST);
        *slash = '/';
    }
}

void write_file(const char *path, struct bytes bytes) {
    make_parents(path);
    /* No O_TRUNC: ext4 flushes a file that was emptied and rewritten, which is slow. */
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    CHECK(file >= 0);
    if (bytes.size)
        CHECK_INT(write(file, bytes.data, bytes.size), bytes.size);
    CHECK_INT(ftruncate(file, (off_t)bytes.size), 0);
    close(file);
}

void add_event(struct file_set *set, enum set_file file, int64_t time, unsigned field,
               struct bytes body) {
    struct bytes event = {0};
    put_double(&event, 1, (double)(START_US + time) / 1e6);
    put_bytes(&event, field, body);
    put_tfrecord(&set->files[file], event);
}

struct file_set new_set(const char *version, const char *run_id) {
    struct file_set set = {0};
    struct bytes metadata = {0};
    put_text(&metadata, 1, version);
    put_text(&metadata, 2, "debug.Event:1");
    if (run_id)
        put_text(&metadata, 3, run_id);
    add_event(&set, METADATA, 0, 3, metadata);
    return set;
}

static void start_program(struct file_set *set) {
    struct bytes source = {0}, place = {0}, frame = {0}, graph = {0};
    put_text(&source, 1, "/home/user/project/train.py");
    add_event(set, SOURCE_FILES, 0, 4, source);
    put_number(&place, 2, 1);
    put_text(&frame, 1, "frame");
    put_bytes(&frame, 2, place);
    add_event(set, STACK_FRAMES, 0, 6, frame);
    put_text(&graph, 1, GRAPH_ID);
    put_text(&graph, 2, "train");
    add_event(set, GRAPHS, 0, 8, graph);
}

void add_op(struct file_set *set, const char *type, const char *name, int32_t output_id) {
    struct bytes op = {0};
    if (!set->files[GRAPHS].size)
        start_program(set);
    put_text(&op, 1, type);
    put_text(&op, 2, name);
    put_text(&op, 3, "train");
    put_text(&op, 4, GRAPH_ID);
    put_number(&op, 7, 1);
    put_number(&op, 9, (uint64_t)(int64_t)output_id);
    add_event(set, GRAPHS, 0, 7, op);
}

void add_trace(struct file_set *set, int64_t time, const char *name, enum debug_mode mode,
               struct bytes tensor) {
    struct bytes trace = {0};
    put_text(&trace, 1, GRAPH_ID);
    put_text(&trace, 2, name);
    put_number(&trace, 4, mode);
    put_bytes(&trace, 5, tensor);
    add_event(set, TRACES, time, 10, trace);
}

struct bytes execution(const char *type, int64_t first_id, enum debug_mode mode,
                       const struct bytes *tensors, size_t count) {
    struct bytes body = {0}, ids = {0};
    for (size_t slot = 0; slot < count; slot++)
        put_varint(&ids, (uint64_t)first_id + slot);
    put_text(&body, 1, type);
    put_number(&body, 2, count);
    put_bytes(&body, 5, ids);
    put_number(&body, 6, mode);
    for (size_t slot = 0; slot < count; slot++)
        put_bytes(&body, 7, tensors[slot]);
    return body;
}

void add_execution(struct file_set *set, int64_t time, struct bytes body) {
    add_event(set, EXECUTIONS, time, 9, body);
}

const char *set_path(const char *host, enum set_file file) {
    static const char *const suffixes[SET_FILE_COUNT] = {"metadata",     "source_files",
                                                         "stack_frames", "graphs",
                                                         "execution",    "graph_execution_traces"};
    return scratch_format("%s/tfdbg_events.1700000000.%s.%s", test_folder(), host, suffixes[file]);
}

void write_set(const struct file_set *set, const char *host) {
    for (enum set_file file = METADATA; file < SET_FILE_COUNT; file++)
        write_file(set_path(host, file), set->files[file]);
}

static const char *write_v1_event(const char *stem, int64_t time, const char *suffix,
                                  unsigned field, struct bytes body) {
    const char *path =
        scratch_format("%s/%s_%" PRId64 "%s", test_folder(), stem, START_US + time, suffix);
    struct bytes event = {0};
    put_double(&event, 1, (double)(START_US + time));
    put_bytes(&event, field, body);
    write_file(path, event);
    return path;
}

const char *write_v1_metadata(int64_t time, int run) {
    struct bytes log = {0};
    put_text(&log, 2,
             scratch_format("{\"global_step\":-1,\"session_run_index\":%d,\"input_names\":[],"
                            "\"output_names\":[\"loss:0\"],\"target_nodes\":[]}",
                            run));
    return write_v1_event(scratch_format("_tfdbg_core_metadata_sessionrun%014d", run), time, "", 6,
                          log);
}

const char *write_v1_graph(int64_t time, struct bytes graph_def) {
    return write_v1_event(V1_DEVICE "/_tfdbg_graph_hash1", time, "", 4, graph_def);
}

const char *write_v1_tensor(int64_t time, const char *suffix, const char *node,
                            struct bytes tensor) {
    struct bytes value = {0};
    put_text(&value, 1, node);
    put_text(&value, 7, scratch_format("%s:0:DebugIdentity", node));
    put_bytes(&value, 8, tensor);
    return write_v1_event(scratch_format(V1_DEVICE "/%s_0_DebugIdentity", node), time, suffix, 5,
                          wrap(1, value));
}
