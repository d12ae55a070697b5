#include "trace/records.h"

#include <inttypes.h>

#include "base/field_numbers.h"

#define LONGEST_TIME (INT64_MAX / 4)

bool trace_open(struct trace_reader *reader, const struct trace_step *step, struct error *error) {
    *reader = (struct trace_reader){.step = step, .store = store_open_file(step->path, error)};
    reader->file.store = reader->store;
    return reader->store && member_open(&reader->file, 0, error);
}

void trace_close(struct trace_reader *reader) {
    member_reader_release(&reader->file);
    store_free(reader->store);
    free(reader->record.outputs.items);
    free(reader->large.items);
    arena_release(&reader->arena);
}

/* The whole record is in the wire's window, which starts at 0. */
static bool read_text(const struct wire *wire, struct span span, struct snippet *text) {
    *text = (struct snippet){(const char *)wire->window->bytes + span.offset, span.size};
    return !memchr(text->at, '\0', text->size) ||
           FAIL(wire->error, FAULT_MALFORMED, "a name holds a NUL byte");
}

static bool read_name(const struct wire *wire, struct span span, struct snippet *name) {
    return span.size <= MAX_NAME_SIZE ? read_text(wire, span, name)
                                      : FAIL(wire->error, FAULT_MALFORMED,
                                             "a name is longer than %d bytes", MAX_NAME_SIZE);
}

static void add_field(int64_t *sum, const struct wire_field *field) {
    *sum = add_saturating(*sum, (int64_t)field->value);
}

static bool read_allocator_use(struct wire wire, struct trace_record *record) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(PB_USE_TOTAL))
            add_field(&record->total_bytes, &field);
        else if (field.tag == VARINT_FIELD(PB_USE_PEAK))
            add_field(&record->peak_bytes, &field);
        else if (field.tag == VARINT_FIELD(PB_USE_LIVE))
            add_field(&record->live_bytes, &field);
    }
    return !wire.failed;
}

static bool read_memory_stats(struct wire wire, struct trace_record *record) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(PB_MEMORY_TEMPORARY))
            record->temporary_bytes = (int64_t)field.value;
        else if (field.tag == VARINT_FIELD(PB_MEMORY_PERSISTENT))
            record->persistent_bytes = (int64_t)field.value;
    }
    return !wire.failed;
}

static bool read_allocation(struct wire wire, struct trace_output *output) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(PB_ALLOCATION_REQUESTED))
            output->requested_bytes = MAX((int64_t)field.value, 0);
        else if (field.tag == VARINT_FIELD(PB_ALLOCATION_ALLOCATED))
            output->allocated_bytes = MAX((int64_t)field.value, 0);
        else if (field.tag == BYTES_FIELD(PB_ALLOCATION_ALLOCATOR) &&
                 !read_name(&wire, field.span, &output->allocator))
            return false;
    }
    return !wire.failed;
}

static bool read_output(struct wire node_output, struct trace_record *record) {
    struct trace_output output = {.allocator.at = ""};
    struct span description = {0};
    if (!wire_find(node_output, BYTES_FIELD(PB_OUTPUT_DESCRIPTION), &description))
        return false;
    struct wire wire = wire_over(node_output.window, description, node_output.error);
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == VARINT_FIELD(PB_TENSOR_DTYPE))
            output.dtype_number = field.value;
        else if (field.tag == BYTES_FIELD(PB_TENSOR_SHAPE))
            output.shape = field.span;
        else if (field.tag == BYTES_FIELD(PB_DESCRIPTION_ALLOCATION) &&
                 !read_allocation(wire_enter(&wire, &field), &output))
            return false;
    }
    return !wire.failed && ARRAY_PUSH(record->outputs, output, wire.error);
}

static int64_t time_in(const struct wire_field *field) {
    return MAX(MIN((int64_t)field->value, LONGEST_TIME), 0);
}

static bool read_fields(struct wire wire, struct trace_record *record) {
    bool ok = true;
    for (struct wire_field field; ok && wire_next(&wire, &field);) {
        switch (field.tag) {
        case BYTES_FIELD(PB_RECORD_NODE): ok = read_name(&wire, field.span, &record->name); break;
        case VARINT_FIELD(PB_RECORD_START): record->start = time_in(&field); break;
        case VARINT_FIELD(PB_RECORD_OP_END): record->op_end = time_in(&field); break;
        case VARINT_FIELD(PB_RECORD_END): record->duration = time_in(&field); break;
        case BYTES_FIELD(PB_RECORD_ALLOCATOR_USE):
            ok = read_allocator_use(wire_enter(&wire, &field), record);
            break;
        case BYTES_FIELD(PB_RECORD_OUTPUT):
            ok = read_output(wire_enter(&wire, &field), record);
            break;
        case BYTES_FIELD(PB_RECORD_LABEL): ok = read_text(&wire, field.span, &record->label); break;
        case BYTES_FIELD(PB_RECORD_MEMORY):
            ok = read_memory_stats(wire_enter(&wire, &field), record);
            break;
        default: break;
        }
    }
    return ok && !wire.failed;
}

static const uint8_t *fetch_record(struct trace_reader *reader, struct span span,
                                   struct error *error) {
    if (span.size <= WINDOW_SIZE)
        return window_at(&reader->file.window, span.offset, span.size, error);
    return ARRAY_RESERVE(reader->large, span.size, error) &&
                   member_read(&reader->file, span, reader->large.items, error)
               ? reader->large.items
               : NULL;
}

static bool read_record(struct trace_reader *reader, struct span span, struct error *error) {
    struct trace_record *record = &reader->record;
    *record = (struct trace_record){
        .name.at = "",
        .label.at = "",
        .outputs = {record->outputs.items, 0, record->outputs.capacity},
        .window = {.bytes = fetch_record(reader, span, error), .size = span.size}};
    if (record->window.bytes &&
        read_fields(wire_over(&record->window, (struct span){0, span.size}, error), record))
        return true;
    error_append(error, ", in the record at byte %" PRIu64, span.offset);
    return false;
}

static bool walk_device(struct trace_reader *reader, struct wire wire,
                        const struct trace_visitor *visitor) {
    struct wire named = wire;
    const struct span span = wire_enter_first(&named, PB_DEVICE_NAME)
                                 ? (struct span){named.at, named.end - named.at}
                                 : (struct span){0};
    arena_release(&reader->arena);
    const char *name = window_name(wire.window, span, &reader->arena, wire.error);
    if (!name || !visitor->device(visitor->context, name, wire.error))
        return false;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(PB_DEVICE_RECORD) &&
            (!read_record(reader, field.span, wire.error) ||
             !visitor->record(visitor->context, &reader->record, wire.error)))
            return false;
    }
    return !wire.failed;
}

/* What is left of a cut field is still read and may fail too, so the cut is described anew. */
static bool conclude(const struct wire *wire, bool ok) {
    if (wire->overran && (ok || wire->error->fault != FAULT_FATAL))
        return FAIL(wire->error, FAULT_MALFORMED,
                    "the trace is cut short; only the records before the cut count");
    return ok && !wire->failed;
}

static bool walk_step_stats(struct trace_reader *reader, struct wire wire,
                            const struct trace_visitor *visitor) {
    bool ok = true;
    for (struct wire_field field; ok && wire_next_or_rest(&wire, &field);)
        ok = field.tag != BYTES_FIELD(PB_STEP_DEVICE) ||
             walk_device(reader, wire_enter(&wire, &field), visitor);
    return conclude(&wire, ok);
}

bool trace_walk(struct trace_reader *reader, const struct trace_visitor *visitor,
                struct error *error) {
    struct wire wire = wire_over(&reader->file.window, reader->step->span, error);
    if (reader->step->is_bare)
        return walk_step_stats(reader, wire, visitor);
    bool ok = true;
    for (struct wire_field field; ok && wire_next_or_rest(&wire, &field);) {
        ok = field.tag != BYTES_FIELD(PB_RUN_STEP_STATS) ||
             walk_step_stats(reader, wire_enter(&wire, &field), visitor);
    }
    return conclude(&wire, ok);
}

static bool add_graphs_in(struct wire wire, uint32_t number, struct model *model) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(number) &&
            !model_add(model, wire_enter(&wire, &field), MODEL_GRAPH_DEF))
            return false;
    }
    return !wire.failed;
}

bool trace_add_graphs(struct trace_reader *reader, struct model *model, struct error *error) {
    struct wire wire = wire_over(&reader->file.window, reader->step->span, error);
    if (!add_graphs_in(wire, PB_RUN_PARTITION, model))
        return false;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(PB_RUN_FUNCTION_GRAPHS) &&
            !add_graphs_in(wire_enter(&wire, &field), PB_FUNCTION_GRAPHS_PARTITION, model))
            return false;
    }
    return !wire.failed;
}
