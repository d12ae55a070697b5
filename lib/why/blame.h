/* Which vertices of a flow the bad values began at, and which of those did harm. */
#pragma once

#include "why/flow.h"

enum standing {
    STANDING_NONE, /* it was fed a bad value */
    STANDING_FAULT,
    STANDING_LESSER, /* a fault, but its infinities only ever met something worse */
    STANDING_ECHO,   /* likely the effect of an earlier fault, over a link that is not recorded */
    STANDING_HARMLESS,
};

struct blame {
    const struct flow *flow;
    uint8_t *standings; /* by vertex */
    uint16_t *marks;
    /* A vertex's consumers are those from consumer_starts[vertex] up to the next vertex's start. */
    uint32_t *consumer_starts, *consumers;
    uint32_t *queue, *came_from;
};

bool blame_assign(struct blame *blame, const struct flow *flow, struct error *error);
void blame_release(struct blame *blame);

/* Whether it is a root though it was fed bad values, because it made more. */
bool blame_makes_more(const struct blame *blame, uint32_t vertex);
/* Whether the same tensor was bad at another time, and did no harm. */
bool blame_is_chronic(const struct blame *blame, uint32_t vertex);
bool blame_reaches_result(const struct blame *blame, uint32_t vertex);
bool blame_is_fed_nan(const struct blame *blame, const struct vertex *vertex);

/* Leaves a standing only to the vertices that the asked items' bad values came from. */
void blame_keep_upstream(struct blame *blame);

/*
 * The vertices from a root to the result that it spoiled, to an asked item if `to_asked`, or to
 * where it was absorbed. They are valid until the next call.
 */
size_t blame_path(struct blame *blame, uint32_t root, bool to_asked, const uint32_t **path);
