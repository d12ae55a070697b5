/*
 * The tracebacks and source files that clients sent. They come on a connection of their own, and
 * nothing names the session, so a run is given those that know its graph best.
 */
#pragma once

#include "dump/outlet.h"
#include "dump/tracebacks.h"
#include "grpc/address.h"

enum { MOST_PROGRAMS = 64 };

struct program_file {
    struct outlet_file file;
    uint64_t hash;
    bool is_named;
};

struct program {
    uint64_t id; /* from 1 */
    struct origin origin;
    struct program_file calls, sources;
    struct tracebacks tracebacks;
    /* Of the last run that it went with, if `calls` is named. */
    int64_t last_run_index;
    bool had_gates;
};

/* The last few. A zeroed list is empty. */
struct programs {
    struct program ring[MOST_PROGRAMS];
    uint64_t last_id;
};

bool programs_take_tracebacks(struct programs *programs, struct outlet *outlet,
                              const struct origin *origin, struct wire message);
bool programs_take_sources(struct programs *programs, struct outlet *outlet,
                           const struct origin *origin, struct wire message);

struct program_query {
    const struct graph *graph;
    /* NULL for a distributed run, whose master may be elsewhere and does not count a session's
     * runs. */
    const char *host;
    int64_t session_run_index;
};

/* Each gives NULL if there is none. */
struct program *programs_find(struct programs *programs, uint64_t id);
struct program *programs_match(struct programs *programs, const struct program_query *query);

/* Puts its files in a root. */
bool program_name(struct program *program, struct outlet *outlet, const char *root,
                  int64_t session_run_index, struct error *error);

void programs_release(struct programs *programs);
