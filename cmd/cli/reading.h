/* A command's pass over one input. Damage, unknown tensors and "cannot tell" are reported here. */
#pragma once

#include "analysis/scan.h"
#include "cli/inputs.h"

struct reading {
    struct input *input;
    struct query query;
    struct scan *scan;
    int64_t count; /* of the records yielded */
    bool ended, failed;
    bool damaged;
    bool has_missed;          /* a followed file was removed unread */
    const char *lost_history; /* a sign that the dump is not the whole run */
    struct arena arena;
};

/* `query` needs no selection, piped refs or progress. False, after trouble, if it cannot start. */
bool reading_start(struct reading *reading, struct input *input, struct query query);

/* NULL at the end. */
struct record *reading_next(struct reading *reading);

/* For a followed dump, at the end: as scan_resume. Failing is trouble. */
bool reading_resume(struct reading *reading, enum look look, bool *has_grown);

/* Returns whether the count of records is an answer. The dump stays open. */
bool reading_finish(struct reading *reading);

/* Warns if these enum needs depend on records that a partial pack has left out. */
void warn_of_gaps(const struct dump *dump, unsigned needs);
/* Each target that a scan which has ended did not find is trouble. */
void report_unfound(const struct scan *scan, const struct targets *targets, const char *path);
