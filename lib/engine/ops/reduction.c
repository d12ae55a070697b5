#include "engine/call.h"

const struct op_family reduction_ops = {"Reductions", (const struct op[]){{0}}};
