/* Feature crosses: for each row, every choice of one value from each column. */
#pragma once

#include "engine/call.h"

/* The form: with a separator as the last input, the choices are always joined as text. */
enum cross_version { CROSS_BY_ATTRIBUTES, CROSS_WITH_SEPARATOR };

bool sparse_cross(struct op_call *call);
