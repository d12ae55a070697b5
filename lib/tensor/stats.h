/* What is known of a tensor's elements. */
#pragma once

#include "tensor/kernels.h"
#include "tensor/values.h"

/* How closely to look. */
enum depth {
    DEPTH_NONE,
    DEPTH_HEALTH, /* whether any element is NaN or infinite; if one is, everything */
    DEPTH_FULL,
};

enum truth { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE };

static inline enum truth truth_of(bool known) {
    return known ? TRUTH_TRUE : TRUTH_FALSE;
}

/* Over the finite elements; NaN where not known. A complex tensor has only the last three. */
struct moments {
    double min, max, mean, std;
    double absmax, absmean, l2;
};

struct stats {
    enum truth bad;
    bool has_moments;
    int64_t nan, pos_inf, neg_inf, zero; /* each may be UNKNOWN */
    int64_t negative;                    /* finite ones; only a summary counts them */
    struct moments moments;
};

static inline void stats_set_unknown(struct stats *stats) {
    stats->bad = TRUTH_UNKNOWN;
    stats->has_moments = false;
    stats->nan = stats->pos_inf = stats->neg_inf = stats->zero = stats->negative = UNKNOWN;
}

static inline void stats_set_counts(struct stats *stats, int64_t nan, int64_t pos_inf,
                                    int64_t neg_inf) {
    stats->bad = truth_of(nan || pos_inf || neg_inf);
    stats->nan = nan;
    stats->pos_inf = pos_inf;
    stats->neg_inf = neg_inf;
}

/* Reads the tensor's values, which it must have. */
bool stats_measure(const struct kernels *kernels, struct window *window,
                   const struct tensor *tensor, enum depth depth, struct stats *stats,
                   struct error *error);

/*
 * The largest absolute difference between two numeric tensors of one dtype and size. It is
 * infinite where an element became or ceased to be finite, and NaN for empty tensors.
 */
bool stats_largest_change(const struct kernels *kernels, struct values *before,
                          struct values *after, double *change, struct error *error);

/* Converts up to BLOCK_ELEMENTS numeric elements; a complex one gives two numbers. */
void elements_widen(const struct kernels *kernels, const struct dtype *dtype,
                    struct elements elements, double *numbers);
