/* Writes a planned pack: its frames, compressed on every thread, then its index and seek table. */
#pragma once

#include "pack/plan.h"

enum { DEFAULT_LEVEL = 1, HIGHEST_LEVEL = 19 };

struct pack_output {
    int file;
    const char *name; /* for messages */
    int level;
    void (*on_progress)(uint64_t done, uint64_t total); /* may be NULL */
    uint64_t size;                                      /* written so far */
};

/* The same plan and level give the same bytes. */
bool pack_write(struct pack_plan *plan, struct pack_output *output, struct error *error);
