#include "engine/call.h"

const struct op_family scan_ops = {"Cumulative ops", (const struct op[]){{0}}};
