/* libarchive, reading a range of a store's member as if that were the whole file. */
#pragma once

#include <archive.h>

#include "store/store.h"

struct unarchiver {
    struct archive *archive;
    struct archive_entry *header; /* libarchive does not check that it has one of its own */
    const struct store *store;
    int handle;
    bool is_open;
    struct span range;
    uint64_t at; /* within the range */
    uint8_t *buffer;
    size_t read_size;
    struct error *error;
    bool store_failed; /* the error is the store's, which libarchive's would only obscure */
};

/*
 * `enable` turns on the formats and filters to accept, and only those are linked; it may be one of
 * libarchive's own archive_read_support functions. The unarchiver must not move, and `error` must
 * last, until it is closed, which it needs also after a failure.
 */
bool unarchiver_open(struct unarchiver *unarchiver, const struct store *store, uint32_t member,
                     struct span range, int (*enable)(struct archive *), struct error *error);

/* Fills in the error after a call of libarchive has failed, and returns false. See below. */
bool unarchiver_fail(struct unarchiver *unarchiver);

void unarchiver_close(struct unarchiver *unarchiver);

/* libarchive often blames the data when it lacks memory. Clear errno before the call that fails. */
bool archive_lacked_memory(struct archive *archive);
