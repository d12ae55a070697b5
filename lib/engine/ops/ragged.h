/* Ragged tensors: values, and above them levels that each divide the next into rows. */
#pragma once

#include "engine/call.h"

/* Row i of a level is the rows or values below it from `splits[i]` up to `splits[i + 1]`. */
struct ragged {
    int levels;
    struct {
        const int64_t *splits;
        int64_t rows;
    } level[MAX_RANK];
    struct ndarray *values;
};

/* One level: a vector that starts at 0, never falls, and ends at `count`. */
const int64_t *ragged_splits(struct op_call *call, struct ndarray *vector, int64_t count);
/* From the splits of each level and then the values. It checks that they all fit together. */
bool ragged_take(struct op_call *call, struct ndarray *const *parts, size_t count,
                 struct ragged *ragged);

/* From int64 to the dtype of the attribute `Tsplits`, which must hold them. */
bool ragged_return_splits(struct op_call *call, size_t slot, struct ndarray *splits);

/* From slot 0, a level for each axis of the array but the first. */
bool ragged_return_uniform(struct op_call *call, const struct ndarray *array);

bool ragged_gather(struct op_call *call);
bool ragged_range(struct op_call *call);
bool ragged_to_dense(struct op_call *call);
bool ragged_to_sparse(struct op_call *call);

/* These are in ragged_variant.c. */
bool ragged_to_variant(struct op_call *call);
bool ragged_from_variant(struct op_call *call);
bool ragged_variant_gradient(struct op_call *call);

/* What a variant holds of a ragged tensor. For AddN and ZerosLike, these make a new one. */
extern const struct object_type ragged_type;
void *ragged_sum(struct op_call *call, const struct object *a, const struct object *b);
void *ragged_zeros_like(struct op_call *call, const struct object *object);
