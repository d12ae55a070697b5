/*
 * The fast path for traces that hold a summary. Those of one site differ only in their time and
 * their numbers, and a graph runs its ops in much the same order each time. So a trace is first
 * compared with the one that followed last time, and is parsed only if it differs.
 */
#pragma once

#include <stdatomic.h>

#include "base/wire.h"
#include "dump/dump.h"
#include "dump/tfrecord.h"

/* A record starts with the tag of its time, and the time. */
enum { PATTERN_TIME_AT = 1, PATTERN_START = PATTERN_TIME_AT + sizeof(double) };

struct trace_pattern {
    _Atomic(struct trace_pattern *) follower; /* only a guess, so threads may overwrite it */
    const struct site *site;
    uint64_t mode;
    struct tensor summary; /* its span is from the start of `bytes` */
    size_t size;
    uint8_t bytes[];
};

/* The pattern of a small trace that has been parsed, and whose time is at PATTERN_TIME_AT. */
struct trace_pattern *trace_pattern_of(struct dump *dump, struct workspace *workspace,
                                       const struct tfrecord *record, const struct site *site,
                                       uint64_t mode, const struct tensor *summary,
                                       struct error *error);

static inline bool trace_pattern_fits(const struct trace_pattern *pattern,
                                      const struct tfrecord *record) {
    const size_t start = pattern->summary.span.offset, end = start + pattern->summary.span.size;
    const uint8_t *bytes = record->bytes;
    return record->data.size == pattern->size && bytes[0] == FIXED64_FIELD(1) &&
           memcmp(bytes + PATTERN_START, pattern->bytes + PATTERN_START, start - PATTERN_START) ==
               0 &&
           memcmp(bytes + end, pattern->bytes + end, pattern->size - end) == 0;
}
