#include "engine/call.h"

const struct op_family binary_ops = {"Elementwise, of two inputs", (const struct op[]){{0}}};
