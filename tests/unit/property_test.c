/* What holds of any dump, tried on random ones. The vector levels are tested with their kernels. */
#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include "diff/diff.h"
#include "dump/payload.h"
#include "numpy/writer.h"
#include "pack/unpack.h"
#include "random_dump.h"

/* Enough for several batches of a scan and of a diff, and for tensors larger than a window. */
static struct random_dump large_dump(void) {
    return random_dump(4, 170, 3 * WINDOW_SIZE / 4);
}

static void check_shape(const struct record *record, const struct random_tensor *tensor) {
    CHECK_INT(record->shape->rank, tensor->rank);
    CHECK_BYTES(record->shape->dims, tensor->dims, (size_t)tensor->rank * sizeof *tensor->dims);
}

static void check_record(const struct reading *reading, const struct record *record,
                         const struct random_tensor *tensor) {
    CHECK_TEXT(record->site->name->node, tensor->node);
    CHECK_TEXT(record->tensor.dtype->name, tensor->dtype->name);
    check_shape(record, tensor);
    check_values(reading->dump, record, tensor->values);
}

static void check_reading(const struct reading *reading, const struct random_dump *dump) {
    CHECK_INT(count_damage(reading), 0);
    CHECK_INT(reading->records.count, dump->count);
    for (size_t i = 0; i < dump->count; i++) {
        note("%s: record %zu", reading->dump->path, i);
        check_record(reading, &reading->records.items[i], &dump->tensors[i]);
    }
}

TEST(what_the_v1_writer_writes_is_read_back) {
    const struct random_dump dump = large_dump();
    struct reading reading = read_dump(write_random_dump(&dump, FORMAT_V1, "dump"), 1, NEEDS_ALL);
    check_reading(&reading, &dump);
    for (size_t i = 0; i < dump.count; i++) {
        CHECK_INT(reading.records.items[i].step, dump.tensors[i].step);
        CHECK_TEXT(reading.records.items[i].site->op, "Relu");
    }
    release_reading(&reading);
}

static const char *write_npy(const struct dump *dump, const struct record *record) {
    const char *path = scratch_format("%s/x.npy", test_folder());
    FILE *file = fopen(path, "wbe");
    struct values values;
    struct view view;
    CHECK(file != NULL);
    CHECK_OK(
        view_make(&view, record->shape->dims, record->shape->rank, (struct slice){0}, &last_error));
    CHECK_OK(payload_open(dump, dump->workspaces, record, &values, &last_error));
    CHECK_OK(npy_write(file, dump->kernels, &view, &values, &last_error));
    values_close(&values);
    CHECK_INT(fclose(file), 0);
    return path;
}

/* numpy lacks the small floats, so those come back as float32. */
static void check_widened(const struct random_tensor *tensor, struct bytes got) {
    const struct elements written = {tensor->values.data, (size_t)tensor->size};
    double *wanted = scratch(written.count * sizeof *wanted);
    CHECK_INT(got.size, written.count * sizeof(float));
    elements_widen(kernels_for(CPU_PORTABLE), tensor->dtype, written, wanted);
    for (size_t i = 0; i < written.count; i++)
        CHECK_REAL(((const float *)got.data)[i], wanted[i]);
}

TEST(what_is_written_as_npy_is_read_back) {
    const struct random_dump dump = random_dump(1, 300, WINDOW_SIZE);
    struct reading source = read_dump(write_random_dump(&dump, FORMAT_V2, "dump"), 1, NEEDS_ALL);
    check_reading(&source, &dump);
    for (size_t i = 0; i < dump.count; i++) {
        const struct random_tensor *tensor = &dump.tensors[i];
        note("tensor %zu, of %s", i, tensor->dtype->name);
        struct reading array =
            read_dump(write_npy(source.dump, &source.records.items[i]), 1, NEEDS_ALL);
        check_no_problem(&array);
        CHECK_INT(array.records.count, 1);
        const struct record *record = array.records.items;
        check_shape(record, tensor);
        CHECK_INT(record->tensor.dtype->class, tensor->dtype->class);
        if (record->tensor.dtype->width == tensor->dtype->width)
            check_values(array.dump, record, tensor->values);
        else
            check_widened(tensor, values_of(array.dump, record));
        release_reading(&array);
    }
    release_reading(&source);
}

static void check_same_bytes(const char *path, const char *other) {
    const struct bytes got = read_file(path), wanted = read_file(other);
    note("%s", path);
    CHECK_INT(got.size, wanted.size);
    CHECK_BYTES(got.data, wanted.data, got.size);
}

static const char *member_path(const struct store *store, uint32_t member) {
    const struct member *named = &store->members.items[member];
    return scratch_format("%s/%s", store->folders.items[named->folder].path, named->name);
}

static void check_same_files(const char *folder, const char *other) {
    struct store *got = store_open_path(folder, &last_error),
                 *wanted = store_open_path(other, &last_error);
    CHECK_OK(got && wanted);
    CHECK_INT(got->members.count, wanted->members.count);
    for (uint32_t i = 0; i < wanted->members.count; i++) {
        const char *path = member_path(wanted, i);
        check_same_bytes(scratch_format("%s/%s", folder, path),
                         scratch_format("%s/%s", other, path));
    }
    store_free(got);
    store_free(wanted);
}

static void refuse_message(const char *message) {
    fail_at(PLACE("unpack"), "says: %s", message);
}

static void ignore_progress(uint64_t done, uint64_t total) {
    (void)done, (void)total;
}

TEST(a_pack_lists_as_its_folder_and_unpacks_to_it) {
    for (enum dump_format format = 0; format < FORMAT_COUNT; format++) {
        const struct random_dump dump = large_dump();
        const char *path = write_random_dump(&dump, format, "dump"),
                   *pack = write_pack(path, 2, "all");
        struct reading folder = read_dump(path, 1, NEEDS_ALL),
                       packed = read_dump(pack, 1, NEEDS_ALL);
        CHECK(packed.dump->store->pack != NULL);
        check_same_records(&packed, &folder);
        check_reading(&packed, &dump);
        release_reading(&folder);
        release_reading(&packed);
        const struct unpacking unpacking = {pack,           scratch_format("%s-restored", path),
                                            false,          0,
                                            refuse_message, refuse_message,
                                            ignore_progress};
        CHECK_OK(unpack(open(pack, O_RDONLY), &unpacking, &last_error));
        check_same_files(unpacking.folder, path);
    }
}

/* Checks that of `count` pairs, just that with A's record number `changed` differs. */
static void check_diff(const char *a, const char *b, unsigned threads, size_t count,
                       size_t changed) {
    static const struct selection everything;
    struct diff_options options = {.selection = &everything};
    struct diff diff = {.options = &options};
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
        diff.listings[side].dump = dump_open(side == SIDE_A ? a : b, threads, &last_error);
        diff.listings[side].report = refuse_damage;
        CHECK_OK(diff.listings[side].dump);
    }
    note("%s and %s, with %u threads", a, b, threads);
    CHECK_OK(diff_list(&diff, &last_error) && diff_compare(&diff, &last_error));
    CHECK_INT(diff.totals.counts[PAIR_EQUAL], count - (changed < count));
    CHECK_INT(diff.rows.count, changed < count);
    if (diff.rows.count) {
        CHECK_INT(diff.pairing.pairs.items[diff.rows.items->pair].items[SIDE_A], changed);
        CHECK_INT(diff.rows.items->outcome.mismatched, 1);
    }
    struct dump *dumps[] = {diff.listings[SIDE_A].dump, diff.listings[SIDE_B].dump};
    diff_release(&diff);
    dump_close(dumps[SIDE_A]);
    dump_close(dumps[SIDE_B]);
}

/* Changes one element of a float32 tensor, and returns that tensor's number. */
static size_t change_an_element(struct random_dump *dump) {
    size_t number;
    do
        number = random_below(dump->count);
    while (dump->tensors[number].dtype->number != DT_FLOAT32 || !dump->tensors[number].size);
    struct random_tensor *tensor = &dump->tensors[number];
    tensor->values.data = scratch_copy(tensor->values.data, tensor->values.size);
    float *element = (float *)tensor->values.data + random_below((size_t)tensor->size);
    *element = *element > 0 ? -1 : 1;
    return number;
}

TEST(a_dump_equals_itself_in_any_format_and_no_other) {
    struct random_dump dump = large_dump();
    const char *v1 = write_random_dump(&dump, FORMAT_V1, "dump"),
               *v2 = write_random_dump(&dump, FORMAT_V2, "dump");
    check_diff(v1, v1, 1, dump.count, SIZE_MAX);
    check_diff(v2, v2, 3, dump.count, SIZE_MAX);
    check_diff(v1, write_pack(v2, 1, "all"), 3, dump.count, SIZE_MAX);
    const size_t changed = change_an_element(&dump);
    const char *other = write_random_dump(&dump, FORMAT_V2, "changed");
    check_diff(v1, other, 1, dump.count, changed);
    check_diff(v2, other, 4, dump.count, changed);
}

TEST(threads_change_no_record_and_no_byte_of_a_pack) {
    for (enum dump_format format = 0; format < FORMAT_COUNT; format++) {
        const struct random_dump dump = large_dump();
        const char *path = write_random_dump(&dump, format, "dump");
        const char *pack = write_pack(path, 1, "alone");
        check_same_bytes(write_pack(path, (unsigned)random_between(2, 8), "shared"), pack);
        struct reading alone = read_dump(path, 1, NEEDS_ALL);
        for (int round = 0; round < 4; round++) {
            struct reading shared =
                read_dump(round % 2 ? pack : path, (unsigned)random_between(2, 8), NEEDS_ALL);
            check_same_records(&shared, &alone);
            release_reading(&shared);
        }
        release_reading(&alone);
    }
}

/* ---- Cuts. damage_test.c and sources_test.c cut files that TensorFlow and numpy wrote. */

/* Each record is one of the whole dump's, in order. Returns whether a loss could be told. */
static bool check_part_of(const char *path, const struct random_dump *dump,
                          const struct reading *whole) {
    struct dump *opened = dump_open(path, 1, &last_error);
    if (!opened)
        return true;
    dump_close(opened);
    struct reading part = read_dump(path, 1, NEEDS_ALL);
    for (size_t i = 0, at = 0; i < part.records.count; i++, at++) {
        const struct record *record = &part.records.items[i];
        while (at < dump->count && whole->records.items[at].time_us != record->time_us)
            at++;
        CHECK(at < dump->count);
        check_record(&part, record, &dump->tensors[at]);
    }
    const bool is_told = part.records.count == dump->count || count_damage(&part);
    release_reading(&part);
    return is_told;
}

/* Returns how many cuts lost records without a word. */
static size_t cut_at_every_byte(const char *file, const char *path, const struct random_dump *dump,
                                const struct reading *whole) {
    const struct bytes bytes = read_file(file);
    size_t untold = 0;
    for (size_t size = bytes.size; size--;) {
        note("%s cut at %zu", file, size);
        CHECK_INT(truncate(file, (off_t)size), 0);
        untold += !check_part_of(path, dump, whole);
    }
    write_file(file, bytes);
    return untold;
}

static const char *write_tar(const char *pack) {
    const char *path = scratch_format("%s.tar", pack);
    const struct bytes packed = read_file(pack);
    struct bytes tar = {scratch(1 << 16), 0, 0};
    tar.size = ZSTD_decompress(tar.data, 1 << 16, packed.data, packed.size);
    CHECK(!ZSTD_isError(tar.size));
    write_file(path, tar);
    return path;
}

TEST(a_dump_that_is_cut_at_any_byte_gives_a_part_of_the_whole) {
    for (enum dump_format format = 0; format < FORMAT_COUNT; format++) {
        const struct random_dump dump = random_dump(2, 2, 6);
        const char *path = write_random_dump(&dump, format, "dump"),
                   *pack = write_pack(path, 1, "all");
        struct reading whole = read_dump(path, 1, NEEDS_ALL);
        check_reading(&whole, &dump);
        size_t untold = 0;
        for (uint32_t i = 0; i < whole.dump->store->members.count; i++) {
            const char *file = scratch_format("%s/%s", path, member_path(whole.dump->store, i));
            untold += cut_at_every_byte(file, path, &dump, &whole);
        }
        /* A tfdbg2 file that is cut between two records is sound. */
        CHECK_INT(untold, format == FORMAT_V2 ? dump.count : 0);
        const char *tar = write_tar(pack);
        CHECK_INT(cut_at_every_byte(pack, pack, &dump, &whole), 0);
        CHECK_INT(format == FORMAT_V2 ? cut_at_every_byte(tar, tar, &dump, &whole) : 0, 0);
        release_reading(&whole);
    }
}
