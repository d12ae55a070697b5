/* One Event of a SendEvents stream: a run's metadata, or a chunk of a graph or of a tensor. */
#pragma once

#include "grpc/gates.h"
#include "tensor/tensor.h"

enum event_kind { EVENT_OTHER, EVENT_METADATA, EVENT_GRAPH, EVENT_TENSOR };

struct run_metadata {
    const char *path;                                            /* of the client's URL */
    int64_t global_step, session_run_index, executor_step_index; /* each may be UNKNOWN */
    uint64_t signature; /* of the path, feeds, fetches and targets */
};

struct event {
    enum event_kind kind;
    struct wire whole;
    int64_t time_us;
    struct run_metadata run;
    /* Of a chunk. */
    const char *device;
    const char *identity; /* which the chunks of one graph or tensor share */
    int64_t index, count;
    struct span values; /* a piece of the GraphDef or of the content, or whole string_val fields */
    /* Of a tensor's chunk. */
    struct watch_key key;
    struct span head; /* the fields before its values */
    bool is_uninitialized;
    struct tensor_proto proto;
    int64_t string_count;
};

/* Its texts go in the arena. */
bool event_read(struct event *event, struct wire message, struct arena *arena);

static inline bool event_is_last(const struct event *event) {
    return event->index + 1 == event->count;
}
