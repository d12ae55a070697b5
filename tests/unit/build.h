/* Builds protobuf messages, TFRecords and dumps. All memory is the harness's scratch. */
#pragma once

#include "harness.h"
#include "tensor/tensor.h"

/* Zeroed, it is empty. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

void put_raw(struct bytes *out, const void *data, size_t size);
void put_varint(struct bytes *out, uint64_t value);
struct bytes bytes_of(const void *data, size_t size);
struct bytes random_bytes(size_t size);

/* Fields of a message. */
void put_number(struct bytes *out, unsigned field, uint64_t value);
void put_double(struct bytes *out, unsigned field, double value);
void put_bytes(struct bytes *out, unsigned field, struct bytes value);
void put_text(struct bytes *out, unsigned field, const char *text);

/* A message of one field. */
struct bytes wrap(unsigned field, struct bytes value);

/* A TensorProto with no values yet. */
struct bytes tensor_head(uint64_t dtype, const int64_t *dims, int rank);
struct bytes vector_head(uint64_t dtype, int64_t size);
/* A TensorProto of rank 1, with tensor_content. */
struct bytes vector_proto(enum dtype_number dtype, const void *elements, size_t count);

/* `inputs` are separated by spaces. */
struct bytes node_def(const char *name, const char *op, const char *inputs);

/* A window that holds all the bytes, and nothing after them. */
struct window *whole_window(struct bytes bytes);
/* A window that holds little more than it was last asked for, and spoils what it held before. */
struct window *awkward_window(struct bytes bytes);

static inline struct wire wire_of(struct window *window, size_t size) {
    return wire_over(window, (struct span){0, size}, &last_error);
}

void put_tfrecord(struct bytes *file, struct bytes data);
/* Makes the checksum after a record's data right. */
void seal_tfrecord(uint8_t *data, size_t size);

struct bytes read_file(const char *path);
/* Makes the folders on the way. */
void write_file(const char *path, struct bytes bytes);

/* ---- tfdbg2 */

enum set_file { METADATA, SOURCE_FILES, STACK_FRAMES, GRAPHS, EXECUTIONS, TRACES, SET_FILE_COUNT };

enum debug_mode {
    NO_TENSOR = 1,
    CURT_HEALTH,
    CONCISE_HEALTH,
    FULL_HEALTH,
    SHAPE_ONLY,
    FULL_TENSOR = 7,
    THREE_SLOTS,
};

/* Events are timed in microseconds after this. */
#define START_US INT64_C(1700000000000000)

struct file_set {
    struct bytes files[SET_FILE_COUNT];
};

/* `run_id` may be NULL. */
struct file_set new_set(const char *version, const char *run_id);
void add_event(struct file_set *set, enum set_file file, int64_t time, unsigned field,
               struct bytes body);
/* An op with one output, in the one graph. The first makes the set a chief's. */
void add_op(struct file_set *set, const char *type, const char *name, int32_t output_id);
void add_trace(struct file_set *set, int64_t time, const char *name, enum debug_mode mode,
               struct bytes tensor);
/* An Execution with a tensor for each output. Their ids count up from `first_id`. */
struct bytes execution(const char *type, int64_t first_id, enum debug_mode mode,
                       const struct bytes *tensors, size_t count);
void add_execution(struct file_set *set, int64_t time, struct bytes body);

/* In the test's folder. */
const char *set_path(const char *host, enum set_file file);
void write_set(const struct file_set *set, const char *host);

/* ---- tfdbg v1, with the test's folder as the root. Each returns the file's path. */

const char *write_v1_metadata(int64_t time, int run);
const char *write_v1_graph(int64_t time, struct bytes graph_def);
/* `suffix` is the "-N" of a name that was taken, or empty. */
const char *write_v1_tensor(int64_t time, const char *suffix, const char *node,
                            struct bytes tensor);
