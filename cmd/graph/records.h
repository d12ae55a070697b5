/* What a dump's tensors add to its graphs. */
#pragma once

#include "graph/program.h"

/* For a dump with no graph: a node with no op or edges for each name that has a record. */
void add_recorded_nodes(struct dump *dump, struct graph *graph);

/* Sets `health` and `bad_step`, from the selected records. */
void mark_bad_nodes(struct program *program);
