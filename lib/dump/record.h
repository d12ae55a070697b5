/* The record: one tensor at one moment, whichever format it came from. */
#pragma once

#include "graph/graph.h"
#include "tensor/stats.h"

/* Everything that a record points to lasts as long as its dump, so records can be copied freely. */

struct tensor_name {
    const char *text; /* NODE:SLOT */
    const char *node;
    int32_t slot;
    uint32_t id; /* small, for tables; it differs from one reading to the next */
};

struct shape {
    int rank;
    int64_t dims[]; /* each may be UNKNOWN */
};

enum record_kind { KIND_NONE, KIND_EAGER, KIND_GRAPH };

/* What the records of one output of one op share. Any pointer but `name` may be NULL. */
struct site {
    const struct tensor_name *name;
    const char *op, *device, *debug_op;
    const char *graph_name, *graph_id;
    const struct graph *graph; /* that `node` was looked for in; for an eager call, the callee */
    const struct node *node;
    const struct frame *source;
    const char *gradient_function; /* such as _LogGrad, if an eager op was called by one */
    enum record_kind kind;
    uint32_t process; /* which of its run's processes wrote it */
    uint32_t id;
    uint32_t track; /* an id shared by the sites that are one tensor over time */
};

/* A function that tf.data runs, in any order and ahead of need. */
static inline bool is_in_input_pipeline(const struct site *site) {
    return site->kind == KIND_GRAPH && site->graph && graph_is_in_dataset(site->graph);
}

struct run {
    struct source *source;
    const char *dump; /* the operand that it was found under */
    const char *name; /* NULL for a v1 root that is the operand itself */
    const char *format;
    const char *version; /* of TensorFlow; NULL if not recorded */
    uint32_t id;
    bool is_in_order;               /* false where steps may go back: in rows and in event files */
    int64_t step_count;             /* UNKNOWN where steps are inferred while reading */
    const struct site *step_marker; /* what starts an inferred step, once one has started */
};

/* What the dump holds of a tensor. */
enum contents {
    CONTENTS_UNCOVERED, /* nothing: the mode or a filter passes over tensors of its type */
    CONTENTS_NOTHING,   /* nothing, whatever its type */
    CONTENTS_SUMMARY,
    CONTENTS_UNINITIALIZED,
    CONTENTS_VALUES,
};

struct record {
    const struct site *site;
    const struct run *run;
    const struct shape *shape; /* NULL if not known */
    int64_t time_us, step;
    int64_t ordinal; /* the N of NODE:SLOT@N */
    int64_t index;   /* its number in its file, or UNKNOWN */
    int64_t
        nth; /* among its step's records of that name and source line; UNKNOWN unless asked for */
    int64_t bytes;     /* that it takes in the dump */
    int16_t rank;      /* may be known where the shape is not */
    uint8_t contents;  /* enum contents */
    bool slot_unknown; /* the name has the tensor's position, which may not be its slot */
    /* In a partial pack: it is left out but for its health; something that it was made of is. */
    bool is_ghost, lacks_input;
    uint32_t member;
    /* With the member, these let the reader find it again. They mean nothing to anyone else. */
    uint64_t locator;
    uint32_t position;
    uint32_t variable; /* that an eager op read, by a number that is not 0 */
    struct tensor tensor;

    struct span unverified; /* the TFRecord or zip entry around the values, if its checksum is yet
                               to be tested */
    enum depth measured;
    double change; /* NaN unless asked for and known */
    struct stats stats;
};

/* Sets everything to unknown. */
static inline void record_init(struct record *record, const struct run *run, uint32_t member) {
    record->site = NULL;
    record->run = run;
    record->shape = NULL;
    record->time_us = record->step = record->bytes = 0;
    record->ordinal = record->index = record->nth = UNKNOWN;
    record->rank = UNKNOWN;
    record->contents = CONTENTS_UNCOVERED;
    record->slot_unknown = record->is_ghost = record->lacks_input = false;
    record->member = member;
    record->locator = record->position = record->variable = 0;
    record->tensor = (struct tensor){.size = UNKNOWN};
    record->unverified.size = 0;
    record->measured = DEPTH_FULL; /* there is no more to learn until it has values */
    stats_set_unknown(&record->stats);
    record->change = __builtin_nan("");
}
