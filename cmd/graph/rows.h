/* A row for each node, in a list or in a tree. */
#pragma once

#include "cli/table.h"
#include "graph/program.h"

extern const struct layout node_layout, tree_layout;

/* Where a row stands in a tree. */
struct branch {
    const struct link *link; /* from its parent; NULL at the root */
    const struct vertex *parent;
    int64_t depth;
    bool is_repeat; /* what lies beyond it is under another row */
};

bool rows_show_attrs(const struct table *table);

/* `branch` is NULL in a list. */
void print_node_row(struct table *table, const struct vertex *vertex, const struct branch *branch);
