/* Writes a tfdbg v1 root, as TensorFlow's file:// debug URL does. Errors name the root. */
#pragma once

#include <limits.h>

#include "dump/outlet.h"
#include "graph/encoder.h"

#define LOCAL_CPU "/job:localhost/replica:0/task:0/device:CPU:0"

enum { V1_LONGEST_DEVICE = 200 };

/* Zeroed, and with its outlet open, it is ready. */
struct v1_writer {
    struct outlet outlet;
    int64_t time_us; /* of the last file. Each is later than the one before. */
    struct encoder event;
    uint32_t collisions;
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

/* Whether TensorFlow can read a file of this size. If not, the fault is FAULT_MALFORMED. */
bool v1_check_size(uint64_t size, struct error *error);

/* These three write the outlet's own folder as a root, by this machine's clock. */
bool v1_write_graph(struct v1_writer *writer, const char *device, const void *graph_def,
                    size_t size, struct error *error);
bool v1_write_run(struct v1_writer *writer, const struct v1_run *run, struct error *error);
bool v1_write_tensor(struct v1_writer *writer, const struct v1_tensor *tensor, struct error *error);

/* So that readers know that a tensor was not stored. `root` is "." for the outlet's own folder. */
bool v1_mark_loss(const struct v1_writer *writer, const char *root, struct error *error);

void v1_writer_close(struct v1_writer *writer);

/* ---- Roots below the outlet's folder, of files that come in pieces and with their own times */

struct v1_place {
    const char *root; /* a short name */
    int64_t time_us;
};

/* Begin it, append to its file, finish it, and name the file. It needs releasing either way. */
struct v1_draft {
    struct outlet_file file;
    struct encoder head;
    size_t starts[4], open_count; /* of the fields that end where the file does */
};

/* What is appended is a GraphDef. */
bool v1_begin_graph(struct v1_writer *writer, struct v1_draft *draft, int64_t time_us,
                    struct error *error);

/* What is appended is the tensor's content, or else the fields that follow its head. */
bool v1_begin_tensor(struct v1_writer *writer, struct v1_draft *draft, int64_t time_us,
                     const struct v1_tensor *tensor, bool takes_content, struct error *error);
bool v1_finish(struct v1_writer *writer, struct v1_draft *draft, struct error *error);
void v1_draft_release(struct v1_draft *draft);

/* For outlet_name. A run's path has no step, so readers count its step across the roots. */
void v1_graph_path(char path[PATH_MAX], struct v1_place place, const char *device, uint64_t hash);
void v1_run_path(char path[PATH_MAX], struct v1_place place, int64_t session_run_index);

/* As outlet_name, but a path that is taken gets a suffix. */
bool v1_name_tensor(struct v1_writer *writer, struct outlet_file *file, struct v1_place place,
                    const struct v1_tensor *tensor, struct error *error);
