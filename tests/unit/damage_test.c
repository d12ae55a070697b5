/* Copies of real dumps, with one file cut or spoiled at a time. */
#include <dirent.h>

#include "analysis/validate.h"
#include "build.h"
#include "dump/tfrecord.h"
#include "reading.h"

enum { MOST_FILES = 128, FRAMING = TFRECORD_HEADER + TFRECORD_FOOTER };

struct file {
    const char *path;
    struct bytes bytes;
};

struct copy {
    const char *name, *path;
    struct file files[MOST_FILES];
    size_t count;
};

static void copy_folder(struct copy *copy, const char *from, const char *to) {
    struct dirent **entries;
    const int count = scandir(from, &entries, NULL, alphasort);
    if (count < 0)
        fail_at(PLACE(from), "cannot be listed; run the tests from the repository's root");
    for (int i = 0; i < count; i++) {
        const char *name = scratch_format("%s", entries[i]->d_name);
        const char *source = scratch_format("%s/%s", from, name);
        const char *target = scratch_format("%s/%s", to, name);
        free(entries[i]);
        if (name[0] == '.')
            continue;
        DIR *folder = opendir(source);
        if (folder) {
            closedir(folder);
            copy_folder(copy, source, target);
            continue;
        }
        CHECK(copy->count < MOST_FILES);
        copy->files[copy->count] = (struct file){target, read_file(source)};
        write_file(target, copy->files[copy->count++].bytes);
    }
    free(entries);
}

static const struct copy *copy_dump(const char *name) {
    struct copy *copy = scratch(sizeof *copy);
    copy->name = name;
    copy->path = scratch_format("%s/%s", test_folder(), name);
    copy_folder(copy, scratch_format("tests/data/%s", name), copy->path);
    return copy;
}

static bool is_same_record(const struct record *a, const struct record *b) {
    return a->time_us == b->time_us && a->index == b->index && a->site->kind == b->site->kind &&
           a->site->name->slot == b->site->name->slot &&
           text_is(a->site->name->node, b->site->name->node);
}

/* The records are some of the whole dump's, in order, and tell nothing that is not so. */
static void check_part_of(const struct reading *part, const struct reading *whole) {
    static const enum field facts[] = {FIELD_OP,    FIELD_DEVICE, FIELD_DTYPE,
                                       FIELD_SHAPE, FIELD_NAN,    FIELD_MEAN};
    size_t at = 0;
    for (size_t i = 0; i < part->records.count; i++, at++) {
        const struct record *record = &part->records.items[i];
        while (at < whole->records.count && !is_same_record(record, &whole->records.items[at]))
            at++;
        CHECK(at < whole->records.count);
        for (size_t fact = 0; fact < COUNT_OF(facts); fact++) {
            const char *got = field_text(record, facts[fact]);
            if (got)
                CHECK_TEXT(got, field_text(&whole->records.items[at], facts[fact]));
        }
    }
}

static size_t count_losses(const struct reading *reading, const struct file *file) {
    size_t count = 0;
    for (size_t i = 0; i < reading->problems.count; i++) {
        const struct problem *problem = &reading->problems.items[i];
        if (problem->severity <= SEVERITY_TAIL) {
            CHECK_TEXT(problem->file, file->path);
            count++;
        }
    }
    return count;
}

static struct reading read_cut(const struct copy *copy, const struct file *file, size_t size) {
    note("%s: %s cut at %zu", copy->name, basename(file->path), size);
    write_file(file->path, (struct bytes){file->bytes.data, size, 0});
    return read_dump(copy->path, 1, NEEDS_ALL);
}

TEST(v1_cut_anywhere_loses_just_that_file) {
    const struct copy *copy = copy_dump("v1/chain");
    struct reading whole = read_dump(copy->path, 1, NEEDS_ALL);
    CHECK_INT(whole.records.count, 8);
    for (const struct file *file = copy->files; file < copy->files + copy->count; file++) {
        const bool is_tensor = strstr(basename(file->path), "_DebugIdentity_");
        for (size_t size = 0; size < file->bytes.size; size += size < 200 ? 1 : 41) {
            struct reading part = read_cut(copy, file, size);
            CHECK_INT(count_losses(&part, file), 1);
            CHECK_INT(part.records.count, whole.records.count - is_tensor);
            check_part_of(&part, &whole);
            release_reading(&part);
        }
        write_file(file->path, file->bytes);
    }
    release_reading(&whole);
}

/* The record that holds a byte. */
static struct span record_at(struct bytes file, size_t offset, int64_t *index) {
    struct span record = {0, FRAMING + load_u64(file.data)};
    for (*index = 0; record.offset + record.size <= offset; ++*index) {
        record.offset += record.size;
        record.size = FRAMING + load_u64(file.data + record.offset);
    }
    return record;
}

static bool has_suffix(const struct file *file, const char *suffix) {
    return text_is(strrchr(file->path, '.'), suffix);
}

static bool holds_tensors(const struct file *file) {
    return has_suffix(file, ".execution") || has_suffix(file, ".graph_execution_traces");
}

/* How many records do not come from those of the file whose index is in [first, end). */
static size_t count_others(const struct reading *whole, const struct file *file, int64_t first,
                           int64_t end) {
    size_t count = 0;
    for (size_t i = 0; i < whole->records.count; i++) {
        const struct record *record = &whole->records.items[i];
        const bool is_eager = record->site->kind == KIND_EAGER;
        count += !has_suffix(file, is_eager ? ".execution" : ".graph_execution_traces") ||
                 record->index < first || record->index >= end;
    }
    return count;
}

TEST(v2_cut_anywhere_keeps_every_whole_record) {
    const struct copy *copy = copy_dump("v2/full-tensor");
    struct reading whole = read_dump(copy->path, 1, NEEDS_ALL);
    check_no_problem(&whole);
    for (const struct file *file = copy->files; file < copy->files + copy->count; file++) {
        const size_t dense = has_suffix(file, ".graph_execution_traces") ? 250 : 60;
        for (size_t size = 0; size < file->bytes.size; size += size < dense ? 1 : 83) {
            int64_t index;
            const bool is_torn = record_at(file->bytes, size, &index).offset != size;
            struct reading part = read_cut(copy, file, size);
            CHECK_INT(count_losses(&part, file), is_torn || (size == 0 && !holds_tensors(file)));
            CHECK_INT(part.count_by_severity[SEVERITY_DAMAGE],
                      size == 0 && has_suffix(file, ".metadata"));
            CHECK_INT(part.records.count, count_others(&whole, file, index, INT64_MAX));
            check_part_of(&part, &whole);
            release_reading(&part);
        }
        write_file(file->path, file->bytes);
    }
    release_reading(&whole);
}

static const struct file *random_file(const struct copy *copy) {
    const struct file *file;
    do
        file = &copy->files[random_below(copy->count)];
    while (!file->bytes.size);
    return file;
}

TEST(v2_a_flipped_bit_is_reported_and_loses_just_its_record) {
    const struct copy *copy = copy_dump("v2/full-tensor");
    struct reading whole = read_dump(copy->path, 1, NEEDS_ALL);
    for (int round = 0; round < 300; round++) {
        const struct file *file = random_file(copy);
        const struct bytes spoiled = bytes_of(file->bytes.data, file->bytes.size);
        const size_t at = random_below(spoiled.size);
        int64_t index;
        record_at(spoiled, at, &index);
        spoiled.data[at] ^= (uint8_t)(1 << random_below(8));
        note("round %d: byte %zu of %s", round, at, basename(file->path));
        write_file(file->path, spoiled);
        struct reading part = read_dump(copy->path, 1, NEEDS_ALL);
        CHECK_INT(count_losses(&part, file), 1);
        CHECK_INT(part.count_by_severity[SEVERITY_DAMAGE], 1);
        CHECK_INT(part.records.count, count_others(&whole, file, index, index + 1));
        check_part_of(&part, &whole);
        release_reading(&part);
        write_file(file->path, file->bytes);
    }
    release_reading(&whole);
}

static void spoil(uint8_t *bytes, size_t size) {
    static const uint8_t telling[] = {0, 1, 2, 7, 0x7f, 0x80, 0xff};
    for (size_t count = 1 + random_below(3); count; count--) {
        uint8_t *byte = &bytes[random_below(size)];
        *byte = (uint8_t)(random_below(2) ? RANDOM_ITEM(telling) : *byte ^ 1 << random_below(8));
    }
}

/* Spoils several records and makes their checksums right, so that the parsers meet the garbage. */
static void spoil_behind_checksums(struct bytes file) {
    for (size_t at = 0, size; at < file.size; at += size + FRAMING) {
        size = load_u64(file.data + at);
        if (random_below(3) == 0) {
            spoil(file.data + at + TFRECORD_HEADER, size);
            seal_tfrecord(file.data + at + TFRECORD_HEADER, size);
        }
    }
}

static void check_finding(void *context, const struct problem *problem) {
    (void)context;
    CHECK(problem->kind && problem->message && *problem->message);
}

static void check_survives(const char *path, unsigned threads) {
    struct reading got = read_dump(path, threads, NEEDS_ALL);
    for (size_t i = 0; i < got.records.count; i++) {
        const struct record *record = &got.records.items[i];
        CHECK_CONTAINS(field_text(record, FIELD_REF), record->site->name->node);
        CHECK(record->step >= 0 && record->tensor.size >= UNKNOWN);
        CHECK(!record->shape || strlen(field_text(record, FIELD_SHAPE)) > (size_t)record->rank);
        CHECK(!record->site->source || record->site->source->file);
    }
    int64_t records;
    CHECK_OK(
        validate(got.dump, &(struct validation){.report = check_finding}, &records, &last_error));
    CHECK_INT(records, got.records.count);
    release_reading(&got);
}

static void check_garbage(const char *name, int rounds) {
    const struct copy *copy = copy_dump(name);
    for (int round = 0; round < rounds; round++) {
        const struct file *file = random_file(copy);
        const struct bytes spoiled = bytes_of(file->bytes.data, file->bytes.size);
        if (starts_with(name, "v2/"))
            spoil_behind_checksums(spoiled);
        else
            spoil(spoiled.data, spoiled.size);
        note("%s, round %d: %s", name, round, basename(file->path));
        write_file(file->path, spoiled);
        check_survives(copy->path, round % 8 ? 1 : 3);
        write_file(file->path, file->bytes);
    }
}

TEST(v1_garbage_is_never_fatal) {
    static const char *const names[] = {"v1/chain-1.1", "v1/dtypes",      "v1/summaries",
                                        "v1/nan-count", "v1/two-devices", "v1/one-root"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_garbage(names[i], 60);
}

TEST(v2_garbage_with_right_checksums_is_never_fatal) {
    static const char *const names[] = {"v2/full-tensor",   "v2/full-health", "v2/shape",
                                        "v2/filter-dtypes", "v2/two-workers", "v2/steps-session"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        check_garbage(names[i], 60);
    check_garbage("v2/dtypes", 30);
    check_garbage("v2/large", 30);
}
