#include "grpc/event.h"

#include <inttypes.h>

#include "base/field_numbers.h"
#include "base/json_field.h"
#include "base/text.h"
#include "dump/v1_writer.h"

enum { LARGEST_METADATA = 4 << 20, LONGEST_GRAPH_HEADER = 512 };

static bool malformed(const struct event *event, const char *cause) {
    return FAIL(event->whole.error, FAULT_MALFORMED, "%s", cause);
}

/* Narrows a message's span to that of one of its fields, or to nothing. */
static bool descend(const struct event *event, struct span *span, uint32_t number) {
    const struct wire message = wire_over(event->whole.window, *span, event->whole.error);
    *span = (struct span){0};
    return wire_find(message, BYTES_FIELD(number), span);
}

static const char *text_in(struct json_object *object, const char *key, struct arena *arena,
                           struct error *error) {
    const char *text = json_text(object, key);
    return arena_string(arena, text ? text : "", error);
}

/* Of a name or a list of them, in any order: a session sorts them before it looks for a graph. */
static uint64_t hash_names(struct json_object *names, uint64_t seed) {
    const bool is_list = json_object_is_type(names, json_type_array);
    uint64_t sum = 0;
    for (size_t i = 0; i < (is_list ? json_object_array_length(names) : 1); i++) {
        const char *name =
            json_object_get_string(is_list ? json_object_array_get_idx(names, i) : names);
        sum += name ? hash_bytes(name, strlen(name), seed) : 0;
    }
    return sum;
}

static bool read_metadata(struct event *event, struct span text, struct arena *arena) {
    static const char *const keys[] = {"grpc_path", "input_names", "output_names", "target_nodes"};
    struct error *error = event->whole.error;
    if (text.size > LARGEST_METADATA)
        return malformed(event, "a run's metadata is past the limit of 4 MiB");
    char *json = arena_array(arena, text.size + 1, 1, error);
    if (!json || !window_copy(event->whole.window, text, json, error))
        return false;
    struct json_object *object;
    if (!json_parse(json, strlen(json) + 1, LAX_JSON, &object, error))
        return false;
    const bool is_object = json_object_is_type(object, json_type_object);
    event->run = (struct run_metadata){text_in(object, "grpc_path", arena, error),
                                       json_count(object, "global_step", UNKNOWN),
                                       json_count(object, "session_run_index", UNKNOWN),
                                       json_count(object, "executor_step_index", UNKNOWN), 0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        event->run.signature += hash_names(json_object_object_get(object, keys[i]), i);
    json_object_put(object);
    return event->run.path &&
           (is_object || malformed(event, "a run's metadata is not a JSON object"));
}

static bool check_chunk(const struct event *event) {
    if (!*event->device || strlen(event->device) > V1_LONGEST_DEVICE)
        return malformed(event, "a device's name is missing, or longer than 200 bytes");
    return (event->index >= 0 && event->index < event->count) ||
           malformed(event, "a chunk has an impossible number");
}

/* HASH,DEVICE,MICROS|INDEX|COUNT|BYTES */
static bool read_graph(struct event *event, struct span chunk, struct arena *arena) {
    struct error *error = event->whole.error;
    char header[LONGEST_GRAPH_HEADER + 1] = "";
    if (!window_copy(event->whole.window,
                     (struct span){chunk.offset, MIN(chunk.size, LONGEST_GRAPH_HEADER)}, header,
                     error))
        return false;
    const char *first = strchr(header, '|'), *second = first ? strchr(first + 1, '|') : NULL;
    const char *third = second ? strchr(second + 1, '|') : NULL;
    const char *time = third ? memrchr(header, ',', (size_t)(first - header)) : NULL;
    const char *device = strchr(header, ',');
    if (!time || !device || device == time || !parse_digits(first + 1, second, &event->index) ||
        !parse_digits(second + 1, third, &event->count))
        return malformed(event, "a graph does not start with HASH,DEVICE,TIME|INDEX|COUNT|");
    const size_t size = (size_t)(third + 1 - header);
    event->values = (struct span){chunk.offset + size, chunk.size - size};
    event->device = arena_copy(arena, device + 1, (size_t)(time - device - 1), error);
    event->identity = arena_format(arena, error, "graph %.*s", (int)(first - header), header);
    return event->device && event->identity && check_chunk(event);
}

/* A chunk has the whole tensor's shape, so tensor_proto_read would refuse it. */
static bool read_chunk_of_tensor(struct event *event, struct wire wire) {
    struct tensor_proto *proto = &event->proto;
    struct wire_field field;
    event->head = (struct span){wire.at, 0};
    for (uint64_t start = wire.at; wire_next(&wire, &field); start = wire.at) {
        const bool is_head = event->head.offset + event->head.size == start;
        if (field.tag == VARINT_FIELD(PB_TENSOR_DTYPE))
            proto->dtype_number = field.value;
        if (field.tag == BYTES_FIELD(PB_TENSOR_SHAPE) &&
            !tensor_shape_read(wire_enter(&wire, &field), proto))
            return false;
        if (is_head && field.tag >> 3 < PB_TENSOR_CONTENT) {
            event->head.size = wire.at - event->head.offset;
        } else if (is_head && field.tag == BYTES_FIELD(PB_TENSOR_CONTENT)) {
            event->values = field.span;
        } else if (field.tag == BYTES_FIELD(PB_TENSOR_STRINGS) &&
                   (is_head || event->string_count)) {
            event->values.offset = event->head.offset + event->head.size;
            event->values.size = wire.at - event->values.offset;
            event->string_count++;
        } else if (event->count > 1) {
            return malformed(event, "a chunk of a tensor has neither content nor strings");
        }
    }
    event->is_uninitialized =
        event->count == 1 && event->head.offset + event->head.size == wire.end;
    proto->tensor.dtype = dtype_from_number(proto->dtype_number);
    return !wire.failed &&
           count_elements(proto->dims, proto->rank, &proto->tensor.size, wire.error);
}

static bool read_tensor(struct event *event, struct span value, struct arena *arena) {
    struct window *window = event->whole.window;
    struct error *error = event->whole.error;
    struct span name = value, tensor = value, plugin = value;
    if (!descend(event, &name, PB_VALUE_NODE_NAME) || !descend(event, &tensor, PB_VALUE_TENSOR) ||
        !descend(event, &plugin, PB_VALUE_METADATA) ||
        !descend(event, &plugin, PB_METADATA_PLUGIN) || !descend(event, &plugin, PB_PLUGIN_CONTENT))
        return false;
    const char *key = window_name(window, name, arena, error);
    const char *json = key ? window_name(window, plugin, arena, error) : NULL;
    if (!json || !watch_key_parse(&event->key, key, arena, error))
        return false;
    struct json_object *object;
    if (!json_parse(json, strlen(json) + 1, LAX_JSON, &object, error))
        return false;
    event->device = text_in(object, "device", arena, error);
    event->index = json_count(object, "chunkIndex", 0); /* protobuf's JSON may leave a 0 out */
    event->count = MAX(json_count(object, "numChunks", 1), 1);
    json_object_put(object);
    if (!event->device || !check_chunk(event) ||
        !read_chunk_of_tensor(event, wire_over(window, tensor, error)))
        return false;
    event->identity = arena_format(arena, error, "%s on %s at %" PRId64, event->key.text,
                                   event->device, event->time_us);
    return event->identity != NULL;
}

bool event_read(struct event *event, struct wire message, struct arena *arena) {
    struct span graph = {0}, summary = {0}, log = {0};
    double time = 0;
    *event = (struct event){.whole = message};
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.tag == FIXED64_FIELD(PB_EVENT_WALL_TIME))
            time = double_from_bits(field.value);
        else if (field.tag == BYTES_FIELD(PB_EVENT_GRAPH_DEF))
            graph = field.span;
        else if (field.tag == BYTES_FIELD(PB_EVENT_SUMMARY))
            summary = field.span;
        else if (field.tag == BYTES_FIELD(PB_EVENT_LOG))
            log = field.span;
    }
    if (message.failed || !descend(event, &summary, PB_SUMMARY_VALUE) ||
        !descend(event, &log, PB_LOG_TEXT))
        return false;
    if (!(time >= 0 && time < 0x1p62))
        return malformed(event, "an event has an impossible time");
    event->time_us = (int64_t)time;
    event->kind = summary.size ? EVENT_TENSOR
                  : graph.size ? EVENT_GRAPH
                  : log.size   ? EVENT_METADATA
                               : EVENT_OTHER;
    switch (event->kind) {
    case EVENT_TENSOR: return read_tensor(event, summary, arena);
    case EVENT_GRAPH: return read_graph(event, graph, arena);
    case EVENT_METADATA: return read_metadata(event, log, arena);
    default: return true;
    }
}
