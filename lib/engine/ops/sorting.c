#include "engine/call.h"

const struct op_family sorting_ops = {"Sorting, searching and sets", (const struct op[]){{0}}};
