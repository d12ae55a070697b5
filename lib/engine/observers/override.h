/* Replacing a tensor in the middle of a step, and computing again what has been made of it. */
#pragma once

#include "engine/observers/recall.h"
#include "tensor/view.h"

struct override {
    struct port port; /* computed in this step; if it is a variable, that is assigned */
    struct slice slice;
    struct ndarray *given; /* one element, or the slice's shape */
    /* These see each new value, but for those of the task that they have yet to be shown. */
    struct observer *observers;
    const struct task *unshown;
    size_t recomputed; /* the number of tasks, afterwards */
};

/* The value that an override of the tensor would replace. NULL if it has none. */
struct ndarray *overridable_value(const struct recall *recall, struct port port);

/*
 * The recall keeps every task's values and turns. If something that cannot run twice has used the
 * tensor, nothing changes.
 */
bool override_apply(struct override *override, struct recall *recall, struct error *error);
