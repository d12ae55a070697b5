/* The graph view: each node is a child of the consumer from which it is first reached. */
#include "trace/label.h"
#include "trace/rows.h"

struct vertex {
    const char *name;
    const struct node *defined;     /* NULL if the graph lacks it */
    const struct profile_node *ran; /* NULL if it has no record */
    size_t next_input, end_input;   /* among the edges */
    struct view_row *row;
    bool is_consumed;
};

struct wiring {
    const struct view_request *request;
    ARRAY(struct vertex *) vertices;
    ARRAY(struct vertex *) edges;
    ARRAY(struct vertex *) path; /* from a root to where the walk is */
    struct map by_name;
    struct arena arena;
    struct error *error;
};

static struct vertex *vertex_named(struct wiring *wiring, const char *name) {
    struct vertex *vertex = map_get_text(&wiring->by_name, name);
    if (vertex)
        return vertex;
    vertex = ARENA_NEW(&wiring->arena, struct vertex, wiring->error);
    if (!vertex || !map_put_text(&wiring->by_name, name, vertex, wiring->error) ||
        !ARRAY_PUSH(wiring->vertices, vertex, wiring->error))
        return NULL;
    vertex->name = name;
    return vertex;
}

static bool add_vertices(struct wiring *wiring) {
    const struct graph *graph = wiring->request->graph;
    const struct profile *profile = wiring->request->profile;
    for (size_t i = 0; graph && i < graph->nodes.count; i++) {
        struct vertex *vertex = vertex_named(wiring, graph->nodes.items[i]->name);
        if (!vertex)
            return false;
        vertex->defined = graph->nodes.items[i];
    }
    for (size_t i = 0; i < profile->nodes.count; i++) {
        struct vertex *vertex = vertex_named(wiring, profile->nodes.items[i]->name);
        if (!vertex)
            return false;
        vertex->ran = profile->nodes.items[i];
    }
    return true;
}

static struct vertex *find_vertex(const struct wiring *wiring, struct snippet name) {
    return map_get(&wiring->by_name, name.at, name.size);
}

/* An input that names no node is passed over. */
static bool add_edge(struct wiring *wiring, struct vertex *input) {
    if (!input)
        return true;
    input->is_consumed = true;
    return ARRAY_PUSH(wiring->edges, input, wiring->error);
}

static bool add_defined_edges(struct wiring *wiring, const struct node *node) {
    bool ok = !node->sender || add_edge(wiring, map_get_text(&wiring->by_name, node->sender->name));
    for (size_t i = 0; ok && i < node->input_count; i++)
        ok = add_edge(wiring, map_get_text(&wiring->by_name, node->inputs[i].node));
    for (size_t i = 0; ok && i < node->control_count; i++)
        ok = add_edge(wiring, map_get_text(&wiring->by_name, node->control_inputs[i].node));
    return ok;
}

static bool add_labelled_edges(struct wiring *wiring, struct snippet inputs) {
    for (struct snippet input, slot; label_next_input(&inputs, &input);) {
        if (input.size && *input.at == '^')
            input = (struct snippet){input.at + 1, input.size - 1};
        input = split_kernel_name(input, &slot);
        struct vertex *vertex = find_vertex(wiring, input);
        if (!add_edge(wiring,
                      vertex ? vertex : find_vertex(wiring, input_before_partitioning(input))))
            return false;
    }
    return true;
}

static bool add_edges(struct wiring *wiring, struct vertex *vertex) {
    bool ok = true;
    vertex->next_input = wiring->edges.count;
    if (vertex->defined)
        ok = add_defined_edges(wiring, vertex->defined);
    else if (vertex->ran->inputs && !wiring->request->graph_is_clients)
        ok = add_labelled_edges(wiring, snippet_of(vertex->ran->inputs));
    vertex->end_input = wiring->edges.count;
    return ok;
}

static bool visit(struct wiring *wiring, struct view *view, struct vertex *vertex,
                  struct view_row *parent) {
    const struct profile_node *ran = vertex->ran;
    struct view_row *row = row_add(view, parent, snippet_of(vertex->name), wiring->error);
    if (!row)
        return false;
    vertex->row = row;
    row->op = ran ? op_of_node(wiring->request, ran) : vertex->defined->op;
    row->is_hidden = !is_selected(wiring->request, vertex->name, row->op, ran ? ran->device : NULL);
    if (ran && !row->is_hidden)
        row_take_node(row, ran, row->op);
    return ARRAY_PUSH(wiring->path, vertex, wiring->error);
}

static bool walk_from(struct wiring *wiring, struct view *view, struct vertex *root) {
    bool ok = visit(wiring, view, root, &view->top);
    while (ok && wiring->path.count) {
        struct vertex *vertex = wiring->path.items[wiring->path.count - 1];
        if (vertex->next_input == vertex->end_input) {
            wiring->path.count--;
            continue;
        }
        struct vertex *input = wiring->edges.items[vertex->next_input++];
        ok = input->row || visit(wiring, view, input, vertex->row);
    }
    return ok;
}

/* A consumed node is a root only if it is left over, as in a cycle that nothing else consumes. */
static int compare_as_roots(const void *left, const void *right) {
    const struct vertex *a = *(struct vertex *const *)left, *b = *(struct vertex *const *)right;
    return a->is_consumed != b->is_consumed ? COMPARE(a->is_consumed, b->is_consumed)
                                            : strcmp(a->name, b->name);
}

bool add_graph_rows(struct view *view, const struct view_request *request, struct error *error) {
    struct wiring wiring = {.request = request, .error = error};
    bool ok = add_vertices(&wiring);
    for (size_t i = 0; ok && i < wiring.vertices.count; i++)
        ok = add_edges(&wiring, wiring.vertices.items[i]);
    if (ok)
        ARRAY_SORT(wiring.vertices, compare_as_roots);
    for (size_t i = 0; ok && i < wiring.vertices.count; i++)
        ok = wiring.vertices.items[i]->row || walk_from(&wiring, view, wiring.vertices.items[i]);
    free(wiring.vertices.items);
    free(wiring.edges.items);
    free(wiring.path.items);
    map_release(&wiring.by_name);
    arena_release(&wiring.arena);
    return ok;
}
