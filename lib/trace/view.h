/* A profile as rows. Every view is a forest, if only a flat one, and none is walked by recursion.
 */
#pragma once

#include "analysis/selection.h"
#include "trace/profile.h"

enum view_kind { VIEW_NODE, VIEW_OP, VIEW_SCOPE, VIEW_GRAPH };

/* An order is a figure, falling, or this. */
enum { ORDER_NAME = FIGURES };

struct view_request {
    enum view_kind kind;
    const struct profile *profile;
    const struct graph *graph; /* may be NULL */
    bool graph_is_clients;     /* its op types and edges replace those of the records */
    const struct selection *selection;
    struct figures minimums; /* of a row's totals */
    int order;               /* among the children of a row */
    bool reversed;
};

struct view_row {
    struct snippet name;             /* of a node, an op or a whole scope */
    const char *op;                  /* NULL if it is not known, or the row is of a bare scope */
    const struct profile_node *node; /* NULL if none that is selected ran */
    struct figures own, total;
    struct view_row *parent, *first_child, *next_sibling;
    uint32_t place; /* in order of making; a parent's is lower */
    uint32_t nodes; /* that its total covers; of an op, that it has */
    uint32_t depth;
    bool is_hidden;
};

struct view {
    struct view_row top;           /* it has the roots as children, and the total of every node */
    ARRAY(struct view_row *) rows; /* those that are shown */
    struct arena arena;
};

/* The view is to be released even if this fails. */
bool view_build(struct view *view, const struct view_request *request, struct error *error);

/* The row shown after this one, or after `top` the first; NULL at the end. */
const struct view_row *view_next(const struct view_row *row, int64_t deepest);

void view_release(struct view *view);

/* The figures by which a view's rows are ranked: the totals in a tree, and else their own. */
static inline const struct figures *view_ranked(enum view_kind kind, const struct view_row *row) {
    return kind >= VIEW_SCOPE ? &row->total : &row->own;
}
