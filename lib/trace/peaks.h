/* How much of each allocator the tensors of a timeline take, and when that is most. */
#pragma once

#include "trace/timeline.h"

/* A tensor's making or release. */
struct memory_change {
    const struct timeline_tensor *tensor;
    int64_t time, bytes;
    int64_t in_use; /* of its allocator, afterwards */
};

struct memory_changes {
    ARRAY(struct memory_change) list;
};

/* Those of the latest step, by allocator and then by time. They replace what the list held. */
bool memory_changes_of(const struct timeline *timeline, struct memory_changes *changes,
                       struct error *error);

struct held_tensor {
    const char *name;
    /* 0 for one that is released as it is made: the timeline lists it, but does not count it. */
    int64_t bytes;
};

struct peak {
    const char *allocator; /* the timeline's */
    const struct trace_step *step;
    int64_t bytes, time;
    ARRAY(struct held_tensor) tensors; /* by name */
    struct arena arena;
};

/* Zeroed, it is empty. */
struct peaks {
    ARRAY(struct peak) list; /* by the allocator's number; zeroed for one that held nothing */
};

/* Keeps, for each allocator, the first moment of all steps at which the most was in use. */
bool peaks_add_step(struct peaks *peaks, const struct memory_changes *changes,
                    const struct trace_step *step, struct error *error);

void peaks_release(struct peaks *peaks);
