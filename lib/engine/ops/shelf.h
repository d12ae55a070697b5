/*
 * Arrays by index, most of which may be missing. It is a tree whose copies share their nodes, so
 * that a copy, a look-up and a change each take a few steps. A loop's gradient needs that: in each
 * iteration it makes a long list of one element, and adds it to another.
 */
#pragma once

#include "engine/call.h"

/* Zeroed, it is empty; drop(shelf.root) releases it. No index is negative or above INT32_MAX. */
struct shelf {
    struct shelf_node *root;
    int height; /* of the root above the leaves */
    int64_t filled;
};

static inline struct shelf shelf_copy(const struct shelf *shelf) {
    hold(shelf->root);
    return *shelf;
}

/* NULL if it is missing. */
struct ndarray *shelf_get(const struct shelf *shelf, int64_t index);

/* The first array at or after `*index`, which it moves there; or NULL. */
struct ndarray *shelf_next(const struct shelf *shelf, int64_t *index);

/* It holds the array. NULL removes one. */
bool shelf_put(struct op_call *call, struct shelf *shelf, int64_t index, struct ndarray *array);
