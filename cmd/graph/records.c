#include "graph/records.h"

#include "analysis/scan.h"
#include "cli/report.h"
#include "cli/settings.h"

static void warn_unless_healthy(const struct dump *dump, const struct verdict *verdict) {
    struct error why;
    if (!verdict_is_sure(verdict, dump, true, &why))
        note("%s: warning: no node is marked as bad; %s", dump->path, why.text);
    else if (!verdict->some_healthy)
        note("%s: warning: no record is selected, so no node is marked as bad", dump->path);
}

static void visit_records(struct dump *dump, unsigned sought,
                          void (*visit)(void *context, const struct record *record),
                          void *context) {
    const struct query query = {
        .selection = &settings.selection, .sought = sought, .on_progress = report_progress};
    struct error error;
    struct scan *scan = scan_open(dump, &query, &error);
    bool ok = scan != NULL;
    size_t count = 0;
    for (struct entry *entry; ok && (ok = scan_next(scan, &entry, &error)) && entry;) {
        count += entry->kind == ENTRY_RECORD;
        if (entry->kind != ENTRY_RECORD)
            report_problem(entry->problem);
        else if (entry->record.site->kind != KIND_EAGER)
            visit(context, &entry->record);
    }
    if (!ok)
        trouble("%s: %s", dump->path, error.text);
    else if (sought && !count)
        warn_unless_healthy(dump, scan_verdict(scan));
    scan_close(scan);
    erase_progress();
}

static void add_node(void *context, const struct record *record) {
    struct graph *graph = context;
    if (graph_find(graph, record->site->name->node))
        return;
    struct error error;
    struct node *node = ARENA_NEW(&graph->arena, struct node, &error);
    require(node, &error);
    *node = (struct node){.name = record->site->name->node, .device = record->site->device};
    require(graph_add(graph, node, &error), &error);
}

void add_recorded_nodes(struct dump *dump, struct graph *graph) {
    visit_records(dump, 0, add_node, graph);
}

struct marker {
    const struct graph *union_graph; /* of the v1 runs */
    struct map parts;                /* by the address of their graphs */
};

static void mark_node(void *context, const struct record *record) {
    const struct marker *marker = context;
    const struct site *site = record->site;
    const struct graph *graph = site->kind == KIND_GRAPH ? site->graph : marker->union_graph;
    const struct part *part = map_get(&marker->parts, &graph, sizeof(void *));
    const struct node *node = graph_find(graph, site->name->node);
    if (!part || !node)
        return;
    struct vertex *vertex = &part->vertices[node->position];
    if (vertex->health != HEALTH_UNREMARKED)
        return;
    const int64_t nans = record->stats.nan;
    vertex->health = nans == UNKNOWN ? HEALTH_BAD : nans ? HEALTH_NAN : HEALTH_INF;
    vertex->bad_step = record->step;
}

void mark_bad_nodes(struct program *program) {
    struct marker marker = {.union_graph = program->model.graph};
    struct error error;
    for (size_t i = 0; i < program->parts.count; i++) {
        struct part *part = program->parts.items[i];
        require(map_put(&marker.parts, &part->graph, sizeof(void *), part, &error), &error);
    }
    visit_records(program->input->dump, SEEK_NAN | SEEK_INF, mark_node, &marker);
    map_release(&marker.parts);
}
