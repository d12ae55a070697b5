/* What all the selected pairs come to. */
#pragma once

#include "diff/compare.h"

struct step_total {
    int64_t step, compared, differing;
    double max_abs; /* NaN if no values were compared */
};

struct needed_tolerance {
    double rtol, atol;
    bool has_failed;
};

/* A zeroed one has seen no pair. */
struct totals {
    int64_t counts[PAIR_STATUS_COUNT];
    int64_t on_statistics, on_counts;
    int64_t untold;           /* incomparable pairs that may be numeric */
    struct pair first_untold; /* if there are any */
    int64_t out_of_step;      /* pairs whose records are of different steps */
    int64_t lead;             /* B's step less A's, in the last of those */
    bool lead_varies;
    int64_t records[SIDE_COUNT];
    double elements[SIDE_COUNT];
    int64_t unordered;
    struct needed_tolerance needed[2]; /* by whether a rule applies */
    double max_abs;
    ARRAY(struct step_total) steps; /* by A's */
};

/* `sizes` are those of the two tensors, and may be UNKNOWN. */
bool totals_add(struct totals *totals, const struct pairing *pairing, const struct pair *pair,
                const struct outcome *outcome, const int64_t sizes[SIDE_COUNT],
                struct error *error);

/* Leaves one total for each step, in order. */
void totals_finish(struct totals *totals);

void step_total_merge(struct step_total *total, const struct step_total *other);

static inline int64_t totals_compared(const struct totals *totals) {
    return totals->counts[PAIR_EQUAL] + totals->counts[PAIR_DIFFERS];
}
