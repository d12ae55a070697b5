/* Where an op stands in the user's model: the forward op behind a gradient, and its Keras layer. */
#pragma once

#include "why/flow.h"

struct op_context {
    bool is_gradient;
    struct op_place forward; /* its `op` is NULL unless the dump singles one out */
    const char *layer;       /* may be NULL */
};

bool find_context(const struct history *history, uint32_t item, struct arena *arena,
                  struct op_context *context, struct error *error);
