#include "lineage/wiring.h"

/* Each search goes its own way through the ops with no records, so they can add up to a square. */
enum { MOST_VISITS = 100000000 };

struct wired_node {
    const struct node *node;
    unsigned traits;
    bool is_recorded;
    bool is_variable, is_caller, is_placeholder, ends_iteration;
    uint32_t argument;              /* a Placeholder's place among them */
    uint32_t visited[TIMING_COUNT]; /* by which search */
    struct wired_node *first_writer, *next_writer;
    struct wired_node *behind; /* what its first input leads to, once `is_followed`; or NULL */
    bool is_followed;
    struct node_wiring *wiring; /* once it is known */
};

struct wired_graph {
    const struct graph *graph;
    struct wired_node *nodes;
    uint32_t argument_count;
};

struct wiring_visit {
    struct wired_node *node;
    enum timing timing;
};

struct search {
    struct wiring *wiring;
    const struct wired_graph *graph;
    const struct site *site;
    enum slack slack;
    struct error *error;
};

static struct wired_node *producer_of(const struct wired_graph *graph, const struct edge *edge) {
    const struct node *node = graph_find(graph->graph, edge->node);
    return node ? &graph->nodes[node->position] : NULL;
}

/* The next step from a write towards its variable, through Enter, Switch, Identity and writes. */
static struct wired_node *handle_of(const struct wired_graph *graph,
                                    const struct wired_node *wired) {
    return wired->node->input_count ? producer_of(graph, wired->node->inputs) : NULL;
}

static bool hands_on(const struct wired_node *wired) {
    return wired && wired->traits & (TRAIT_PASSES | TRAIT_WRITES);
}

/* Each node is followed once, and a cycle leads to nothing. */
static void attach_writer(const struct wired_graph *graph, struct wired_node *writer) {
    struct wired_node *end = writer;
    size_t length = 0;
    for (; hands_on(end) && !end->is_followed; end = handle_of(graph, end), length++)
        end->is_followed = true;
    struct wired_node *variable = hands_on(end) ? end->behind : end;
    for (struct wired_node *passed = writer; length--; passed = handle_of(graph, passed))
        passed->behind = variable;
    if (variable) {
        writer->next_writer = variable->first_writer;
        variable->first_writer = writer;
    }
}

static struct wired_graph *add_graph(struct wiring *wiring, const struct graph *graph,
                                     struct error *error) {
    static const char *const variables[] = {"Variable", "VariableV2", "VarHandleOp", NULL};
    static const char *const callers[] = {"*While", "*If", "*Case", NULL};
    struct wired_graph *wired = ARENA_NEW(&wiring->arena, struct wired_graph, error);
    struct wired_node *nodes =
        arena_array(&wiring->arena, graph->nodes.count, sizeof *nodes, error);
    if (!wired || !nodes)
        return NULL;
    *wired = (struct wired_graph){graph, nodes, 0};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct traits traits;
        if (!traits_of(&wiring->traits, node->op, &traits, error))
            return NULL;
        nodes[i] = (struct wired_node){.node = node,
                                       .traits = traits.flags,
                                       .is_variable = is_one_of(node->op, variables),
                                       .is_caller = matches_one_of(node->op, callers),
                                       .is_placeholder = text_is(node->op, "Placeholder"),
                                       .ends_iteration = strstr(node->op, "NextIteration") != NULL,
                                       .argument = wired->argument_count};
        wired->argument_count += nodes[i].is_placeholder;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        if (nodes[i].traits & TRAIT_WRITES)
            attach_writer(wired, &nodes[i]);
    }
    return map_put(&wiring->graphs, &wired->graph, sizeof(void *), wired, error) ? wired : NULL;
}

static bool find_recorded_nodes(struct wiring *wiring, struct error *error) {
    struct wired_graph *wired = NULL;
    for (size_t i = 0; i < wiring->listing->items.count; i++) {
        const struct site *site = wiring->listing->items.items[i].site;
        if (!site->node)
            continue;
        if (!wired || wired->graph != site->graph)
            wired = map_get(&wiring->graphs, &site->graph, sizeof(void *));
        if (!wired)
            wired = add_graph(wiring, site->graph, error);
        if (!wired)
            return false;
        wired->nodes[site->node->position].is_recorded = true;
    }
    return true;
}

static bool add_end(struct search *search, struct wire_end end) {
    return ARRAY_PUSH(search->wiring->ends, end, search->error);
}

static bool follow(struct search *search, const struct edge *edge, enum timing timing) {
    struct wiring *wiring = search->wiring;
    struct wired_node *producer = producer_of(search->graph, edge);
    if (!producer) { /* a nested call, which has no creation record */
        search->slack = SLACK_ANYTHING_EARLIER;
        return true;
    }
    if (producer->ends_iteration)
        timing = MAX(timing, TIMING_LAST_ITERATION);
    const struct tensor_name *name =
        producer->is_recorded ? catalog_find_name(&wiring->listing->dump->catalog, *edge) : NULL;
    if (name && name->id < wiring->listing->name_count)
        return add_end(search, (struct wire_end){name, 0, timing});
    if (producer->visited[timing] == wiring->search || producer->traits & TRAIT_SHAPE)
        return true;
    producer->visited[timing] = wiring->search;
    if (++wiring->visits > MOST_VISITS)
        return FAIL(
            search->error, FAULT_FATAL,
            "%s: its links pass more than %d times through ops with no records; record more ops, or select fewer",
            wiring->listing->dump->path, MOST_VISITS);
    return ARRAY_PUSH(wiring->pending, ((struct wiring_visit){producer, timing}), search->error);
}

static bool follow_inputs(struct search *search, const struct node *node, size_t first,
                          enum timing timing) {
    for (size_t i = first; i < node->input_count; i++) {
        if (!follow(search, &node->inputs[i], timing))
            return false;
    }
    return true;
}

/* A function's reads and writes run in the order that they were made in. */
static bool is_written_first(const struct site *reader, const struct node *writer) {
    for (size_t i = 0; i < reader->node->control_count; i++) {
        if (text_is(reader->node->control_inputs[i].node, writer->name))
            return true;
    }
    return reader->graph->name && writer->position < reader->node->position;
}

static bool expand(struct search *search, const struct wired_node *wired, enum timing timing) {
    const struct node *node = wired->node;
    const bool is_in_function = search->site->kind == KIND_GRAPH && search->graph->graph->name;
    for (const struct wired_node *writer = wired->first_writer; writer;
         writer = writer->next_writer) {
        const bool is_first = is_written_first(search->site, writer->node);
        if (!follow_inputs(search, writer->node, 1, TIMING_LAST_STEP) ||
            (is_first && !follow_inputs(search, writer->node, 1, timing)))
            return false;
    }
    if (wired->first_writer)
        return true;
    if (wired->is_variable)
        search->slack = MAX(search->slack, SLACK_EARLIER_STEPS);
    if (search->site->kind == KIND_GRAPH && wired->is_caller)
        search->slack = SLACK_ANYTHING_EARLIER;
    if (is_in_function && wired->is_placeholder)
        return add_end(search, (struct wire_end){NULL, wired->argument, timing});
    return follow_inputs(search, node->sender ? node->sender : node, 0, timing);
}

static struct node_wiring *trace(struct search *search, const struct wired_node *start) {
    struct wiring *wiring = search->wiring;
    wiring->search++;
    wiring->ends.count = wiring->pending.count = 0;
    bool ok = expand(search, start, TIMING_NOW);
    while (ok && wiring->pending.count) {
        const struct wiring_visit visit = wiring->pending.items[--wiring->pending.count];
        ok = expand(search, visit.node, visit.timing);
    }
    /* A variable is what it was, but for the writes. */
    if (ok && start->traits & TRAIT_READS && !(start->traits & TRAIT_STASH) &&
        start->node->input_count < 2)
        ok = add_end(search, (struct wire_end){search->site->name, 0, TIMING_LAST_STEP});
    struct node_wiring *traced =
        ok ? ARENA_NEW(&wiring->arena, struct node_wiring, search->error) : NULL;
    if (!traced)
        return NULL;
    const void *ends = arena_copy(&wiring->arena, wiring->ends.items,
                                  wiring->ends.count * sizeof *traced->ends, search->error);
    *traced = (struct node_wiring){ends, wiring->ends.count, search->graph->argument_count,
                                   search->slack};
    return ends ? traced : NULL;
}

const struct node_wiring *wiring_of(struct wiring *wiring, const struct site *site,
                                    struct error *error) {
    if (!wiring->graphs.count && !find_recorded_nodes(wiring, error))
        return NULL;
    struct search search = {wiring, map_get(&wiring->graphs, &site->graph, sizeof(void *)), site,
                            SLACK_NONE, error};
    struct wired_node *start = &search.graph->nodes[site->node->position];
    if (!start->wiring)
        start->wiring = trace(&search, start);
    return start->wiring;
}

void wiring_release(struct wiring *wiring) {
    map_release(&wiring->graphs);
    trait_cache_release(&wiring->traits);
    free(wiring->pending.items);
    free(wiring->ends.items);
    free(wiring->namesakes.items);
    arena_release(&wiring->arena);
}
