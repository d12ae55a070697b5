#include "engine/call.h"

const struct op_family unary_ops = {"Elementwise, of one input", (const struct op[]){{0}}};
