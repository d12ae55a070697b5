#include "pack/trailer.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { INDEX_LEVEL = 3 };

bool add_seek_entry(struct index_bytes *entries, size_t packed_size, size_t size,
                    struct error *error) {
    return index_bytes_add(entries, (uint32_t[]){(uint32_t)packed_size, (uint32_t)size}, SEEK_ENTRY,
                           error);
}

static bool index_file(struct pack_index *index, const struct planned_file *file,
                       struct error *error) {
    struct packed_file packed = {.path = file->path, .address = file->address, .size = file->size};
    bool has_excerpts = false;
    for (size_t i = 0; i < file->piece_count; i++)
        has_excerpts |= (file->pieces[i].homes & IN_EXCERPTS) != 0;
    for (; has_excerpts && packed.extent_count < file->piece_count; packed.extent_count++) {
        const struct piece *piece = &file->pieces[packed.extent_count];
        const struct packed_extent extent = {.size = piece->size,
                                             .address = piece->twin_address ? piece->twin_address
                                                                            : piece->address};
        if (!ARRAY_PUSH(index->extents, extent, error))
            return false;
    }
    return ARRAY_PUSH(index->files, packed, error);
}

/* The trailer is still empty. */
static bool add_index_frame(const struct pack_plan *plan, const struct index_bytes *body,
                            struct index_bytes *trailer, struct error *error) {
    const size_t room = ZSTD_compressBound(body->list.count);
    if (!ARRAY_COVER(trailer->list, INDEX_HEADER + room, error))
        return false;
    uint8_t *frame = trailer->list.items;
    const size_t size =
        ZSTD_compress(frame + INDEX_HEADER, room, body->list.items, body->list.count, INDEX_LEVEL);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return out_of_memory(error);
    if (ZSTD_isError(size) || size > UINT32_MAX - INDEX_HEADER)
        return FAIL(error, FAULT_FATAL, "its index is too large; pack the dump in parts");
    const uint32_t start[] = {INDEX_MAGIC, (uint32_t)(INDEX_HEADER - SKIPPABLE_HEADER + size)};
    const uint32_t end[] = {PACK_VERSION, plan->dump->crc32c(0, frame + INDEX_HEADER, size)};
    uint8_t *at = mempcpy(frame, start, sizeof start);
    at = mempcpy(at, PACK_SIGNATURE, strlen(PACK_SIGNATURE));
    memcpy(at, end, sizeof end);
    trailer->list.count = INDEX_HEADER + size;
    return true;
}

static bool add_seek_table(struct index_bytes *entries, struct index_bytes *trailer,
                           struct error *error) {
    if (!add_seek_entry(entries, trailer->list.count, 0, error))
        return false;
    const uint32_t header[] = {SEEK_TABLE_MAGIC, (uint32_t)(entries->list.count + SEEK_FOOTER)};
    const uint32_t count = (uint32_t)(entries->list.count / SEEK_ENTRY), magic = SEEK_FOOTER_MAGIC;
    const uint8_t descriptor = 0;
    return index_bytes_add(trailer, header, sizeof header, error) &&
           index_bytes_add(trailer, entries->list.items, entries->list.count, error) &&
           index_bytes_add(trailer, &count, sizeof count, error) &&
           index_bytes_add(trailer, &descriptor, sizeof descriptor, error) &&
           index_bytes_add(trailer, &magic, sizeof magic, error);
}

bool make_trailer(struct pack_plan *plan, struct index_bytes *entries, struct index_bytes *trailer,
                  struct error *error) {
    struct index_bytes body = {0};
    bool ok = true;
    plan->index.seek_table_checksum =
        plan->dump->crc32c(0, entries->list.items, entries->list.count);
    for (size_t i = 0; ok && i < plan->files.count; i++)
        ok = index_file(&plan->index, plan->files.items[i], error);
    ok = ok && pack_index_write(&plan->index, &body, error) &&
         add_index_frame(plan, &body, trailer, error) && add_seek_table(entries, trailer, error);
    free(body.list.items);
    return ok;
}
