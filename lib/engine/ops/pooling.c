#include "engine/call.h"

const struct op_family pooling_ops = {"Pooling", (const struct op[]){{0}}};
