#include "checkpoint/piece.h"

static uint64_t end_of(const struct piece_cursor *cursor) {
    return cursor->piece->span.offset + cursor->piece->span.size;
}

/* Lengths are read before the checksum can vouch for them. */
static bool fail_lengths(struct error *error) {
    return FAIL(error, FAULT_CHECKSUM, "the lengths of its elements are damaged");
}

static bool read_length(const struct piece_cursor *cursor, struct window *window, uint64_t *at,
                        uint64_t *length, struct error *error) {
    struct wire wire = wire_over(window, (struct span){*at, end_of(cursor) - *at}, error);
    if (!wire_next_packed(&wire, 0, length))
        return wire.failed && error->fault != FAULT_MALFORMED ? false : fail_lengths(error);
    *at = wire.at;
    return true;
}

/* The checksum takes a length as a number of fixed size, not as it is stored. */
static void sum_length(struct piece_cursor *cursor, uint64_t length, size_t size) {
    cursor->sum = cursor->crc32c(cursor->sum, (const uint8_t *)&length, size);
}

static bool sum_bytes(struct piece_cursor *cursor, struct window *window, uint64_t size,
                      struct error *error) {
    if (size > end_of(cursor) - cursor->at)
        return fail_lengths(error);
    for (const uint64_t end = cursor->at + size; cursor->at < end;) {
        const size_t step = MIN(end - cursor->at, WINDOW_SIZE);
        const uint8_t *bytes = window_at(window, cursor->at, step, error);
        if (!bytes)
            return false;
        cursor->sum = cursor->crc32c(cursor->sum, bytes, step);
        cursor->at += step;
    }
    return true;
}

bool piece_start(struct piece_cursor *cursor, struct member_reader *reader, struct error *error) {
    cursor->at = cursor->length_at = cursor->piece->span.offset;
    cursor->sum = 0;
    if (cursor->dtype->class != CLASS_STRING)
        return true;
    for (int64_t i = 0; i < cursor->piece->size; i++) {
        uint64_t length;
        if (!read_length(cursor, &reader->window, &cursor->at, &length, error))
            return false;
        sum_length(cursor, length, length > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t));
    }
    return sum_bytes(cursor, &reader->window, sizeof(uint32_t), error); /* their own checksum */
}

/* All the lengths first and then all the bytes, so that the window does not go to and fro. */
static bool next_strings(struct piece_cursor *cursor, struct window *window, size_t count,
                         struct element_place *places, struct error *error) {
    uint64_t at = cursor->at;
    for (size_t i = 0; i < count; i++) {
        places[i] = (struct element_place){{at, 0}, cursor->piece->shard->member};
        if (!read_length(cursor, window, &cursor->length_at, &places[i].span.size, error))
            return false;
        if (places[i].span.size > end_of(cursor) - at)
            return fail_lengths(error);
        at += places[i].span.size;
    }
    return sum_bytes(cursor, window, at - cursor->at, error);
}

/* Each is a length, a message, and the checksum so far. */
static bool next_variants(struct piece_cursor *cursor, struct window *window, size_t count,
                          struct element_place *places, struct error *error) {
    for (size_t i = 0; i < count; i++) {
        uint64_t length;
        if (!read_length(cursor, window, &cursor->at, &length, error))
            return false;
        places[i] = (struct element_place){{cursor->at, length}, cursor->piece->shard->member};
        sum_length(cursor, length, sizeof length);
        if (!sum_bytes(cursor, window, length, error) ||
            !sum_bytes(cursor, window, sizeof(uint32_t), error))
            return false;
    }
    return true;
}

bool piece_next(struct piece_cursor *cursor, struct member_reader *reader, size_t count,
                uint8_t *items, struct error *error) {
    if (cursor->dtype->class == CLASS_STRING)
        return next_strings(cursor, &reader->window, count, (void *)items, error);
    if (cursor->dtype->class == CLASS_VARIANT)
        return next_variants(cursor, &reader->window, count, (void *)items, error);
    const struct span span = {cursor->at, count * cursor->dtype->width};
    if (!member_read(reader, span, items, error))
        return false;
    cursor->sum = cursor->crc32c(cursor->sum, items, span.size);
    cursor->at += span.size;
    return true;
}

bool piece_finish(const struct piece_cursor *cursor, struct error *error) {
    return (cursor->at == end_of(cursor) && crc32c_mask(cursor->sum) == cursor->piece->checksum) ||
           FAIL(error, FAULT_CHECKSUM, "its checksum is wrong");
}
