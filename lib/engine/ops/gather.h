/* Gathering, for other families. */
#pragma once

#include "engine/call.h"

/* A new array of rows of the first axis. Each number is in range, or UNKNOWN for a row of zeros. */
struct ndarray *call_gather(struct op_call *call, const struct ndarray *array,
                            const int64_t *numbers, int64_t count);
