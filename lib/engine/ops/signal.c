#include "engine/call.h"

const struct op_family signal_ops = {"Signals", (const struct op[]){{0}}};
