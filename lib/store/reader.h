/* A window that slides over one member of a store at a time, through one reused buffer. */
#pragma once

#include "base/crc32c.h"
#include "base/window.h"
#include "store/store.h"

/* Zeroed but for `store`, it is ready for use. One thread uses it at a time. */
struct member_reader {
    struct window window;
    const struct store *store;
    struct store *spool; /* if not NULL, it is what is open, and the reader owns it */
    uint64_t openings;   /* tells a caller whether what it opened is still open */
    bool is_open;
    uint32_t member;
    int handle;
    uint8_t *buffer;
    size_t read_ahead;
    /* While a checksum is being taken: what it has yet to cover, and its value so far. */
    crc32c_function *crc32c;
    struct span unsummed;
    uint32_t sum;
};

/* Does nothing if that member is the open one. */
bool member_open(struct member_reader *reader, uint32_t member, struct error *error);

/* Opens a finished spool in place of a member. Takes it, also on failure. */
bool member_open_spool(struct member_reader *reader, struct store *spool, struct error *error);

/* Reads a range of any size straight into `bytes`, past the window. */
bool member_read(struct member_reader *reader, struct span span, uint8_t *bytes,
                 struct error *error);

/* Reads the member's first bytes too, which for a small one costs no more. */
bool member_size(struct member_reader *reader, uint64_t *size, struct error *error);

/* Between these two calls, the range is summed as the window slides, so it is read only once. */
void member_start_checksum(struct member_reader *reader, crc32c_function *crc32c, struct span span);
bool member_finish_checksum(struct member_reader *reader, uint32_t *sum, struct error *error);

void member_reader_release(struct member_reader *reader);
