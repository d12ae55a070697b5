#include "engine/call.h"

const struct op_family slicing_ops = {"Slicing and joining", (const struct op[]){{0}}};
