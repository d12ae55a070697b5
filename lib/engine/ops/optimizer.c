#include "engine/call.h"

const struct op_family optimizer_ops = {"Optimizers", (const struct op[]){{0}}};
