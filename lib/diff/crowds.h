/*
 * A model has zeros, constants and copies by the thousand. A crowd is the strands that differ only
 * in name and time, so that a search judges them once.
 */
#pragma once

#include "diff/sketch_tree.h"
#include "diff/strands.h"

/* A strand with more crowds than this near it is `is_crowded`, and gets no partner by them. */
enum { MOST_NEIGHBOURS = 8192 };

enum crowding {
    CROWD_COPIES,     /* every strand, by its values; members are in order of time */
    CROWD_ROOTS,      /* the roots, by their values */
    CROWD_LOOKALIKES, /* the strands that are open, by shape alone */
};

struct crowd {
    struct strand **members;
    uint32_t *skips; /* by member: how many from it on are known to have a partner */
    size_t count;
};

struct crowds {
    enum crowding crowding;
    ARRAY(struct crowd) all;
    /* By the number of the sketch, its detail and the detail compared; each made when needed. */
    struct lazy_tree {
        struct sketch_tree tree;
        bool is_made;
    } trees[MOST_SKETCHES][DETAIL_VALUES + 1][DETAIL_VALUES + 1];
    struct tree_finds near; /* crowds */
    struct arena arena;
};

/* It needs releasing either way. */
bool crowds_gather(struct crowds *crowds, const struct strands *strands, enum crowding crowding,
                   struct error *error);

/* Fills `near` with those whose sketch of this number may be within `leeway` of the strand's. */
bool crowds_search(struct crowds *crowds, struct strand *strand, size_t number, double leeway,
                   struct error *error);

/* Of CROWD_COPIES: the last member that begins before the item, or NULL. */
struct strand *crowd_last_before(const struct crowd *crowd, uint32_t item);

/*
 * Of the others: the two members with no partner whose names are most like the strand's, which is
 * enough to find the best or a tie. Returns how many there are.
 */
size_t crowd_nominate(struct crowd *crowd, const struct strand *strand, struct strand *nominees[2]);

void crowds_release(struct crowds *crowds);
