#include "graph/function_graph.h"

#include "graph/op_outputs.h"

/* Of nodes with one name, the first is kept. */
static bool add_node(struct graph *graph, struct node wanted, char *const *inputs, size_t count,
                     struct error *error) {
    if (graph_find(graph, wanted.name))
        return true;
    struct node *node = ARENA_NEW(&graph->arena, struct node, error);
    wanted.inputs = arena_array(&graph->arena, 2 * count, sizeof *wanted.inputs, error);
    if (!node || !wanted.inputs)
        return false;
    *node = wanted;
    node->control_inputs = node->inputs + count;
    for (size_t i = 0; i < count; i++) {
        if (inputs[i][0] == '^')
            node->control_inputs[node->control_count++].node = inputs[i] + 1;
        else
            node->inputs[node->input_count++].node = inputs[i];
    }
    return graph_add(graph, node, error);
}

static bool add_body(struct graph *graph, const Pb__FunctionDef *function, struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < function->signature->n_input_arg; i++) {
        const struct node argument = {.name = function->signature->input_arg[i]->name,
                                      .op = "_Arg"};
        ok = add_node(graph, argument, NULL, 0, error);
    }
    for (size_t i = 0; ok && i < function->n_node_def; i++) {
        const Pb__NodeDef *def = function->node_def[i];
        const struct node node = {.name = def->name,
                                  .op = def->op,
                                  .device = *def->device ? def->device : NULL,
                                  .definition = def};
        ok = add_node(graph, node, def->input, def->n_input, error);
    }
    return ok;
}

/* In the signature's order, since a map's entries have none. */
static bool add_results(struct graph *graph, const Pb__FunctionDef *function, struct error *error) {
    struct map sources = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < function->n_ret; i++)
        ok = map_put_text(&sources, function->ret[i]->key, function->ret[i]->value, error);
    for (size_t i = 0; ok && i < function->signature->n_output_arg; i++) {
        const char *name = function->signature->output_arg[i]->name;
        char *source = map_get_text(&sources, name);
        const struct node result = {.name = arena_format(&graph->arena, error, "%s_RetVal", name),
                                    .op = "_Retval"};
        ok = result.name && add_node(graph, result, &source, source != NULL, error);
    }
    map_release(&sources);
    return ok;
}

static bool resolve(struct graph *graph, const struct map *op_defs, struct edge *edge,
                    struct error *error) {
    char *name = arena_string(&graph->arena, edge->node, error);
    if (!name)
        return false;
    *edge = edge_from_name(name);
    char *output = strchr(name, ':');
    if (!output)
        return true;
    *output++ = '\0';
    const struct node *producer = graph_find(graph, name);
    if (producer && producer->definition) {
        const int64_t first =
            op_first_slot(producer->definition, map_get_text(op_defs, producer->op), output);
        edge->slot = (int32_t)MIN(first + edge->slot, INT32_MAX);
    }
    return true;
}

struct graph *function_graph(const Pb__FunctionDef *function, const struct map *op_defs,
                             struct error *error) {
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph) {
        out_of_memory(error);
        return NULL;
    }
    graph->name = function->signature->name;
    bool ok = add_body(graph, function, error) && add_results(graph, function, error);
    for (size_t i = 0; ok && i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        for (size_t j = 0; ok && j < node->input_count; j++)
            ok = resolve(graph, op_defs, &node->inputs[j], error);
    }
    if (ok)
        return graph;
    graph_free(graph);
    return NULL;
}
