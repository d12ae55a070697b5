#include "engine/call.h"

const struct op_family convolution_ops = {"Convolution", (const struct op[]){{0}}};
