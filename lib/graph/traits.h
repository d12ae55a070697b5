/* What an op does with its inputs, as far as linking records goes. */
#pragma once

#include "base/arena.h"
#include "base/map.h"

enum trait {
    TRAIT_PASSES = 1 << 0,    /* its output is its first input */
    TRAIT_MOVES = 1 << 1,     /* it picks or arranges values, and so can make no bad one */
    TRAIT_SHAPE = 1 << 2,     /* it looks at no values */
    TRAIT_TESTS = 1 << 3,     /* for NaN or infinity */
    TRAIT_NOT_FLOAT = 1 << 4, /* its output never is floating-point */
    TRAIT_CONSTANT = 1 << 5,
    TRAIT_FEED = 1 << 6,  /* an argument, a feed or a batch of data */
    TRAIT_READS = 1 << 7, /* a variable */
    TRAIT_WRITES = 1 << 8,
    TRAIT_OVERWRITES = 1 << 9,    /* the variable's old value plays no part */
    TRAIT_SAME_TYPE = 1 << 10,    /* its data inputs have the type of its output */
    TRAIT_SIDE_OUTPUTS = 1 << 11, /* one that nothing reads is no result */
    TRAIT_LAST_IS_INDEX = 1 << 12,
    TRAIT_STASH = 1 << 13,    /* what it reads or writes is a v1 stack or array, not a variable */
    TRAIT_SOURCE = 1 << 14,   /* it makes numbers out of bytes, text or chance */
    TRAIT_PER_SLOT = 1 << 15, /* each output has only the input in its own place */
    TRAIT_CONVERTS = 1 << 16, /* it gives the same values as text or another type */
};

struct traits {
    unsigned flags;
    uint32_t
        index_inputs; /* a bit for each input that is a shape, an index, a handle or a condition */
};

/* Remembers what it has looked up. A zeroed one is empty. */
struct trait_cache {
    struct map by_op;
    struct arena arena;
};

/* `op` must outlive the cache, and may be NULL. */
bool traits_of(struct trait_cache *cache, const char *op, struct traits *traits,
               struct error *error);
void trait_cache_release(struct trait_cache *cache);

static inline bool is_data_input(struct traits traits, size_t input, size_t count) {
    return !(input < 32 && traits.index_inputs >> input & 1) &&
           !((traits.flags & TRAIT_LAST_IS_INDEX) && input + 1 == count);
}
