/* Writes a tfdbg v1 root, as TensorFlow's file:// debug URL does. Errors name the root. */
#pragma once

#include "dump/outlet.h"
#include "graph/encoder.h"

#define LOCAL_CPU "/job:localhost/replica:0/task:0/device:CPU:0"

/* Zeroed, and with its outlet open, it is ready. */
struct v1_writer {
    struct outlet outlet;
    int64_t time_us; /* of the last file. Each is later than the one before. */
    struct encoder event;
};

/* What a Session.run was asked. */
struct v1_run {
    int64_t step;
    const char *const *feeds, *const *fetches, *const *targets;
    size_t feed_count, fetch_count, target_count;
};

/* A TensorProto in two pieces, so that its values need no copy. */
struct v1_tensor {
    const char *device, *node, *debug_op;
    size_t slot;
    const void *head, *rest;
    size_t head_size, rest_size;
};

/* Whether a file can be named after the node, and stay below the root. */
bool v1_can_name(const char *node);

bool v1_write_graph(struct v1_writer *writer, const char *device, const void *graph_def,
                    size_t size, struct error *error);
bool v1_write_run(struct v1_writer *writer, const struct v1_run *run, struct error *error);
bool v1_write_tensor(struct v1_writer *writer, const struct v1_tensor *tensor, struct error *error);

void v1_writer_close(struct v1_writer *writer);
