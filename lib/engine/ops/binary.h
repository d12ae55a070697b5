/* Addition, for other families. */
#pragma once

#include "engine/call.h"

/* A new array, by numpy's rules of broadcasting. It refuses all but numbers of one dtype. */
struct ndarray *call_add(struct op_call *call, struct ndarray *a, struct ndarray *b);
