/* A store that is a pack, read in place. Member i is the index's file i. */
#pragma once

#include "store/pack.h"
#include "store/store.h"

/* Takes the pack, also on failure. */
struct store *store_of_pack(struct pack *pack, const char *path, struct error *error);
