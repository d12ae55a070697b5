/* Grey-scale dilation: a convolution with the largest sum in place of a sum of products. */
#pragma once

#include "engine/call.h"

/* The form is a convolver's goal. */
bool morphology_dilate(struct op_call *call);
