/* The op that enable_check_numerics and enable_dump_debug_info leave in a model that is saved. */
#pragma once

#include "engine/call.h"

bool health_summarize(struct op_call *call);
