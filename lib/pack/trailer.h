/* The two skippable frames that end a pack: its index, and the seek table. */
#pragma once

#include "pack/plan.h"

bool add_seek_entry(struct index_bytes *entries, size_t packed_size, size_t size,
                    struct error *error);

/* Once every frame is written, and has its entry. Completes the plan's index. */
bool make_trailer(struct pack_plan *plan, struct index_bytes *entries, struct index_bytes *trailer,
                  struct error *error);
