/* Tar headers from libarchive, apart from the files' bytes, which other threads put in place. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"

enum { TAR_BLOCK = 512, TAR_END_SIZE = 2 * TAR_BLOCK };

/* It must not move once it is open. */
struct tar_headers {
    struct archive *archive;
    struct archive_entry *entry;
    bool is_listening, has_failed;
    ARRAY(uint8_t) bytes; /* of the last header */
    struct error *error;
};

/* It needs closing also after a failure. */
bool tar_headers_open(struct tar_headers *headers, struct error *error);

/* Owner, mode and time are always the same, so that a dump and its copy give one pack. */
bool tar_headers_make(struct tar_headers *headers, const char *path, bool is_folder, uint64_t size);

void tar_headers_close(struct tar_headers *headers);
