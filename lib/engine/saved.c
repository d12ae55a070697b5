#include "engine/saved.h"

#include "dump/payload.h"

static bool take_entry(struct saved_tensors *saved, const struct entry *entry,
                       struct error *error) {
    if (entry->kind == ENTRY_PROBLEM && !saved->damage) {
        struct problem *damage = ARENA_NEW(&saved->arena, struct problem, error);
        if (!damage)
            return false;
        damage->file = arena_string(&saved->arena, entry->problem->file, error);
        damage->message = arena_string(&saved->arena, entry->problem->message, error);
        saved->damage = damage;
        return damage->file && damage->message;
    }
    if (entry->kind != ENTRY_RECORD)
        return true;
    struct record *record =
        (void *)arena_copy(&saved->arena, &entry->record, sizeof *record, error);
    return record && ARRAY_PUSH(saved->records, record, error) &&
           map_put_text(&saved->by_name, record->site->name->node, record, error);
}

bool saved_open(struct saved_tensors *saved, struct dump *dump, struct error *error) {
    const struct request request = {0};
    *saved = (struct saved_tensors){.dump = dump};
    struct stream *stream = dump ? dump_read(dump, &request, error) : NULL;
    struct entry *entry = NULL;
    bool ok = stream != NULL;
    while (ok && (ok = stream->next(stream, &entry, error)) && entry)
        ok = take_entry(saved, entry, error);
    stream_close(stream);
    if (ok && dump->problems.count && dump->problems.items[0]->severity <= SEVERITY_TAIL)
        saved->damage = dump->problems.items[0];
    return ok;
}

static bool read_string(struct ndarray *array, int64_t index, struct values *values,
                        struct error *error) {
    struct elements elements;
    struct cell *cell = (struct cell *)array->data + index;
    if (!values_get(values, index, 1, &elements, error))
        return false;
    const struct span span = load_span(elements.bytes);
    return string_new(array->object.heap, NULL, span.size, cell, error) &&
           window_copy(values->window, span, cell->object + 1, error);
}

static bool read_elements(struct ndarray *array, struct values *values, struct error *error) {
    const size_t width = array->dtype->width;
    array->holds_cells = !dtype_is_numeric(array->dtype);
    if (array->holds_cells && !ndarray_is(array, DT_STRING))
        return FAIL(error, FAULT_FATAL, "a saved %s cannot be read", array->dtype->name);
    for (int64_t index = 0; index < array->size;) {
        struct elements elements = {NULL, 1};
        if (!(array->holds_cells
                  ? read_string(array, index, values, error)
                  : values_get(values, index, array->size - index, &elements, error)))
            return false;
        if (elements.bytes)
            memcpy((char *)array->data + (size_t)index * width, elements.bytes,
                   elements.count * width);
        index += (int64_t)elements.count;
    }
    /* Kernels take a bool for 0 or 1. */
    for (int64_t i = 0; ndarray_is(array, DT_BOOL) && i < array->size; i++)
        ((uint8_t *)array->data)[i] = ((uint8_t *)array->data)[i] != 0;
    return true;
}

/* Closes the values. */
static struct ndarray *read_array(struct heap *heap, struct values *values, int rank,
                                  const int64_t *dims, struct error *error) {
    struct ndarray *array = ndarray_new(heap, values->tensor.dtype, rank, dims, error);
    const bool ok = array && read_elements(array, values, error);
    values_close(values);
    if (ok)
        return array;
    drop(array);
    return NULL;
}

struct ndarray *saved_read(const struct saved_tensors *saved, const struct record *record,
                           struct heap *heap, struct error *error) {
    struct values values;
    if (record->contents != CONTENTS_VALUES || !record->shape) {
        error_set(error, FAULT_FATAL, "it has no values");
        return NULL;
    }
    return payload_open(saved->dump, saved->dump->workspaces, record, &values, error)
               ? read_array(heap, &values, record->shape->rank, record->shape->dims, error)
               : NULL;
}

void saved_close(struct saved_tensors *saved) {
    dump_close(saved->dump);
    free(saved->records.items);
    map_release(&saved->by_name);
    arena_release(&saved->arena);
    *saved = (struct saved_tensors){0};
}

struct ndarray *ndarray_from_proto(struct heap *heap, const void *bytes, size_t size,
                                   struct error *error) {
    struct window window = {bytes, 0, size, NULL};
    struct tensor_proto proto;
    struct values values;
    if (!tensor_proto_read(wire_over(&window, (struct span){0, size}, error), &proto) ||
        !(proto.tensor.dtype || FAIL(error, FAULT_MALFORMED, "a tensor has no dtype")))
        return NULL;
    if (proto.tensor.encoding != ENCODING_NONE) {
        values_open(&values, &window, &proto.tensor);
        return read_array(heap, &values, proto.rank, proto.dims, error);
    }
    struct ndarray *array = ndarray_new(heap, proto.tensor.dtype, proto.rank, proto.dims, error);
    if (array)
        memset(array->data, 0, ndarray_bytes(array));
    return array;
}
