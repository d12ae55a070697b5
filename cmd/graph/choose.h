/* Which nodes the operands and --function name. */
#pragma once

#include "graph/program.h"

/*
 * Lists and marks the nodes that the targets name, or every node if `targets` is NULL. `function`
 * is a graph's name or id, or NULL for all graphs. An unknown name is trouble.
 */
void choose_nodes(const struct program *program, const struct targets *targets,
                  const char *function, struct vertices *chosen);

/* For _arg_x_0_1 and _recv_x_0, which stand for a feed of x:0, the text x; else NULL. */
const char *fed_node(const char *name, struct arena *arena);
