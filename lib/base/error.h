/* How the library reports failure: a function returns false or NULL and fills in an error. */
#pragma once

#include <stdbool.h>

/* Every fault but the first spoils one record or file, and reading goes on after it. */
enum fault {
    FAULT_FATAL, /* no memory, or a request that cannot be met */
    FAULT_TORN,
    FAULT_CHECKSUM,
    FAULT_MALFORMED,
    FAULT_MISSING,
    FAULT_UNREADABLE,
};

struct error {
    enum fault fault;
    char text[4608]; /* a path of PATH_MAX and its cause */
};

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void error_set(struct error *error, enum fault fault, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts "SUBJECT: " before the text. */
void error_prefix(struct error *error, const char *subject);

/* Adds to the text, as far as there is room. */
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* For `return FAIL(...)`. A macro, so that the compiler sees the false. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

static inline bool out_of_memory(struct error *error) {
    return FAIL(error, FAULT_FATAL, "out of memory");
}
