#include "graph/program.h"

#include "cli/report.h"

void vertices_add(struct vertices *vertices, struct vertex *vertex) {
    struct error error;
    require(ARRAY_PUSH(vertices->list, vertex, &error), &error);
}

static struct vertex *vertex_named(struct program *program, struct part *part, const char *name) {
    const struct node *known = graph_find(part->graph, name);
    struct vertex *vertex =
        known ? &part->vertices[known->position] : map_get_text(&part->missing, name);
    if (vertex)
        return vertex;
    struct error error;
    struct node *node = ARENA_NEW(&program->arena, struct node, &error);
    vertex = ARENA_NEW(&program->arena, struct vertex, &error);
    require(node && vertex && map_put_text(&part->missing, name, vertex, &error), &error);
    node->name = name;
    *vertex = (struct vertex){.node = node, .part = part, .is_missing = true};
    vertices_add(&program->all, vertex);
    return vertex;
}

static void add_link(struct program *program, struct part *part, struct edge edge,
                     struct vertex *consumer, enum link_kind kind) {
    struct error error;
    struct vertex *producer = vertex_named(program, part, edge.node);
    struct link *link = ARENA_NEW(&program->arena, struct link, &error);
    require(link && ARRAY_PUSH(consumer->links[UPSTREAM], link, &error) &&
                ARRAY_PUSH(producer->links[DOWNSTREAM], link, &error),
            &error);
    *link = (struct link){{producer, consumer}, edge.slot, kind};
}

void program_add_graph(struct program *program, const struct graph *graph, bool is_traced) {
    if (!graph->nodes.count)
        return;
    struct error error;
    struct part *part = ARENA_NEW(&program->arena, struct part, &error);
    struct vertex *vertices =
        arena_array(&program->arena, graph->nodes.count, sizeof *vertices, &error);
    require(part && vertices && ARRAY_PUSH(program->parts, part, &error), &error);
    *part = (struct part){.graph = graph,
                          .number = program->parts.count - 1,
                          .is_traced = is_traced,
                          .vertices = vertices};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        vertices[i] = (struct vertex){.node = graph->nodes.items[i], .part = part};
        vertices_add(&program->all, &vertices[i]);
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = vertices[i].node;
        for (size_t j = 0; j < node->input_count; j++)
            add_link(program, part, node->inputs[j], &vertices[i], LINK_DATA);
        if (node->sender)
            add_link(program, part, (struct edge){node->sender->name, 0}, &vertices[i],
                     LINK_TRANSFER);
        for (size_t j = 0; j < node->control_count; j++)
            add_link(program, part, node->control_inputs[j], &vertices[i], LINK_CONTROL);
    }
}

void program_release(struct program *program) {
    for (size_t i = 0; i < program->all.list.count; i++) {
        free(program->all.list.items[i]->links[UPSTREAM].items);
        free(program->all.list.items[i]->links[DOWNSTREAM].items);
    }
    for (size_t i = 0; i < program->parts.count; i++)
        map_release(&program->parts.items[i]->missing);
    free(program->all.list.items);
    free(program->parts.items);
    model_release(&program->model);
    arena_release(&program->arena);
}

static void reach(struct vertices *queue, enum direction direction, struct vertex *vertex,
                  const struct link *link, int64_t depth) {
    if (vertex->was_passed[direction])
        return;
    vertex->is_reached = vertex->was_passed[direction] = true;
    vertex->reached_by = link;
    vertex->depth = depth;
    vertices_add(queue, vertex);
}

void walk(const struct vertices *starts, const struct route *route) {
    struct vertices queue = {0};
    for (size_t i = 0; i < starts->list.count; i++)
        reach(&queue, route->direction, starts->list.items[i], NULL, 0);
    for (size_t next = 0; next < queue.list.count; next++) {
        const struct vertex *from = queue.list.items[next];
        for (size_t i = 0; from->depth < route->depth && i < from->links[route->direction].count;
             i++) {
            const struct link *link = from->links[route->direction].items[i];
            if (route_takes(route, link))
                reach(&queue, route->direction, link->ends[route->direction], link,
                      from->depth + 1);
        }
    }
    free(queue.list.items);
}
