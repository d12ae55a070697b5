/* The kernels of the slicing family that are in joining.c, and what the two files share. */
#pragma once

#include "engine/strided.h"

/*
 * Whether a range of the array's elements may be given as a view. Where TensorFlow copies, a view
 * of a reference variable would show later updates. It shares only the whole, or aligned rows.
 */
bool slicing_may_share(const struct ndarray *array, int64_t first, int64_t count);

enum axis_place { AXIS_FIRST, AXIS_LAST };

bool slicing_concat(struct op_call *call);
bool slicing_pack(struct op_call *call);
bool slicing_unpack(struct op_call *call);
bool slicing_split_evenly(struct op_call *call);
bool slicing_split_by_sizes(struct op_call *call);
