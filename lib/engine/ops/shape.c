#include "engine/call.h"

const struct op_family shape_ops = {"Shapes", (const struct op[]){{0}}};
