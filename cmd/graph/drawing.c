/* --dot. */
#include <inttypes.h>

#include "cli/dot.h"
#include "cli/report.h"
#include "graph/records.h"
#include "graph/views.h"

/* Graphviz takes minutes over more. */
enum { MANY_NODES = 2000 };

static enum dot_tone tone_of(const struct vertex *vertex) {
    if (vertex->health == HEALTH_UNREMARKED)
        return vertex->is_missing ? DOT_ABSENT : DOT_PLAIN;
    return vertex->health == HEALTH_INF ? DOT_INF : DOT_NAN;
}

static void draw_node(struct dot *dot, struct vertex *vertex, bool marks_chosen) {
    static const char *const healths[] = {
        [HEALTH_INF] = "Inf", [HEALTH_NAN] = "NaN", [HEALTH_BAD] = "NaN or Inf"};
    char health[64] = "", detail[320];
    if (vertex->health != HEALTH_UNREMARKED)
        snprintf(health, sizeof health, "\n%s in step %" PRId64, healths[vertex->health],
                 vertex->bad_step);
    snprintf(detail, sizeof detail, "%.200s%s", vertex->node->op ? vertex->node->op : "?", health);
    const struct dot_node node = {
        .name = vertex->node->name,
        .detail = detail,
        .group = vertex->part->graph->name,
        .group_id = vertex->part->number,
        .tone = tone_of(vertex),
        .is_focus = marks_chosen && vertex->is_chosen,
    };
    vertex->drawn_as = dot_add_node(dot, node);
}

static void draw_inputs(struct dot *dot, const struct vertex *vertex) {
    for (size_t i = 0; i < vertex->links[UPSTREAM].count; i++) {
        const struct link *link = vertex->links[UPSTREAM].items[i];
        if (!link->ends[UPSTREAM]->is_reached)
            continue;
        char slot[16];
        snprintf(slot, sizeof slot, ":%" PRId32, link->slot);
        dot_add_edge(dot, (struct dot_edge){link->ends[UPSTREAM]->drawn_as, vertex->drawn_as,
                                            link->slot ? slot : NULL, link->kind == LINK_CONTROL});
    }
}

void print_drawing(struct program *program, bool marks_chosen) {
    struct vertex *const *vertices = program->all.list.items;
    struct dot dot = {0};
    if (program->input->dump)
        mark_bad_nodes(program);
    for (size_t i = 0; i < program->all.list.count; i++) {
        if (vertices[i]->is_reached)
            draw_node(&dot, vertices[i], marks_chosen);
    }
    for (size_t i = 0; i < program->all.list.count; i++) {
        if (vertices[i]->is_reached)
            draw_inputs(&dot, vertices[i]);
    }
    if (dot.nodes.count > MANY_NODES)
        note(
            "%s: warning: Graphviz will be slow with %zu nodes; try --function, or a NODE and --depth",
            program->input->path, dot.nodes.count);
    dot_finish(&dot, stdout);
}
