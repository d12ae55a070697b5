#include "engine/call.h"

const struct op_family checking_ops = {"Checking and printing", (const struct op[]){{0}}};
