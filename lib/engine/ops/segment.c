#include "engine/call.h"

const struct op_family segment_ops = {"Segments and counting", (const struct op[]){{0}}};
