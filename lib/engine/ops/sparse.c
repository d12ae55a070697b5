#include "engine/call.h"

const struct op_family sparse_ops = {"Sparse and ragged tensors", (const struct op[]){{0}}};
