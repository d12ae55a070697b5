/*
 * The harness of the unit tests. Run them from the repository's root:
 *
 *     [TEST_SEED=N] build/tests/unit [PART OF A TEST'S OR ITS FILE'S NAME]
 *
 * A failed check ends its test. Each test's random numbers depend on the seed alone.
 */
#pragma once

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/error.h"

struct test {
    const char *file, *name;
    void (*run)(void);
    struct test *next;
};

void add_test(struct test *test);

#define TEST(name)                                               \
    static void name(void);                                      \
    __attribute__((constructor)) static void add_##name(void) {  \
        static struct test test = {__FILE__, #name, name, NULL}; \
        add_test(&test);                                         \
    }                                                            \
    static void name(void)

/* For every call that takes an error. */
extern struct error last_error;

/* Names the case in hand, for the report of a failure. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

struct place {
    const char *file;
    int line;
    const char *code;
};

_Noreturn void fail_at(struct place place, const char *format, ...) PRINTF_LIKE(2, 3);
void check_integer(struct place place, int64_t got, int64_t wanted);
void check_real(struct place place, double got, double wanted, double tolerance);
void check_text(struct place place, const char *got, const char *wanted);
void check_contains(struct place place, const char *got, const char *part);
void check_bytes(struct place place, const void *got, const void *wanted, size_t size);
void check_refused(struct place place, bool succeeded, enum fault fault, const char *part);

#define PLACE(code) ((struct place){__FILE__, __LINE__, code})

#define CHECK(condition) ((condition) ? (void)0 : fail_at(PLACE(#condition), "is false"))
#define CHECK_INT(got, wanted) check_integer(PLACE(#got), (int64_t)(got), (int64_t)(wanted))
/* Exact: -0 is not 0, and NaN is NaN. */
#define CHECK_REAL(got, wanted) check_real(PLACE(#got), got, wanted, 0)
#define CHECK_NEAR(got, wanted, tolerance) check_real(PLACE(#got), got, wanted, tolerance)
/* Either may be NULL. */
#define CHECK_TEXT(got, wanted) check_text(PLACE(#got), got, wanted)
#define CHECK_CONTAINS(got, part) check_contains(PLACE(#got), got, part)
#define CHECK_BYTES(got, wanted, size) check_bytes(PLACE(#got), got, wanted, size)
/* These two are for calls that were given `last_error`. */
#define CHECK_OK(call) ((call) ? (void)0 : fail_at(PLACE(#call), "failed: %s", last_error.text))
#define CHECK_REFUSED(call, fault, part) check_refused(PLACE(#call), call, fault, part)

uint64_t random_bits(void);
size_t random_below(size_t limit);
/* Both ends are included. */
int64_t random_between(int64_t low, int64_t high);
#define RANDOM_ITEM(array) ((array)[random_below(COUNT_OF(array))])

/* Zeroed memory that lasts until the test ends. It is of the exact size, for ASan's sake. */
__attribute__((returns_nonnull)) void *scratch(size_t size);
__attribute__((returns_nonnull)) void *scratch_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull)) char *scratch_format(const char *format, ...) PRINTF_LIKE(1, 2);

/* A folder that is made for the test, and removed after it. */
const char *test_folder(void);
