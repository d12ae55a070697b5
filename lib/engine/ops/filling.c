#include "engine/call.h"

const struct op_family filling_ops = {"Filling and padding", (const struct op[]){{0}}};
