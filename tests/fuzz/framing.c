#define ZLIB_CONST
#include "framing.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

#include "base/crc32c.h"
#include "base/text.h"
#include "pack/trailer.h"

static uint32_t checksum_of(const void *data, size_t size) {
    static crc32c_function *crc32c;
    crc32c = crc32c ? crc32c : crc32c_for(cpu_level());
    return crc32c(0, data, size);
}

static void put_number(struct encoder *out, uint64_t number, size_t size) {
    put_raw(out, &number, size);
}

void frame_tfrecord(struct encoder *out, struct bytes data) {
    put_number(out, data.size, 8);
    put_number(out, crc32c_mask(checksum_of(&data.size, 8)), 4);
    put_raw(out, data.data, data.size);
    put_number(out, crc32c_mask(checksum_of(data.data, data.size)), 4);
}

/* ---- A checkpoint's index */

static struct bytes find_shard(const struct tree *tree, const char *index, uint64_t shard) {
    const int stem = (int)(strlen(index) - (ends_with(index, ".index") ? strlen(".index") : 0));
    const char *start = format_text("%.*s.data-%05" PRIu64, stem, index, shard);
    for (size_t i = 0; i < tree->count; i++) {
        if (starts_with(tree->paths[i], start))
            return tree->contents[i];
    }
    return bytes_of_text("");
}

/* Takes a BundleEntryProto. */
static void put_entry(struct encoder *out, struct bytes entry, const struct tree *tree,
                      const char *path) {
    put_raw(out, entry.data, entry.size);
    const struct dtype *dtype = dtype_from_number(find_field(entry, VARINT_FIELD(1)).value);
    const struct bytes shard = find_shard(tree, path, find_field(entry, VARINT_FIELD(3)).value);
    const uint64_t offset = find_field(entry, VARINT_FIELD(4)).value;
    const uint64_t size = find_field(entry, VARINT_FIELD(5)).value;
    const struct bytes stored = find_field(entry, FIXED32_FIELD(6)).bytes;
    if (!dtype || !dtype_is_numeric(dtype) || !stored.size || offset > shard.size ||
        size > shard.size - offset)
        return;
    const uint32_t checksum = crc32c_mask(checksum_of(shard.data + offset, size));
    memcpy(out->bytes.items + out->bytes.count - entry.size + (stored.data - entry.data), &checksum,
           sizeof checksum);
}

/* Leaves the value to the caller. */
static void start_row(struct encoder *out, struct bytes previous, struct bytes key,
                      size_t value_size) {
    size_t shared = 0;
    while (shared < MIN(previous.size, key.size) && previous.data[shared] == key.data[shared])
        shared++;
    EXPECT(encode_varint(out, shared) && encode_varint(out, key.size - shared) &&
           encode_varint(out, value_size));
    put_raw(out, key.data + shared, key.size - shared);
}

static void put_restarts(struct encoder *out) {
    put_number(out, 0, 4);
    put_number(out, 1, 4);
}

void frame_rows(struct encoder *out, struct bytes block, const struct tree *tree,
                const char *path) {
    struct bytes previous = {0};
    for (struct input_field row; next_field(&block, &row);) {
        if (row.tag != BYTES_FIELD(BLOCK_ROW))
            continue;
        const struct bytes key = find_field(row.bytes, BYTES_FIELD(ROW_KEY)).bytes;
        const struct bytes value = find_field(row.bytes, BYTES_FIELD(ROW_VALUE)).bytes;
        start_row(out, previous, key, value.size);
        put_entry(out, value, tree, path);
        previous = key;
    }
    put_restarts(out);
}

/* Ends the block that began at `start`, and returns its handle. */
static struct bytes seal_block(struct encoder *out, size_t start, uint64_t compression) {
    struct encoder handle = {.error = &last_error};
    EXPECT(encode_varint(&handle, start) && encode_varint(&handle, out->bytes.count - start));
    put_number(out, compression, 1);
    put_number(out, crc32c_mask(checksum_of(out->bytes.items + start, out->bytes.count - start)),
               4);
    return take_bytes(&handle);
}

void frame_table(struct encoder *out, struct bytes table, const struct tree *tree,
                 const char *path) {
    enum { HANDLES_SIZE = 40 };
    struct encoder index = {.error = &last_error};
    for (struct input_field block; next_field(&table, &block);) {
        const size_t start = out->bytes.count;
        const struct bytes raw = find_field(block.bytes, BYTES_FIELD(BLOCK_RAW)).bytes;
        if (raw.size)
            put_raw(out, raw.data, raw.size);
        else
            frame_rows(out, block.bytes, tree, path);
        const struct bytes own =
            seal_block(out, start, find_field(block.bytes, VARINT_FIELD(BLOCK_COMPRESSION)).value);
        const struct bytes given = find_field(block.bytes, BYTES_FIELD(BLOCK_HANDLE)).bytes;
        const struct bytes handle = given.size ? given : own;
        start_row(&index, (struct bytes){0}, bytes_of_text(format_text("%08zu", start)),
                  handle.size);
        put_raw(&index, handle.data, handle.size);
    }
    put_restarts(&index);
    const size_t start = out->bytes.count;
    const struct bytes rows = take_bytes(&index);
    put_raw(out, rows.data, rows.size);
    const struct bytes handle = seal_block(out, start, 0);
    uint8_t handles[HANDLES_SIZE] = {0};
    memcpy(handles + 2, handle.data, handle.size); /* after that of the unused block */
    put_raw(out, handles, sizeof handles);
    put_number(out, UINT64_C(0xdb4775248b80fb57), 8);
}

/* ---- Zips */

struct bytes deflate_bytes(struct bytes plain, int window_bits) {
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size};
    EXPECT(deflateInit2(&stream, 1, Z_DEFLATED, window_bits, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    uint8_t *packed = arena_array(&input_arena, stream.avail_out, 1, &last_error);
    stream.next_out = packed;
    EXPECT(packed && deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
    return (struct bytes){packed, stream.total_out};
}

static void put_zip_entry(struct encoder *out, struct encoder *directory, struct bytes entry) {
    const struct bytes name = find_field(entry, BYTES_FIELD(ZIP_NAME)).bytes;
    const struct bytes plain = find_field(entry, BYTES_FIELD(ZIP_CONTENTS)).bytes;
    const bool is_deflated = find_field(entry, VARINT_FIELD(ZIP_IS_DEFLATED)).value;
    const struct bytes packed = is_deflated ? deflate_bytes(plain, -MAX_WBITS) : plain;
    const uint32_t checksum = (uint32_t)crc32_z(0, plain.data, plain.size);
    const size_t offset = out->bytes.count;
    put_raw(out, "PK\3\4", 4);
    put_raw(directory, "PK\1\2\24\0", 6);
    struct encoder *const headers[] = {out, directory};
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        put_raw(headers[i], (uint16_t[]){20, 0, is_deflated ? Z_DEFLATED : 0, 0, 0}, 10);
        put_raw(headers[i], (uint32_t[]){checksum, (uint32_t)packed.size, (uint32_t)plain.size},
                12);
        put_raw(headers[i], (uint16_t[]){(uint16_t)name.size, 0}, 4);
    }
    put_raw(directory, (uint8_t[10]){0}, 10);
    put_number(directory, offset, 4);
    put_raw(directory, name.data, name.size);
    put_raw(out, name.data, name.size);
    put_raw(out, packed.data, packed.size);
}

void frame_zip(struct encoder *out, struct bytes zip) {
    struct encoder entries = {.error = &last_error};
    uint16_t count = 0;
    for (struct input_field entry; next_field(&zip, &entry); count++)
        put_zip_entry(out, &entries, entry.bytes);
    const struct bytes directory = take_bytes(&entries);
    const size_t offset = out->bytes.count;
    put_raw(out, directory.data, directory.size);
    put_raw(out, "PK\5\6", 4);
    put_raw(out, (uint16_t[]){0, 0, count, count}, 8);
    put_raw(out, (uint32_t[]){(uint32_t)directory.size, (uint32_t)offset, 0}, 10);
}

/* ---- Packs */

static void put_frame(struct encoder *out, struct bytes plain, bool is_excerpt,
                      struct pack_index *index, struct index_bytes *entries) {
    const size_t start = out->bytes.count, room = ZSTD_compressBound(plain.size);
    uint8_t *packed = arena_array(&input_arena, room, 1, &last_error);
    EXPECT(packed);
    const size_t size = ZSTD_compress(packed, room, plain.data, plain.size, 1);
    EXPECT(!ZSTD_isError(size));
    if (is_excerpt)
        put_raw(out, (uint32_t[]){EXCERPT_MAGIC, (uint32_t)size}, SKIPPABLE_HEADER);
    put_raw(out, packed, size);
    const size_t framed = out->bytes.count - start;
    const struct packed_frame frame = {checksum_of(out->bytes.items + start, framed),
                                       is_excerpt ? plain.size : 0};
    EXPECT(ARRAY_PUSH(index->frames, frame, &last_error) &&
           add_seek_entry(entries, framed, is_excerpt ? 0 : plain.size, &last_error));
}

void frame_pack(struct encoder *out, struct bytes pack) {
    struct dump dump = {.crc32c = crc32c_for(cpu_level())};
    struct pack_plan plan = {.dump = &dump};
    struct index_bytes entries = {0}, trailer = {0};
    const struct bytes index = find_field(pack, BYTES_FIELD(PACK_INDEX)).bytes;
    const bool has_index =
        accepts(pack_index_read(&plan.index, index.data, index.size, &last_error));
    plan.index.frames.count = 0;
    for (struct input_field frame; next_field(&pack, &frame);) {
        if (frame.tag == BYTES_FIELD(PACK_TAR_FRAME) || frame.tag == BYTES_FIELD(PACK_EXCERPT))
            put_frame(out, frame.bytes, frame.tag == BYTES_FIELD(PACK_EXCERPT), &plan.index,
                      &entries);
    }
    if (has_index) {
        EXPECT(make_trailer(&plan, &entries, &trailer, &last_error));
        put_raw(out, trailer.list.items, trailer.list.count);
    }
    free(entries.list.items);
    free(trailer.list.items);
    pack_index_release(&plan.index);
}
