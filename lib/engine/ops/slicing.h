/* The kernels of the slicing family that are in joining.c, and what the two files share. */
#pragma once

#include "engine/strided.h"

/*
 * TensorFlow gives a part of a tensor as a view only if it is aligned so. A view of any other part
 * is safe if nothing else can see the tensor; of a reference variable it would show later updates.
 */
static inline bool slicing_is_aligned(const struct ndarray *array, int64_t elements) {
    return elements * array->dtype->width % 64 == 0;
}

enum axis_place { AXIS_FIRST, AXIS_LAST };

bool slicing_concat(struct op_call *call);
bool slicing_pack(struct op_call *call);
bool slicing_unpack(struct op_call *call);
bool slicing_split_evenly(struct op_call *call);
bool slicing_split_by_sizes(struct op_call *call);
