/* The records and calls that one record was computed from. */
#pragma once

#include "lineage/wiring.h"

struct feeder {
    uint32_t item;
    bool is_through_variable;
};

/* A zeroed one is empty; free(list.items) releases it. */
struct feeders {
    ARRAY(struct feeder) list;
    enum slack slack;
};

/* Whether the dump says anything of where the item came from. */
static inline bool has_lineage(const struct listed *listed) {
    return listed->is_call || listed->call != NO_ITEM || listed->site->node;
}

/* Replaces what `feeders` holds. */
bool feeders_find(struct wiring *wiring, uint32_t item, struct feeders *feeders,
                  struct error *error);
