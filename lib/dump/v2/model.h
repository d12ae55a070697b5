/* A tfdbg2 run: its file sets, and the program that they describe. Fixed while records are read. */
#pragma once

#include "dump/dump.h"
#include "dump/tfrecord.h"
#include "dump/v2/notes.h"

enum v2_file {
    V2_METADATA,
    V2_SOURCE_FILES,
    V2_STACK_FRAMES,
    V2_GRAPHS,
    V2_EXECUTION,
    V2_TRACES,
    V2_FILE_COUNT,
};

#define NO_MEMBER UINT32_MAX

/* How far a file has been read. Records move it only in a followed dump. */
struct v2_cursor {
    uint64_t offset;
    int64_t index;
    /* Of a followed file: its size now and at the last look, and what this round may read. */
    uint64_t size, last_size, end;
};

/* The files of one process. */
struct v2_set {
    uint32_t members[V2_FILE_COUNT];
    bool is_empty[V2_FILE_COUNT];
    uint32_t notes; /* tfdump-record's, or NO_MEMBER */
    uint32_t folder;
    const char *stem;             /* tfdbg_events.SECONDS.HOST. */
    const char *run_id, *version; /* NULL if the metadata is lost */
    double start_time;
    bool has_program; /* a worker's set has only traces, of the graphs in another */
    struct v2_run *run;
    struct v2_cursor cursors[V2_FILE_COUNT];
    int64_t metadata_count;
    ARRAY(struct frame) files; /* by file index, with no line */
    struct map paths;
    bool files_damaged, files_ambiguous;
    unsigned looks_waited; /* for its metadata */
};

static inline bool v2_has_bytes(const struct v2_set *set, enum v2_file file) {
    return set->members[file] != NO_MEMBER && !set->is_empty[file];
}

/* What a graph's ops, or an eager op, tell of training. */
enum v2_work {
    WORK_WRITES = 1,  /* assigns to a variable */
    WORK_UPDATES = 2, /* as only an optimizer does */
    WORK_GRADIENTS = 4,
};

struct v2_graph {
    struct graph graph;
    unsigned ops_work; /* of the first `weighed` ops */
    size_t weighed;
    unsigned own_work; /* with its branches' */
    unsigned all_work; /* with that of every graph inside it */
};

struct v2_run {
    struct source source;
    struct run *run;
    ARRAY(struct v2_set *) sets; /* by start time */
    ARRAY(struct v2_graph *) graphs;
    struct map graphs_by_id, graphs_by_name, frames_by_id, devices_by_id;
    uint32_t op_count;
    struct v2_notes notes;
    /* Whether damage explains what does not resolve. */
    bool graphs_damaged, frames_damaged;
    size_t chunk_size, most_batches; /* smaller where many files are read at once */
    /* Of a followed run. Each file is buffered by itself, so what is referred to may come later. */
    ARRAY(struct early_frame) early_frames;
    ARRAY(struct early_op) early_ops;
    struct early_site *early_sites;
    bool has_unread_program;
    bool has_new_program, has_new_sites; /* since steps were last inferred */
    struct stream *stream;               /* lasts from round to round */
};

/* Reads what is new of a set's metadata. Damage is added to the dump's problems. */
bool v2_read_metadata(struct dump *dump, struct v2_set *set, struct error *error);

/* Reads the source paths, frames and graphs of the run's sets, in the same way. */
bool v2_load_program(struct v2_run *run, struct error *error);

/* The only graph with this name; NULL if there are none or several. */
const struct v2_graph *v2_graph_named(const struct v2_run *run, const char *name);

void v2_release_program(struct v2_run *run);
