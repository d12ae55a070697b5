/* The observer that writes each task's times and allocations as a RunMetadata. */
#pragma once

#include "engine/plan.h"
#include "graph/encoder.h"

/* It should be the first observer, so that it times no other. Errors name the file. */
struct tracer {
    struct observer observer;
    const struct heap *heap;
    const char *path;
    int file;
    uint64_t written; /* in whole messages */
    int64_t epoch_ns; /* the wall clock less the steady one */
    /* When the running task began. */
    int64_t start_ns;
    uint64_t tensor_bytes;
    struct encoder records; /* that are yet to be written */
};

/* Replaces the file, and never leaves it torn. It needs closing if this succeeds. */
bool tracer_open(struct tracer *tracer, const char *path, const struct plan *plan,
                 struct error *error);

/* Writes what is left. */
bool tracer_close(struct tracer *tracer, struct error *error);
