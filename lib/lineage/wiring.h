/* What feeds a node, looking through the ops that have no records. It knows nothing of time. */
#pragma once

#include "graph/traits.h"
#include "lineage/listing.h"

/* Which of a tensor's records is meant. */
enum timing {
    TIMING_NOW,
    TIMING_LAST_ITERATION,
    TIMING_LAST_STEP, /* it went into a variable */
    TIMING_COUNT,
};

/* What may have fed it besides, by links that the dump does not record. */
enum slack { SLACK_NONE, SLACK_EARLIER_STEPS, SLACK_ANYTHING_EARLIER };

struct wire_end {
    const struct tensor_name *name; /* NULL for an argument of the function */
    uint32_t argument;
    enum timing timing;
};

struct node_wiring {
    const struct wire_end *ends;
    size_t count;
    size_t argument_count; /* of its graph */
    enum slack slack;
};

/* Zeroed but for the listing, it is ready for use. */
struct wiring {
    const struct listing *listing;
    struct map graphs;
    struct trait_cache traits;
    ARRAY(struct wiring_visit) pending;
    ARRAY(struct wire_end) ends;
    ARRAY(const struct namesake *) namesakes; /* by name; for feeders.c, which fills it as needed */
    uint32_t search, visits;
    struct arena arena;
};

/* The site is in the listing and has a node. The result lasts as long as the wiring. */
const struct node_wiring *wiring_of(struct wiring *wiring, const struct site *site,
                                    struct error *error);

void wiring_release(struct wiring *wiring);
