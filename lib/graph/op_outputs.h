/* Inside a function, an op's outputs go by name. This tells their slots. */
#pragma once

#include "graph.pb-c.h"

/*
 * The slot at which the node's output of this name begins. A bare GraphDef does not define its ops,
 * so `op` may be NULL; then TensorFlow's own ops are known, and any other is taken to have one
 * named output.
 */
int64_t op_first_slot(const Pb__NodeDef *node, const Pb__OpDef *op, const char *output);
