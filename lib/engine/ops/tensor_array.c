#include "engine/call.h"

const struct op_family tensor_array_ops = {"TensorArrays and stacks", (const struct op[]){{0}}};
