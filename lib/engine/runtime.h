/* What a model's kernels share, and what lasts from one step to the next. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/pool.h"
#include "engine/ndarray.h"

struct runtime {
    struct heap heap;
    struct heap spare; /* for what is not the model's, and so not held to its limit */
    struct pool *pool;
    unsigned threads;
    struct map places;            /* by name, to a `struct object *` */
    ARRAY(struct object *) lent;  /* to the kernel that is running */
    ARRAY(struct ndarray *) made; /* those of them with cells */
    /* All that a graph may read: a checkpoint's prefix, and a folder. Either may be NULL. */
    const char *checkpoint, *assets;
    /* Hears what the graph prints. May be NULL. */
    void (*print)(void *context, const char *text, size_t size);
    void *print_context;
    struct arena arena;
};

/* It must not move afterwards, and needs releasing also after a failure. 0 threads is all cores. */
bool runtime_init(struct runtime *runtime, unsigned threads, struct error *error);

/* Where the runtime holds the object of this scope and name. At first there is NULL. */
struct object **runtime_place(struct runtime *runtime, const char *scope, const char *name,
                              struct error *error);

/* Ends what a kernel was lent. */
void runtime_collect(struct runtime *runtime);

void runtime_release(struct runtime *runtime);

/* Has this thread flush subnormal floats, as TensorFlow's do. Returns the mode to restore. */
uint64_t float_mode_flush(void);
void float_mode_restore(uint64_t mode);
