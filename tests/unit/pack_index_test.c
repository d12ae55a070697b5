/* A pack's index: what is written reads back the same, and no damage to it is taken on trust. */
#include "store/pack_index.h"

#include "harness.h"

static struct packed_counts random_counts(void) {
    return (struct packed_counts){random_between(-1, 3), random_between(-1, 3), -1,
                                  (int64_t)(random_bits() >> 2)};
}

static void add_random_file(struct pack_index *index, uint64_t *address) {
    const uint64_t id = index->files.count;
    const struct packed_file file = {
        .path = {scratch_format("run/%zu", random_below(3)), scratch_format("%" PRIu64, id)},
        .address = *address + 512,
        .size = random_bits() >> 24,
        .extent_count = random_below(3)};
    const struct packed_stats stats = {id, random_below(999), random_counts(), 1, {NAN, -0.0, 1}};
    const struct packed_place place = {.file = id,
                                       .offset = random_below(999),
                                       .flags = random_below(256),
                                       .ordinal = random_between(-1, 9),
                                       .counts = random_counts()};
    *address = file.address + file.size;
    CHECK_OK(ARRAY_PUSH(index->files, file, &last_error));
    CHECK_OK(ARRAY_PUSH(index->stats, stats, &last_error));
    CHECK_OK(ARRAY_PUSH(index->places, place, &last_error));
    for (uint64_t i = 0; i < file.extent_count; i++) {
        const struct packed_extent extent = {1 + random_below(99), random_bits() >> 8, 0};
        CHECK_OK(ARRAY_PUSH(index->extents, extent, &last_error));
    }
}

static struct index_bytes random_index(size_t file_count) {
    struct pack_index index = {.flags = random_below(32)};
    struct index_bytes bytes = {0};
    uint64_t address = 0;
    while (index.files.count < file_count)
        add_random_file(&index, &address);
    CHECK_OK(pack_index_write(&index, &bytes, &last_error));
    pack_index_release(&index);
    return bytes;
}

TEST(an_index_that_is_read_and_written_again_has_the_same_bytes) {
    for (size_t file_count = 0; file_count < 40; file_count++) {
        struct index_bytes first = random_index(file_count), second = {0};
        struct pack_index index = {0};
        CHECK_OK(pack_index_read(&index, first.list.items, first.list.count, &last_error));
        CHECK_INT(index.files.count, file_count);
        CHECK_OK(pack_index_write(&index, &second, &last_error));
        CHECK_INT(second.list.count, first.list.count);
        CHECK_BYTES(second.list.items, first.list.items, first.list.count);
        pack_index_release(&index);
        free(first.list.items);
        free(second.list.items);
    }
}

TEST(an_index_that_is_cut_anywhere_is_malformed) {
    struct index_bytes bytes = random_index(5);
    for (size_t size = 1; size < bytes.list.count; size++) {
        struct pack_index index = {0};
        note("cut at %zu", size);
        CHECK_REFUSED(
            pack_index_read(&index, scratch_copy(bytes.list.items, size), size, &last_error),
            FAULT_MALFORMED, "malformed");
        pack_index_release(&index);
    }
    free(bytes.list.items);
}
