#include "store/pack.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/file.h"
#include "store/decoder.h"

/* An index is mostly times and checksums, which shrink far less than this. */
enum { TRUSTED_INDEX_SIZE = 64 << 20, LARGEST_INDEX_RATIO = 200, LARGEST_PATH_RATIO = 500 };

struct opening {
    struct pack *pack;
    uint8_t *table; /* the seek table, whose last entry is the index's */
    size_t entry_count;
    struct span index_span;
    uint32_t version;
    uint64_t address_count;
    struct error *why;
};

static bool fail_as_damaged(struct error *why) {
    return FAIL(why, FAULT_CHECKSUM, "its index is damaged");
}

/* The span is within the file. */
static uint8_t *read_span(const struct opening *opening, struct span span) {
    uint8_t *bytes = malloc(span.size);
    if ((bytes || out_of_memory(opening->why)) &&
        file_read(opening->pack->frames.file, span, bytes, opening->why))
        return bytes;
    free(bytes);
    return NULL;
}

/* Any seekable zstd file has a seek table; only a pack has the index before it. */
static bool find_index(struct opening *opening) {
    const uint64_t size = opening->pack->file_size;
    uint8_t footer[SEEK_FOOTER], header[INDEX_HEADER];
    if (size < SEEK_FOOTER ||
        !file_read(opening->pack->frames.file, (struct span){size - SEEK_FOOTER, SEEK_FOOTER},
                   footer, opening->why) ||
        load_u32(footer + 5) != SEEK_FOOTER_MAGIC || footer[4])
        return false;
    opening->entry_count = load_u32(footer);
    const uint64_t table_size = SKIPPABLE_HEADER + SEEK_ENTRY * opening->entry_count + SEEK_FOOTER;
    if (!opening->entry_count || table_size > size)
        return false;
    opening->table = read_span(opening, (struct span){size - table_size, table_size});
    if (!opening->table || load_u32(opening->table) != SEEK_TABLE_MAGIC ||
        load_u32(opening->table + 4) != table_size - SKIPPABLE_HEADER)
        return false;
    const uint8_t *last = opening->table + table_size - SEEK_FOOTER - SEEK_ENTRY;
    opening->index_span = (struct span){size - table_size - load_u32(last), load_u32(last)};
    if (load_u32(last) < INDEX_HEADER || load_u32(last) > size - table_size || load_u32(last + 4) ||
        !file_read(opening->pack->frames.file,
                   (struct span){opening->index_span.offset, INDEX_HEADER}, header, opening->why))
        return false;
    opening->version = load_u32(header + SKIPPABLE_HEADER + strlen(PACK_SIGNATURE));
    return load_u32(header) == INDEX_MAGIC &&
           load_u32(header + 4) == load_u32(last) - SKIPPABLE_HEADER &&
           !memcmp(header + SKIPPABLE_HEADER, PACK_SIGNATURE, strlen(PACK_SIGNATURE));
}

static bool decode_index(struct opening *opening, const uint8_t *frame) {
    const uint8_t *packed = frame + INDEX_HEADER;
    const size_t packed_size = opening->index_span.size - INDEX_HEADER;
    const unsigned long long size = ZSTD_getFrameContentSize(packed, packed_size);
    if (opening->version != PACK_VERSION ||
        opening->pack->frames.crc32c(0, packed, packed_size) !=
            load_u32(packed - sizeof(uint32_t)) ||
        size >= ZSTD_CONTENTSIZE_ERROR)
        return fail_as_damaged(opening->why);
    const uint64_t most = TRUSTED_INDEX_SIZE + LARGEST_INDEX_RATIO * packed_size;
    if (size > most)
        return FAIL(opening->why, FAULT_MALFORMED,
                    "its index expands to more than %" PRIu64 " bytes", most);
    opening->pack->index.most_path_bytes = TRUSTED_INDEX_SIZE + LARGEST_PATH_RATIO * packed_size;
    uint8_t *bytes = malloc(size + 1);
    if (!bytes)
        return out_of_memory(opening->why);
    const size_t got = ZSTD_decompress(bytes, size, packed, packed_size);
    const bool ok =
        (ZSTD_getErrorCode(got) != ZSTD_error_memory_allocation || out_of_memory(opening->why)) &&
        (got == size || fail_as_damaged(opening->why)) &&
        pack_index_read(&opening->pack->index, bytes, size, opening->why);
    free(bytes);
    return ok;
}

static bool place_frames(struct opening *opening) {
    struct pack *pack = opening->pack;
    const uint8_t *entries = opening->table + SKIPPABLE_HEADER;
    const size_t count = opening->entry_count - 1;
    uint64_t offset = 0, address = 0;
    if (count != pack->index.frames.count ||
        pack->frames.crc32c(0, entries, count * SEEK_ENTRY) != pack->index.seek_table_checksum)
        return fail_as_damaged(opening->why);
    for (size_t i = 0; i < count; i++) {
        const struct packed_frame *frame = &pack->index.frames.items[i];
        const uint32_t tar_bytes = load_u32(entries + i * SEEK_ENTRY + 4);
        const struct frame_slot slot = {.packed = {offset, load_u32(entries + i * SEEK_ENTRY)},
                                        .range = {address, tar_bytes + frame->excerpt_size},
                                        .checksum = (uint32_t)frame->checksum,
                                        .skip = frame->excerpt_size ? SKIPPABLE_HEADER : 0};
        const bool is_in_order =
            tar_bytes ? !frame->excerpt_size && pack->tar_size == address : frame->excerpt_size > 0;
        if (!is_in_order || slot.range.size > LARGEST_FRAME ||
            slot.packed.size <= SKIPPABLE_HEADER ||
            slot.packed.size > ZSTD_COMPRESSBOUND(LARGEST_FRAME) + SKIPPABLE_HEADER)
            return fail_as_damaged(opening->why);
        if (!ARRAY_PUSH(pack->frames.slots, slot, opening->why))
            return false;
        offset += slot.packed.size;
        address += slot.range.size;
        pack->tar_size += tar_bytes;
    }
    opening->address_count = address;
    return offset == opening->index_span.offset || fail_as_damaged(opening->why);
}

static bool is_within(uint64_t address, uint64_t size, uint64_t end) {
    return address <= end && size <= end - address;
}

/* A frame that an extent runs through is read whole, since nothing is marked as needed in it. */
static void mark_needed(struct pack *pack, uint64_t address, uint64_t size) {
    if (!size)
        return;
    struct frame_slot *first = frames_slot_at(&pack->frames, address);
    struct frame_slot *last = frames_slot_at(&pack->frames, address + size - 1);
    first->needed = first == last ? first->needed : (uint32_t)first->range.size;
    last->needed = MAX(last->needed, (uint32_t)(address + size - last->range.offset));
}

/* Extents may share bytes, but together stand for no more than the frames hold. */
static bool check_files(struct opening *opening) {
    struct pack *pack = opening->pack;
    uint64_t room = 2 * opening->address_count;
    for (size_t i = 0; i < pack->index.files.count; i++) {
        const struct packed_file *file = &pack->index.files.items[i];
        if (!is_within(file->address, file->size, pack->tar_size) ||
            __builtin_sub_overflow(room, pack_file_size(pack, file), &room))
            return fail_as_damaged(opening->why);
        mark_needed(pack, file->address, file->extent_count ? 0 : file->size);
    }
    for (size_t i = 0; i < pack->index.extents.count; i++) {
        const struct packed_extent *extent = &pack->index.extents.items[i];
        if (!is_within(extent->address, extent->size, opening->address_count))
            return fail_as_damaged(opening->why);
        mark_needed(pack, extent->address, extent->size);
    }
    return true;
}

static enum pack_finding read_trailer(struct opening *opening) {
    opening->why->fault = FAULT_MISSING;
    if (!find_index(opening)) /* an index that could not be looked for may well be there */
        return opening->why->fault == FAULT_FATAL || opening->why->fault == FAULT_UNREADABLE
                   ? PACK_DAMAGED
                   : PACK_ABSENT;
    if (opening->version > PACK_VERSION) {
        error_set(opening->why, FAULT_MALFORMED,
                  "its index is of version %" PRIu32
                  ", from a newer tfdump than this, which reads version %d",
                  opening->version, PACK_VERSION);
        return PACK_NEWER;
    }
    fail_as_damaged(opening->why);
    uint8_t *frame = read_span(opening, opening->index_span);
    const bool ok =
        frame && decode_index(opening, frame) && place_frames(opening) && check_files(opening);
    free(frame);
    return ok ? PACK_WHOLE : PACK_DAMAGED;
}

static void free_pack(struct pack *pack) {
    frames_release(&pack->frames);
    pack_index_release(&pack->index);
    free(pack);
}

enum pack_finding pack_open(int file, struct pack **pack, struct error *why) {
    struct stat status;
    *pack = NULL;
    if (fstat(file, &status) != 0) {
        file_fail(why);
        return PACK_DAMAGED;
    }
    if (!S_ISREG(status.st_mode))
        return PACK_ABSENT;
    struct opening opening = {.pack = calloc(1, sizeof **pack), .why = why};
    if (!opening.pack) {
        out_of_memory(why);
        return PACK_DAMAGED;
    }
    frames_init(&opening.pack->frames, file);
    opening.pack->file_size = (uint64_t)status.st_size;
    const enum pack_finding finding = read_trailer(&opening);
    free(opening.table);
    if (finding == PACK_WHOLE)
        *pack = opening.pack;
    else
        free_pack(opening.pack);
    return finding;
}

uint64_t pack_file_size(const struct pack *pack, const struct packed_file *file) {
    if (!file->extent_count)
        return file->size;
    const struct packed_extent *last =
        &pack->index.extents.items[file->first_extent + file->extent_count - 1];
    return last->start + last->size;
}

struct packed_extent pack_extent_at(const struct pack *pack, const struct packed_file *file,
                                    uint64_t offset) {
    if (!file->extent_count)
        return (struct packed_extent){file->size, file->address, 0};
    const struct packed_extent *extents = pack->index.extents.items + file->first_extent;
    size_t low = 0;
    for (size_t high = file->extent_count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;
        *(extents[middle].start <= offset ? &low : &high) = middle;
    }
    return extents[low];
}

bool pack_read(struct pack *pack, struct decoded_frame **held, const struct packed_file *file,
               struct span span, uint8_t *buffer, struct error *error) {
    for (uint64_t done = 0; done < span.size;) {
        const struct packed_extent extent = pack_extent_at(pack, file, span.offset + done);
        const uint64_t skip = span.offset + done - extent.start;
        const struct span range = {extent.address + skip,
                                   MIN(span.size - done, extent.size - skip)};
        if (!frames_read(&pack->frames, held, range, buffer + done, error))
            return false;
        done += range.size;
    }
    return true;
}

void pack_close(struct pack *pack) {
    if (!pack)
        return;
    close(pack->frames.file);
    free_pack(pack);
}
