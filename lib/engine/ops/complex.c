#include "engine/call.h"

const struct op_family complex_ops = {"Complex numbers and casts", (const struct op[]){{0}}};
