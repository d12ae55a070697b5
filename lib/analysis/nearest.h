/* Finds the names most like one that was mistyped. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { NEAREST_COUNT = 3 };

/* Zeroed but for the first two fields, it has been offered nothing. */
struct nearest {
    const char *wanted;
    size_t wanted_size;
    struct {
        const char *name; /* NULL where there are too few */
        size_t distance;
    } best[NEAREST_COUNT];
};

/* The result does not depend on the order of the offers, or on their repeats. */
void nearest_offer(struct nearest *nearest, const char *name);
/* Appends "; the nearest are A, B, C", if any were offered. */
void nearest_explain(const struct nearest *nearest, struct error *error);
