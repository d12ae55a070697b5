/* Synthetic tfdbg2 dumps, most of them large enough for many batches. */
#include "build.h"
#include "reading.h"

enum { OPS = 7, LARGE = 5000 /* float32 elements: more than is decoded in place */ };

static const char *const op_names[OPS] = {"a", "b", "c", "d", "e", "f", "g"};

static struct file_set new_chief(const char *version, const char *run_id) {
    struct file_set set = new_set(version, run_id);
    for (int32_t i = 0; i < OPS; i++)
        add_op(&set, "Mul", op_names[i], i);
    return set;
}

/* Zeros, but for the last element. */
static struct bytes marked_tensor(int64_t mark, size_t size) {
    static float elements[40000];
    elements[size - 1] = (float)mark;
    const struct bytes tensor = vector_proto(DT_FLOAT32, elements, size);
    elements[size - 1] = 0;
    return tensor;
}

static size_t size_of_number(int64_t number) {
    if (number % 1500 == 700)
        return 40000;
    if (number % 1000 >= 400 && number % 1000 < 440)
        return 4060 + (size_t)(number % 40); /* on both sides of the largest in place */
    return number % 97 == 5 ? LARGE : 1 + (size_t)(number % 13);
}

static void add_numbered_trace(struct file_set *set, int64_t time, int64_t number) {
    add_trace(set, time, op_names[number % OPS], FULL_TENSOR,
              marked_tensor(number, size_of_number(number)));
}

static void check_numbered_trace(const struct record *record, int64_t number) {
    note("trace %" PRId64, number);
    CHECK(record->site != NULL);
    CHECK_TEXT(record->site->name->node, op_names[number % OPS]);
    CHECK_TEXT(record->site->op, "Mul");
    CHECK_INT(record->tensor.size, size_of_number(number));
    CHECK(record->stats.has_moments);
    CHECK_REAL(record->stats.moments.max, (double)number);
}

static struct reading write_and_read(const struct file_set *set) {
    write_set(set, "host");
    return read_with_any_threads();
}

TEST(v2_small_and_large_records_come_in_order) {
    enum { COUNT = 8000 };
    struct file_set set = new_chief("2.19.1", "0000abcd");
    for (int64_t i = 0; i < COUNT; i++) {
        add_numbered_trace(&set, i, i);
        if (i % 10 != 9)
            continue;
        const struct bytes outputs[] = {marked_tensor(i, 2), marked_tensor(i, size_of_number(i))};
        add_execution(&set, i, execution("Split", 2 * i, FULL_TENSOR, outputs, 2));
    }
    struct reading got = write_and_read(&set);
    check_no_problem(&got);
    CHECK_INT(got.records.count, COUNT + COUNT / 10 * 2);
    const struct record *record = got.records.items;
    for (int64_t i = 0; i < COUNT; i++) {
        check_numbered_trace(record, i);
        CHECK_INT(record->time_us, START_US + i);
        CHECK_INT(record->index, i);
        CHECK_INT(record->ordinal, i / OPS);
        record++;
        for (int slot = 0; i % 10 == 9 && slot < 2; slot++, record++) {
            CHECK_TEXT(field_text(record, FIELD_REF),
                       scratch_format("Split:%d@%" PRId64, slot, i / 10));
            CHECK_REAL(record->stats.moments.max, (double)i);
            if (slot == 0)
                CHECK_REAL(record->change, i < 10 ? NAN : 10);
        }
    }
    release_reading(&got);
}

TEST(v2_times_that_are_slightly_astray_are_sorted) {
    enum { COUNT = 6000 };
    struct file_set set = new_chief("2.19.1", "0000abcd");
    for (int64_t i = 0; i < COUNT; i++) {
        const int64_t time = (i + random_between(0, 8)) / 2;
        const struct bytes outputs[] = {marked_tensor(i, 1), marked_tensor(i, 2)};
        add_numbered_trace(&set, time, i);
        add_execution(&set, time, execution("Split", 2 * i, FULL_TENSOR, outputs, 2));
    }
    struct reading got = write_and_read(&set);
    check_no_problem(&got);
    CHECK_INT(got.records.count, 3 * COUNT);
    int64_t previous = -1;
    for (size_t i = 0; i < got.records.count; i++) {
        const struct record *record = &got.records.items[i];
        /* On a tie, traces go first; then the order is the file's, and then the outputs'. */
        const int64_t turn = 2 * (record->time_us - START_US) + (record->site->kind == KIND_EAGER);
        const int64_t place = 2 * (turn * COUNT + record->index) + record->site->name->slot;
        note("record %zu", i);
        CHECK(place > previous);
        CHECK_REAL(record->stats.moments.max, (double)record->index);
        previous = place;
    }
    release_reading(&got);
}

/* Flips a bit of one trace, `offset` bytes into its framing or, if negative, from its end. */
static void check_one_loss(int64_t lost, int64_t offset, const char *message) {
    enum { COUNT = 1500 };
    struct file_set set = new_chief("2.19.1", "0000abcd");
    struct bytes *file = &set.files[TRACES];
    for (int64_t i = 0; i < COUNT; i++) {
        const size_t start = file->size;
        add_numbered_trace(&set, i, i);
        if (i == lost)
            file->data[(int64_t)(offset < 0 ? file->size : start) + offset] ^= 0x10;
    }
    struct reading got = write_and_read(&set);
    note("trace %" PRId64 " is spoiled at %" PRId64, lost, offset);
    const struct problem *problem = only_problem(&got);
    CHECK_INT(problem->severity, SEVERITY_DAMAGE);
    CHECK_TEXT(problem->kind, "checksum");
    CHECK_TEXT(problem->file, set_path("host", TRACES));
    CHECK_CONTAINS(problem->message, message);
    CHECK_INT(got.records.count, COUNT - 1);
    for (int64_t i = 0; i < COUNT - 1; i++) {
        check_numbered_trace(&got.records.items[i], i + (i >= lost));
        CHECK_INT(got.records.items[i].index, i + (i >= lost));
    }
    release_reading(&got);
}

TEST(v2_a_spoiled_length_loses_one_record) {
    check_one_loss(0, 0, "record 0 at byte 0: the checksum of its length is wrong");
    check_one_loss(700, 6, "record 700 at byte");
    check_one_loss(1499, 9, "record 1499 at byte");
}

TEST(v2_spoiled_data_loses_one_record) {
    check_one_loss(1000, -6, "its checksum is wrong");
    check_one_loss(700, -100000, "its checksum is wrong");
}

TEST(v2_a_torn_large_record_is_a_tail) {
    struct file_set set = new_chief("2.19.1", "0000abcd");
    for (int64_t i = 0; i <= 700; i++)
        add_numbered_trace(&set, i, i);
    set.files[TRACES].size -= 1;
    struct reading got = write_and_read(&set);
    CHECK_INT(only_problem(&got)->severity, SEVERITY_TAIL);
    CHECK_INT(got.records.count, 700);
    release_reading(&got);
}

static void check_workers(const char *version, const char *run_id, int64_t workers) {
    enum { COUNT = 4000 };
    for (int64_t worker = 0; worker < workers; worker++) {
        struct file_set set = worker ? new_set(version, run_id) : new_chief(version, run_id);
        for (int64_t i = worker; i < COUNT; i += workers)
            add_numbered_trace(&set, i, i);
        /* The chief's name is the last. */
        write_set(&set, scratch_format("node%" PRId64 ".example.com", 99 - worker));
    }
    struct reading got = read_with_any_threads();
    check_no_problem(&got);
    CHECK_INT(got.dump->runs.count, 1);
    CHECK_TEXT(got.dump->runs.items[0]->name, run_id);
    CHECK_TEXT(got.dump->runs.items[0]->version, version);
    CHECK_INT(got.records.count, COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        check_numbered_trace(&got.records.items[i], i);
        CHECK_INT(got.records.items[i].index, i / workers);
    }
    release_reading(&got);
}

TEST(v2_workers_are_merged_into_one_run) {
    check_workers("2.19.1", "0000abcd", 3);
    check_workers("2.19.1", "0000abcd", 70); /* so many that each has the smallest batches */
}

TEST(v2_workers_without_a_run_id_join_their_chief) {
    check_workers("2.2.0", NULL, 3);
}

TEST(v2_programs_without_a_run_id_are_runs_apart) {
    for (int64_t run = 0; run < 2; run++) {
        struct file_set set = new_chief("2.2.0", NULL);
        add_numbered_trace(&set, run, run);
        write_set(&set, run ? "second" : "first");
    }
    struct reading got = read_with_any_threads();
    check_no_problem(&got);
    CHECK_INT(got.records.count, 2);
    CHECK(got.records.items[0].run != got.records.items[1].run);
    release_reading(&got);
}

/* The fields that a summary may tell, with - for null. */
static const char *facts(const struct record *record) {
    static const enum field fields[] = {FIELD_DTYPE,   FIELD_SHAPE,   FIELD_SIZE, FIELD_NAN,
                                        FIELD_POS_INF, FIELD_NEG_INF, FIELD_ZERO, FIELD_BAD};
    const char *line = "";
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *text = field_text(record, fields[i]);
        line = scratch_format("%s%s%s", line, i ? " " : "", text ? text : "-");
    }
    return line;
}

TEST(v2_each_mode_tells_what_it_knows) {
    static const struct {
        enum debug_mode mode;
        size_t length;
        double items[11];
        const char *facts;
    } cases[] = {
        {NO_TENSOR, 0, {0}, "- - - - - - - -"},
        {CURT_HEALTH, 2, {0, 0}, "- - - 0 0 0 - 0"},
        {CURT_HEALTH, 2, {0, 1}, "- - - - - - - 1"},
        {CONCISE_HEALTH, 5, {0, 9, 1, 2, 3}, "- - 9 3 2 1 - 1"},
        {FULL_HEALTH, 11, {0, -1, 19, 1, 21, 1, 2, 3, 4, 5, 6}, "float16 [21] 21 3 2 1 5 1"},
        {FULL_HEALTH, 11, {0, -1, 1, 2, 4, 0, 0, 0, 1, 1, 2}, "float32 - 4 0 0 0 1 0"},
        {SHAPE_ONLY, 10, {0, 2, 2, 6, 2, 3}, "float64 [2,3] 6 - - - - -"},
        {SHAPE_ONLY, 10, {0, 1, 7, 12, 1, 1, 1, 1, 2, 3}, "float32 [?,1,1,1,1,2,3] 12 - - - - -"},
        {THREE_SLOTS, 3, {0, 0, 0}, "- - - 0 0 0 - 0"},
        {THREE_SLOTS, 3, {-HUGE_VAL, 0, 0}, "- - - 0 0 - - 1"},
        {THREE_SLOTS, 3, {0, HUGE_VAL, 0}, "- - - 0 - 0 - 1"},
        {THREE_SLOTS, 3, {0, 0, NAN}, "- - - - 0 0 - 1"},
        {THREE_SLOTS + 1, 2, {0, 1}, "- - - - - - - -"},
    };
    struct file_set set = new_chief("2.19.1", "0000abcd");
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        add_trace(&set, (int64_t)i, "a", cases[i].mode,
                  vector_proto(DT_FLOAT64, cases[i].items, cases[i].length));
    add_trace(&set, 99, "a", THREE_SLOTS, vector_proto(DT_FLOAT32, (float[]){0, 0, NAN}, 3));
    struct reading got = write_and_read(&set);
    check_no_problem(&got);
    CHECK_INT(got.records.count, COUNT_OF(cases) + 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        note("case %zu", i);
        CHECK_TEXT(facts(&got.records.items[i]), cases[i].facts);
    }
    CHECK_TEXT(facts(&got.records.items[COUNT_OF(cases)]), "- - - - 0 0 - 1");
    release_reading(&got);
}

/* Mostly the same ops in the same order, as in training; but now and then something differs. */
static const char **add_repetitive_summaries(struct file_set *set, int64_t count) {
    const char **wanted = scratch((size_t)count * sizeof *wanted);
    for (int64_t i = 0, op = 0; i < count; i++) {
        op = random_below(40) ? (op + 1) % OPS : random_between(0, OPS - 1);
        const int64_t time = (i + random_between(0, 8)) / 2;
        const int nan = random_below(30) == 0, size = 1 + (int)random_below(3);
        const double id = (double)op;
        const double full[] = {id, -1, DT_FLOAT32, 1, size, 0, 0, nan, 0, size - nan, 0};
        const double concise[] = {id, size, 0, 0, nan};
        const bool is_usual = random_below(50);
        add_trace(set, time, op_names[op], is_usual ? FULL_HEALTH : CONCISE_HEALTH,
                  vector_proto(DT_FLOAT64, is_usual ? full : concise, is_usual ? 11 : 5));
        wanted[i] = is_usual
                        ? scratch_format("%s float32 [%d] %d %d 0 0 %d %d", op_names[op], size,
                                         size, nan, size - nan, nan)
                        : scratch_format("%s - - %d %d 0 0 - %d", op_names[op], size, nan, nan);
    }
    return wanted;
}

static void check_search(const struct reading *all, unsigned threads) {
    static const struct selection everything;
    const struct query query = {.selection = &everything, .needs = NEEDS_PLACE, .sought = SEEK_NAN};
    struct dump *dump = dump_open(test_folder(), threads, &last_error);
    struct scan *scan = dump ? scan_open(dump, &query, &last_error) : NULL;
    CHECK_OK(scan);
    struct entry *found;
    for (size_t i = 0; i < all->records.count; i++) {
        const struct record *wanted = &all->records.items[i];
        if (wanted->stats.bad != TRUTH_TRUE)
            continue;
        note("record %zu, sought with %u threads", i, threads);
        CHECK_OK(scan_next(scan, &found, &last_error) && found && found->kind == ENTRY_RECORD);
        CHECK_INT(found->record.index, wanted->index);
        CHECK_INT(found->record.ordinal, wanted->ordinal);
        CHECK_INT(found->record.step, wanted->step);
        CHECK_TEXT(facts(&found->record), facts(wanted));
    }
    CHECK_OK(scan_next(scan, &found, &last_error) && !found);
    scan_close(scan);
    dump_close(dump);
}

TEST(v2_repetitive_summaries_are_listed_and_searched_alike) {
    enum { COUNT = 8000 };
    struct file_set set = new_chief("2.19.1", "0000abcd");
    const char **wanted = add_repetitive_summaries(&set, COUNT);
    struct reading got = write_and_read(&set);
    check_no_problem(&got);
    CHECK_INT(got.records.count, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        const struct record *record = &got.records.items[i];
        CHECK_TEXT(scratch_format("%s %s", record->site->name->node, facts(record)),
                   wanted[record->index]);
    }
    check_search(&got, 1);
    check_search(&got, 3);
    release_reading(&got);
}

TEST(v2_a_wrong_summary_is_reported) {
    static const struct {
        size_t length;
        double items[11];
        enum severity severity;
        const char *message;
    } cases[] = {
        {10, {0, -1, 1, 1, 1, 0, 0, 0, 0, 1}, SEVERITY_DAMAGE, "not a vector of 11"},
        {11, {0, -1, 1, 1, NAN}, SEVERITY_DAMAGE, "impossible count"},
        {11, {0, -1, 1, 1, 0.5}, SEVERITY_DAMAGE, "impossible count"},
        {11, {0, -1, 1, 255}, SEVERITY_DAMAGE, "more than 254 axes"},
        {11, {0, -1, 1, 1, 5}, SEVERITY_INCONSISTENCY, "do not add up"},
        {11, {3, -1, 1, 1}, SEVERITY_INCONSISTENCY, "the id of another tensor"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct file_set set = new_chief("2.19.1", "0000abcd");
        add_trace(&set, 0, "a", FULL_HEALTH,
                  vector_proto(DT_FLOAT64, cases[i].items, cases[i].length));
        struct reading got = write_and_read(&set);
        note("case %zu", i);
        CHECK_CONTAINS(only_problem(&got)->message, cases[i].message);
        CHECK_INT(only_problem(&got)->severity, cases[i].severity);
        CHECK_INT(got.records.count, cases[i].severity != SEVERITY_DAMAGE);
        release_reading(&got);
    }
}

/* A negative int32 is written in ten bytes, and may be read from five. */
TEST(v2_negative_32_bit_ids_resolve) {
    static const uint64_t spellings[] = {(uint64_t)INT64_C(-7), (uint32_t)-7};
    struct file_set set = new_set("2.19.1", "0000abcd");
    struct bytes device = {0};
    add_op(&set, "Log", "log", INT32_MIN);
    put_text(&device, 1, "/device:GPU:0");
    put_number(&device, 2, spellings[0]);
    add_event(&set, GRAPHS, 0, 12, device);
    add_trace(&set, 0, "log", CURT_HEALTH, vector_proto(DT_FLOAT64, (double[]){INT32_MIN, 1}, 2));
    for (int64_t i = 0; i < 2; i++) {
        const struct bytes summary = vector_proto(DT_FLOAT64, (double[]){-1, 0}, 2);
        struct bytes call = execution("Abs", INT32_MIN + i, CURT_HEALTH, &summary, 1);
        put_number(&call, 9, spellings[i]);
        add_execution(&set, 1 + i, call);
    }
    struct reading got = write_and_read(&set);
    check_no_problem(&got);
    CHECK_INT(got.records.count, 3);
    CHECK_INT(got.records.items[0].stats.bad, TRUTH_TRUE);
    CHECK_TEXT(got.records.items[1].site->device, "/device:GPU:0");
    CHECK_TEXT(got.records.items[2].site->device, "/device:GPU:0");
    release_reading(&got);
}

TEST(v2_a_scan_can_be_left_at_any_point) {
    struct file_set set = new_chief("2.19.1", "0000abcd");
    for (int64_t i = 0; i < 4000; i++)
        add_numbered_trace(&set, i, i);
    write_set(&set, "host");
    static const struct selection everything;
    const struct query query = {.selection = &everything, .needs = NEEDS_ALL};
    struct dump *dump = dump_open(test_folder(), 4, &last_error);
    CHECK_OK(dump);
    for (int64_t count = 0; count < 4000; count = 3 * count + 1) {
        struct scan *scan = scan_open(dump, &query, &last_error);
        CHECK_OK(scan);
        for (int64_t i = 0; i < count; i++) {
            struct entry *entry;
            CHECK_OK(scan_next(scan, &entry, &last_error) && entry);
            check_numbered_trace(&entry->record, i);
        }
        scan_close(scan);
    }
    dump_close(dump);
}
