/* Compares two records on whatever both dumps hold of them. */
#pragma once

#include "diff/pairing.h"
#include "tensor/difference.h"

enum basis { BASIS_NONE, BASIS_SHAPES, BASIS_STATISTICS, BASIS_VALUES };

/* A figure is NaN, and `mismatched` UNKNOWN, where there is none. */
struct outcome {
    uint8_t status; /* enum pair_status */
    uint8_t basis;  /* enum basis */
    bool may_be_numeric;
    bool is_ruled;          /* a rule of --tolerance applies to it */
    bool is_unordered;      /* it is incomparable because the order of its records means nothing */
    bool is_on_counts;      /* it was compared on statistics, and those have no magnitudes */
    bool may_be_rounding;   /* it differs, but by very little for the size of its tensors */
    const char *differs_in; /* "values", "shape", "dtype", "initialized" or a statistic's name */
    int64_t mismatched;
    double max_abs, max_rel, cosine;
    double scale; /* the constant that B is A times */
    double needed_rtol, needed_atol;
};

struct comparand {
    const struct dump *dump;
    struct workspace *workspace;
    struct record *record; /* it may be measured */
};

struct comparison_terms {
    struct tolerance tolerance;
    bool shapes_only;
    bool wants_cosine; /* also of tensors that are identical */
};

static inline struct outcome bare_outcome(enum pair_status status) {
    const double none = __builtin_nan("");
    return (struct outcome){.status = (uint8_t)status,
                            .mismatched = UNKNOWN,
                            .max_abs = none,
                            .max_rel = none,
                            .cosine = none,
                            .scale = none};
}

/* On failure, `*failed` is the side that the error is about. */
bool compare_records(const struct comparand sides[SIDE_COUNT], struct comparison_terms terms,
                     struct outcome *outcome, enum side *failed, struct error *error);
