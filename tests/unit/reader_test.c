/* The member reader, over a file and over memory. */
#include "build.h"
#include "store/reader.h"

enum { MEMBER_SIZE = 3 * WINDOW_SIZE + 777 };

static struct store *store_on_disk(struct bytes bytes) {
    const char *path = scratch_format("%s/member", test_folder());
    write_file(path, bytes);
    struct store *store = store_open_file(path, &last_error);
    CHECK_OK(store);
    return store;
}

static struct store *store_of(struct bytes bytes) {
    struct store *store = store_in_memory("member", &last_error);
    CHECK_OK(store && store_append(store, bytes.data, bytes.size, &last_error));
    return store;
}

/* Onwards, a little way back or ahead, or anywhere. */
static uint64_t read_somewhere(struct member_reader *reader, struct bytes bytes, uint64_t at) {
    static const int64_t leaps[] = {0, 0, 70, 5000, MEMBER_SIZE};
    static const size_t sizes[] = {1, 9, 100, 4096, 5000, WINDOW_SIZE};
    const int64_t leap = RANDOM_ITEM(leaps);
    at = (at + MEMBER_SIZE + (uint64_t)random_between(-leap, leap)) % MEMBER_SIZE;
    const size_t asked = RANDOM_ITEM(sizes), size = MIN(asked, MEMBER_SIZE - at);
    const uint8_t *got = window_at(&reader->window, at, size, &last_error);
    CHECK_OK(got);
    CHECK_BYTES(got, bytes.data + at, size);
    return at + size;
}

static void check_checksums(struct store *store, struct bytes bytes) {
    crc32c_function *crc32c = crc32c_for(cpu_level());
    struct member_reader reader = {.store = store};
    for (int round = 0; round < 150; round++) {
        struct span span = {.offset = random_below(MEMBER_SIZE)};
        span.size = random_below(MIN(MEMBER_SIZE - span.offset, round % 4 ? SIZE_MAX : 99) + 1);
        note("round %d: %" PRIu64 " bytes from %" PRIu64, round, span.size, span.offset);
        CHECK_OK(member_open(&reader, 0, &last_error));
        uint64_t at = read_somewhere(&reader, bytes, span.offset);
        member_start_checksum(&reader, crc32c, span);
        for (size_t reads = random_below(8); reads; reads--)
            at = read_somewhere(&reader, bytes, at);
        uint32_t sum;
        CHECK_OK(member_finish_checksum(&reader, &sum, &last_error));
        CHECK_INT(sum, crc32c(0, bytes.data + span.offset, span.size));
    }
    member_reader_release(&reader);
    store_free(store);
}

TEST(a_checksum_covers_its_range_whatever_is_read_meanwhile) {
    const struct bytes bytes = random_bytes(MEMBER_SIZE);
    check_checksums(store_on_disk(bytes), bytes);
    check_checksums(store_of(bytes), bytes);
}

TEST(reading_past_the_end_of_a_member_is_a_torn_file) {
    static const size_t sizes[] = {0, 1, 4095, 4096, 4097, WINDOW_SIZE + 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        note("%zu bytes", sizes[i]);
        struct store *store = store_on_disk(random_bytes(sizes[i]));
        struct member_reader reader = {.store = store};
        uint64_t size;
        uint32_t sum;
        CHECK_OK(member_open(&reader, 0, &last_error) && member_size(&reader, &size, &last_error));
        CHECK_INT(size, sizes[i]);
        CHECK_REFUSED(window_at(&reader.window, size, 1, &last_error), FAULT_TORN, "shorter");
        member_start_checksum(&reader, crc32c_for(cpu_level()), (struct span){0, size + 1});
        CHECK_REFUSED(member_finish_checksum(&reader, &sum, &last_error), FAULT_TORN, "shorter");
        member_reader_release(&reader);
        store_free(store);
    }
}
