#include "dump/tfrecord.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FRAMING = TFRECORD_HEADER + TFRECORD_FOOTER,
    FIRST_READ = 1024,
    ALIGNMENT = 64,
    /* What a record counts for in a chunk at least, which bounds the entries made from one. */
    SMALL_RECORD_COST = 128,
    LARGE_RECORD_COST = 4096,
};

/* The state of one call of tfrecord_walk. */
struct walk {
    struct tfrecord_walker *walker;
    struct tfrecord_chunk *chunk;
    int handle;
    uint64_t file_size;
    size_t at, filled; /* the buffer from `at` to `filled` is the file from the walker's offset */
};

/* Makes `size` bytes from the offset available. The file and the buffer have room for them. */
static bool read_more(struct walk *walk, size_t size) {
    struct tfrecord_walker *walker = walk->walker;
    const size_t held = walk->filled - walk->at;
    struct span span = {walker->offset + held, MAX(size - held, walker->read_ahead)};
    span.size =
        MIN(span.size, MIN(walker->chunk_size - walk->filled, walk->file_size - span.offset));
    store_narrow(walker->store, walk->handle, (struct span){span.offset, size - held}, &span);
    walker->read_ahead = MIN(2 * walker->read_ahead, walker->chunk_size);
    size_t got;
    if (!walker->store->ops->read(walker->store, walk->handle, span,
                                  walk->chunk->buffer + walk->filled, &got, &walk->chunk->damage))
        return false;
    walk->filled += got;
    return held + got >= size ||
           FAIL(&walk->chunk->damage, FAULT_UNREADABLE, "the file shrank while it was being read");
}

static bool have(struct walk *walk, size_t size) {
    return walk->filled - walk->at >= size || read_more(walk, size);
}

/* Drops what was read ahead. Buffer and file are aligned alike, which the kernel copies faster. */
static void jump_to(struct walk *walk, uint64_t offset) {
    walk->walker->offset = offset;
    walk->at += (offset - walk->at) % ALIGNMENT;
    walk->filled = walk->at;
}

static bool is_header(crc32c_function *crc32c, const uint8_t *bytes) {
    return crc32c_mask(crc32c(0, bytes, sizeof(uint64_t))) == load_u32(bytes + sizeof(uint64_t));
}

/* After a spoiled length, the next record is the next place where a length passes its checksum. */
static bool find_next_header(struct walk *walk) {
    struct tfrecord_walker *walker = walk->walker;
    uint8_t bytes[16 << 10];
    size_t got = sizeof bytes;
    for (uint64_t start = walker->offset + 1; got == sizeof bytes;
         start += sizeof bytes - TFRECORD_HEADER + 1) {
        if (!walker->store->ops->read(walker->store, walk->handle,
                                      (struct span){start, sizeof bytes}, bytes, &got,
                                      &walk->chunk->damage))
            return false;
        for (size_t at = 0; at + TFRECORD_HEADER <= got; at++) {
            if (load_u64(bytes + at) < walk->file_size && is_header(walker->crc32c, bytes + at)) {
                walker->offset = start + at;
                return true;
            }
        }
    }
    walker->offset = walk->file_size;
    return true;
}

/* Where these return false, the chunk's damage is set. */

static bool skip_spoiled(struct walk *walk) {
    struct tfrecord_walker *walker = walk->walker;
    const uint64_t start = walker->offset;
    if (!find_next_header(walk))
        return false;
    walk->chunk->has_spoiled_length = true;
    return FAIL(&walk->chunk->damage, FAULT_CHECKSUM,
                "record %" PRId64 " at byte %" PRIu64 ": the checksum of its length is wrong; "
                "%" PRIu64 " bytes skipped",
                walker->index++, start, walker->offset - start);
}

static bool stop_at_torn(struct walk *walk) {
    if (walk->walker->may_grow) {
        walk->file_size = walk->walker->offset;
        return true;
    }
    return FAIL(&walk->chunk->damage, FAULT_TORN,
                "the last record is torn, at byte %" PRIu64
                ": the job was killed or is still writing",
                walk->walker->offset);
}

static bool walk_records(struct walk *walk) {
    struct tfrecord_walker *walker = walk->walker;
    struct tfrecord_chunk *chunk = walk->chunk;
    if (walker->end)
        walk->file_size = MIN(walk->file_size, walker->end);
    jump_to(walk, walker->offset);
    for (size_t cost = 0; cost < walker->chunk_size && walker->offset < walk->file_size;) {
        const uint64_t left = walk->file_size - walker->offset;
        if (left < TFRECORD_HEADER)
            return stop_at_torn(walk);
        if (walk->at + TFRECORD_HEADER + ALIGNMENT > walker->chunk_size)
            break;
        if (!have(walk, TFRECORD_HEADER))
            return false;
        const uint8_t *header = chunk->buffer + walk->at;
        if (!is_header(walker->crc32c, header))
            return skip_spoiled(walk);
        struct tfrecord record = {{walker->offset + TFRECORD_HEADER, load_u64(header)}, NULL};
        if (left < FRAMING || record.data.size > left - FRAMING)
            return stop_at_torn(walk);

        const uint64_t size = record.data.size + FRAMING;
        if (record.data.size > LARGEST_IN_PLACE) {
            jump_to(walk, walker->offset + size);
            walker->read_ahead = FIRST_READ;
            cost += LARGE_RECORD_COST;
        } else {
            if (walk->at + size > walker->chunk_size)
                break;
            if (!have(walk, size))
                return false;
            record.bytes = header + TFRECORD_HEADER;
            walk->at += size;
            walker->offset += size;
            cost += MAX(size, SMALL_RECORD_COST);
        }
        if (!ARRAY_PUSH(chunk->records, record, &chunk->damage))
            return false;
        walker->index++;
    }
    return true;
}

bool tfrecord_walk(struct tfrecord_walker *walker, struct tfrecord_chunk *chunk,
                   struct error *error) {
    const struct store *store = walker->store;
    struct walk walk = {.walker = walker, .chunk = chunk};
    chunk->records.count = 0;
    chunk->has_spoiled_length = false;
    chunk->first_index = walker->index;
    walker->read_ahead = MAX(walker->read_ahead, FIRST_READ);
    if (!chunk->buffer)
        chunk->buffer = aligned_alloc(ALIGNMENT, LARGEST_CHUNK);
    if (!chunk->buffer)
        return out_of_memory(error);
    chunk->damaged = !store->ops->open(store, walker->member, &walk.handle, &chunk->damage);
    if (!chunk->damaged) {
        chunk->damaged = !store->ops->size(store, walk.handle, &walk.file_size, &chunk->damage) ||
                         !walk_records(&walk);
        store_close(store, walk.handle);
    }
    walker->ended =
        walker->offset >= walk.file_size || (chunk->damaged && !chunk->has_spoiled_length);
    return !chunk->damaged || chunk->damage.fault != FAULT_FATAL || out_of_memory(error);
}

void tfrecord_chunk_release(struct tfrecord_chunk *chunk) {
    free(chunk->records.items);
    free(chunk->buffer);
}

void tfrecord_name_in_error(const struct tfrecord *record, int64_t index, struct error *error) {
    char subject[80];
    snprintf(subject, sizeof subject, "record %" PRId64 " at byte %" PRIu64, index,
             record->data.offset - TFRECORD_HEADER);
    error_prefix(error, subject);
}
