/*
 * A cursor over the fields of a protobuf message, read in place:
 *
 *     for (struct wire_field field; wire_next(&wire, &field);)
 *         if (field.tag == BYTES_FIELD(4)) ...
 *     return !wire.failed;
 *
 * A tag holds the wire type too, so a field of the wrong type is passed over like an unknown one.
 */
#pragma once

#include "base/window.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

#define WIRE_TAG(number, type) ((uint64_t)(number) << 3 | (type))
#define VARINT_FIELD(number) WIRE_TAG(number, WIRE_VARINT)
#define FIXED64_FIELD(number) WIRE_TAG(number, WIRE_FIXED64)
#define FIXED32_FIELD(number) WIRE_TAG(number, WIRE_FIXED32)
#define BYTES_FIELD(number) WIRE_TAG(number, WIRE_BYTES)

enum { MAX_VARINT_SIZE = 10 };

struct wire {
    struct window *window;
    struct error *error;
    uint64_t at, end;
    bool failed;
    bool overran; /* it failed because a field runs past the end, as in a cut file */
};

struct wire_field {
    uint64_t tag;
    uint64_t value;   /* of a number */
    struct span span; /* of the value's bytes */
};

static inline struct wire wire_over(struct window *window, struct span span, struct error *error) {
    return (struct wire){
        .window = window, .error = error, .at = span.offset, .end = span.offset + span.size};
}

/* A cursor over a field that is a message or a packed list. */
static inline struct wire wire_enter(const struct wire *wire, const struct wire_field *field) {
    return wire_over(wire->window, field->span, wire->error);
}

bool wire_next_anywhere(struct wire *wire, struct wire_field *field);

/* False at the end of the message, and on failure. */
static inline bool wire_next(struct wire *wire, struct wire_field *field) {
    if (wire->at >= wire->end)
        return false;
    /* Nearly every field has a one-byte tag and a number or length of one or two bytes. */
    if (window_holds(wire->window, wire->at, 9)) {
        const uint8_t *head = wire->window->bytes + (wire->at - wire->window->start);
        const unsigned type = head[0] & 7;
        uint64_t value = head[1];
        struct span span = {wire->at + 1, 1};
        if (value >= 0x80) {
            value = (value & 0x7f) | (uint64_t)head[2] << 7;
            span.size = 2;
        }
        bool simple = value < 0x4000;
        if (type == WIRE_BYTES) {
            span = (struct span){span.offset + span.size, value};
        } else if (type == WIRE_FIXED64) {
            value = load_u64(head + 1);
            span.size = 8;
            simple = true;
        } else if (type != WIRE_VARINT) {
            simple = false;
        }
        if (simple && head[0] >= 8 && head[0] < 0x80 && span.offset + span.size <= wire->end) {
            *field = (struct wire_field){head[0], value, span};
            wire->at = span.offset + span.size;
            return true;
        }
    }
    /* Copies, so that the caller's cursor and field can stay in registers. */
    struct wire moved = *wire;
    struct wire_field found = {0};
    const bool more = wire_next_anywhere(&moved, &found);
    *wire = moved;
    *field = found;
    return more;
}

/* The next number of a packed list: `size` bytes, or a varint if that is 0. */
bool wire_next_packed(struct wire *wire, size_t size, uint64_t *value);

/* The last field with this tag. `span` is left alone if there is none. */
bool wire_find(struct wire wire, uint64_t tag, struct span *span);

/* Like wire_next, but where a file is cut inside a field, it yields what is left of that field. */
bool wire_next_or_rest(struct wire *wire, struct wire_field *field);

/* Moves the cursor into its first field of this number, or what is left of it. */
bool wire_enter_first(struct wire *wire, uint32_t number);

/* Writes a varint, and returns its size. */
size_t wire_put_varint(uint8_t bytes[MAX_VARINT_SIZE], uint64_t value);
