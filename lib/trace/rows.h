/* What the makers of each view's rows share. */
#pragma once

#include "trace/view.h"

/* An empty row under `parent`. */
struct view_row *row_add(struct view *view, struct view_row *parent, struct snippet name,
                         struct error *error);

/* NULL if it is not known. */
const char *op_of_node(const struct view_request *request, const struct profile_node *node);

bool is_selected(const struct view_request *request, const char *name, const char *op,
                 const struct profile_device *device);

/* Gives a row a node's figures. */
void row_take_node(struct view_row *row, const struct profile_node *node, const char *op);

/* Rows for the graph view. */
bool add_graph_rows(struct view *view, const struct view_request *request, struct error *error);
