#include "graph/choose.h"

#include <stdio.h>

#include "analysis/nearest.h"
#include "base/text.h"
#include "cli/report.h"

/* A pipe of refs from another dump could otherwise cost a search of all names for each. */
enum { MOST_EXPLAINED = 10 };

const char *fed_node(const char *name, struct arena *arena) {
    size_t size;
    const char *start = find_fed_node(name, &size);
    if (!start)
        return NULL;
    struct error error;
    const char *fed = arena_copy(arena, start, size, &error);
    require(fed, &error);
    return fed;
}

static bool is_within(const struct part *part, const char *function) {
    const struct graph *graph = part->graph;
    return !function || (graph->name && text_is(graph->name, function)) ||
           (graph->id && text_is(graph->id, function));
}

static void report_unknown(const struct program *program, const char *what,
                           const struct nearest *nearest) {
    struct error why;
    error_set(&why, FAULT_FATAL, "no %s '%.1000s'", what, nearest->wanted);
    nearest_explain(nearest, &why);
    trouble("%s: %s", program->input->path, why.text);
}

static bool check_function(const struct program *program, const char *function) {
    struct nearest nearest = {.wanted = function, .wanted_size = strlen(function)};
    for (size_t i = 0; i < program->parts.count; i++) {
        const struct part *part = program->parts.items[i];
        if (is_within(part, function))
            return true;
        if (part->graph->name)
            nearest_offer(&nearest, part->graph->name);
    }
    report_unknown(program, "function", &nearest);
    return false;
}

static void report_unknown_node(const struct program *program, const char *name,
                                const char *function) {
    struct nearest nearest = {.wanted = name, .wanted_size = strlen(name)};
    for (size_t i = 0; i < program->all.list.count; i++) {
        const struct vertex *vertex = program->all.list.items[i];
        if (is_within(vertex->part, function))
            nearest_offer(&nearest, vertex->node->name);
    }
    report_unknown(program, "node", &nearest);
}

struct wish {
    const char *name;
    bool is_met;
};

struct wishes {
    ARRAY(struct wish *) list;
    struct map by_name;
    struct arena arena;
};

static void add_wish(struct wishes *wishes, const char *tensor) {
    struct error error;
    char *copy = arena_string(&wishes->arena, tensor + (*tensor == '^'), &error);
    struct wish *wish = ARENA_NEW(&wishes->arena, struct wish, &error);
    require(copy && wish, &error);
    wish->name = edge_from_name(copy).node;
    require(map_get_text(&wishes->by_name, wish->name) ||
                (map_put_text(&wishes->by_name, wish->name, wish, &error) &&
                 ARRAY_PUSH(wishes->list, wish, &error)),
            &error);
}

static bool meets_wish(struct wishes *wishes, const char *name) {
    struct wish *wish = name ? map_get_text(&wishes->by_name, name) : NULL;
    if (wish)
        wish->is_met = true;
    return wish != NULL;
}

static bool is_wished(struct wishes *wishes, const char *name) {
    const bool is_fed = meets_wish(wishes, fed_node(name, &wishes->arena));
    return meets_wish(wishes, name) || is_fed;
}

void choose_nodes(const struct program *program, const struct targets *targets,
                  const char *function, struct vertices *chosen) {
    if (function && !check_function(program, function))
        return;
    struct wishes wishes = {0};
    for (size_t i = 0; targets && i < targets->all.count; i++)
        add_wish(&wishes, targets->all.items[i]->name);
    for (size_t i = 0; i < program->all.list.count; i++) {
        struct vertex *vertex = program->all.list.items[i];
        vertex->is_chosen =
            is_within(vertex->part, function) &&
            (targets ? is_wished(&wishes, vertex->node->name) : !vertex->is_missing);
        if (vertex->is_chosen)
            vertices_add(chosen, vertex);
    }
    size_t unmet = 0;
    for (size_t i = 0; i < wishes.list.count; i++) {
        if (!wishes.list.items[i]->is_met && ++unmet <= MOST_EXPLAINED)
            report_unknown_node(program, wishes.list.items[i]->name, function);
    }
    if (unmet > MOST_EXPLAINED)
        trouble("%s: %zu more nodes are not there", program->input->path, unmet - MOST_EXPLAINED);
    free(wishes.list.items);
    map_release(&wishes.by_name);
    arena_release(&wishes.arena);
}
