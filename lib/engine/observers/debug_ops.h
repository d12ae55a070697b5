/* What TensorFlow's debug ops make of a tensor. */
#pragma once

#include "engine/ndarray.h"

enum debug_op { DEBUG_IDENTITY, DEBUG_NAN_COUNT, DEBUG_NUMERIC_SUMMARY, DEBUG_OP_COUNT };

extern const char *const debug_op_names[DEBUG_OP_COUNT];

/* Whether the two that summarize can take it. */
bool can_summarize(const struct dtype *dtype);

/* The caller is the one holder. */
struct ndarray *summarize(enum debug_op op, const struct ndarray *array, struct error *error);
