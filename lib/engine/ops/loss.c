#include "engine/call.h"

const struct op_family loss_ops = {"Softmax and losses", (const struct op[]){{0}}};
