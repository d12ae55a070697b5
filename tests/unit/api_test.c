/* The public header. */
#include <unistd.h>

#include "build.h"
#include "tfdump.h"

#define CHAIN "tests/data/v1/chain"

#define CHECK_STATUS(dump, call, status, message) \
    (CHECK_INT(call, status), CHECK_CONTAINS(tfdump_message(dump), message))
#define CHECK_FAILED(dump, call, message) CHECK_STATUS(dump, call, TFDUMP_FAILED, message)

/* `expr` may be NULL. */
static tfdump *open_dump(const char *path, const char *expr) {
    tfdump *dump = tfdump_new();
    CHECK(dump != NULL);
    if (expr)
        CHECK_INT(tfdump_select(dump, expr), TFDUMP_OK);
    CHECK_INT(tfdump_open(dump, path), TFDUMP_OK);
    return dump;
}

static tfdump *open_at(const char *path, const char *expr) {
    tfdump *dump = open_dump(path, expr);
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    return dump;
}

static const char *text_of(tfdump *dump, const char *field) {
    const char *text;
    CHECK_INT(tfdump_text(dump, field, &text), TFDUMP_OK);
    return text;
}

static int64_t integer_of(tfdump *dump, const char *field) {
    int64_t integer;
    CHECK_INT(tfdump_integer(dump, field, &integer), TFDUMP_OK);
    return integer;
}

static double real_of(tfdump *dump, const char *field) {
    double real;
    CHECK_INT(tfdump_real(dump, field, &real), TFDUMP_OK);
    return real;
}

/* Reads to the end and frees the handle. Gives the statuses as digits. */
static const char *statuses(tfdump *dump) {
    const char *digits = "";
    for (tfdump_status status; (status = tfdump_next(dump)) != TFDUMP_END;)
        digits = scratch_format("%s%d", digits, status);
    CHECK_INT(tfdump_next(dump), TFDUMP_END);
    tfdump_free(dump);
    return digits;
}

TEST(api_numbers_never_change) {
    static const tfdump_status in_order[] = {TFDUMP_OK,   TFDUMP_END,     TFDUMP_UNKNOWN,
                                             TFDUMP_TORN, TFDUMP_DAMAGED, TFDUMP_FAILED};
    for (size_t i = 0; i < COUNT_OF(in_order); i++)
        CHECK_INT(in_order[i], i);
    CHECK_TEXT(tfdump_version(), TFDUMP_VERSION);
}

TEST(api_gives_the_fields_of_a_record) {
    tfdump *dump = open_at(CHAIN, "bad");
    CHECK_TEXT(text_of(dump, "ref"), "entropy/log:0@0");
    CHECK_TEXT(text_of(dump, "op"), "Log");
    CHECK_TEXT(text_of(dump, "dump"), CHAIN);
    CHECK_TEXT(text_of(dump, "shape"), "[3]");
    CHECK_INT(integer_of(dump, "bad"), 1);
    CHECK_INT(integer_of(dump, "neg_inf"), 1);
    CHECK_REAL(real_of(dump, "size"), 3);
    CHECK_REAL(real_of(dump, "min"), -1.6094379425048828);
    CHECK_REAL(real_of(dump, "mean"), -0.9162907376885414);
    const int64_t *dims;
    size_t rank;
    CHECK_INT(tfdump_shape(dump, &dims, &rank), TFDUMP_OK);
    while (tfdump_next(dump) == TFDUMP_OK)
        continue;
    CHECK_INT(rank, 1);
    CHECK_INT(dims[0], 3); /* it outlives the record */
    tfdump_free(dump);
}

TEST(api_selections_add_up) {
    CHECK_TEXT(statuses(open_dump(CHAIN, NULL)), "00000000");
    CHECK_TEXT(statuses(open_dump(CHAIN, "nan > 5")), "");
    tfdump *dump = tfdump_new();
    CHECK_INT(tfdump_select(dump, "nan > 0"), TFDUMP_OK);
    CHECK_FAILED(dump, tfdump_select(dump, "size >"), "column 7");
    CHECK_INT(tfdump_select(dump, "size > 1"), TFDUMP_OK);
    CHECK_INT(tfdump_open(dump, CHAIN), TFDUMP_OK);
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    CHECK_TEXT(text_of(dump, "node"), "entropy/terms");
    CHECK_TEXT(statuses(dump), "");
}

TEST(api_says_what_the_dump_does_not_tell) {
    CHECK_TEXT(statuses(open_dump("tests/data/v2/no-tensor", "nan > 0")), "2");
    CHECK_TEXT(statuses(open_dump("tests/data/v2/curt-health", "max > 1")), "2");
    tfdump *dump = open_at("tests/data/v2/curt-health", "bad");
    int64_t integer = 42;
    double real = 42;
    const char *text = "kept";
    const int64_t *dims;
    size_t rank;
    CHECK_INT(tfdump_integer(dump, "nan", &integer), TFDUMP_UNKNOWN);
    CHECK_INT(tfdump_real(dump, "mean", &real), TFDUMP_UNKNOWN);
    CHECK_INT(tfdump_text(dump, "dtype", &text), TFDUMP_UNKNOWN);
    CHECK_INT(tfdump_shape(dump, &dims, &rank), TFDUMP_UNKNOWN);
    CHECK_INT(tfdump_read(dump, 0, 1, &real, sizeof real), TFDUMP_UNKNOWN);
    CHECK(integer == 42 && real == 42);
    CHECK_TEXT(text, "kept");
    tfdump_free(dump);
}

TEST(api_fields_are_the_same_whether_prefetched_or_not) {
    static const char *const fields[] = {"nan", "zero", "std"};
    static const char *const paths[] = {"tests/data/v2/large", "tests/data/v1/training"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        tfdump *lazy = open_dump(paths[i], NULL), *eager = tfdump_new();
        CHECK_INT(tfdump_set_threads(eager, 100000), TFDUMP_OK);
        CHECK_INT(tfdump_prefetch(eager, "std"), TFDUMP_OK);
        CHECK_INT(tfdump_open(eager, paths[i]), TFDUMP_OK);
        while (tfdump_next(lazy) == TFDUMP_OK) {
            CHECK_INT(tfdump_next(eager), TFDUMP_OK);
            note("%s in %s", text_of(lazy, "ref"), paths[i]);
            for (size_t field = 0; field < COUNT_OF(fields); field++) {
                double got = 0, wanted = 0;
                CHECK_INT(tfdump_real(lazy, fields[field], &got),
                          tfdump_real(eager, fields[field], &wanted));
                CHECK_REAL(got, wanted);
            }
        }
        tfdump_free(lazy);
        CHECK_TEXT(statuses(eager), "");
    }
}

TEST(api_change_needs_a_prefetch) {
    double change;
    write_v1_metadata(0, 1);
    write_v1_tensor(1, "", "x", vector_proto(DT_FLOAT32, (float[]){1, 2}, 2));
    write_v1_tensor(2, "", "x", vector_proto(DT_FLOAT32, (float[]){1, -1}, 2));
    tfdump *dump = open_at(test_folder(), NULL);
    CHECK_FAILED(dump, tfdump_real(dump, "change", &change), "needs tfdump_prefetch");
    tfdump_free(dump);

    dump = tfdump_new();
    CHECK_INT(tfdump_prefetch(dump, "change"), TFDUMP_OK);
    CHECK_INT(tfdump_open(dump, test_folder()), TFDUMP_OK);
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    CHECK_INT(tfdump_real(dump, "change", &change), TFDUMP_UNKNOWN);
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    CHECK_REAL(real_of(dump, "change"), 3);
    tfdump_free(dump);
}

/* Three traces of these int32 elements. */
static struct file_set set_of_three(struct bytes elements) {
    struct file_set set = new_set("2.19.1", "0000abcd");
    add_op(&set, "Cast", "x", 0);
    for (int64_t time = 0; time < 3; time++)
        add_trace(&set, time, "x", FULL_TENSOR,
                  vector_proto(DT_INT32, elements.data, elements.size / sizeof(int32_t)));
    return set;
}

TEST(api_reads_any_stretch_of_a_large_tensor) {
    enum { COUNT = 100000 };
    const struct bytes elements = random_bytes(COUNT * sizeof(int32_t));
    const struct file_set set = set_of_three(elements);
    write_set(&set, "host");
    tfdump *dump = open_dump(test_folder(), NULL);
    for (int round = 0; round < 30; round++) {
        if (round % 10 == 0)
            CHECK_INT(tfdump_next(dump), TFDUMP_OK);
        if (round % 10 == 5) /* moves the window under the open values */
            CHECK(integer_of(dump, "min") < 0);
        const size_t first = round ? random_below(COUNT) : 0;
        const size_t count = round ? random_below(COUNT - first + 1) : COUNT;
        note("%zu elements from %zu", count, first);
        int32_t *got = scratch(count * sizeof *got);
        CHECK_INT(tfdump_read(dump, first, count, got, count * sizeof *got), TFDUMP_OK);
        CHECK_BYTES(got, elements.data + first * sizeof *got, count * sizeof *got);
    }
    tfdump_free(dump);
}

TEST(api_reads_stay_inside_the_tensor_and_the_buffer) {
    float got[3] = {0};
    tfdump *dump = open_at(CHAIN, "node == 'counts'");
    CHECK_FAILED(dump, tfdump_read(dump, 1, 3, got, sizeof got), "only 3 elements");
    CHECK_FAILED(dump, tfdump_read(dump, UINT64_MAX, 2, got, sizeof got), "only 3 elements");
    CHECK_FAILED(dump, tfdump_read(dump, 2, SIZE_MAX, got, sizeof got), "only 3 elements");
    CHECK_FAILED(dump, tfdump_read(dump, 0, 3, got, sizeof got - 1), "too small");
    CHECK_BYTES(got, scratch(sizeof got), sizeof got);
    CHECK_INT(tfdump_read(dump, 3, 0, NULL, 0), TFDUMP_OK);
    CHECK_INT(tfdump_read(dump, 0, 3, got, sizeof got), TFDUMP_OK);
    CHECK_BYTES(got, ((float[]){4, 0, 1}), sizeof got);
    tfdump_free(dump);

    dump = open_at("tests/data/v1/shapes", "node == 'strings'");
    CHECK_FAILED(dump, tfdump_read(dump, 0, 1, got, sizeof got), "a string tensor has no numbers");
    tfdump_free(dump);
    dump = open_at("tests/data/v1/uninitialized", "!initialized");
    CHECK_INT(tfdump_read(dump, 0, 1, got, sizeof got), TFDUMP_UNKNOWN);
    tfdump_free(dump);
}

TEST(api_goes_on_after_damage_and_a_torn_tail) {
    struct file_set set = set_of_three(random_bytes(8));
    set.files[TRACES].data[20] ^= 1;
    set.files[TRACES].size--;
    write_set(&set, "host");
    tfdump *dump = open_dump(test_folder(), NULL);
    int64_t index;
    CHECK_STATUS(dump, tfdump_next(dump), TFDUMP_DAMAGED,
                 scratch_format("%s: record 0 at byte 0: its checksum", set_path("host", TRACES)));
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    CHECK_INT(integer_of(dump, "index"), 1);
    CHECK_STATUS(dump, tfdump_next(dump), TFDUMP_TORN, "the last record is torn");
    CHECK_FAILED(dump, tfdump_integer(dump, "index", &index), "no current record");
    CHECK_TEXT(statuses(dump), "");
}

TEST(api_reports_a_missing_file_and_reads_the_rest) {
    const struct file_set set = set_of_three(random_bytes(8));
    write_set(&set, "host");
    CHECK_INT(unlink(set_path("host", GRAPHS)), 0);
    CHECK_TEXT(statuses(open_dump(test_folder(), NULL)), "4000");
    CHECK_TEXT(statuses(open_dump(set_path("host", METADATA), NULL)), "4000");
}

TEST(api_never_gives_values_that_fail_their_checksum) {
    struct file_set set = set_of_three(random_bytes(200000));
    set.files[TRACES].data[150000] ^= 1;
    write_set(&set, "host");
    tfdump *dump = open_at(test_folder(), NULL);
    int64_t got;
    for (int attempt = 0; attempt < 2; attempt++) {
        CHECK_STATUS(dump, tfdump_read(dump, 0, 1, &got, sizeof got), TFDUMP_DAMAGED, "checksum");
        CHECK_STATUS(dump, tfdump_integer(dump, "nan", &got), TFDUMP_DAMAGED, "x:0@0");
    }
    CHECK_INT(tfdump_next(dump), TFDUMP_OK);
    CHECK_INT(tfdump_read(dump, 0, 1, &got, sizeof got), TFDUMP_OK);
    tfdump_free(dump);
    CHECK_TEXT(statuses(open_dump(test_folder(), "max > 0")), "400");
}

TEST(api_reports_a_file_that_vanishes_before_its_values_are_read) {
    write_v1_metadata(0, 1);
    const char *first = write_v1_tensor(1, "", "x", vector_proto(DT_UINT8, "x", 1));
    write_v1_tensor(2, "", "y", vector_proto(DT_UINT8, "y", 1));
    tfdump *dump = open_at(test_folder(), NULL);
    char got;
    CHECK_INT(unlink(first), 0);
    CHECK_STATUS(dump, tfdump_read(dump, 0, 1, &got, 1), TFDUMP_DAMAGED, first);
    CHECK_TEXT(statuses(dump), "0");
}

TEST(api_refuses_calls_before_a_dump_is_open) {
    tfdump *dump = tfdump_new();
    int64_t integer;
    double real;
    const char *text;
    const int64_t *dims;
    size_t rank;
    CHECK_TEXT(tfdump_message(dump), "");
    CHECK_FAILED(dump, tfdump_integer(dump, "size", &integer), "no current record");
    CHECK_FAILED(dump, tfdump_real(dump, "mean", &real), "no current record");
    CHECK_FAILED(dump, tfdump_text(dump, "node", &text), "no current record");
    CHECK_FAILED(dump, tfdump_shape(dump, &dims, &rank), "no current record");
    CHECK_FAILED(dump, tfdump_read(dump, 0, 1, &real, sizeof real), "no current record");
    CHECK_FAILED(dump, tfdump_prefetch(dump, "meann"), "the nearest is 'mean'");
    CHECK_FAILED(dump, tfdump_next(dump), "no dump is open");
    CHECK_INT(tfdump_next(dump), TFDUMP_END);
    CHECK_FAILED(dump, tfdump_open(dump, "tests/data/absent"), "tests/data/absent: ");
    CHECK_FAILED(dump, tfdump_open(dump, test_folder()), "no dump in this folder");
    CHECK_FAILED(dump, tfdump_open(dump, "tests/data/README.md"), "not a file of a dump");
    CHECK_INT(tfdump_open(dump, CHAIN), TFDUMP_OK);
    CHECK_TEXT(statuses(dump), "00000000");
    tfdump_free(NULL);
}

TEST(api_refuses_misuse_and_keeps_its_place) {
    tfdump *dump = open_at(CHAIN, NULL);
    int64_t integer;
    double real;
    const char *text;
    CHECK_FAILED(dump, tfdump_open(dump, CHAIN), "open already");
    CHECK_FAILED(dump, tfdump_set_threads(dump, 1), "open already");
    CHECK_FAILED(dump, tfdump_select(dump, "bad"), "open already");
    CHECK_FAILED(dump, tfdump_prefetch(dump, "mean"), "open already");
    CHECK_FAILED(dump, tfdump_integer(dump, "", &integer), "unknown field ''");
    CHECK_FAILED(dump, tfdump_integer(dump, "mean", &integer), "'mean' is not an integer");
    CHECK_FAILED(dump, tfdump_real(dump, "node", &real), "'node' is text");
    CHECK_FAILED(dump, tfdump_text(dump, "size", &text), "'size' is a number");
    CHECK_TEXT(text_of(dump, "node"), "counts");
    CHECK_TEXT(statuses(dump), "0000000");
}
