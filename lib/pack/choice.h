/* Which records a partial pack keeps. */
#pragma once

#include "lineage/feeders.h"
#include "pack/plan.h"

enum fate { FATE_DROPPED, FATE_GHOST, FATE_KEPT };

struct choice {
    const struct pack_request *request;
    struct listing listing;
    struct wiring wiring;
    struct feeders feeders;
    uint8_t *fates; /* by item */
    bool has_ghosts, ghosts_need_magnitudes;
};

/* Keeps the request's upstream tensors and what they were made of. With no limit, adds ghosts. */
bool choose_upstream(struct choice *choice, struct error *error);

/* Reloads and measures a record, on the caller's thread. */
bool choice_measure(const struct choice *choice, uint32_t item, enum depth depth,
                    struct record *record, struct error *error);
