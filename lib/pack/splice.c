#include "pack/splice.h"

enum { LARGEST_COPIED = 4096, LARGEST_LITERAL = 1 << 20, LONGEST_PREFIX = 2 * MAX_VARINT_SIZE };

static bool flush_literal(struct splice *splice) {
    const size_t size = splice->literal.count;
    if (!size)
        return true;
    splice->literal.count = 0;
    const struct piece piece = {
        .literal =
            (uint8_t *)arena_copy(&splice->plan->arena, splice->literal.items, size, splice->error),
        .size = size,
        .homes = splice->literal_homes};
    return piece.literal && ARRAY_PUSH(splice->pieces, piece, splice->error);
}

static bool add_bytes(struct splice *splice, const void *bytes, size_t size, unsigned homes) {
    if ((homes != splice->literal_homes || splice->literal.count > LARGEST_LITERAL) &&
        !flush_literal(splice))
        return false;
    if (!ARRAY_RESERVE(splice->literal, splice->literal.count + size + 1, splice->error))
        return false;
    memcpy(splice->literal.items + splice->literal.count, bytes, size);
    splice->literal.count += size;
    splice->literal_homes = homes;
    splice->size += size;
    return true;
}

static bool add_range(struct splice *splice, struct span span, unsigned homes) {
    if (!flush_literal(splice))
        return false;
    splice->size += span.size;
    if (splice->pieces.count) {
        struct piece *last = &splice->pieces.items[splice->pieces.count - 1];
        if (!last->literal && last->homes == homes && last->offset + last->size == span.offset) {
            last->size += span.size;
            return true;
        }
    }
    const struct piece piece = {.offset = span.offset, .size = span.size, .homes = homes};
    return ARRAY_PUSH(splice->pieces, piece, splice->error);
}

bool splice_copy_record(struct splice *splice, struct span data) {
    return add_range(
        splice,
        (struct span){data.offset - TFRECORD_HEADER, data.size + TFRECORD_HEADER + TFRECORD_FOOTER},
        IN_TAR);
}

static size_t write_prefix(uint8_t prefix[LONGEST_PREFIX], const struct splice_part *part) {
    if (!part->number)
        return 0;
    const size_t size = wire_put_varint(prefix, BYTES_FIELD(part->number));
    return size + wire_put_varint(prefix + size, part->length);
}

uint64_t splice_measure_parts(const struct splice *splice, size_t first) {
    uint8_t prefix[LONGEST_PREFIX];
    uint64_t size = 0;
    for (size_t i = first; i < splice->parts.count; i++)
        size += write_prefix(prefix, &splice->parts.items[i]) + splice->parts.items[i].span.size;
    return size;
}

static bool add_part(struct splice *splice, const struct splice_part *part, unsigned homes,
                     uint32_t *sum) {
    crc32c_function *crc32c = splice->plan->dump->crc32c;
    const bool is_copied = part->span.size <= LARGEST_COPIED;
    uint8_t prefix[LONGEST_PREFIX];
    const size_t prefix_size = write_prefix(prefix, part);
    *sum = crc32c(*sum, prefix, prefix_size);
    if (!add_bytes(splice, prefix, prefix_size, homes))
        return false;
    for (uint64_t done = 0; done < part->span.size; done += WINDOW_SIZE) {
        const size_t size = MIN(part->span.size - done, WINDOW_SIZE);
        const uint8_t *bytes =
            window_at(&splice->reader->window, part->span.offset + done, size, splice->error);
        if (!bytes || (is_copied && !add_bytes(splice, bytes, size, homes)))
            return false;
        *sum = crc32c(*sum, bytes, size);
    }
    return is_copied || add_range(splice, part->span, homes);
}

bool splice_end_record(struct splice *splice, unsigned homes) {
    const uint64_t length = splice_measure_parts(splice, 0);
    uint32_t sum =
        crc32c_mask(splice->plan->dump->crc32c(0, (const uint8_t *)&length, sizeof length));
    if (!add_bytes(splice, &length, sizeof length, homes) ||
        !add_bytes(splice, &sum, sizeof sum, homes))
        return false;
    sum = 0;
    for (size_t i = 0; i < splice->parts.count; i++) {
        if (!add_part(splice, &splice->parts.items[i], homes, &sum))
            return false;
    }
    splice->parts.count = 0;
    sum = crc32c_mask(sum);
    return add_bytes(splice, &sum, sizeof sum, homes);
}

bool splice_finish(struct splice *splice, struct planned_file *file, bool ok) {
    file->is_rewritten = true;
    ok = ok && flush_literal(splice) &&
         plan_pieces(splice->plan, file, splice->pieces.items, splice->pieces.count, splice->error);
    free(splice->pieces.items);
    free(splice->literal.items);
    free(splice->parts.items);
    char path[PATH_MAX];
    if (!ok)
        error_prefix(splice->error, path_join(path, file->path));
    return ok;
}
