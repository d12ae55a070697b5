#include "tensor/values.h"

void values_open(struct values *values, struct window *window, const struct tensor *tensor) {
    values->window = window;
    values->tensor = *tensor;
    values->listed = tensor->size;
    values->block_start = UNKNOWN;
    memset(&values->marks, 0, sizeof values->marks);
}

void values_close(struct values *values) {
    free(values->marks.items);
}

/* Strings in tensor_content are all the lengths, then all the bytes. */
static bool find_first_string(const struct values *values, struct values_mark *mark,
                              struct error *error) {
    const struct span content = values->tensor.span;
    struct wire lengths = wire_over(values->window, content, error);
    uint64_t total = 0, length = 0;
    bool fits = true;
    for (int64_t i = 0; fits && i < values->tensor.size; i++)
        fits = wire_next_packed(&lengths, 0, &length) &&
               !__builtin_add_overflow(total, length, &total);
    if (lengths.failed)
        return false;
    if (!fits || total != lengths.end - lengths.at)
        return FAIL(error, FAULT_MALFORMED, "the lengths of a tensor's elements do not add up");
    *mark = (struct values_mark){lengths.at, {content.offset, lengths.at - content.offset}};
    return true;
}

static bool decode_strings(struct values *values, struct values_mark *mark, size_t count,
                           struct error *error) {
    struct wire lengths = wire_over(values->window, mark->rest, error);
    for (size_t i = 0; i < count; i++) {
        struct span element = {mark->fields, 0};
        if (!wire_next_packed(&lengths, 0, &element.size) && lengths.failed)
            return false;
        memcpy(values->block + i * sizeof element, &element, sizeof element);
        mark->fields += element.size;
    }
    mark->rest = (struct span){lengths.at, lengths.end - lengths.at};
    return true;
}

/* A list's items, packed or not. A complex element is two of them. */
struct list {
    const struct dtype *item;
    uint64_t field;
    size_t packed_size; /* 0 for varints */
    struct wire fields, packed;
};

static bool next_item(struct list *list, uint8_t *item) {
    const uint64_t single = list->packed_size == 4   ? WIRE_FIXED32
                            : list->packed_size == 8 ? WIRE_FIXED64
                                                     : WIRE_VARINT;
    struct wire_field field;
    while (!wire_next_packed(&list->packed, list->packed_size, &field.value)) {
        if (list->packed.failed || !wire_next(&list->fields, &field))
            return false;
        if (field.tag == BYTES_FIELD(list->field)) {
            if (!dtype_is_numeric(list->item)) {
                memcpy(item, &field.span, sizeof field.span);
                return true;
            }
            list->packed = wire_enter(&list->fields, &field);
        } else if (field.tag == WIRE_TAG(list->field, single) && dtype_is_numeric(list->item)) {
            break;
        }
    }
    memcpy(item, &field.value, list->item->width);
    return true;
}

static bool decode_list(struct values *values, struct values_mark *mark, size_t count,
                        struct error *error) {
    const struct tensor *tensor = &values->tensor;
    const size_t width = tensor->dtype->width;
    const uint64_t end = tensor->span.offset + tensor->span.size;
    struct list list = {
        .item = dtype_from_number(tensor->dtype->part),
        .field = tensor->dtype->list_field,
        .fields = wire_over(values->window, (struct span){mark->fields, end - mark->fields}, error),
        .packed = wire_over(values->window, mark->rest, error),
    };
    if (list.item->class == CLASS_FLOAT && list.item->width != 2)
        list.packed_size = list.item->width;

    size_t filled = 0;
    while (filled < count * width && next_item(&list, values->block + filled))
        filled += list.item->width;
    uint8_t extra[MAX_WIDTH];
    const bool too_long =
        values->block_start + (int64_t)count == tensor->size && next_item(&list, extra);
    if (list.fields.failed || list.packed.failed)
        return false;
    if (too_long || filled % width || (!filled && !values->block_start))
        return FAIL(error, FAULT_MALFORMED, "a tensor's list of values does not fit its shape");

    /* `last` follows the furthest block decoded, so it is right once the list runs out. */
    const bool furthest = (size_t)values->block_start / BLOCK_ELEMENTS == values->marks.count;
    if (filled && furthest)
        memcpy(values->last, values->block + filled - width, width);
    if (filled < count * width)
        values->listed = values->block_start + (int64_t)(filled / width);
    for (; filled < count * width; filled += width)
        memcpy(values->block + filled, values->last, width);
    *mark =
        (struct values_mark){list.fields.at, {list.packed.at, list.packed.end - list.packed.at}};
    return true;
}

/* Decodes a block whose start is marked. marks[n] is the start of block n + 1. */
static bool decode_block(struct values *values, size_t block, struct error *error) {
    const bool is_list = values->tensor.encoding == ENCODING_LIST;
    if (values->block_start == UNKNOWN) {
        values->first_mark = (struct values_mark){.fields = values->tensor.span.offset};
        if (!is_list && !find_first_string(values, &values->first_mark, error))
            return false;
    }
    struct values_mark mark = block ? values->marks.items[block - 1] : values->first_mark;
    values->block_start = (int64_t)block * BLOCK_ELEMENTS;
    const int64_t left = values->tensor.size - values->block_start;
    const size_t count = (size_t)MIN(left, BLOCK_ELEMENTS);
    if (is_list ? !decode_list(values, &mark, count, error)
                : !decode_strings(values, &mark, count, error)) {
        values->block_start = UNKNOWN;
        return false;
    }
    return block < values->marks.count || left <= BLOCK_ELEMENTS ||
           ARRAY_PUSH(values->marks, mark, error);
}

static bool reach_block(struct values *values, size_t block, struct error *error) {
    const int64_t start = (int64_t)block * BLOCK_ELEMENTS;
    while (values->block_start != start && start < values->listed) {
        if (!decode_block(values, MIN(block, values->marks.count), error))
            return false;
    }
    if (values->block_start != start) {
        const size_t width = values->tensor.dtype->width;
        for (size_t i = 0; i < BLOCK_ELEMENTS; i++)
            memcpy(values->block + i * width, values->last, width);
        values->block_start = start;
    }
    return true;
}

bool values_get(struct values *values, int64_t index, int64_t most, struct elements *elements,
                struct error *error) {
    const struct tensor *tensor = &values->tensor;
    const size_t width = tensor->dtype->width;
    const size_t wanted = (size_t)MIN(most, tensor->size - index);
    if (tensor->encoding == ENCODING_CONTENT && dtype_is_numeric(tensor->dtype)) {
        elements->count = MIN(wanted, WINDOW_SIZE / width);
        elements->bytes = window_at(values->window, tensor->span.offset + (size_t)index * width,
                                    elements->count * width, error);
        return elements->bytes != NULL;
    }
    if (!reach_block(values, (size_t)index / BLOCK_ELEMENTS, error))
        return false;
    const size_t skip = (size_t)index % BLOCK_ELEMENTS;
    *elements = (struct elements){values->block + skip * width, MIN(wanted, BLOCK_ELEMENTS - skip)};
    return true;
}
