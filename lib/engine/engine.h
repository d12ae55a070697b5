/* A model that can be run: its graph, the ops that it may use, and its state. */
#pragma once

#include "engine/op.h"
#include "engine/runtime.h"
#include "graph/model.h"

struct engine {
    struct model model;
    struct map ops; /* by name */
    struct runtime runtime;
};

/* Its model is empty: add to that, and then call engine_finish. 0 threads is all cores. */
struct engine *engine_new(unsigned threads, struct error *error);
bool engine_finish(struct engine *engine, struct error *error);

/* Its plans, and all arrays of its heap, must be gone. */
void engine_free(struct engine *engine);
