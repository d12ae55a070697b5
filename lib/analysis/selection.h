/* The conditions that the selection flags set. A record must meet them all. */
#pragma once

#include "analysis/expr.h"

enum pattern_kind {
    PATTERN_NODE,
    PATTERN_OP,
    PATTERN_DEVICE,
    PATTERN_DTYPE,
    PATTERN_EXCLUDED_NODE,
    PATTERN_EXCLUDED_OP,
    PATTERN_KIND_COUNT,
};

/* Half-open. A negative bound counts from the end. */
struct step_range {
    int64_t start, stop;
};

/* A zeroed selection takes everything. Of several patterns, ranges or runs, any one will do. */
struct selection {
    ARRAY(struct regex *) patterns[PATTERN_KIND_COUNT];
    ARRAY(struct step_range) steps;
    ARRAY(const char *) runs;
    ARRAY(struct expr *) conditions;
    unsigned needs;       /* of the conditions */
    struct expr *step_at; /* what starts a step, in place of the reader's idea */
};

bool selection_add_pattern(struct selection *selection, enum pattern_kind kind, const char *pattern,
                           struct error *error);
/* N or A:B. */
bool selection_add_steps(struct selection *selection, const char *text, struct error *error);
/* The name is not copied. */
bool selection_add_run(struct selection *selection, const char *name, struct error *error);
bool selection_add_condition(struct selection *selection, const char *text, struct error *error);
bool selection_set_step_at(struct selection *selection, const char *text, struct error *error);
void selection_release(struct selection *selection);

bool selection_takes_all(const struct selection *selection);

/* A record is tested in parts, so that a scan can test each part as rarely as it changes. */
enum truth selection_test_site(const struct selection *selection, const struct site *site);
enum truth selection_test_dtype(const struct selection *selection, const struct dtype *dtype);
enum truth selection_test_conditions(const struct selection *selection,
                                     const struct record *record);

/* regex_check, for each that it has. */
bool selection_check(const struct selection *selection, struct error *error);

bool selection_has_run(const struct selection *selection, const struct run *run);
bool selection_has_step(const struct selection *selection, int64_t step, int64_t step_count);

/* Whether `step_count` matters to selection_has_step. */
bool selection_counts_from_end(const struct selection *selection);

/* Whether no step from this one on is selected. */
bool selection_ends_before(const struct selection *selection, int64_t step);
