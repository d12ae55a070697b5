/*
 * Reads a tensor's elements in any order and in fixed memory, however they are encoded. Numbers
 * come as little-endian bytes; strings, resources and variants as the `struct span` of each.
 */
#pragma once

#include "base/array.h"
#include "tensor/tensor.h"

/* Elements are decoded, and statistics are summed, in blocks of this many. */
enum { BLOCK_ELEMENTS = 1024, MAX_WIDTH = 16 };

/* Where decoding stands at the start of a block. */
struct values_mark {
    uint64_t fields;  /* the next field of a list, or the next string of tensor_content */
    struct span rest; /* what is left of a packed field, or of the strings' lengths */
};

struct values {
    struct window *window;
    struct tensor tensor;
    /* Elements from here on repeat `last`. It is the size until a list is found to be short. */
    int64_t listed;
    uint8_t last[MAX_WIDTH];
    ARRAY(struct values_mark) marks;
    struct values_mark first_mark;
    int64_t block_start; /* UNKNOWN while no block is decoded */
    _Alignas(struct span) uint8_t block[BLOCK_ELEMENTS * MAX_WIDTH];
};

struct elements {
    const uint8_t *bytes; /* valid until the values or their window are next used */
    size_t count;
};

/* The tensor must have values. */
void values_open(struct values *values, struct window *window, const struct tensor *tensor);

/*
 * From 1 to `most` elements, starting at `index`, which is below the size. A read from the start
 * of a block ends at the end of one, unless `most` or the tensor ends it first.
 */
bool values_get(struct values *values, int64_t index, int64_t most, struct elements *elements,
                struct error *error);

void values_close(struct values *values);

static inline struct span load_span(const uint8_t *element) {
    return (struct span){load_u64(element), load_u64(element + 8)};
}
