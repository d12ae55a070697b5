#include "engine/call.h"

const struct op_family gather_ops = {"Gathering", (const struct op[]){{0}}};
