/*
 * An execution has no tensor for a resource, a variant or a filtered output, and the later ones
 * move down to close the gap. This puts them back where the dump shows how.
 */
#pragma once

#include "dump/stream.h"

/* A zeroed one has seen nothing. */
struct v2_slots {
    ARRAY(bool) seen;               /* by site */
    ARRAY(const struct site *) new; /* traced, and not yet in `traced` */
    struct map traced;              /* by node and slot */
    const struct graph *last_graph; /* of the latest trace */
    struct arena arena;
};

static inline bool v2_slots_note_trace(struct v2_slots *slots, const struct site *site,
                                       struct error *error) {
    slots->last_graph = site->graph;
    if (site->id < slots->seen.capacity && slots->seen.items[site->id])
        return true;
    if (!ARRAY_COVER(slots->seen, site->id, error))
        return false;
    slots->seen.items[site->id] = true;
    return ARRAY_PUSH(slots->new, site, error);
}

/* Moves the tensors of the outputs after `call`, or marks their slots unknown. */
bool v2_slots_restore(struct v2_slots *slots, struct entry *call, struct error *error);

void v2_slots_release(struct v2_slots *slots);
