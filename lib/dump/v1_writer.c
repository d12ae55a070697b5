#include "dump/v1_writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/field_numbers.h"
#include "base/json_field.h"
#include "base/map.h"
#include "base/text.h"
#include "dump/v1/layout.h"

/* These leave room for a device, and for a slot, a debug op and a time. */
enum { LONGEST_NODE = PATH_MAX - 512, LONGEST_LEAF = NAME_MAX - 50 };

bool v1_can_name(const char *node) {
    if (strlen(node) > LONGEST_NODE || *node == '/')
        return false;
    for (size_t size;; node += size + 1) {
        size = strcspn(node, "/");
        if (size > (node[size] ? NAME_MAX : LONGEST_LEAF) || starts_with(node, "../") ||
            starts_with(node, "_tfdbg_"))
            return false;
        if (!node[size])
            return true;
    }
}

static bool encode_time(struct encoder *event, int64_t time_us) {
    const double time = (double)time_us;
    return encode_varint(event, FIXED64_FIELD(PB_EVENT_WALL_TIME)) &&
           encode_bytes(event, &time, sizeof time);
}

static bool start_event(struct v1_writer *writer, struct error *error) {
    const int64_t now = wall_ns() / 1000;
    writer->time_us = MAX(writer->time_us + 1, now);
    writer->event.bytes.count = 0;
    writer->event.error = error;
    return encode_time(&writer->event, writer->time_us);
}

/* ROOT/DEVICE/NAME_TIME, where the first two may be absent. */
static void PRINTF_LIKE(4, 5) format_path(char path[PATH_MAX], struct v1_place place,
                                          const char *device, const char *format, ...) {
    char *end = place.root ? stpcpy(stpcpy(path, place.root), "/") : path;
    const int prefix =
        device ? snprintf(end, NAME_MAX, "_tfdbg_device_%.*s/", V1_LONGEST_DEVICE, device) : 0;
    for (int i = 0; i + 1 < prefix; i++)
        end[i] = (char)(end[i] == '/' ? ',' : end[i] == ':' ? '_' : end[i]);
    end += prefix;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(end, (size_t)(path + PATH_MAX - end), format, arguments);
    va_end(arguments);
    end += strlen(end);
    snprintf(end, (size_t)(path + PATH_MAX - end), "_%" PRId64, place.time_us);
}

void v1_graph_path(char path[PATH_MAX], struct v1_place place, const char *device, uint64_t hash) {
    format_path(path, place, device, "_tfdbg_graph_hash%" PRIu64, hash);
}

void v1_run_path(char path[PATH_MAX], struct v1_place place, int64_t session_run_index) {
    format_path(path, place, NULL, V1_RUN_PREFIX "%014" PRId64, session_run_index);
}

static void tensor_path(char path[PATH_MAX], struct v1_place place,
                        const struct v1_tensor *tensor) {
    format_path(path, place, tensor->device, "%s_%zu_%s", tensor->node, tensor->slot,
                tensor->debug_op);
}

static struct v1_place own_place(const struct v1_writer *writer) {
    return (struct v1_place){NULL, writer->time_us};
}

/* The file holds the event and then the rest. */
static bool write_event(struct v1_writer *writer, char *path, const void *rest, size_t rest_size,
                        struct error *error) {
    const struct file_pieces pieces = {writer->event.bytes.items, rest, writer->event.bytes.count,
                                       rest_size};
    return outlet_put(&writer->outlet, path, &pieces, error);
}

bool v1_write_graph(struct v1_writer *writer, const char *device, const void *graph_def,
                    size_t size, struct error *error) {
    char path[PATH_MAX];
    if (!start_event(writer, error))
        return false;
    v1_graph_path(path, own_place(writer), device, hash_bytes(graph_def, size, 0));
    return encode_varint(&writer->event, BYTES_FIELD(PB_EVENT_GRAPH_DEF)) &&
           encode_varint(&writer->event, size) && write_event(writer, path, graph_def, size, error);
}

/* These two take their value, and the object stays NULL after a failure. */
static void add_member(struct json_object **object, const char *key, struct json_object *value) {
    if (*object && value && !json_object_object_add(*object, key, value))
        return;
    json_object_put(value);
    json_object_put(*object);
    *object = NULL;
}

static bool encode_json(struct encoder *event, uint32_t number, struct json_object *object) {
    if (!object)
        return out_of_memory(event->error);
    const char *text = json_format(object, JSON_C_TO_STRING_NOSLASHESCAPE, event->error);
    const bool ok = text && encode_text(event, number, text);
    json_object_put(object);
    return ok;
}

static struct json_object *list_of(const char *const *names, size_t count) {
    struct json_object *list = json_object_new_array();
    for (size_t i = 0; list && i < count; i++) {
        struct json_object *name = json_object_new_string(names[i]);
        if (!name || json_object_array_add(list, name)) {
            json_object_put(name);
            json_object_put(list);
            return NULL;
        }
    }
    return list;
}

bool v1_write_run(struct v1_writer *writer, const struct v1_run *run, struct error *error) {
    char path[PATH_MAX];
    size_t start;
    if (run->step >= V1_MOST_STEPS)
        return FAIL(error, FAULT_FATAL, "%s: a dump has at most %d steps", writer->outlet.root,
                    V1_MOST_STEPS);
    outlet_start_step(&writer->outlet, run->step);
    if (!start_event(writer, error) || !encode_open(&writer->event, PB_EVENT_LOG, &start))
        return false;
    struct json_object *object = json_object_new_object();
    add_member(&object, "global_step", json_object_new_int64(run->step));
    add_member(&object, "session_run_index", json_object_new_int64(run->step));
    add_member(&object, "executor_step_index", json_object_new_int64(run->step));
    add_member(&object, "input_names", list_of(run->feeds, run->feed_count));
    add_member(&object, "output_names", list_of(run->fetches, run->fetch_count));
    add_member(&object, "target_nodes", list_of(run->targets, run->target_count));
    if (!encode_json(&writer->event, PB_LOG_TEXT, object))
        return false;
    encode_close(&writer->event, start);
    format_path(path, own_place(writer), NULL, V1_RUN_PREFIX "%014" PRId64 V1_OWN_STEP_MARK,
                run->step);
    return write_event(writer, path, NULL, 0, error);
}

static bool encode_metadata(struct encoder *event, const struct v1_tensor *tensor) {
    size_t metadata, plugin;
    if (!encode_open(event, PB_VALUE_METADATA, &metadata) ||
        !encode_open(event, PB_METADATA_PLUGIN, &plugin) ||
        !encode_text(event, PB_PLUGIN_NAME, "debugger"))
        return false;
    struct json_object *object = json_object_new_object();
    add_member(&object, "device", json_object_new_string(tensor->device));
    add_member(&object, "outputSlot", json_object_new_uint64(tensor->slot));
    add_member(&object, "numChunks", json_object_new_int(1));
    add_member(&object, "chunkIndex", json_object_new_int(0));
    if (!encode_json(event, PB_PLUGIN_CONTENT, object))
        return false;
    encode_close(event, plugin);
    encode_close(event, metadata);
    return true;
}

/* Leaves three fields open. */
static bool encode_tensor_head(struct encoder *event, const struct v1_tensor *tensor,
                               size_t starts[3]) {
    char key[PATH_MAX];
    snprintf(key, sizeof key, "%s:%zu:%s", tensor->node, tensor->slot, tensor->debug_op);
    return encode_open(event, PB_EVENT_SUMMARY, &starts[0]) &&
           encode_open(event, PB_SUMMARY_VALUE, &starts[1]) &&
           encode_text(event, PB_VALUE_TAG, tensor->node) &&
           encode_text(event, PB_VALUE_NODE_NAME, key) && encode_metadata(event, tensor) &&
           encode_open(event, PB_VALUE_TENSOR, &starts[2]) &&
           encode_bytes(event, tensor->head, tensor->head_size);
}

bool v1_check_size(uint64_t size, struct error *error) {
    return size <= INT32_MAX ||
           FAIL(error, FAULT_MALFORMED, "a file of a dump holds at most 2 GiB");
}

bool v1_write_tensor(struct v1_writer *writer, const struct v1_tensor *tensor,
                     struct error *error) {
    struct encoder *event = &writer->event;
    char path[PATH_MAX];
    size_t starts[3];
    if (!start_event(writer, error) || !encode_tensor_head(event, tensor, starts) ||
        !v1_check_size(event->bytes.count + tensor->rest_size, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        encode_close_before(event, starts[i], tensor->rest_size);
    tensor_path(path, own_place(writer), tensor);
    return write_event(writer, path, tensor->rest, tensor->rest_size, error);
}

static bool begin_file(struct v1_writer *writer, struct v1_draft *draft, struct error *error) {
    struct window head = {draft->head.bytes.items, .size = draft->head.bytes.count};
    return outlet_begin(&writer->outlet, &draft->file, error) &&
           outlet_append(&writer->outlet, &draft->file, &head, (struct span){0, head.size}, error);
}

bool v1_begin_graph(struct v1_writer *writer, struct v1_draft *draft, int64_t time_us,
                    struct error *error) {
    *draft = (struct v1_draft){.head.error = error, .open_count = 1};
    return encode_time(&draft->head, time_us) &&
           encode_open(&draft->head, PB_EVENT_GRAPH_DEF, draft->starts) &&
           begin_file(writer, draft, error);
}

bool v1_begin_tensor(struct v1_writer *writer, struct v1_draft *draft, int64_t time_us,
                     const struct v1_tensor *tensor, bool takes_content, struct error *error) {
    *draft = (struct v1_draft){.head.error = error, .open_count = takes_content ? 4 : 3};
    return encode_time(&draft->head, time_us) &&
           encode_tensor_head(&draft->head, tensor, draft->starts) &&
           (!takes_content || encode_open(&draft->head, PB_TENSOR_CONTENT, &draft->starts[3])) &&
           begin_file(writer, draft, error);
}

bool v1_finish(struct v1_writer *writer, struct v1_draft *draft, struct error *error) {
    struct encoder *head = &draft->head;
    for (size_t i = 0; i < draft->open_count; i++)
        encode_close_before(head, draft->starts[i], draft->file.size - head->bytes.count);
    return outlet_amend(&writer->outlet, &draft->file, head->bytes.items, head->bytes.count, error);
}

void v1_draft_release(struct v1_draft *draft) {
    outlet_end(&draft->file);
    free(draft->head.bytes.items);
    *draft = (struct v1_draft){0};
}

bool v1_name_tensor(struct v1_writer *writer, struct outlet_file *file, struct v1_place place,
                    const struct v1_tensor *tensor, struct error *error) {
    char path[PATH_MAX];
    tensor_path(path, place, tensor);
    if (outlet_name(&writer->outlet, file, path, error))
        return true;
    if (error->fault == FAULT_FATAL)
        return false;
    /* A coarse clock gives turns of a loop one time. The suffix keeps them in order. */
    const size_t size = strlen(path);
    snprintf(path + size, sizeof path - size, "-%" PRIu32, ++writer->collisions);
    return outlet_name(&writer->outlet, file, path, error);
}

bool v1_mark_loss(const struct v1_writer *writer, const char *root, struct error *error) {
    return outlet_mark(&writer->outlet, root, V1_LOSS_MARK, error);
}

void v1_writer_close(struct v1_writer *writer) {
    outlet_close(&writer->outlet);
    free(writer->event.bytes.items);
}
