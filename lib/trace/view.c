#include "trace/view.h"

#include "trace/rows.h"

/* The rows that several nodes share, by their parent's place and the last part of their name. */
struct shared_rows {
    struct view *view;
    struct map by_key;
    struct arena keys;
    struct error *error;
};

/* The row `name`, whose first `shared` bytes its parent accounts for. */
static struct view_row *shared_row(struct shared_rows *rows, struct view_row *parent,
                                   struct snippet name, size_t shared) {
    char key[sizeof parent->place + MAX_NAME_SIZE];
    const size_t size = sizeof parent->place + name.size - shared;
    memcpy(key, &parent->place, sizeof parent->place);
    memcpy(key + sizeof parent->place, name.at + shared, name.size - shared);
    struct view_row *row = map_get(&rows->by_key, key, size);
    if (row)
        return row;
    const char *kept = arena_copy(&rows->keys, key, size, rows->error);
    row = kept ? row_add(rows->view, parent, name, rows->error) : NULL;
    return row && map_put(&rows->by_key, kept, size, row, rows->error) ? row : NULL;
}

static struct view_row *scope_row(struct shared_rows *rows, const char *name) {
    struct view_row *row = &rows->view->top;
    for (size_t start = 0; row;) {
        const size_t end = start + strcspn(name + start, "/");
        row = shared_row(rows, row, (struct snippet){name, end}, start);
        if (!name[end])
            break;
        start = end + 1;
    }
    return row;
}

static struct view_row *row_for(struct shared_rows *rows, enum view_kind kind, const char *name,
                                const char *op) {
    switch (kind) {
    case VIEW_SCOPE: return scope_row(rows, name);
    case VIEW_OP: return shared_row(rows, &rows->view->top, snippet_of(op), 0);
    default: return row_add(rows->view, &rows->view->top, snippet_of(name), rows->error);
    }
}

static bool add_node_rows(struct view *view, const struct view_request *request,
                          struct error *error) {
    struct shared_rows rows = {.view = view, .error = error};
    bool ok = true;
    for (size_t i = 0; ok && i < request->profile->nodes.count; i++) {
        const struct profile_node *node = request->profile->nodes.items[i];
        const char *op = op_of_node(request, node);
        /* As in tfprof. An eager op's record has no label, and is named after its type. */
        if (!op && request->kind == VIEW_OP)
            op = node->name;
        if (!is_selected(request, node->name, op, node->device))
            continue;
        struct view_row *row = row_for(&rows, request->kind, node->name, op);
        if (row)
            row_take_node(row, node, op);
        ok = row != NULL;
    }
    map_release(&rows.by_key);
    arena_release(&rows.keys);
    return ok;
}

static void add_up(struct view *view) {
    for (size_t i = view->rows.count; i--;) {
        struct view_row *row = view->rows.items[i];
        figures_add(&row->total, &row->own);
        figures_add(&row->parent->total, &row->total);
        row->parent->nodes += row->nodes;
    }
}

static int compare_names(struct snippet a, struct snippet b) {
    const int order = memcmp(a.at, b.at, MIN(a.size, b.size));
    return order ? COMPARE(order, 0) : COMPARE(a.size, b.size);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct view_row *a = *(struct view_row *const *)left;
    const struct view_row *b = *(struct view_row *const *)right;
    const struct view_request *request = context;
    if (a->parent != b->parent)
        return COMPARE(a->parent->place, b->parent->place);
    int order = 0;
    if (request->order != ORDER_NAME)
        order = COMPARE(view_ranked(request->kind, b)->of[request->order],
                        view_ranked(request->kind, a)->of[request->order]);
    order = order ? order : compare_names(a->name, b->name);
    return request->reversed ? -order : order;
}

static void sort_rows(struct view *view, struct view_request request) {
    if (view->rows.count > 1)
        qsort_r(view->rows.items, view->rows.count, sizeof(struct view_row *), compare_rows,
                &request);
}

/* To tfprof, an op type's total takes in every type that took less time. */
static void accumulate_ops(struct view *view) {
    sort_rows(view, (struct view_request){.kind = VIEW_OP, .order = FIGURE_EXEC_MICROS});
    for (size_t i = view->rows.count; i > 1; i--)
        figures_add(&view->rows.items[i - 2]->total, &view->rows.items[i - 1]->total);
}

static bool reaches(const struct figures *figures, const struct figures *minimums) {
    for (size_t i = 0; i < FIGURES; i++) {
        if (minimums->of[i] && figures->of[i] < minimums->of[i])
            return false;
    }
    return true;
}

/* Drops the rows that are not shown, and moves their children up. */
static void filter(struct view *view, const struct figures *minimums) {
    size_t kept = 0;
    for (size_t i = 0; i < view->rows.count; i++) {
        struct view_row *row = view->rows.items[i];
        row->is_hidden |= !row->nodes || !reaches(&row->total, minimums);
        if (row->parent->is_hidden)
            row->parent = row->parent->parent;
        row->depth = row->parent == &view->top ? 0 : row->parent->depth + 1;
        if (!row->is_hidden)
            view->rows.items[kept++] = row;
    }
    view->rows.count = kept;
}

bool view_build(struct view *view, const struct view_request *request, struct error *error) {
    *view = (struct view){0};
    if (!(request->kind == VIEW_GRAPH ? add_graph_rows : add_node_rows)(view, request, error))
        return false;
    add_up(view);
    if (request->kind == VIEW_OP)
        accumulate_ops(view);
    filter(view, &request->minimums);
    sort_rows(view, *request);
    for (size_t i = view->rows.count; i--;) {
        struct view_row *row = view->rows.items[i];
        row->next_sibling = row->parent->first_child;
        row->parent->first_child = row;
    }
    return true;
}

const struct view_row *view_next(const struct view_row *row, int64_t deepest) {
    if (row->first_child && row->first_child->depth <= deepest)
        return row->first_child;
    while (row && !row->next_sibling)
        row = row->parent;
    return row ? row->next_sibling : NULL;
}

void view_release(struct view *view) {
    free(view->rows.items);
    arena_release(&view->arena);
}
