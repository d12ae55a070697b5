/* Arrays, checkpoints and event files: spoiled copies of real ones, and large or crooked ones. */
#include <glob.h>

#include "build.h"
#include "checkpoint/snappy.h"
#include "dump/payload.h"
#include "reading.h"

static const char *in_test_folder(const char *name) {
    return scratch_format("%s/%s", test_folder(), name);
}

/* ---- Spoiled copies */

enum { CUT_EVERYWHERE = 2500 }; /* bytes, which is all of most files here */

enum guard {
    UNGUARDED, /* no checksum: it need only not crash */
    GUARDED,
    APPENDED, /* guarded, but a cut between records leaves a sound file */
};

static void check_spoiled(const char *operand, const struct reading *whole, bool may_end_early) {
    struct reading part = read_dump(operand, 1, NEEDS_ALL);
    for (size_t i = 0, at = 0; whole && i < part.records.count; i++, at++) {
        const struct record *got = &part.records.items[i], *all = whole->records.items;
        while (at < whole->records.count &&
               (all[at].time_us != got->time_us ||
                !text_is(all[at].site->name->node, got->site->name->node)))
            at++;
        CHECK(at < whole->records.count);
        CHECK(got->tensor.dtype == all[at].tensor.dtype);
        CHECK_TEXT(field_text(got, FIELD_SHAPE), field_text(&all[at], FIELD_SHAPE));
        check_values(part.dump, got, values_of(whole->dump, &all[at]));
    }
    CHECK(!whole || may_end_early || part.problems.count ||
          part.records.count == whole->records.count);
    release_reading(&part);
}

/* The first file that matches is the operand. */
static void spoil_each(const char *pattern, enum guard guard) {
    glob_t found;
    CHECK_INT(glob(scratch_format("tests/data/sources/%s", pattern), 0, NULL, &found), 0);
    const size_t count = found.gl_pathc;
    const char **paths = scratch(count * sizeof *paths), **copies = scratch(count * sizeof *copies);
    for (size_t i = 0; i < count; i++) {
        paths[i] = scratch_format("%s", found.gl_pathv[i]);
        copies[i] = in_test_folder(basename(paths[i]));
        write_file(copies[i], read_file(paths[i]));
    }
    globfree(&found);
    struct reading whole = read_dump(paths[0], 1, NEEDS_ALL);
    check_no_problem(&whole);
    CHECK(whole.records.count > 0);
    for (size_t i = 0; i < count; i++) {
        const struct bytes file = read_file(paths[i]);
        for (size_t at = 0; at < file.size; at += 1 + random_below(2 + file.size / 150)) {
            const uint8_t bit = (uint8_t)(1 << random_below(8));
            note("%s: byte %zu flipped by %d", paths[i], at, bit);
            file.data[at] ^= bit;
            write_file(copies[i], file);
            file.data[at] ^= bit;
            check_spoiled(copies[0], guard ? &whole : NULL, false);
        }
        for (size_t at = 0; at < file.size; at += at < CUT_EVERYWHERE ? 1 : 1 + random_below(300)) {
            note("%s: cut at %zu", paths[i], at);
            write_file(copies[i], (struct bytes){file.data, at, 0});
            check_spoiled(copies[0], &whole, guard == APPENDED);
        }
        write_file(copies[i], file);
    }
    release_reading(&whole);
}

TEST(spoiled_arrays_never_give_wrong_values_silently) {
    spoil_each("numpy/arrays/odd/fortran-big.npy", UNGUARDED);
    spoil_each("numpy/arrays/text/unicode.npy", UNGUARDED);
    spoil_each("numpy/few.npz", GUARDED);
    spoil_each("numpy/few-piped.npz", GUARDED);
    spoil_each("numpy/few-piped-deflated.npz", GUARDED);
    spoil_each("numpy/few-zip64.npz", GUARDED);
}

TEST(spoiled_checkpoints_never_give_wrong_values_silently) {
    spoil_each("session-1.14/model.*", GUARDED);
    spoil_each("dtypes/all.*", GUARDED);
}

TEST(spoiled_events_never_give_wrong_values_silently) {
    spoil_each("events-1.14/*", APPENDED);
    spoil_each("events/*", APPENDED);
}

TEST(a_record_reloads_from_its_locator) {
    static const char *const operands[] = {"numpy/deflated.npz", "numpy/arrays", "training",
                                           "sharded", "events-1.14/events.out.tfevents.1.trainer"};
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        struct reading reading =
            read_dump(scratch_format("tests/data/sources/%s", operands[i]), 3, NEEDS_ALL);
        CHECK(reading.records.count > 0);
        for (size_t k = 0; k < reading.records.count; k++) {
            const struct record *first = &reading.records.items[k];
            struct record again;
            record_init(&again, first->run, first->member);
            again.site = first->site;
            again.locator = first->locator;
            again.position = first->position;
            CHECK_OK(first->run->source->reload(
                first->run->source, first->run->source->dump->workspaces, &again, &last_error));
            CHECK(again.shape == first->shape);
            CHECK_INT(again.step, first->step);
            check_values(reading.dump, &again, values_of(reading.dump, first));
        }
        release_reading(&reading);
    }
}

/* ---- Arrays */

static struct bytes npy_head(const char *dictionary) {
    struct bytes file = {0};
    const uint16_t size = (uint16_t)strlen(dictionary);
    put_raw(&file, "\x93NUMPY\1", 8);
    put_raw(&file, &size, sizeof size);
    put_raw(&file, dictionary, size);
    return file;
}

static struct bytes counting(size_t count) {
    uint32_t *numbers = scratch(count * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++)
        numbers[i] = i;
    return (struct bytes){(uint8_t *)numbers, count * sizeof *numbers, 0};
}

TEST(fortran_order_larger_than_a_tile_is_turned) {
    static const uint32_t shapes[][3] = {
        {1500, 1, 1501}, {750001, 3, 1}, {2, 400003, 3}, {131, 127, 137}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        const uint32_t *dims = shapes[i], size = dims[0] * dims[1] * dims[2];
        note("shape %zu", i);
        struct bytes file = npy_head(
            scratch_format("{'descr': '>u4', 'fortran_order': True, 'shape': (%u, %u, %u)}",
                           dims[0], dims[1], dims[2]));
        uint32_t *data = scratch(size * sizeof *data);
        for (uint32_t at = 0; at < size; at++)
            data[at] =
                __builtin_bswap32((at % dims[0] * dims[1] + at / dims[0] % dims[1]) * dims[2] +
                                  at / dims[0] / dims[1]);
        put_raw(&file, data, size * sizeof *data);
        write_file(in_test_folder("a.npy"), file);
        struct reading reading = read_dump(test_folder(), 1, NEEDS_TENSOR);
        CHECK_INT(reading.records.count, 1);
        check_values(reading.dump, reading.records.items, counting(size));
        release_reading(&reading);
    }
}

static void check_only_problem(const char *part) {
    struct reading reading = read_dump(test_folder(), 1, NEEDS_ALL);
    CHECK_INT(reading.records.count, 0);
    CHECK_CONTAINS(only_problem(&reading)->message, part);
    release_reading(&reading);
}

TEST(impossible_npy_headers_are_refused) {
    static const char *const cases[][3] = {
        {"<f8", "(4611686018427387904,)", "impossible shape"},
        {"|u1", "(4294967296, 4294967296)", "impossible shape"},
        {"|u1", "(99999999999999999999,)", "not a dictionary"},
        {"|u1", "(-1,)", "not a dictionary"},
        {"|u1", "(1000000000000L,)", "it has 0 of its 1000000000000 bytes"},
        {"|S0", "(1000000000000,)", "its dtype '|S0' is not read"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file(in_test_folder("a.npy"),
                   npy_head(scratch_format("{'descr': '%s', 'fortran_order': False, 'shape': %s}",
                                           cases[i][0], cases[i][1])));
        check_only_problem(cases[i][2]);
    }
}

TEST(a_zip_bomb_is_refused_unread) {
    const struct bytes zip = read_file("tests/data/sources/numpy/few-zip64.npz");
    uint8_t *directory = memmem(zip.data, zip.size, "PK\1\2", 4);
    CHECK(directory);
    /* The first entry's size comes after its header, its name and the head of the zip64 field. */
    directory[46 + strlen("layer2.npy") + 4 + sizeof(uint32_t)] = 1;
    write_file(in_test_folder("a.npz"), zip);
    struct reading reading = read_dump(test_folder(), 1, NEEDS_TENSOR);
    CHECK_INT(reading.records.count, 2);
    CHECK_CONTAINS(only_problem(&reading)->message, "over 4 GiB and over 100 times its size");
    release_reading(&reading);
}

/* ---- Checkpoints */

struct index_writer {
    struct bytes file, handles;
};

static uint32_t masked_sum(struct bytes bytes) {
    return crc32c_mask(crc32c_for(cpu_level())(0, bytes.data, bytes.size));
}

static void put_row(struct bytes *block, struct bytes key, struct bytes value) {
    put_varint(block, 0);
    put_varint(block, key.size);
    put_varint(block, value.size);
    put_raw(block, key.data, key.size);
    put_raw(block, value.data, value.size);
}

/* Returns its handle. Those that it suits are in Snappy's format, as one literal. */
static struct bytes put_block(struct bytes *file, struct bytes rows) {
    struct bytes handle = {0}, block = {0};
    put_raw(&rows, (const uint32_t[]){0, 1}, 2 * sizeof(uint32_t));
    const uint8_t is_snappy = rows.size <= 60;
    if (is_snappy)
        put_raw(&block, (const uint8_t[]){(uint8_t)rows.size, (uint8_t)((rows.size - 1) << 2)}, 2);
    put_raw(&block, rows.data, rows.size);
    put_varint(&handle, file->size);
    put_varint(&handle, block.size);
    put_raw(&block, &is_snappy, 1);
    put_raw(file, block.data, block.size);
    put_raw(file, &(uint32_t){masked_sum(block)}, sizeof(uint32_t));
    return handle;
}

/* Each row gets a block of its own. */
static void add_row(struct index_writer *index, struct bytes key, struct bytes value) {
    struct bytes block = {0};
    put_row(&block, key, value);
    put_row(&index->handles, key, put_block(&index->file, block));
}

static struct index_writer start_index(void) {
    struct index_writer index = {0};
    add_row(&index, bytes_of("", 0), bytes_of("\x08\x01", 2)); /* one shard */
    return index;
}

static void write_checkpoint(struct index_writer *index, struct bytes shard) {
    const struct bytes handle = put_block(&index->file, index->handles);
    uint8_t footer[40] = {0};
    memcpy(footer + 2, handle.data, handle.size);
    put_raw(&index->file, footer, sizeof footer);
    put_raw(&index->file, "\x57\xfb\x80\x8b\x24\x75\x47\xdb", 8);
    write_file(in_test_folder("c.index"), index->file);
    write_file(in_test_folder("c.data-00000-of-00001"), shard);
}

/* An entry has its dtype and shape in the same fields as a TensorProto. */
static struct bytes stored_entry(const int64_t dims[2], struct bytes *shard, struct bytes data) {
    struct bytes entry = tensor_head(DT_UINT32, dims, 2);
    put_number(&entry, 4, shard->size);
    put_number(&entry, 5, data.size);
    put_varint(&entry, FIXED32_FIELD(6));
    put_raw(&entry, &(uint32_t){masked_sum(data)}, sizeof(uint32_t));
    put_raw(shard, data.data, data.size);
    return entry;
}

enum { ROWS = 300001, COLUMNS = 5 };

/* A variable that counts up, saved as two ranges of columns, each a start and a length. */
static void write_sliced(const uint8_t ranges[2][2]) {
    struct index_writer index = start_index();
    struct bytes shard = {0}, whole = tensor_head(DT_UINT32, (const int64_t[]){ROWS, COLUMNS}, 2);
    for (size_t i = 0; i < 2; i++) {
        const uint8_t start = ranges[i][0], length = ranges[i][1];
        const uint8_t key[] = {0, 'v', 0, 1, 1, 2, 0x80, 0x7f, 0x80 | start, 0x80 | length};
        const struct bytes data = counting((size_t)ROWS * length);
        for (uint32_t at = 0; at < (uint32_t)ROWS * length; at++)
            memcpy(data.data + at * sizeof at,
                   &(uint32_t){at / length * COLUMNS + start + at % length}, sizeof at);
        add_row(&index, bytes_of(key, sizeof key),
                stored_entry((const int64_t[]){ROWS, length}, &shard, data));
        struct bytes slice = wrap(1, bytes_of("", 0)), extent = {0};
        put_number(&extent, 1, start);
        put_number(&extent, 2, length);
        put_bytes(&slice, 1, extent);
        put_bytes(&whole, 7, slice);
    }
    add_row(&index, bytes_of("v", 1), whole);
    write_checkpoint(&index, shard);
}

TEST(slices_larger_than_a_tile_are_joined) {
    write_sliced((const uint8_t[2][2]){{0, 2}, {2, 3}});
    struct reading reading = read_with_any_threads();
    check_no_problem(&reading);
    CHECK_INT(reading.records.count, 1);
    check_values(reading.dump, reading.records.items, counting((size_t)ROWS * COLUMNS));
    release_reading(&reading);
}

TEST(slices_must_cover_their_tensor_once) {
    write_sliced((const uint8_t[2][2]){{0, 2}, {1, 3}});
    check_only_problem("its slices overlap");
    write_sliced((const uint8_t[2][2]){{0, 2}, {2, 2}});
    check_only_problem("300001 elements are in none");
    write_sliced((const uint8_t[2][2]){{0, 2}, {3, 3}});
    check_only_problem("its slices do not fit");
}

TEST(a_spoiled_block_loses_only_its_variables) {
    struct index_writer index = start_index();
    struct bytes shard = {0};
    index.file.data[0] ^= 1; /* the header's block */
    for (const char *name = "abc"; *name; name++) {
        const size_t start = index.file.size;
        add_row(&index, bytes_of(name, 1),
                stored_entry((const int64_t[]){2, 3}, &shard, counting(6)));
        index.file.data[start] ^= *name == 'b';
    }
    write_checkpoint(&index, shard);
    struct reading reading = read_with_any_threads();
    CHECK_TEXT(only_problem(&reading)->kind, "checksum");
    CHECK_INT(reading.records.count, 2);
    CHECK_TEXT(reading.records.items[0].site->name->node, "a");
    CHECK_TEXT(reading.records.items[1].site->name->node, "c");
    check_values(reading.dump, &reading.records.items[1], counting(6));
    release_reading(&reading);
}

static const char *decoded(const char *packed, size_t size) {
    struct arena arena = {0};
    struct window plain;
    const bool ok =
        snappy_decode(wire_of(awkward_window(bytes_of(packed, size)), size), &arena, &plain);
    const char *text =
        ok ? scratch_format("%.*s", (int)plain.size, (const char *)plain.bytes) : NULL;
    arena_release(&arena);
    return text;
}

#define DECODED(literal) decoded(literal, sizeof(literal) - 1)

TEST(snappy_has_two_kinds_of_literal_and_three_of_copy) {
    CHECK_TEXT(DECODED("\x02\x04xy"), "xy");
    CHECK_TEXT(DECODED("\x02\xf4\x01\x00xy"), "xy");
    CHECK_TEXT(DECODED("\x07\x04xy\x05\x02"), "xyxyxyx");
    CHECK_TEXT(DECODED("\x05\x04xy\x0a\x01\x00"), "xyyyy");
    CHECK_TEXT(DECODED("\x03\x04xy\x03\x02\x00\x00\x00"), "xyx");
    CHECK_TEXT(DECODED("\x07\x04xy\x05\x03"), NULL); /* from before the start */
    CHECK_TEXT(DECODED("\x07\x04xy\x25\x02"), NULL); /* and by the tag's high bits */
    CHECK_TEXT(DECODED("\x06\x04xy\x05\x02"), NULL); /* past the stated size */
    CHECK_TEXT(DECODED("\x03\x04xy"), NULL);
    CHECK_TEXT(DECODED("\x03\x08xy"), NULL);
}
