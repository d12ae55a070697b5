/*
 * The previous record of the same tensor, for `change`. One eager line may serve every layer of a
 * model, so there a tensor is the variable that is read, or else the n-th record of a step.
 */
#pragma once

#include "dump/record.h"

/* Later records of one eager line in one step get no predecessor, which bounds the memory. */
enum { MOST_IN_A_STEP = 4096 };

/* A zeroed one has seen nothing. */
struct predecessors {
    struct map latest;              /* by tensor */
    ARRAY(struct track_turn) turns; /* by track */
    struct arena arena;
};

/* Notes a record. `*previous` is a copy in `arena`, or is left alone if either has no values. */
bool predecessors_swap(struct predecessors *predecessors, const struct record *record,
                       struct arena *arena, const struct record **previous, struct error *error);

/* Whether that bound has cost any record of this one's line its predecessor. */
bool predecessors_have_lost(const struct predecessors *predecessors, const struct record *record);

void predecessors_release(struct predecessors *predecessors);
