#include "cli/table.h"
#include "prof/amounts.h"
#include "prof/views.h"

#define FIGURE_NAMES(prefix)                                                                \
    prefix "count", prefix "exec_micros", prefix "cpu_micros", prefix "accelerator_micros", \
        prefix "requested_bytes", prefix "peak_bytes", prefix "residual_bytes",             \
        prefix "output_bytes"
#define FIGURE_LIST(prefix)                                                                        \
    prefix "count," prefix "exec_micros," prefix "cpu_micros," prefix "accelerator_micros," prefix \
           "requested_bytes," prefix "peak_bytes," prefix "residual_bytes," prefix "output_bytes"
#define COLUMNS(list) .json = (list), .pipe = (list), .terminal = (list)

/* Each layout has its figures first, then its share, then what is its own. */
static const struct layout layouts[] = {
    [VIEW_NODE] = {.own = {FIGURE_NAMES(""), "share", "node", "op", "device", "steps"},
                   COLUMNS("node,op,device," FIGURE_LIST("") ",share,steps")},
    [VIEW_OP] = {.own = {FIGURE_NAMES(""), "share", "op", "nodes", FIGURE_NAMES("total_")},
                 COLUMNS("op,nodes," FIGURE_LIST("") ",share," FIGURE_LIST("total_"))},
    [VIEW_SCOPE] = {.own = {FIGURE_NAMES(""), "share", "scope", "op", "device", "depth", "nodes"},
                    COLUMNS("scope,op,device," FIGURE_LIST("") ",share,depth,nodes")},
    [VIEW_GRAPH] = {.own = {FIGURE_NAMES(""), "share", "node", "op", "device", "depth", "parent",
                            FIGURE_NAMES("total_")},
                    COLUMNS("node,op,device," FIGURE_LIST("") ",share,depth,parent," FIGURE_LIST(
                        "total_"))},
};

static struct value *put_figures(struct value *at, const struct figures *figures) {
    for (size_t i = 0; i < FIGURES; i++)
        *at++ = integer_value(figures->of[i]);
    return at;
}

static struct value share_of(const struct view *view, const struct view_request *request,
                             const struct view_row *row) {
    const enum figure figure = shared_figure(request);
    const int64_t whole = view->top.total.of[figure];
    if (whole <= 0)
        return (struct value){VALUE_NULL};
    const double share = (double)view_ranked(request->kind, row)->of[figure] / (double)whole;
    return (struct value){VALUE_FLOAT32, .real = (float)share};
}

static void print_row(struct table *table, const struct view *view,
                      const struct view_request *request, const struct view_row *row) {
    const enum view_kind kind = request->kind;
    struct value values[COUNT_OF(layouts->own)];
    struct value *at = put_figures(values, kind == VIEW_SCOPE ? &row->total : &row->own);
    char name[MAX_NAME_SIZE + 1];
    *(char *)mempcpy(name, row->name.at, row->name.size) = '\0';
    *at++ = share_of(view, request, row);
    if (kind == VIEW_OP) {
        *at++ = text_value(row->op);
        *at++ = integer_value(row->nodes);
    } else {
        *at++ = text_value(name);
        *at++ = text_value(row->op);
        *at++ = text_value(row->node && row->node->device ? row->node->device->lowercase : NULL);
        *at++ = integer_value(kind == VIEW_NODE && row->node ? row->node->steps : row->depth);
    }
    if (kind == VIEW_SCOPE)
        *at++ = integer_value(row->nodes);
    if (kind == VIEW_GRAPH)
        *at++ = text_value(row->parent->name.at);
    if (kind == VIEW_OP || kind == VIEW_GRAPH)
        put_figures(at, &row->total);
    table_row(table, NULL, values, false);
}

void print_view_rows(const struct view *view, const struct view_request *request,
                     struct extent extent) {
    struct table table;
    table_open(&table, &layouts[request->kind], false);
    for (const struct view_row *row = &view->top;
         extent.rows-- && (row = view_next(row, extent.depth));)
        print_row(&table, view, request, row);
    table_close(&table);
}
