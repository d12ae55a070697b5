#include "graph/graph.h"

#include "base/text.h"

bool graph_add(struct graph *graph, struct node *node, struct error *error) {
    node->position = (uint32_t)graph->nodes.count;
    return ARRAY_PUSH(graph->nodes, node, error) &&
           map_put_text(&graph->nodes_by_name, node->name, node, error);
}

struct edge edge_from_name(char *name) {
    struct edge edge = {.node = name};
    name[split_slot(name, strlen(name), &edge.slot)] = '\0';
    return edge;
}

static uint64_t hash_text(const char *text, uint64_t hash) {
    return text ? hash_bytes(text, strlen(text) + 1, hash) : hash + 1;
}

static uint64_t hash_edges(const struct edge *edges, size_t count, uint64_t hash) {
    for (size_t i = 0; i < count; i++)
        hash = hash_text(edges[i].node, hash + (uint64_t)edges[i].slot);
    return hash_bytes(&count, sizeof count, hash);
}

uint64_t graph_fingerprint(const struct graph *graph) {
    uint64_t hash = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        hash = hash_text(node->name, hash_text(node->op, hash_text(node->device, hash)));
        hash = hash_text(node->sender ? node->sender->name : NULL, hash);
        hash = hash_edges(node->inputs, node->input_count, hash);
        hash = hash_edges(node->control_inputs, node->control_count, hash);
        for (const struct watch *watch = node->watches; watch; watch = watch->next)
            hash = hash_bytes(&watch->slot, sizeof watch->slot, hash + watch->muted);
    }
    return hash;
}

void graph_free(struct graph *graph) {
    if (!graph)
        return;
    free(graph->nodes.items);
    map_release(&graph->nodes_by_name);
    arena_release(&graph->arena);
    free(graph);
}
