/* An opened dump: a store, and a source for each thing in it that a reader recognized. */
#pragma once

#include "base/pool.h"
#include "dump/catalog.h"
#include "dump/stream.h"
#include "dump/tfrecord.h"
#include "store/reader.h"

/* What a scan wants of the readers. The callbacks run on the scan's own thread. */
struct request {
    enum depth depth; /* a reader measures what it has in hand anyway, and may leave the rest */
    bool yields_calls;
    bool yields_ghosts;        /* of a partial pack */
    bool audit;                /* also report what is inconsistent or cannot be checked */
    bool abridges_healthy;     /* a reader may yield an ENTRY_HEALTHY */
    const struct graph *graph; /* stands in for graphs that a v1 dump lacks; may be NULL */
    void *context;
    /* If false, the reader may yield an ENTRY_SKIPPED unread. May be NULL. */
    bool (*wants)(void *context, const struct site *site, const struct run *run, int64_t step);
    /* Overrides the reader's own steps: each record but the first that passes starts one. */
    bool (*starts_step)(void *context, const struct record *record);
};

/* The steps that a request's `starts_step` gives. A zeroed counter is at step 0. */
struct step_counter {
    int64_t marks;
};

static inline int64_t step_counter_step(const struct step_counter *counter) {
    return MAX(counter->marks - 1, 0);
}

/* Gives the record its step, if the request has its own. One that is lost starts none. */
static inline void step_counter_take(struct step_counter *counter, const struct request *request,
                                     struct record *record, bool is_lost) {
    if (!request->starts_step)
        return;
    counter->marks += !is_lost && request->starts_step(request->context, record);
    record->step = step_counter_step(counter);
}

struct dump;
struct model;
struct workspace;

struct dump_graph {
    const struct graph *graph; /* lasts as long as the dump */
    const struct run *run;
};

struct dump_graphs {
    ARRAY(struct dump_graph) list;
};

/* Where a source has put a record's values: in the window of the reader that it was given. */
struct staging {
    struct tensor tensor;
    bool is_unverified; /* the span's masked CRC32C has yet to be compared with `checksum` */
    uint32_t checksum;
};

/* Where a step lay in the program's training. */
struct step_note {
    int64_t number;
    int64_t epoch, batch; /* from 0; each may be UNKNOWN */
    double loss_scale;    /* NaN if there is none */
};

/* What tfdump-record noted of a record. Either may be NULL. */
struct annotation {
    const struct step_note *step;
    const char *layer;
};

/* Records of one format that are read together. */
struct source {
    /* The request outlives the stream. */
    struct stream *(*read)(struct source *source, const struct request *request,
                           struct error *error);
    /* For dump_reload. */
    bool (*reload)(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error);
    /* Appends its graphs. May be NULL. */
    bool (*list_graphs)(struct source *source, struct dump_graphs *graphs, struct error *error);
    /* Adds its GraphDefs. NULL if the format has none. */
    bool (*add_to_model)(struct source *source, struct model *model, struct error *error);
    void (*free)(struct source *source);
    struct dump *dump;
    /* For a record with ENCODING_STAGED. Any thread may call it. NULL if there are none. */
    bool (*stage)(const struct source *source, const struct record *record,
                  struct member_reader *reader, struct staging *staging, struct error *error);
    bool is_idle; /* in a followed dump, it has nothing for this round */
    /* Fills in a zeroed annotation. NULL if the format has none. */
    void (*annotate)(const struct source *source, const struct record *record,
                     struct annotation *annotation);
};

/* The record that a reader was last staged for, since staging may take a pass over the values. */
struct staged {
    const struct source *source;
    uint64_t locator, openings;
    struct staging staging;
};

/* What each thread reads with. */
struct workspace {
    struct member_reader reader, second_reader;
    struct staged staged, second_staged;
    struct catalog_cache cache;
    struct tfrecord_chunk chunk;
    /* The last TFRecord tested, since each output of a call would test it again. */
    struct {
        uint32_t member;
        struct span span;
        bool passed;
    } verified;
};

/* Of a partial pack, or what was unpacked from one. */
struct partiality {
    bool is_partial;
    bool is_numbered; /* its index gives refs and steps as they are in the whole dump */
    bool has_whole_steps;
    bool has_ghosts; /* the health of the records that it leaves out of its steps */
    bool was_truncated;
};

struct dump {
    const char *path;
    struct store *store;
    struct catalog catalog;
    ARRAY(struct source *) sources;
    ARRAY(struct run *) runs;         /* by id */
    ARRAY(struct problem *) problems; /* met while opening; no stream repeats them */
    struct arena arena;
    struct pool *pool;
    unsigned threads;
    struct workspace *workspaces; /* by thread */
    const struct kernels *kernels;
    crc32c_function *crc32c;
    struct partiality part;
    struct following *following; /* NULL unless it is read as it grows */
    bool has_losses;             /* its writer left out tensors that were asked for */
    bool distrusts_index;        /* values are measured, whatever a pack says of them */
};

/* `threads` is 0 for as many as there are usable cores. Fails if the path holds no dump. */
struct dump *dump_open(const char *path, unsigned threads, struct error *error);

/* The same for a store that is open already. It takes the store, also on failure. */
struct dump *dump_open_store(const char *path, struct store *store, unsigned threads,
                             struct error *error);

/* The entries of every source, merged. */
struct stream *dump_read(struct dump *dump, const struct request *request, struct error *error);

/*
 * Adds v1 graphs to the model, and lists each tfdbg2 run's in `others` in order of creation. Damage
 * to a v1 graph file is added to the dump's problems. The caller frees the list.
 */
bool dump_load_model(struct dump *dump, struct model *model, struct dump_graphs *others,
                     struct error *error);

void dump_close(struct dump *dump);

/* Fills in a record that has only its site, run, member, locator and position. Any thread. */
bool dump_reload(const struct dump *dump, struct workspace *workspace, struct record *record,
                 struct error *error);

/* The rest is for readers. */

/* As dump_read, but with what a partial pack hides, and without its numbers. */
struct stream *dump_read_sources(struct dump *dump, const struct request *request,
                                 struct error *error);

/* A dump with no sources yet. It takes the store, also on failure. */
struct dump *dump_new(const char *path, struct store *store, unsigned threads, struct error *error);

/* Takes the source, also on failure. */
bool dump_add_source(struct dump *dump, struct source *source, struct error *error);
struct run *dump_add_run(struct dump *dump, struct source *source, const char *format,
                         const char *name, struct error *error);

/* `problem` is in the dump's arena, or is NULL with `error` set. */
bool dump_add_problem(struct dump *dump, struct problem *problem, struct error *error);

/* Adds the store's notes to the problems. */
bool dump_report_notes(struct dump *dump, struct error *error);

/* Turns the error into damage to a member. NULL if it is fatal. */
struct problem *dump_damage(const struct dump *dump, uint32_t member, struct arena *arena,
                            struct error *error);
/* The same for what is wrong after a chunk's last record, of which a torn tail is the mildest. */
struct problem *dump_chunk_damage(const struct dump *dump, uint32_t member,
                                  const struct tfrecord_chunk *chunk, struct arena *arena,
                                  struct error *error);
