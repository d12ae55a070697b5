/*
 * TFRecord framing: a length and its checksum, then the data and its checksum. Small records are
 * read in bulk and used in place; of a large one, only the place is noted.
 */
#pragma once

#include "base/crc32c.h"
#include "base/window.h"
#include "store/store.h"

enum {
    TFRECORD_HEADER = 12,
    TFRECORD_FOOTER = 4,
    LARGEST_IN_PLACE = 16 << 10,
    SMALLEST_CHUNK = 2 * LARGEST_IN_PLACE,
    LARGEST_CHUNK = 256 << 10,
};

struct tfrecord {
    struct span data;
    const uint8_t *bytes; /* the data and its checksum; NULL if the record is large */
};

/* Consecutive records. A zeroed chunk is ready for use. */
struct tfrecord_chunk {
    ARRAY(struct tfrecord) records;
    int64_t first_index;
    uint8_t *buffer;
    /* What is wrong after the last record, if anything. FAULT_TORN is a torn tail. */
    bool damaged;
    bool has_spoiled_length; /* the only damage that the walk goes on after */
    struct error damage;
};

/* Zeroed but for the first four fields, it is at the start. It keeps no file open. */
struct tfrecord_walker {
    const struct store *store;
    crc32c_function *crc32c;
    uint32_t member;
    size_t chunk_size; /* from SMALLEST_CHUNK to LARGEST_CHUNK */
    uint64_t offset;
    int64_t index;
    uint64_t end;  /* if not 0, the file is taken to be no longer */
    bool may_grow; /* so the walk ends before a torn record, and that is no damage */
    size_t read_ahead;
    bool ended;
};

/* Fills the chunk with the next records. Fails only for lack of memory. */
bool tfrecord_walk(struct tfrecord_walker *walker, struct tfrecord_chunk *chunk,
                   struct error *error);

void tfrecord_chunk_release(struct tfrecord_chunk *chunk);

/* Tests the checksum of a small record, and puts a window over it. */
static inline bool tfrecord_open_in_place(const struct tfrecord *record, crc32c_function *crc32c,
                                          struct window *window, struct error *error) {
    const size_t size = record->data.size;
    *window = (struct window){record->bytes, record->data.offset, size + TFRECORD_FOOTER, NULL};
    return crc32c_mask(crc32c(0, record->bytes, size)) == load_u32(record->bytes + size) ||
           FAIL(error, FAULT_CHECKSUM, "its checksum is wrong");
}

/* Says which record the error is about. */
void tfrecord_name_in_error(const struct tfrecord *record, int64_t index, struct error *error);
