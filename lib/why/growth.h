/* Where the values that overflowed began to grow: the same walk, with "huge" in place of "bad". */
#pragma once

#include "why/flow.h"

enum { GROWTH_STEPS = 6 };

struct growth {
    const struct item *start; /* NULL if the dump holds no magnitudes, or nothing was huge before */
    double threshold, start_magnitude;
    /* The overflowing op's largest operand, in its last few steps. */
    const struct item *operand;
    size_t step_count;
    uint32_t steps[GROWTH_STEPS];
    double magnitudes[GROWTH_STEPS];
};

/* Reads the dump again, up to the vertex's step. */
bool find_growth(const struct flow *flow, const struct vertex *overflow, struct growth *growth,
                 struct error *error);
