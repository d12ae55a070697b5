/* The kernels of the sorting family that find equal elements, by hashing. */
#pragma once

#include "engine/call.h"

bool sets_unique(struct op_call *call);
bool sets_difference(struct op_call *call);
