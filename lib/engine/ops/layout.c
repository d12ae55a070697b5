#include "engine/call.h"

const struct op_family layout_ops = {"Layout", (const struct op[]){{0}}};
