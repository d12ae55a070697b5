/* For kernels that are made of other ops. */
#pragma once

#include "engine/call.h"

/*
 * The one output of the op of that name, which sees the caller's attributes. `b` is NULL if it has
 * one input. The caller answers for what the executor would check: the inputs have one float dtype.
 */
struct ndarray *call_compose(struct op_call *call, const char *name, struct ndarray *a,
                             struct ndarray *b);
