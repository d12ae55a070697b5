/* The kernels of the normalization family that scale a channel by the size of its neighbours. */
#pragma once

#include "engine/call.h"

bool local_response_normalize(struct op_call *call);
bool local_response_differentiate(struct op_call *call);
