/* A k-d tree of sketches, which finds those near one without a look at the rest. */
#pragma once

#include "diff/sketch.h"

struct tree_point {
    const struct sketch *sketch;
    void *item;
    int axis; /* that parts the points below it */
};

/* Push the points and set the detail, arrange it, and then search. free(points.items) releases it.
 */
struct sketch_tree {
    ARRAY(struct tree_point) points;
    enum sketch_detail detail; /* what is compared; with DETAIL_NONE, only the size */
};

/* The caller gives the room. */
struct tree_finds {
    void **items;
    size_t count, room;
};

void sketch_tree_arrange(struct sketch_tree *tree);

/* Adds the items that may be within `leeway` of the sketch. False if there is no room for all. */
bool sketch_tree_search(const struct sketch_tree *tree, const struct sketch *sketch, double leeway,
                        struct tree_finds *finds);
