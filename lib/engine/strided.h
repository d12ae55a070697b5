/* Copies between arrays with strides: the one loop behind transposing, slicing and broadcasting. */
#pragma once

#include "engine/call.h"

/* An element's number is `first` plus each coordinate times its stride, which may be 0 or less. */
struct strides {
    int64_t first;
    int64_t steps[MAX_RANK];
};

/* Two moves of `size` bytes, which between them cover up to twice that. */
static inline void copy_both_ends(char *target, const char *source, int64_t bytes, int64_t size) {
    memcpy(target, source, (size_t)size);
    memcpy(target + bytes - size, source + bytes - size, (size_t)size);
}

/* For a loop over rows that may be short, where a call of memcpy would cost more than the copy. */
static inline void copy_one_row(char *target, const char *source, int64_t bytes) {
    if (bytes == 4)
        memcpy(target, source, 4);
    else if (bytes > 64)
        memcpy(target, source, (size_t)bytes);
    else if (bytes > 32)
        copy_both_ends(target, source, bytes, 32);
    else if (bytes > 16)
        copy_both_ends(target, source, bytes, 16);
    else if (bytes >= 8)
        copy_both_ends(target, source, bytes, 8);
    else if (bytes > 4)
        copy_both_ends(target, source, bytes, 4);
    else if (bytes >= 2)
        copy_both_ends(target, source, bytes, 2);
    else if (bytes)
        *target = *source;
}

/* Those of a dense array of that shape. */
void strides_of(struct strides *strides, int rank, const int64_t *dims);

/* Both sides must be in range for every coordinate of the shape. */
void copy_strided(void *target, const struct strides *to, const void *source,
                  const struct strides *from, int rank, const int64_t *dims, size_t width);

/* The same between arrays of one dtype, on several threads if it is large. */
void call_copy_strided(struct op_call *call, struct ndarray *target, const struct strides *to,
                       const struct ndarray *source, const struct strides *from, int rank,
                       const int64_t *dims);

/* Rows of `bytes` each, that start `to` and `from` bytes apart. */
void copy_spaced_rows(void *target, int64_t to, const void *source, int64_t from, int64_t rows,
                      int64_t bytes);

/* A new array of that shape, whose elements are all the first of `value`. */
struct ndarray *call_filled(struct op_call *call, const struct ndarray *value, int rank,
                            const int64_t *dims);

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
