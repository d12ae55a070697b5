/* Gives the roots among two dumps' strands their partners. What is ambiguous gets none. */
#pragma once

#include "diff/map_file.h"
#include "diff/strands.h"

/* Pairs those whose first records are within `leeway` of each other. */
bool match_by_values(struct strands sides[SIDE_COUNT], double leeway, struct error *error);

/* Then pairs those that differ, but stand in the same place among the ones that are paired.
 * A pair that is within `rounding` shows that what it was computed from is right. */
bool match_by_place(struct strands sides[SIDE_COUNT], double rounding, struct error *error);

/* For match_by_place: pairs a fused op with the end of the ops that do its job on the other side.
 */
void match_twin(struct strand *a);

/* Whether an open strand has such a twin, with values near its own. */
bool has_near_twin(struct strand *strand);

/* Pairs each array that is left with a like op, soon after the partner of the array before it or
 * after the last pair. */
void match_arrays(const struct strands *arrays, const struct strands *graph);

static inline void strands_pair(struct strand *a, struct strand *b, enum evidence evidence) {
    a->partner = b;
    b->partner = a;
    a->evidence = b->evidence = evidence;
}

/* The best of some candidates. A zeroed one has been offered none. */
struct best_strand {
    struct strand *strand;
    uint64_t score;
    bool is_tied;
};

/* A score of 0 is no candidate. Of those that tie, the earliest is kept. */
static inline void best_strand_offer(struct best_strand *best, struct strand *strand,
                                     uint64_t score) {
    if (score > best->score) {
        *best = (struct best_strand){strand, score, false};
    } else if (score && score == best->score && strand != best->strand) {
        best->is_tied = true;
        best->strand = strand->items[0] < best->strand->items[0] ? strand : best->strand;
    }
}
