/* What a reader yields: records in order of time, with problems where they were met. */
#pragma once

#include "dump/problem.h"
#include "dump/record.h"

enum entry_kind {
    ENTRY_RECORD,
    ENTRY_SKIPPED, /* a record that nobody wants: it has only its site, run, time and step */
    ENTRY_HEALTHY, /* the same, of one that has no NaN or infinity */
    ENTRY_PROBLEM, /* if its record has a site, it is lost but keeps its place in the count */
    ENTRY_PRIVATE, /* between the parts of one reader */
};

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
