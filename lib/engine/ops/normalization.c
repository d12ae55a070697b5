#include "engine/call.h"

const struct op_family normalization_ops = {"Normalization", (const struct op[]){{0}}};
