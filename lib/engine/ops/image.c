#include "engine/call.h"

const struct op_family image_ops = {"Images", (const struct op[]){{0}}};
