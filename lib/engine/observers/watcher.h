/* The observer that dumps a plan's values as a tfdbg v1 root. */
#pragma once

#include "analysis/regex.h"
#include "dump/v1_writer.h"
#include "engine/observers/debug_ops.h"
#include "engine/plan.h"

/* A text passes if any matches its start, or if there are none. */
struct patterns {
    ARRAY(struct regex *) list;
};

bool patterns_add(struct patterns *patterns, const char *pattern, struct error *error);

/* Zeroed, it is every tensor through DebugIdentity. */
struct watch_request {
    struct patterns nodes, ops, dtypes; /* a tensor must pass all three, */
    ARRAY(const char *) tensors;        /* or be one of these */
    unsigned debug_ops;                 /* a bit for each enum debug_op */
    const char *root;
    uint64_t limit; /* these two as in struct outlet */
    int64_t keep;
    void (*warn)(const char *message);
};

void watch_request_release(struct watch_request *request);

struct watcher {
    struct observer observer;
    const struct watch_request *request;
    const struct plan *plan;
    uint8_t **states; /* by task and slot */
    struct v1_writer writer;
    struct encoder tensor;
    bool has_graph, has_taken;
    struct arena arena;
};

/* Fails before it makes the root if nothing would be watched. It needs closing either way. */
bool watcher_open(struct watcher *watcher, const struct watch_request *request,
                  const struct plan *plan, struct error *error);

bool watcher_start_step(struct watcher *watcher, int64_t step, struct error *error);

/* Once it has seen the tensor. */
bool watcher_takes(const struct watcher *watcher, const struct task *task, size_t slot);

/* Whether steps began and the dtypes let nothing through, which only running can tell. */
bool watcher_is_idle(const struct watcher *watcher);

void watcher_close(struct watcher *watcher);
