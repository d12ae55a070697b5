/* Rounding float32 to the levels of a few bits, as in quantization-aware training. */
#pragma once

#include "engine/call.h"

/* An op's `form`: where its bounds come from. As inputs they are the last two. */
enum { BOUNDS_IN_ATTRS, BOUNDS_IN_INPUTS, BOUNDS_BY_CHANNEL };

bool fake_quant_round(struct op_call *call);
bool fake_quant_backpropagate(struct op_call *call);
