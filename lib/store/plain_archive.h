/* A store of a tar or a zip with no index. A bare tar is read in place; any other is spooled. */
#pragma once

#include "store/pack.h"
#include "store/store.h"

/* Takes the file, also on failure. `index_fault` goes with what pack_open found. */
struct store *store_of_plain_archive(int file, const char *path, enum pack_finding finding,
                                     const struct error *index_fault, struct error *error);
