/* Dumps of random tensors, in the test's folder. */
#pragma once

#include "reading.h"

struct random_tensor {
    const char *node;
    const struct dtype *dtype;
    int rank;
    int64_t dims[4], size, step;
    struct bytes values; /* as values_of gives them */
};

struct random_dump {
    struct random_tensor *tensors; /* in order of time */
    size_t count;
};

enum dump_format { FORMAT_V1, FORMAT_V2, FORMAT_COUNT };

/* Of every numeric dtype and strings. Some are empty, some repeat, and few are near `largest`. */
struct random_dump random_dump(int64_t steps, size_t nodes, int64_t largest);

/* Returns its path. v1 is by the library's own writer. */
const char *write_random_dump(const struct random_dump *dump, enum dump_format format,
                              const char *name);

/* Packs the dump, and returns the pack's path. */
const char *write_pack(const char *path, unsigned threads, const char *name);
