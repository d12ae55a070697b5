/* Lays out slices of time so that none overlap: each takes the first lane that is free. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Zeroed, it has no lane in use; free(ends) releases it. */
struct lanes {
    /* A binary heap's layout: the leaves are when each lane is free, the rest the least below. */
    int64_t *ends;
    size_t leaves;
};

/* In logarithmic time, however many slices overlap. Times are not negative. */
bool lanes_take(struct lanes *lanes, int64_t start, int64_t end, uint32_t *lane,
                struct error *error);
