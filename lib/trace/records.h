/* Reads the records of a step: each is one execution of an op, or one kernel or copy. None is kept.
 */
#pragma once

#include "graph/model.h"
#include "store/reader.h"
#include "trace/steps.h"

/* Bytes of a record, with no NUL among or after them. */
struct snippet {
    const char *at;
    size_t size;
};

/* A TensorDescription. */
struct trace_output {
    struct snippet allocator;
    int64_t requested_bytes, allocated_bytes;
    uint64_t dtype_number;
    struct span shape; /* a TensorShapeProto in the record's window */
};

/* A NodeExecStats. What it points to lasts until the next one is read. */
struct trace_record {
    struct snippet name, label;
    int64_t start, duration; /* in microseconds; neither is negative, and their sum fits */
    int64_t op_end;          /* from the start */
    int64_t total_bytes, peak_bytes, live_bytes; /* over its allocators */
    int64_t temporary_bytes, persistent_bytes;
    ARRAY(struct trace_output) outputs;
    struct window window;
};

/* Each returns false, with the error set, to stop the walk. */
struct trace_visitor {
    bool (*device)(void *context, const char *name, struct error *error); /* before its records */
    bool (*record)(void *context, struct trace_record *record, struct error *error);
    void *context;
};

/* A step whose file is open. Errors do not name the file. */
struct trace_reader {
    const struct trace_step *step;
    struct store *store;
    struct member_reader file;
    struct trace_record record;
    ARRAY(uint8_t) large; /* a record that does not fit the file's window */
    struct arena arena;
};

/* It is to be closed even if this fails. */
bool trace_open(struct trace_reader *reader, const struct trace_step *step, struct error *error);
void trace_close(struct trace_reader *reader);

/* In the file's order. After an error that is not fatal, the records before it have been visited.
 */
bool trace_walk(struct trace_reader *reader, const struct trace_visitor *visitor,
                struct error *error);

/* Adds the graphs that ran: the step's partition graphs, and those of its functions. */
bool trace_add_graphs(struct trace_reader *reader, struct model *model, struct error *error);

static inline int64_t add_saturating(int64_t a, int64_t b) {
    int64_t sum;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN;
}

static inline bool snippet_is(struct snippet snippet, const char *text) {
    return snippet.size == strlen(text) && memcmp(snippet.at, text, snippet.size) == 0;
}

static inline struct snippet snippet_of(const char *text) {
    return (struct snippet){text, strlen(text)};
}
