#include "trace/rows.h"

struct view_row *row_add(struct view *view, struct view_row *parent, struct snippet name,
                         struct error *error) {
    struct view_row *row = ARENA_NEW(&view->arena, struct view_row, error);
    if (!row || !ARRAY_PUSH(view->rows, row, error))
        return NULL;
    *row = (struct view_row){.name = name, .parent = parent, .place = (uint32_t)view->rows.count};
    return row;
}

const char *op_of_node(const struct view_request *request, const struct profile_node *node) {
    const struct node *defined =
        request->graph_is_clients || !node->op ? graph_find(request->graph, node->name) : NULL;
    return defined ? defined->op : node->op;
}

bool is_selected(const struct view_request *request, const char *name, const char *op,
                 const struct profile_device *device) {
    struct site site = {.name = &(struct tensor_name){.node = name},
                        .op = op,
                        .device = device ? device->lowercase : NULL};
    if (selection_test_site(request->selection, &site) == TRUTH_TRUE)
        return true;
    /* Rows spell a device as tfprof does, and users as TensorFlow does. */
    site.device = device ? device->name : NULL;
    return selection_test_site(request->selection, &site) == TRUTH_TRUE;
}

void row_take_node(struct view_row *row, const struct profile_node *node, const char *op) {
    const struct figures mean = profile_mean(node);
    figures_add(&row->own, &mean);
    row->node = node;
    row->op = op;
    row->nodes++;
}
