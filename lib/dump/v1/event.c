#include "dump/v1/event.h"

#include <math.h>

#include "base/field_numbers.h"
#include "base/json_field.h"
#include "base/text.h"
#include "dump/payload.h"

enum { MAX_METADATA_SIZE = 64 << 20 };

/* The items of a DebugNumericSummary. TensorFlow 1.1 stops before the dtype. */
enum {
    ITEM_INITIALIZED,
    ITEM_SIZE,
    ITEM_NAN,
    ITEM_NEG_INF,
    ITEM_NEGATIVE,
    ITEM_ZERO,
    ITEM_POSITIVE,
    ITEM_POS_INF,
    ITEM_MIN,
    ITEM_MAX,
    ITEM_MEAN,
    ITEM_VARIANCE,
    ITEM_DTYPE,
    ITEM_RANK,
    ITEM_DIMS,
};

bool v1_event_open(struct member_reader *reader, uint32_t member, struct wire *event,
                   struct error *error) {
    struct span whole = {0};
    if (!member_open(reader, member, error) || !member_size(reader, &whole.size, error))
        return false;
    if (!whole.size)
        return FAIL(error, FAULT_TORN, "the file is empty");
    *event = wire_over(&reader->window, whole, error);
    const bool starts_well = reader->window.bytes[0] == FIXED64_FIELD(PB_EVENT_WALL_TIME);
    struct wire fields = *event;
    bool has_body = false;
    for (struct wire_field field; wire_next(&fields, &field);)
        has_body |= (field.tag & 7) == WIRE_BYTES;
    if (starts_well && (fields.overran || (!fields.failed && !has_body)))
        return FAIL(error, FAULT_TORN, "the file is cut short, after %zu bytes", whole.size);
    return !fields.failed;
}

bool v1_event_is_cut(struct member_reader *reader, uint32_t member) {
    struct error error;
    struct wire event;
    return !v1_event_open(reader, member, &event, &error) && error.fault == FAULT_TORN;
}

static bool find_tensor(struct wire event, struct span *name, struct span *tensor) {
    struct span summary = {0}, value = {0};
    *name = *tensor = (struct span){0};
    if (!wire_find(event, BYTES_FIELD(PB_EVENT_SUMMARY), &summary) ||
        !wire_find(wire_over(event.window, summary, event.error), BYTES_FIELD(PB_SUMMARY_VALUE),
                   &value))
        return false;
    struct wire fields = wire_over(event.window, value, event.error);
    /* What follows a large tensor would cost another read, and is of no use. */
    for (struct wire_field field; !(name->size && tensor->size) && wire_next(&fields, &field);) {
        if (field.tag == BYTES_FIELD(PB_VALUE_NODE_NAME))
            *name = field.span;
        else if (field.tag == BYTES_FIELD(PB_VALUE_TENSOR))
            *tensor = field.span;
    }
    return !fields.failed && ((name->size && tensor->size) ||
                              FAIL(event.error, FAULT_MALFORMED, "the event holds no tensor"));
}

static const struct v1_watch *parse_watch(struct wire event, struct span name,
                                          struct arena *arena) {
    char *text = window_name(event.window, name, arena, event.error);
    struct v1_watch *watch = text ? ARENA_NEW(arena, struct v1_watch, event.error) : NULL;
    if (!watch)
        return NULL;
    char *colon = strrchr(text, ':');
    const size_t tensor_size = colon ? (size_t)(colon - text) : 0;
    const size_t node_size = split_slot(text, tensor_size, &watch->slot);
    if (!colon || node_size == tensor_size) {
        error_set(event.error, FAULT_MALFORMED, "the tensor's name is not NODE:SLOT:DEBUG_OP");
        return NULL;
    }
    text[node_size] = '\0';
    watch->node = text;
    watch->debug_op = colon + 1;
    return watch;
}

bool v1_event_names_dot_file(struct member_reader *reader, uint32_t member) {
    struct error ignored;
    struct arena arena = {0};
    struct wire event;
    struct span name, tensor;
    const struct v1_watch *watch = NULL;
    if (v1_event_open(reader, member, &event, &ignored) && find_tensor(event, &name, &tensor))
        watch = parse_watch(event, name, &arena);
    const char *slash = watch ? strrchr(watch->node, '/') : NULL;
    const bool named = watch && starts_with(slash ? slash + 1 : watch->node, "._");
    arena_release(&arena);
    return named;
}

static bool hash_run(const char *text, uint64_t *signature, struct error *error) {
    static const char *const keys[] = {"input_names", "output_names", "target_nodes"};
    struct json_object *run;
    bool ok = json_parse(text, strlen(text) + 1, LAX_JSON, &run, error) &&
              (json_object_is_type(run, json_type_object) ||
               FAIL(error, FAULT_MALFORMED, "the run's metadata is not a JSON object"));
    *signature = 0;
    for (size_t i = 0; ok && i < COUNT_OF(keys); i++) {
        const char *names =
            json_format(json_object_object_get(run, keys[i]), JSON_C_TO_STRING_SPACED, error);
        ok = names != NULL;
        *signature = ok ? hash_bytes(names, strlen(names), *signature) : 0;
    }
    json_object_put(run);
    return ok;
}

bool v1_event_read_metadata(struct wire event, uint64_t *signature) {
    struct span log = {0}, message = {0};
    if (!wire_find(event, BYTES_FIELD(PB_EVENT_LOG), &log) ||
        !wire_find(wire_over(event.window, log, event.error), BYTES_FIELD(PB_LOG_TEXT), &message))
        return false;
    if (message.size > MAX_METADATA_SIZE)
        return FAIL(event.error, FAULT_MALFORMED, "the run's metadata is larger than %d MiB",
                    MAX_METADATA_SIZE >> 20);
    char *text = calloc(1, message.size + 1);
    if (!text)
        return out_of_memory(event.error);
    const bool ok = window_copy(event.window, message, text, event.error) &&
                    hash_run(text, signature, event.error);
    free(text);
    return ok;
}

static bool fail_as_bad_summary(struct error *error) {
    return FAIL(error, FAULT_MALFORMED, "a summary holds an impossible count or shape");
}

static bool read_nan_count(const struct dump *dump, struct wire event, const struct tensor *summary,
                           struct record *record) {
    double count;
    if (!payload_read_summary(dump, event.window, summary, 1, 1, &count, event.error))
        return false;
    if (!summary_counts(&count, 1, &record->stats.nan))
        return fail_as_bad_summary(event.error);
    record->contents = CONTENTS_SUMMARY;
    record->stats.bad = count > 0 ? TRUTH_TRUE : TRUTH_UNKNOWN; /* it says nothing of infinities */
    return true;
}

static void take_moments(const double *items, struct record *record) {
    const double min = items[ITEM_MIN], max = items[ITEM_MAX], mean = items[ITEM_MEAN];
    const double finite = items[ITEM_NEGATIVE] + items[ITEM_ZERO] + items[ITEM_POSITIVE];
    /* With bounds on the watch, the moments cover elements that were counted as infinite. */
    const bool counts_agree = !record->stats.pos_inf && !record->stats.neg_inf;
    record->stats.has_moments = min <= max;
    record->stats.moments = (struct moments){
        .min = min,
        .max = max,
        .mean = mean,
        .std = sqrt(items[ITEM_VARIANCE]),
        .absmax = MAX(fabs(min), fabs(max)),
        .absmean = min >= 0 || max <= 0 ? fabs(mean) : NAN,
        .l2 = counts_agree ? sqrt(finite * (items[ITEM_VARIANCE] + mean * mean)) : NAN,
    };
}

static bool read_numeric_summary(struct dump *dump, struct workspace *workspace, struct wire event,
                                 const struct tensor *summary, struct record *record) {
    double items[ITEM_DIMS + MAX_RANK];
    int64_t counts[ITEM_DIMS + MAX_RANK] = {0};
    if (!payload_read_summary(dump, event.window, summary, ITEM_DTYPE, COUNT_OF(items), items,
                              event.error))
        return false;
    if (!summary_counts(items, ITEM_MIN, counts) ||
        !summary_counts(items + ITEM_DTYPE, (size_t)summary->size - ITEM_DTYPE,
                        counts + ITEM_DTYPE))
        return fail_as_bad_summary(event.error);
    record->contents = counts[ITEM_INITIALIZED] ? CONTENTS_SUMMARY : CONTENTS_UNINITIALIZED;
    record->tensor.size = counts[ITEM_SIZE];
    stats_set_counts(&record->stats, counts[ITEM_NAN], counts[ITEM_POS_INF], counts[ITEM_NEG_INF]);
    record->stats.negative = counts[ITEM_NEGATIVE];
    record->stats.zero = counts[ITEM_ZERO];
    take_moments(items, record);
    if (summary->size == ITEM_DTYPE)
        return true;
    if (counts[ITEM_RANK] != summary->size - ITEM_DIMS)
        return fail_as_bad_summary(event.error);
    record->tensor.dtype = dtype_from_number((uint64_t)counts[ITEM_DTYPE]);
    record->rank = (int16_t)counts[ITEM_RANK];
    record->shape = catalog_shape(&dump->catalog, &workspace->cache, counts + ITEM_DIMS,
                                  record->rank, event.error);
    return record->shape != NULL;
}

static bool is_name_of(const struct site *site, const uint8_t *name, size_t size) {
    const size_t tensor_size = strlen(site->name->text), op_size = strlen(site->debug_op);
    return size == tensor_size + 1 + op_size && memcmp(name, site->name->text, tensor_size) == 0 &&
           name[tensor_size] == ':' && memcmp(name + tensor_size + 1, site->debug_op, op_size) == 0;
}

bool v1_event_read_tensor(struct dump *dump, struct workspace *workspace, struct wire event,
                          struct record *record, struct arena *arena,
                          const struct v1_watch **other) {
    struct span name, tensor;
    if (!find_tensor(event, &name, &tensor))
        return false;
    const uint8_t *text = window_at(event.window, name.offset, name.size, event.error);
    if (!text)
        return false;
    const char *debug_op = record->site->debug_op;
    if (!is_name_of(record->site, text, name.size)) {
        *other = parse_watch(event, name, arena);
        if (!*other)
            return false;
        debug_op = (*other)->debug_op;
    }
    struct tensor_proto proto;
    if (!tensor_proto_read(wire_over(event.window, tensor, event.error), &proto))
        return false;
    record->bytes = (int64_t)event.end;
    if (starts_with(debug_op, "DebugIdentity"))
        return payload_describe(dump, workspace, record, &proto, event.error);
    if (text_is(debug_op, "DebugNumericSummary"))
        return read_numeric_summary(dump, workspace, event, &proto.tensor, record);
    if (text_is(debug_op, "DebugNanCount"))
        return read_nan_count(dump, event, &proto.tensor, record);
    record->contents = CONTENTS_NOTHING;
    return true;
}
