/*
 * A zip's entries, in any order. libarchive decodes and checks each one. The directory is read
 * here, since libarchive cannot go to an entry, and drops names that the locale cannot spell.
 */
#pragma once

#include "store/reader.h"

struct zip_entry {
    const char *name;
    struct span room; /* from its header to the next entry's, so that no two share bytes */
    uint64_t size;    /* once inflated */
};

struct zip_entries {
    ARRAY(struct zip_entry) list;
};

/* Lists the reader's open member. A damaged zip fails, but still lists what can be found. */
bool zip_list(struct member_reader *reader, struct zip_entries *entries, struct arena *arena,
              struct error *error);

/* Tests the entry's header. `*stored_at` is where its bytes lie, or 0 if they are deflated. */
bool zip_locate(struct member_reader *reader, const struct zip_entry *entry, uint64_t *stored_at,
                struct error *error);

/*
 * Appends at least the first `wanted` bytes to the spool, or all if there are no more; in that
 * case their checksum is tested. The spool may be NULL.
 */
bool zip_extract(const struct store *store, uint32_t member, const struct zip_entry *entry,
                 uint64_t wanted, struct store *spool, struct error *error);
