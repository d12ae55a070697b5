#include "engine/call.h"

const struct op_family random_ops = {"Random numbers", (const struct op[]){{0}}};
