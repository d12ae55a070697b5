/* Proposes the lines of a map, from shapes, values and order. */
#pragma once

#include "diff/crowds.h"
#include "diff/diff.h"

struct suggestion {
    const char *cells[SIDE_COUNT]; /* NODE:SLOT, perhaps with " if EXPR" */
    enum evidence evidence;
};

/* Of one side's selected tensors that tell something of their values. */
struct coverage {
    int64_t tensors, paired;
    bool has_only_counts;       /* some were recorded in a health mode */
    const char *first_unpaired; /* where the pairs stop in the forward pass; or NULL */
    int64_t crowded;            /* of the unpaired: those with more than MOST_NEIGHBOURS */
    const char *first_crowded;
};

/* A zeroed list is empty. */
struct suggestions {
    ARRAY(struct suggestion) list; /* in A's order */
    struct coverage coverage[SIDE_COUNT];
    struct arena arena;
};

/* In place of diff_list and diff_compare. */
bool diff_suggest(struct diff *diff, struct suggestions *suggestions, struct error *error);

void suggestions_release(struct suggestions *suggestions);
