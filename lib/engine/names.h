/* From a tensor's name to its node, and to what the graph says that it is. */
#pragma once

#include "engine/ndarray.h"
#include "graph/model.h"

/* NODE:SLOT or NODE. If there is no such node, the error gives the nearest names. */
const struct node *find_tensor(const struct graph *graph, const char *name, struct edge *edge,
                               struct error *error);

struct declaration {
    const struct dtype *dtype; /* NULL if not known */
    bool is_certain;           /* otherwise it is that of the node's inputs */
    struct extents shape;      /* its rank, or any extent, may be UNKNOWN */
};

void declaration_of(const struct model *model, const Pb__NodeDef *node, int32_t slot,
                    struct declaration *declared);
