/* How far apart two tensors of one size are, element by element, in fixed memory. */
#pragma once

#include "tensor/stats.h"

/* An element passes if it is equal, or if |a - b| <= atol + rtol * |b|. */
struct tolerance {
    double rtol, atol;
    bool equal_nan;
};

struct difference {
    int64_t mismatched;
    /* Infinite where only one side is finite. The second leaves out elements whose b is 0. */
    double max_abs, max_rel;
    double needed_rtol, needed_atol; /* the least that passes, with the other as it is */
    double aa, bb, ab;               /* sums of products of the finite elements */
};

/* Both are numeric, of any two dtypes, or both are strings, which have only `mismatched`. */
bool difference_measure(const struct kernels *kernels, struct values *a, struct values *b,
                        struct tolerance tolerance, struct difference *difference,
                        struct error *error);

/* Whether two numeric tensors have one dtype and the same bytes. It stops where they part. */
bool values_are_identical(struct values *a, struct values *b, bool *identical, struct error *error);

/* Adds one pair of finite numbers that are `gap` apart; `scale` is what rtol multiplies. */
void difference_add(struct difference *difference, double gap, double scale,
                    struct tolerance tolerance);
