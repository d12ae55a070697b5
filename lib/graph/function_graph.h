/* A FunctionDef as a graph like any other. */
#pragma once

#include "graph.pb-c.h"
#include "graph/graph.h"

/*
 * As when TensorFlow instantiates a function, each argument is an _Arg node and each result a
 * _Retval node named RESULT_RetVal; only these have no `definition`. An input NODE:OUTPUT:INDEX
 * becomes a slot, with the help of `op_defs`. The definition must outlive the graph.
 */
struct graph *function_graph(const Pb__FunctionDef *function, const struct map *op_defs,
                             struct error *error);
