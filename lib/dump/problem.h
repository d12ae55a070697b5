/* Something wrong with a dump that does not stop the rest from being read. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum severity {
    SEVERITY_DAMAGE, /* a record or file is lost */
    SEVERITY_TAIL,   /* the end is torn, as a killed or running job leaves it */
    /* These lose nothing, and concern only validation. */
    SEVERITY_INCONSISTENCY,
    SEVERITY_DOUBT, /* a check that could not be made, or history that is likely lost */
};

struct problem {
    enum severity severity;
    const char *kind;
    const char *file, *node; /* may be NULL */
    int64_t step;            /* may be UNKNOWN */
    const char *message;
};

typedef void problem_handler(void *context, const struct problem *problem);

/* The kind of problem of a followed file that was removed too soon, as a job may do on purpose. */
#define VANISHED "vanished"
/* The kind that is a sign that the dump is not the whole run. */
#define TRUNCATED "truncated"

/* The kind of doubt about something in a folder that may hold a dump, and is not read. */
#define PASSED_OVER "passed_over"

/* Makes a problem with no node or step. `file` is not copied. */
struct problem *problem_new(struct arena *arena, struct error *error, enum severity severity,
                            const char *kind, const char *file, const char *format, ...)
    PRINTF_LIKE(6, 7);

/* Turns the error into damage to a file. If it is fatal it stays, and the result is NULL. */
struct problem *problem_from_error(struct arena *arena, const char *file, struct error *error);

struct problem *problem_copy(struct arena *arena, const struct problem *problem,
                             struct error *error);
