/*
 * The inner loops over elements, in a version for each CPU level. All give the same bits: sums
 * are kept in LANES separate lanes, element i in lane i % LANES, whatever the vector width.
 */
#pragma once

#include "base/cpu.h"
#include "tensor/dtype.h"

enum { LANES = 8 };

/* Over the finite numbers. */
struct lane_totals {
    double min[LANES], max[LANES], sum[LANES], abs_sum[LANES];
    int64_t finite, zero;
};

/* Over the pairs in which both numbers are finite. A zeroed one has seen none. */
struct lane_differences {
    double max_abs[LANES], max_rel[LANES];         /* the second only where b is not 0 */
    double needed_rtol[LANES], needed_atol[LANES]; /* to pass, with the other as it is */
    double aa[LANES], bb[LANES], ab[LANES];        /* sums of products */
    int64_t finite, mismatched;
};

struct kernels {
    /* Whether any number in `size` bytes has all its type's special bits set. */
    bool (*any_special)(const struct dtype *dtype, const uint8_t *bytes, size_t size);
    /* Converts `count` numbers, of a type that is its own `part`. */
    void (*widen)(const struct dtype *dtype, const uint8_t *bytes, size_t count, double *numbers);
    void (*count_infinities)(const double *numbers, size_t count, int64_t *positive,
                             int64_t *negative);
    /* For these three, `count` is a multiple of LANES. */
    void (*total)(const double *numbers, size_t count, struct lane_totals *totals);
    void (*sum_squared_deviations)(const double *numbers, size_t count, double mean, double *sums);
    /* Adds to `lanes`. A pair is mismatched if |a - b| > atol + rtol * |b|. */
    void (*compare)(const double *a, const double *b, size_t count, double rtol, double atol,
                    struct lane_differences *lanes);
};

const struct kernels *kernels_for(enum cpu_level level);

extern const struct kernels avx2_kernels, avx512_kernels, neon_kernels;
