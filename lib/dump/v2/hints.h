/* What names give away about a program: what an op or function does. */
#pragma once

#include "dump/v2/model.h"

/* The enum v2_work bits of an op, by its type and, in a graph, its name. */
unsigned v2_op_work(const char *op, const char *name);

/* Sets each graph's own_work and all_work. */
void v2_weigh_graphs(struct v2_run *run);

/* The graph's name within an op type like __inference_NAME_12. Its size is 0 for a plain op. */
const char *v2_function_name(const char *op, size_t *size);
