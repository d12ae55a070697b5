/*
 * When ops ran and tensors lived, as TensorFlow's timeline has it. A step is read twice, for its
 * producers and then its consumers, so memory grows by only four bytes a record.
 */
#pragma once

#include "trace/label.h"
#include "trace/lanes.h"

struct timeline_device {
    const char *name;
    uint32_t number; /* in order of first mention, over all steps */
    bool is_gpu_activity;
    struct lanes lanes;
};

struct timeline_allocator {
    const char *name;
    uint32_t number;
};

/* A later record with an output of the same name replaces it. */
struct timeline_tensor {
    const char *name; /* NODE, or NODE:K for all but a record's first output */
    const struct timeline_allocator *allocator;
    const struct timeline_device *device;
    int64_t bytes;
    int64_t created, completed, released; /* `completed` is the end of its producer */
    uint64_t id;
    size_t producer; /* the place of that record in the step */
    uint32_t lane;
    bool is_repeated; /* as in a loop */
};

/* A record in its place. */
struct timeline_slice {
    struct trace_record *record;
    const struct timeline_device *device;
    uint32_t lane;
    struct snippet name, op, inputs;
};

/* What draws a timeline. A slice comes before its inputs and outputs. `output` may be NULL. */
struct timeline_observer {
    void (*device)(void *context, const struct timeline_device *device);
    void (*slice)(void *context, const struct timeline_slice *slice);
    void (*input)(void *context, const struct timeline_slice *slice,
                  const struct timeline_tensor *tensor);
    void (*output)(void *context, const struct timeline_slice *slice,
                   const struct timeline_tensor *tensor, const struct trace_output *output);
    void *context;
};

/* Zeroed but for `observer`, which may be NULL, it is empty. */
struct timeline {
    const struct timeline_observer *observer;
    ARRAY(struct timeline_tensor *) tensors; /* of the latest step */
    ARRAY(struct timeline_device *) devices;
    ARRAY(uint32_t) lanes; /* of each record of the step, if there is an observer */
    struct map tensors_by_name, devices_by_name, allocators_by_name;
    struct timeline_device *device; /* that is being read */
    size_t records_read;
    uint64_t tensors_made;
    struct arena arena, step_arena;
};

/* After an error that is not fatal, the records before it count. */
bool timeline_add_step(struct timeline *timeline, struct trace_reader *reader, struct error *error);

void timeline_release(struct timeline *timeline);
