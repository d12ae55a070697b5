#include "engine/call.h"

const struct op_family linalg_ops = {"Linear algebra", (const struct op[]){{0}}};
