#include "engine/call.h"

const struct op_family scatter_ops = {"Scattering", (const struct op[]){{0}}};
