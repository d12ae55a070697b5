/* What a map leaves out where it matters: a fault there is blamed on a later op, or goes unseen. */
#pragma once

#include "diff/diff.h"

enum { MOST_UNMAPPED_NAMED = 3 };

/* Some of one side's records. Constants, variables, copies and an op's integers do not count. */
struct unmapped {
    size_t count;
    uint32_t items[MOST_UNMAPPED_NAMED]; /* the first of them */
};

/*
 * Those that are computed from mapped records and lead to none, in the last step that has any and
 * after it. Without a graph, that is all that the map does not name.
 */
bool unmapped_results(const struct diff *diff, enum side side, struct unmapped *unmapped,
                      struct error *error);

/* Those between an item and the mapped records upstream of it, nearest first. */
bool unmapped_before(const struct diff *diff, enum side side, uint32_t item,
                     struct unmapped *unmapped, struct error *error);
