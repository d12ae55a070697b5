#include "checkpoint/snappy.h"

enum kind { LITERAL, COPY_1, COPY_2, COPY_4 };

/* At best, three bytes stand for 64. */
enum { LARGEST_RATIO = 22, LONGEST_SHORT_LITERAL = 60 };

struct element {
    enum kind kind;
    uint64_t size, distance;
};

static bool read_element(struct wire *packed, struct element *element) {
    uint64_t tag, number;
    if (!wire_next_packed(packed, 1, &tag))
        return false;
    *element = (struct element){.kind = (enum kind)(tag & 3), .size = (tag >> 2) + 1};
    if (element->kind == LITERAL) {
        if (element->size <= LONGEST_SHORT_LITERAL)
            return true;
        if (!wire_next_packed(packed, element->size - LONGEST_SHORT_LITERAL, &number))
            return false;
        element->size = number + 1;
        return true;
    }
    if (!wire_next_packed(packed, element->kind == COPY_4 ? 4 : element->kind, &element->distance))
        return false;
    if (element->kind == COPY_1) {
        element->size = 4 + (tag >> 2 & 7);
        element->distance |= tag >> 5 << 8;
    }
    return true;
}

static bool fail_as_malformed(struct error *error) {
    return FAIL(error, FAULT_MALFORMED, "a block of the index does not decompress");
}

bool snappy_decode(struct wire packed, struct arena *arena, struct window *plain) {
    uint64_t size, done = 0;
    if (!wire_next_packed(&packed, 0, &size) || size > UINT32_MAX ||
        size / LARGEST_RATIO > packed.end - packed.at)
        return fail_as_malformed(packed.error);
    uint8_t *bytes = arena_array(arena, size + 1, 1, packed.error);
    if (!bytes)
        return false;
    for (struct element element; packed.at < packed.end; done += element.size) {
        if (!read_element(&packed, &element) || element.size > size - done ||
            (element.kind == LITERAL ? element.size > packed.end - packed.at
                                     : !element.distance || element.distance > done))
            return fail_as_malformed(packed.error);
        if (element.kind != LITERAL) {
            /* A byte at a time, since a copy may repeat what it has just written. */
            for (uint64_t at = done; at < done + element.size; at++)
                bytes[at] = bytes[at - element.distance];
            continue;
        }
        if (!window_copy(packed.window, (struct span){packed.at, element.size}, bytes + done,
                         packed.error))
            return false;
        packed.at += element.size;
    }
    *plain = (struct window){.bytes = bytes, .size = size};
    return done == size || fail_as_malformed(packed.error);
}
