#include "checkpoint/table.h"

#include <inttypes.h>

#include "checkpoint/snappy.h"

#define TABLE_MAGIC UINT64_C(0xdb4775248b80fb57)

enum {
    FOOTER_SIZE = 48,
    TRAILER_SIZE = 5, /* a byte for the compression, and a checksum */
    SNAPPY = 1,
    /* TensorFlow spells out every 16th key, so real keys take at most 16 times their block. */
    MOST_KEY_GROWTH = 32,
};

struct table_reader {
    struct member_reader *reader;
    crc32c_function *crc32c;
    uint64_t blocks_end;
    struct error *error;
};

static int by_key(const void *left, const void *right) {
    const struct table_row *a = left, *b = right;
    const int order = memcmp(a->key, b->key, MIN(a->key_size, b->key_size));
    return order ? order : COMPARE(a->key_size, b->key_size);
}

static bool fail_block(struct span block, struct error *error) {
    return FAIL(error, FAULT_MALFORMED, "the index's block at byte %" PRIu64 " is malformed",
                block.offset);
}

static bool read_handle(struct wire *wire, struct span *block) {
    return wire_next_packed(wire, 0, &block->offset) && wire_next_packed(wire, 0, &block->size);
}

static bool verify_block(const struct table_reader *reading, struct span block, bool *is_snappy) {
    struct member_reader *reader = reading->reader;
    struct error *error = reading->error;
    if (block.offset > reading->blocks_end || block.size > UINT32_MAX ||
        block.size + TRAILER_SIZE > reading->blocks_end - block.offset)
        return fail_block(block, error);
    uint32_t sum;
    member_start_checksum(reader, reading->crc32c, (struct span){block.offset, block.size + 1});
    if (!member_finish_checksum(reader, &sum, error))
        return false;
    const uint8_t *trailer =
        window_at(&reader->window, block.offset + block.size, TRAILER_SIZE, error);
    if (!trailer)
        return false;
    if (load_u32(trailer + 1) != crc32c_mask(sum))
        return FAIL(error, FAULT_CHECKSUM,
                    "the checksum of the index's block at byte %" PRIu64 " is wrong", block.offset);
    *is_snappy = *trailer == SNAPPY;
    return *trailer <= SNAPPY || FAIL(error, FAULT_UNREADABLE,
                                      "the index has compression %d, which is not known", *trailer);
}

/* `contents` is the block's, decompressed. */
static bool read_rows(struct window *window, struct span contents, struct span block,
                      struct sorted_table *table, struct error *error) {
    if (contents.size < sizeof(uint32_t))
        return fail_block(block, error);
    const uint8_t *restart_count = window_at(
        window, contents.offset + contents.size - sizeof(uint32_t), sizeof(uint32_t), error);
    if (!restart_count)
        return false;
    const uint64_t restarts_size = ((uint64_t)load_u32(restart_count) + 1) * sizeof(uint32_t);
    if (restarts_size > contents.size)
        return fail_block(block, error);
    const struct span rows = {contents.offset, contents.size - restarts_size};
    struct table_row row = {.key = (const uint8_t *)""};
    uint64_t key_bytes = 0;
    for (struct wire wire = wire_over(window, rows, error); wire.at < wire.end;) {
        uint64_t shared, added, value_size;
        if (!wire_next_packed(&wire, 0, &shared) || !wire_next_packed(&wire, 0, &added) ||
            !wire_next_packed(&wire, 0, &value_size) || shared > row.key_size ||
            added > wire.end - wire.at || value_size > wire.end - wire.at - added)
            return fail_block(block, error);
        const size_t key_size = shared + added; /* every byte of it is once in the block */
        key_bytes += key_size;
        if (key_bytes > MOST_KEY_GROWTH * contents.size)
            return fail_block(block, error);
        uint8_t *key = arena_array(&table->arena, key_size + 1 + value_size, 1, error);
        if (!key || !window_copy(window, (struct span){wire.at, added}, key + shared, error) ||
            !window_copy(window, (struct span){wire.at + added, value_size}, key + key_size + 1,
                         error))
            return false;
        memcpy(key, row.key, shared);
        row = (struct table_row){key, key + key_size + 1, (uint32_t)key_size, (uint32_t)value_size};
        wire.at += added + value_size;
        if (table->rows.count && by_key(&table->rows.items[table->rows.count - 1], &row) >= 0)
            return fail_block(block, error);
        if (!ARRAY_PUSH(table->rows, row, error))
            return false;
    }
    return true;
}

static bool read_block(const struct table_reader *reading, struct span block,
                       struct sorted_table *table) {
    struct window *window = &reading->reader->window, plain;
    bool is_snappy;
    if (!verify_block(reading, block, &is_snappy))
        return false;
    if (!is_snappy)
        return read_rows(window, block, block, table, reading->error);
    struct arena arena = {0};
    const bool ok = snappy_decode(wire_over(window, block, reading->error), &arena, &plain) &&
                    read_rows(&plain, (struct span){0, plain.size}, block, table, reading->error);
    arena_release(&arena);
    return ok;
}

static bool find_footer(struct member_reader *reader, uint64_t *offset, struct error *error) {
    uint64_t size;
    if (!member_size(reader, &size, error))
        return false;
    if (size >= FOOTER_SIZE) {
        *offset = size - FOOTER_SIZE;
        const uint8_t *footer = window_at(&reader->window, *offset, FOOTER_SIZE, error);
        if (!footer || load_u64(footer + FOOTER_SIZE - sizeof(uint64_t)) == TABLE_MAGIC)
            return footer != NULL;
    }
    return FAIL(error, FAULT_TORN, "it is cut, or is not the index of a checkpoint");
}

bool sorted_table_has_magic(struct member_reader *reader) {
    struct error ignored;
    uint64_t offset;
    return find_footer(reader, &offset, &ignored);
}

/* The values of `handles` say where the blocks are. */
static bool read_blocks(struct table_reader reading, const struct sorted_table *handles,
                        struct sorted_table *table) {
    struct error *first = reading.error, latest;
    reading.error = &latest;
    uint64_t reached = 0; /* blocks may not overlap, or a small file could fill the memory */
    bool whole = true;
    for (size_t i = 0; i < handles->rows.count; i++) {
        struct window window = table_row_window(&handles->rows.items[i]);
        struct wire wire = wire_over(&window, (struct span){0, window.size}, &latest);
        struct span block = {0};
        const bool is_next = read_handle(&wire, &block) && block.offset >= reached &&
                             block.offset <= reading.blocks_end &&
                             block.size <= reading.blocks_end - block.offset;
        if (is_next)
            reached = block.offset + block.size;
        if (is_next ? read_block(&reading, block, table) : fail_block(block, &latest))
            continue;
        if (whole || latest.fault == FAULT_FATAL)
            *first = latest;
        if (latest.fault == FAULT_FATAL)
            return false;
        whole = false;
    }
    return whole;
}

bool sorted_table_read(struct sorted_table *table, struct member_reader *reader,
                       crc32c_function *crc32c, struct error *error) {
    struct table_reader reading = {.reader = reader, .crc32c = crc32c, .error = error};
    if (!find_footer(reader, &reading.blocks_end, error))
        return false;
    struct wire footer =
        wire_over(&reader->window, (struct span){reading.blocks_end, FOOTER_SIZE}, error);
    struct span unused, index;
    /* The footer has no checksum, but the block that it points to must be the last. */
    if (!read_handle(&footer, &unused) || !read_handle(&footer, &index) ||
        index.offset + index.size + TRAILER_SIZE != reading.blocks_end)
        return FAIL(error, FAULT_MALFORMED, "the index's footer is malformed");
    struct sorted_table handles = {0};
    const bool ok = read_block(&reading, index, &handles) && read_blocks(reading, &handles, table);
    sorted_table_release(&handles);
    return ok;
}

const struct table_row *sorted_table_find(const struct sorted_table *table, const void *key,
                                          size_t key_size) {
    const struct table_row wanted = {.key = key, .key_size = (uint32_t)key_size};
    if (!table->rows.count)
        return NULL;
    return bsearch(&wanted, table->rows.items, table->rows.count, sizeof wanted, by_key);
}

void sorted_table_release(struct sorted_table *table) {
    free(table->rows.items);
    arena_release(&table->arena);
}
