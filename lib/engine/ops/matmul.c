#include "engine/call.h"

const struct op_family matmul_ops = {"Matrix products", (const struct op[]){{0}}};
