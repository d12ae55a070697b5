/* The map, the arena, arrays and the parsers for names. */
#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "harness.h"

TEST(map_keeps_every_key_as_it_grows) {
    enum { KEYS = 5000 };
    uint64_t *keys = scratch(KEYS * sizeof *keys);
    struct map map = {0};
    for (uint64_t i = 0; i < KEYS; i++) {
        keys[i] = i;
        CHECK(!map_get(&map, &i, sizeof i));
        CHECK_OK(map_put(&map, &keys[i], sizeof i, &keys[i], &last_error));
    }
    for (uint64_t i = 0; i < KEYS; i += 2)
        CHECK_OK(map_put(&map, &keys[i], sizeof i, &keys[i + 1], &last_error));
    CHECK_INT(map.count, KEYS);
    for (uint64_t i = 0; i < KEYS; i++)
        CHECK(map_get(&map, &i, sizeof i) == &keys[i | 1]);
    map_release(&map);
    CHECK(!map_get(&map, keys, sizeof *keys));
}

TEST(map_tells_a_key_from_its_prefixes) {
    static char zeros[40];
    struct map map = {0};
    for (size_t size = 0; size < sizeof zeros; size++)
        CHECK_OK(map_put(&map, zeros, size, zeros + size, &last_error));
    for (size_t size = 0; size < sizeof zeros; size++)
        CHECK(map_get(&map, zeros, size) == zeros + size);
    map_release(&map);
}

TEST(arena_memory_is_zeroed_aligned_and_apart) {
    enum { PIECES = 600 };
    struct arena arena = {0};
    uint8_t *pieces[PIECES], *wanted = scratch(300000);
    size_t sizes[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        sizes[i] = i % 200 == 100 ? 300000 : random_below(700);
        pieces[i] = arena_array(&arena, sizes[i], 1, &last_error);
        CHECK_OK(pieces[i]);
        CHECK_INT((uintptr_t)pieces[i] % sizeof(double), 0);
        CHECK_BYTES(pieces[i], wanted, sizes[i]);
        memset(pieces[i], (uint8_t)i, sizes[i]);
    }
    for (size_t i = 0; i < PIECES; i++)
        CHECK_BYTES(pieces[i], memset(wanted, (uint8_t)i, sizes[i]), sizes[i]);
    arena_release(&arena);
    CHECK_TEXT(arena_format(&arena, &last_error, "%s:%d", "node", 3), "node:3");
    CHECK_TEXT(arena_copy(&arena, "abcdef", 3, &last_error), "abc");
    CHECK_TEXT(arena_copy(&arena, NULL, 0, &last_error), "");
    arena_release(&arena);
}

TEST(arena_sizes_that_overflow_are_out_of_memory) {
    struct arena arena = {0};
    CHECK_REFUSED(arena_array(&arena, SIZE_MAX / 8 + 2, 8, &last_error), FAULT_FATAL, "memory");
    CHECK_REFUSED(arena_array(&arena, SIZE_MAX, 1, &last_error), FAULT_FATAL, "memory");
}

TEST(a_covered_array_is_zeroed_where_it_is_new) {
    ARRAY(int64_t) table = {0};
    CHECK_OK(ARRAY_COVER(table, 3, &last_error));
    table.items[3] = 42;
    CHECK_OK(ARRAY_COVER(table, 1000, &last_error));
    for (size_t id = 0; id < table.capacity; id++)
        CHECK_INT(table.items[id], id == 3 ? 42 : 0);
    free(table.items);
}

TEST(a_slot_is_the_digits_after_the_last_colon) {
    static const struct {
        const char *name;
        size_t node_size;
        int32_t slot;
    } cases[] = {{"a", 1, 0},
                 {"a:12", 1, 12},
                 {"a:1:2", 3, 2},
                 {"a:", 2, 0},
                 {"a:-1", 4, 0},
                 {"a:1x", 4, 0},
                 {"a:2147483647", 1, INT32_MAX},
                 {"a:2147483648", 12, 0},
                 {"a:18446744073709551617", 22, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        note("%s", cases[i].name);
        int32_t slot;
        CHECK_INT(split_slot(cases[i].name, strlen(cases[i].name), &slot), cases[i].node_size);
        CHECK_INT(slot, cases[i].slot);
    }
}

TEST(an_error_gains_its_subjects) {
    error_set(&last_error, FAULT_TORN, "cut at %d", 5);
    error_prefix(&last_error, "record 2");
    error_prefix(&last_error, "file");
    CHECK_TEXT(last_error.text, "file: record 2: cut at 5");
    CHECK_INT(last_error.fault, FAULT_TORN);
    error_prefix(&last_error, scratch_format("%*s", (int)sizeof last_error.text, "long"));
    CHECK(strnlen(last_error.text, sizeof last_error.text) < sizeof last_error.text);
}
