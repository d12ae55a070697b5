/*
 * Replays one activation of a tfdbg2 graph, and the loops, branches and functions that it ran.
 * A nested call has no creation record, so its arguments and results are linked loosely: to all
 * that the caller had computed, and to all that the callees returned.
 */
#pragma once

#include "why/activations.h"

/* Zeroed but for the first two fields, it is ready for use. */
struct replay {
    struct flow *flow;
    struct activations *activations;
    size_t next_function; /* in the activations: none before it is a function that waits */
    size_t next_waiting;  /* and none before this waits at all */
    size_t taken;
    int depth;
    int takes_all; /* the depth of a call that every waiting function must be part of; or 0 */
    uint64_t work;
    struct flow_value batch; /* what an input pipeline has made bad, if anything */
};

struct arguments {
    const struct flow_value *values; /* of the first placeholders, by position */
    size_t count;
    struct flow_value any; /* for a placeholder that has none */
    /* Of a branch, whose placeholders are named after what they capture. May be NULL. */
    const struct node *captured_by;
};

struct returned {
    struct flow_value *results; /* the plan's; the caller frees them */
    struct flow_value anything; /* that it computed, as a gradient may save it */
};

/* `activation` is NULL for a graph that has no traces of its own. Nothing after `limit` is taken.
 */
bool replay_graph(struct replay *replay, struct plan *plan, struct activation *activation,
                  const struct arguments *arguments, uint32_t limit, struct returned *returned);
