#include "engine/call.h"

const struct op_family table_ops = {"Lookup tables", (const struct op[]){{0}}};
