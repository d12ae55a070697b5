/* The engine's memory: counted objects, and large blocks that are kept for the next tensor. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct object;

struct object_type {
    const char *name;                       /* TensorFlow's, for a resource or a variant */
    void (*release)(struct object *object); /* what it holds, not itself. May be NULL. */
};

/* The start of anything that is shared. Only the engine's own thread may hold or drop one. */
struct object {
    const struct object_type *type;
    struct heap *heap;
    size_t holders, bytes;
    struct object *next_dropped;
};

/* Zeroed but for `limit`, it is empty. */
struct heap {
    uint64_t limit, used, peak;
    bool has_refused;       /* for its limit */
    uint64_t tensor_bytes;  /* of all the arrays that were ever made */
    struct ndarray *blocks; /* the newest array that has one */
    ARRAY(struct idle_block) idle;
    uint64_t idle_bytes;
    struct object *dropped;
    bool is_dropping;
};

/* Aligned for any vector, and not zeroed. It is given back with the same size. */
void *heap_take(struct heap *heap, uint64_t size, struct error *error);
void heap_give(struct heap *heap, void *block, uint64_t size);
void heap_release(struct heap *heap);

/* Zeroed, with one holder. `size` is that of a struct that begins with the object. */
void *object_new(struct heap *heap, const struct object_type *type, size_t size,
                 struct error *error);

/* Both take any struct that begins with an object, or NULL. */
static inline void *hold(void *object) {
    if (object)
        ((struct object *)object)->holders++;
    return object;
}

void drop(void *object);
