/* Sets of integers or strings, one along the last axis for each index of the others. */
#pragma once

#include "engine/call.h"

/* The number of inputs tells which operands are sparse: none, the second, or both. */
bool sparse_set_operation(struct op_call *call);
bool sparse_set_size(struct op_call *call);
