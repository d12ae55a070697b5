/* A checkpoint's entry for one tensor: what it is, and the pieces that it was saved in. */
#pragma once

#include "checkpoint/bundle.h"
#include "tensor/tensor.h"

/* A slice of the tensor or all of it, row-major within itself. */
struct variable_piece {
    const int64_t *start, *extent;
    int64_t size; /* in elements */
    const struct shard *shard;
    struct span span;
    uint32_t checksum; /* masked */
};

struct variable {
    struct tensor_proto proto; /* with no encoding or span */
    ARRAY(struct variable_piece) pieces;
    int64_t bytes;
    int64_t faulty_shard; /* after a failure: the shard to blame, or UNKNOWN for the index */
    struct arena arena;
};

/* Reads no values, but tests that the shards are long enough. Release it also after a failure. */
bool variable_read(struct variable *variable, const struct bundle *bundle,
                   const struct table_row *row, struct error *error);
void variable_release(struct variable *variable);

/* If so, the span of its one piece is its values as they are used. */
static inline bool variable_lies_in_place(const struct variable *variable) {
    return variable->pieces.count == 1 && dtype_is_numeric(variable->proto.tensor.dtype);
}
