/*
 * Finds a program's training loop in its first executions.
 *
 * The anchor is a call that happens once in each turn: a function that trains, or failing that an
 * optimizer's update, a write to a variable, or any call that keeps coming back. The head is the
 * call that a turn begins with, such as fetching a batch.
 */
#pragma once

#include "dump/v2/sites.h"

struct v2_loop {
    const struct eager_site *anchor; /* NULL if nothing repeats */
    uint64_t anchor_key;
    uint64_t head_identity;
    bool is_final; /* more executions would not change it */
};

bool v2_find_loop(const struct v2_run *run, struct v2_loop *loop, struct error *error);

/* What tells a call from others as an anchor. `call` is an ENTRY_CALL. */
uint64_t v2_anchor_key(const struct entry *call);
