/* A store of one member that is written and then read: in memory while small, else in $TMPDIR. */
#pragma once

#include "store/store.h"

/* Its file is made on demand and has no name, so nothing is left however the process ends. */
struct store *spool_new(struct error *error);

/* One thread writes, at any offset. Writes that follow one another are gathered. */
bool spool_write(struct store *spool, uint64_t offset, const void *bytes, size_t size,
                 struct error *error);
uint64_t spool_size(const struct store *spool);

static inline bool spool_append(struct store *spool, const void *bytes, size_t size,
                                struct error *error) {
    return spool_write(spool, spool_size(spool), bytes, size, error);
}

/* Ends the writing. From then on member 0 can be read. */
bool spool_finish(struct store *spool, struct error *error);

/* A range of a finished spool, on any thread. */
bool spool_read(const struct store *spool, struct span span, uint8_t *buffer, struct error *error);
