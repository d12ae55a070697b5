/* Copies between arrays with strides: the one loop behind transposing, slicing and broadcasting. */
#pragma once

#include "engine/call.h"

/* An element's number is `first` plus each coordinate times its stride, which may be 0 or less. */
struct strides {
    int64_t first;
    int64_t steps[MAX_RANK];
};

/* Those of a dense array of that shape. */
void strides_of(struct strides *strides, int rank, const int64_t *dims);

/* Both sides must be in range for every coordinate of the shape. */
void copy_strided(void *target, const struct strides *to, const void *source,
                  const struct strides *from, int rank, const int64_t *dims, size_t width);

/* A new array of that shape, of the elements that `from` picks. */
struct ndarray *call_pick(struct op_call *call, const struct ndarray *array,
                          const struct strides *from, int rank, const int64_t *dims);

/* Axis i of the result is axis `order[i]`, which must be a permutation. It may be a view. */
struct ndarray *call_transpose(struct op_call *call, struct ndarray *array, const int64_t *order);

/* By numpy's rules. The result may be the array itself. */
struct ndarray *call_broadcast(struct op_call *call, struct ndarray *array, int rank,
                               const int64_t *dims);

/* Widens `shape` to take in another. Start from a rank of 0. */
bool call_broadcast_shape(struct op_call *call, struct extents *shape, int rank,
                          const int64_t *dims);
