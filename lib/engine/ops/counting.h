/* The kernels of the segment family that count values into bins. */
#pragma once

#include "engine/call.h"

bool counting_flat(struct op_call *call);
bool counting_dense(struct op_call *call);
bool counting_sparse(struct op_call *call);
bool counting_ragged(struct op_call *call);
bool counting_histogram(struct op_call *call);
