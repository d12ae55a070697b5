/* One pass over a dump: numbers its records, selects them, and measures those that need it. */
#pragma once

#include "analysis/selection.h"
#include "analysis/targets.h"
#include "analysis/verdict.h"
#include "dump/follow.h"

struct query {
    const struct selection *selection;
    struct targets *targets[2]; /* a record must be named in each that is not NULL */
    unsigned needs;             /* enum needs, of the fields that the caller will read */
    unsigned sought;            /* SEEK_NAN, SEEK_INF or both; 0 yields healthy records too */
    bool audit;
    /* For linking records: it also yields each ENTRY_CALL, and may yield an ENTRY_HEALTHY. */
    bool is_for_linking;
    bool takes_ghosts;         /* of a partial pack, as records */
    bool wants_whole_records;  /* and so no ENTRY_HEALTHY */
    const struct graph *graph; /* see struct request */
    /* Called every few hundred records, selected or not. May be NULL. */
    void (*on_progress)(int64_t records);
};

/* The dump and what the query points to must outlive the scan. A dump has one scan at a time. */
struct scan *scan_open(struct dump *dump, const struct query *query, struct error *error);

/* An ENTRY_RECORD or an ENTRY_PROBLEM, valid until the next call; NULL at the end. */
bool scan_next(struct scan *scan, struct entry **entry, struct error *error);

/* For a followed dump, once scan_next has come to the end: looks again, as dump_look does. */
bool scan_resume(struct scan *scan, enum look look, bool *has_grown, struct error *error);

/* These two are for a scan that has ended. */
const struct verdict *scan_verdict(const struct scan *scan);
void scan_explain_target(const struct scan *scan, const struct target *target, struct error *error);

void scan_close(struct scan *scan);
