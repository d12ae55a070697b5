/* What TensorLists and TensorArrays share: cutting a tensor into elements, and joining them. */
#pragma once

#include "engine/call.h"

/* It lasts until the kernel ends. Where joining finds NULL, it puts zeros. */
struct pieces {
    struct ndarray **items;
    int64_t count;
};

/* The items are not set. */
bool pieces_reserve(struct op_call *call, int64_t count, struct pieces *pieces);

/* Both cut along the first axis. The first leaves that axis out. */
bool pieces_unstack(struct op_call *call, struct ndarray *array, struct pieces *pieces);
bool pieces_split(struct op_call *call, struct ndarray *array, struct ndarray *lengths,
                  struct pieces *pieces);

/* `shape` is what is known of each piece, and is completed. */
struct ndarray *pieces_stack(struct op_call *call, struct pieces pieces, const struct dtype *dtype,
                             struct extents *shape);

/*
 * Returns the whole and the pieces' lengths as outputs 0 and 1. `row` is what is known of the later
 * axes. `lengths` is an int64 vector that need only tell those of the missing pieces.
 */
bool pieces_return_joined(struct op_call *call, struct pieces pieces, const struct dtype *dtype,
                          struct extents *row, struct ndarray *lengths);

/* ---- The shape of an element, whose rank or extents may be UNKNOWN */

/* Adds what another shape tells, and refuses one that disagrees. */
bool element_shape_merge(struct op_call *call, struct extents *shape, int rank,
                         const int64_t *dims);

/* The same with all but the other's first axis. */
bool element_shape_merge_row(struct op_call *call, struct extents *shape, int rank,
                             const int64_t *dims);

bool element_shape_is_known(const struct extents *shape);

/* Refuses a shape that is not known. */
struct ndarray *element_zeros(struct op_call *call, const struct dtype *dtype,
                              const struct extents *shape);

/* An object keeps one as a vector that it holds, or as NULL for an unknown rank. */
bool element_shape_store(struct op_call *call, const struct extents *shape, struct ndarray **kept);
void element_shape_load(const struct ndarray *kept, struct extents *shape);

/* Whether an element has this dtype, and a shape that the kept one allows. */
bool element_check(struct op_call *call, const struct ndarray *element, const struct dtype *dtype,
                   const struct ndarray *kept);
