#include "engine/call.h"

const struct op_family string_ops = {"Strings", (const struct op[]){{0}}};
