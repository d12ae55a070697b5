/* Splits a stretch of traces into activations: the n-th trace of each op is of its graph's n-th. */
#pragma once

#include "why/plan.h"

struct activation {
    struct plan *plan;
    uint32_t first;       /* its earliest trace, as an item */
    uint32_t latest_link; /* in `links` */
    bool is_taken;
};

struct trace_link {
    uint32_t item, earlier;
};

/* Zeroed but for the first two fields, it is empty. */
struct activations {
    struct flow *flow;
    struct plans *plans;
    ARRAY(struct activation *) all; /* by their first trace */
    ARRAY(struct trace_link) links;
    ARRAY(uint32_t) counts; /* by site */
    struct arena arena;
};

/* `traces` are items. If `may_start_inside`, a ring buffer may have cut the first activations. */
bool activations_find(struct activations *activations, const uint32_t *traces, size_t count,
                      bool may_start_inside);

/* The plan's next activation that starts before the item `limit`, or NULL. */
struct activation *activation_peek(struct plan *plan, uint32_t limit);

/* Empties it for the next stretch. */
void activations_clear(struct activations *activations);
void activations_release(struct activations *activations);
