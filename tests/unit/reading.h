/* All that one scan of a dump yields. */
#pragma once

#include "analysis/scan.h"
#include "build.h"

enum { NEEDS_ALL = NEEDS_PLACE | NEEDS_TENSOR | NEEDS_HEALTH | NEEDS_STATS | NEEDS_CHANGE };

struct reading {
    struct dump *dump;
    ARRAY(struct record) records;
    ARRAY(struct problem) problems; /* those of validation too */
    size_t count_by_severity[SEVERITY_DOUBT + 1];
};

/* A fatal error fails the test. */
struct reading read_dump(const char *path, unsigned threads, unsigned needs);
/* Reads all of the test's folder with 1, 2 and 5 threads, which must agree. */
struct reading read_with_any_threads(void);
void release_reading(struct reading *reading);

/* A field as text that tells any two values apart, valid until the second next call. */
const char *field_text(const struct record *record, enum field field);

/* All of a record's values: numbers as they are, and each string as field 1 of a message. */
struct bytes values_of(const struct dump *dump, const struct record *record);
void check_values(const struct dump *dump, const struct record *record, struct bytes wanted);

/* In every field but `dump`. */
void check_same_records(const struct reading *got, const struct reading *wanted);

/* Both take a torn tail for damage. */
size_t count_damage(const struct reading *reading);
void refuse_damage(void *context, const struct problem *problem);

/* The one problem that there must be. */
const struct problem *only_problem(const struct reading *reading);
void check_no_problem(const struct reading *reading);
