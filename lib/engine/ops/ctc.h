/* The kernels of the loss family for connectionist temporal classification. */
#pragma once

#include "engine/call.h"

bool ctc_loss(struct op_call *call);
bool ctc_decode_greedily(struct op_call *call);
