/* What a reader yields: records in order of time, with problems where they were met. */
#pragma once

#include "dump/problem.h"
#include "dump/record.h"

enum entry_kind {
    ENTRY_RECORD,
    ENTRY_SKIPPED, /* a record that nobody wants: it has only its site, run, time and step */
    ENTRY_HEALTHY, /* a healthy summary, with only that and what it takes to reload it */
    ENTRY_PROBLEM, /* if its record has a site, it is lost but keeps its place in the count */
    ENTRY_CALL,    /* an eager op or function ran; a record follows for each output */
};

/* The detail of an ENTRY_CALL, whose record has the site of its first output. */
struct call {
    const int64_t *input_ids, *output_ids; /* of tensors, unique within a run */
    size_t input_count, output_count;
    size_t proto_count; /* how many outputs the dump has anything for */
};

struct call *call_copy(struct arena *arena, const struct call *call, struct error *error);

struct entry {
    enum entry_kind kind;
    union {
        struct problem *problem;
        const void *detail; /* for whoever made the entry */
    };
    struct record record;
};

struct stream {
    /* `*entry` is NULL at the end. The caller may change it, and keep it until the next call. */
    bool (*next)(struct stream *stream, struct entry **entry, struct error *error);
    void (*close)(struct stream *stream);
};

static inline void stream_close(struct stream *stream) {
    if (stream)
        stream->close(stream);
}

/* Streams to be read as one. A zeroed list is empty. */
struct stream_list {
    ARRAY(struct stream *) streams;
};

/* Takes the stream, also on failure. NULL is a failure that the caller has set `error` for. */
bool stream_list_add(struct stream_list *list, struct stream *stream, struct error *error);

/* Takes the list's streams and merges them by time; on a tie the earlier stream goes first. */
struct stream *stream_list_merge(struct stream_list *list, struct error *error);

void stream_list_release(struct stream_list *list);
