#include "engine/call.h"

const struct op_family comparison_ops = {"Comparison, logic and selection",
                                         (const struct op[]){{0}}};
