/* Dumps that are read as they grow. The test takes each look itself, so nothing is timed. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "build.h"
#include "reading.h"

/* The test's folder, and all the records that it has yielded. */
struct follower {
    struct selection selection;
    struct dump *dump;
    struct scan *scan;
    ARRAY(struct record) records;
    size_t problems; /* that a user is told of */
};

static void drain(struct follower *follower) {
    for (;;) {
        struct entry *entry;
        CHECK_OK(scan_next(follower->scan, &entry, &last_error));
        if (!entry)
            return;
        if (entry->kind == ENTRY_RECORD)
            CHECK_OK(ARRAY_PUSH(follower->records, entry->record, &last_error));
        else
            follower->problems += entry->problem->severity <= SEVERITY_TAIL;
    }
}

static struct follower *start_following(void) {
    struct follower *follower = scratch(sizeof *follower);
    const struct query query = {.selection = &follower->selection, .needs = NEEDS_HEALTH};
    CHECK_OK(follower->dump = dump_follow(test_folder(), 2, &last_error));
    CHECK_OK(follower->scan = scan_open(follower->dump, &query, &last_error));
    drain(follower);
    return follower;
}

static void look(struct follower *follower, enum look kind) {
    bool has_grown = false;
    CHECK_OK(scan_resume(follower->scan, kind, &has_grown, &last_error));
    drain(follower);
}

static void stop_following(struct follower *follower) {
    scan_close(follower->scan);
    dump_close(follower->dump);
    free(follower->records.items);
}

/* A file of a finished dump, and its copy in the test's folder. */
struct growing {
    int copy;
    const uint8_t *bytes;
    size_t size, buffered, written;
    bool is_flushed;
};

static struct growing start_copy(const char *folder, const char *name) {
    struct stat status;
    const int original = open(scratch_format("%s/%s", folder, name), O_RDONLY);
    CHECK(original >= 0 && fstat(original, &status) == 0);
    const size_t size = (size_t)status.st_size;
    uint8_t *bytes = scratch(size);
    CHECK_OK(file_read(original, (struct span){0, size}, bytes, &last_error));
    close(original);
    const int copy = open(scratch_format("%s/%s", test_folder(), name), O_WRONLY | O_CREAT, 0600);
    CHECK(copy >= 0);
    return (struct growing){copy, bytes, size, 0, 0, strstr(name, ".metadata") != NULL};
}

static double time_of_next(const struct growing *file) {
    return file->buffered < file->size
               ? load_double(file->bytes + file->buffered + TFRECORD_HEADER + 1)
               : INFINITY;
}

static void write_up_to(struct growing *file, size_t end) {
    CHECK_OK(file_write(file->copy, file->bytes + file->written, end - file->written, &last_error));
    file->written = end;
}

/* Writes the records in order of time, each file through a buffer of its own, as TensorFlow does.
 */
static void replay(const struct dump *whole, size_t buffer, struct follower *follower) {
    const size_t count = whole->store->members.count;
    struct growing *files = scratch(count * sizeof *files);
    for (size_t i = 0; i < count; i++)
        files[i] = start_copy(whole->path, whole->store->members.items[i].name);
    for (;;) {
        struct growing *next = files;
        for (size_t i = 1; i < count; i++)
            next = time_of_next(&files[i]) < time_of_next(next) ? &files[i] : next;
        if (next->buffered == next->size)
            break;
        next->buffered +=
            TFRECORD_HEADER + load_u64(next->bytes + next->buffered) + TFRECORD_FOOTER;
        write_up_to(next, next->buffered - (next->is_flushed ? 0 : next->buffered % buffer));
        if (!random_below(12))
            look(follower, LOOK_USUAL);
    }
    for (size_t i = 0; i < count; i++) {
        write_up_to(&files[i], files[i].size);
        close(files[i].copy);
    }
    look(follower, LOOK_EVERYWHERE);
    look(follower, LOOK_LAST);
    for (size_t i = 0; i < count; i++)
        CHECK(!unlink(scratch_format("%s/%s", test_folder(), whole->store->members.items[i].name)));
}

static int by_place(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    const int orders[] = {COMPARE(a->site->kind, b->site->kind), COMPARE(a->time_us, b->time_us),
                          COMPARE(a->index, b->index),
                          COMPARE(a->site->name->slot, b->site->name->slot)};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

/* Inferred steps may be off for a time, but must never drift. */
static void check_replay(const char *name, size_t buffer, bool has_exact_steps) {
    static const enum field fields[] = {FIELD_REF,   FIELD_OP,     FIELD_DEVICE, FIELD_RUN,
                                        FIELD_INDEX, FIELD_SOURCE, FIELD_BAD};
    struct reading whole = read_dump(scratch_format("tests/data/%s", name), 1, NEEDS_HEALTH);
    struct follower *follower = start_following();
    note("%s through buffers of %zu", name, buffer);
    replay(whole.dump, buffer, follower);
    CHECK_INT(follower->problems, 0);
    CHECK_INT(follower->records.count, whole.records.count);
    ARRAY_SORT(follower->records, by_place);
    ARRAY_SORT(whole.records, by_place);
    for (size_t i = 0; i < whole.records.count; i++) {
        const struct record *got = &follower->records.items[i], *wanted = &whole.records.items[i];
        for (size_t k = 0; k < COUNT_OF(fields); k++)
            CHECK_TEXT(field_text(got, fields[k]), field_text(wanted, fields[k]));
        if (has_exact_steps || i + 1 == whole.records.count)
            CHECK_INT(got->step, wanted->step);
    }
    stop_following(follower);
    release_reading(&whole);
}

TEST(a_followed_tfdbg2_job_yields_each_record_once) {
    static const struct {
        const char *name;
        bool has_exact_steps;
    } cases[] = {
        {"v2/large", true},
        {"v2/two-workers", true},
        {"v2/steps-fit", true},
        {"v2/steps-session", true},
        {"v2/steps-loop-in-function", true},
        {"v2/demo", false},
        {"v2/steps-fit-validation-2.9", false},
        {"v2/steps-fit-grouped", false},
        {"v2/steps-eager", false},
        {"v2/steps-inference", false},
        {"faults/late-batch", false},
        {"faults/dataset-map", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_replay(cases[i].name, 1, cases[i].has_exact_steps);
        check_replay(cases[i].name, 4096, cases[i].has_exact_steps);
    }
    check_replay("v2/two-runs", 1, false);
}

static const char *write_scalar(int64_t time, const char *node) {
    const float value = 1;
    return write_v1_tensor(time, "", node, vector_proto(DT_FLOAT32, &value, 1));
}

static void check_arrival(struct follower *follower, size_t place, const char *ref, int64_t step) {
    look(follower, LOOK_USUAL);
    look(follower, LOOK_USUAL);
    CHECK_INT(follower->records.count, place + 1);
    CHECK_TEXT(field_text(&follower->records.items[place], FIELD_REF), ref);
    CHECK_INT(follower->records.items[place].step, step);
    CHECK_INT(follower->problems, 0);
}

TEST(a_v1_tensor_that_is_seen_before_its_metadata_has_the_right_step) {
    struct follower *follower = start_following();
    write_v1_metadata(1, 1);
    write_scalar(2, "x");
    check_arrival(follower, 0, "x:0@0", 0);
    write_scalar(5, "x");
    look(follower, LOOK_USUAL);
    write_v1_metadata(3, 2);
    check_arrival(follower, 1, "x:0@1", 1);
    stop_following(follower);
}

TEST(a_v1_file_that_is_removed_before_it_is_read_keeps_its_number) {
    struct follower *follower = start_following();
    write_v1_metadata(1, 1);
    const char *path = write_scalar(2, "x");
    write_scalar(3, "x");
    look(follower, LOOK_USUAL);
    CHECK(unlink(path) == 0);
    look(follower, LOOK_USUAL);
    CHECK_INT(follower->problems, 1);
    CHECK_INT(follower->records.count, 1);
    CHECK_TEXT(field_text(&follower->records.items[0], FIELD_REF), "x:0@1");
    stop_following(follower);
}

TEST(a_folder_that_has_long_been_quiet_still_has_its_turn) {
    enum { FOLDERS = 1500, LOOKS = 5 };
    const char *path = write_scalar(2, "quiet/x");
    const char *hidden = scratch_format("%s/hidden", test_folder());
    CHECK(rename(path, hidden) == 0);
    for (int i = 0; i < FOLDERS; i++)
        CHECK(!mkdir(scratch_format("%s/%d", test_folder(), i), 0700));
    struct follower *follower = start_following();
    look(follower, LOOK_USUAL);
    usleep(30000); /* for the folders to settle; if they do not, they are only looked at more */
    look(follower, LOOK_USUAL);
    CHECK(rename(hidden, path) == 0);
    for (int i = 0; i < LOOKS; i++)
        look(follower, LOOK_USUAL);
    check_arrival(follower, 0, "quiet/x:0@0", 0);
    stop_following(follower);
}

TEST(a_large_folder_yields_each_new_file_once) {
    enum { FILES = 2100, STEPS = 6 };
    write_v1_metadata(1, 1);
    for (int i = 0; i < FILES; i++)
        write_scalar(2 + i, "x");
    struct follower *follower = start_following();
    check_arrival(follower, FILES - 1, scratch_format("x:0@%d", FILES - 1), 0);
    for (int i = 0; i < STEPS; i++) {
        write_scalar(2 + FILES + i, i % 2 ? "x" : scratch_format("scope_%d/x", i));
        check_arrival(follower, FILES + (size_t)i,
                      i % 2 ? scratch_format("x:0@%d", FILES + i / 2)
                            : scratch_format("scope_%d/x:0@0", i),
                      0);
    }
    look(follower, LOOK_EVERYWHERE);
    look(follower, LOOK_LAST);
    CHECK_INT(follower->records.count, FILES + STEPS);
    stop_following(follower);
}
