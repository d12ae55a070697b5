/* Totals over some of a dump's records: what there is, and which scopes take the bytes. */
#pragma once

#include "dump/record.h"

struct tally_row {
    const char *name;
    int64_t records, bytes;
};

/* Rows by name. */
struct tally_table {
    ARRAY(struct tally_row *) rows;
    struct map by_name;
};

struct run_summary {
    const struct run *run; /* NULL if none of its records was added */
    int64_t steps, last_step;
};

/* Zeroed but for the first two fields, it is empty. */
struct summary {
    int64_t depth; /* how many parts of a node's name make its scope */
    bool is_partial;
    int64_t records, bytes, run_count, steps;
    struct tally_table formats, versions, devices, scopes;
    ARRAY(struct run_summary) runs; /* by id */
    ARRAY(struct site_rows) sites;  /* by id */
    struct map steps_seen;          /* of the runs whose steps may go back */
    struct arena arena;
};

bool summary_add(struct summary *summary, const struct record *record, struct error *error);

/* Puts scopes in order of falling bytes, and the other tables in order of name. */
void summary_sort(struct summary *summary);

/* An EXPR for the record that marks a run's steps; NULL if there is none. */
bool summary_step_marker(struct summary *summary, const struct run *run, const char **marker,
                         struct error *error);

void summary_release(struct summary *summary);
