/* Numbers from text, as TensorFlow reads them. */
#pragma once

#include "engine/ops/draft.h"

/* The dtype must be an integer or a float of 32 or 64 bits. Spaces may surround the number. */
bool numeral_parse(struct op_call *call, struct chars text, const struct dtype *dtype, void *value);
