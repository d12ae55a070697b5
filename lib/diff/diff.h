/* From two dumps to the pairs that differ. docs/internals.md describes the stages. */
#pragma once

#include "diff/cause.h"
#include "diff/tolerances.h"
#include "diff/totals.h"

struct diff_options {
    const struct selection *selection;
    struct targets *targets[SIDE_COUNT]; /* if not NULL, the only records that are meant */
    struct tolerances tolerances;
    struct renames renames;
    struct map_file map;     /* empty to pair by name */
    bool pairs_lone_tensors; /* if each side has one, whatever their names */
    bool has_step_offset;
    int64_t step_offset;
    bool common_only, shapes_only;
    bool keeps_every_pair;
};

struct diff_row {
    uint32_t pair;
    enum cause cause;
    struct outcome outcome;
};

/* Zeroed but for the options and the first four fields of each listing, it is ready for use. */
struct diff {
    struct diff_options *options;
    struct listing listings[SIDE_COUNT]; /* of dumps with the same count of threads */
    struct naming namings[SIDE_COUNT];
    ARRAY(struct rule_choice) choices; /* by A's item, if there are rules */
    struct pairing pairing;
    ARRAY(struct diff_row) rows; /* in the pairs' order */
    struct totals totals;
};

/* Lists both dumps and applies the selection. The map's terms then have their records. */
bool diff_list(struct diff *diff, struct error *error);

/* Pairs the records, compares those that are selected, and fills in the rows and the totals. */
bool diff_compare(struct diff *diff, struct error *error);

void diff_release(struct diff *diff);

/* The side whose record a pair is told by: A, if it has one. */
static inline enum side pair_side(const struct pair *pair) {
    return pair->items[SIDE_A] == NO_ITEM ? SIDE_B : SIDE_A;
}

static inline const struct listed *pair_listed(const struct diff *diff, const struct pair *pair,
                                               enum side side) {
    return pair->items[side] == NO_ITEM ? NULL
                                        : &diff->listings[side].items.items[pair->items[side]];
}
