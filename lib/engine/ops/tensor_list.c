#include "engine/call.h"

const struct op_family tensor_list_ops = {"TensorLists and optionals", (const struct op[]){{0}}};
