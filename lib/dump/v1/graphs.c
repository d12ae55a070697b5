#include "dump/v1/graphs.h"

#include "dump/v1/event.h"

void v1_graph_set_release(struct v1_graph_set *set) {
    for (size_t i = 0; i < set->graphs.count; i++)
        graph_free(set->graphs.items[i]);
    free(set->graphs.items);
    map_release(&set->by_fingerprint);
    v1_annex_release(&set->annex);
}

static bool put_by_hash(struct map *map, uint64_t hash, struct graph *graph, struct error *error) {
    const char *key = arena_copy(&graph->arena, &hash, sizeof hash, error);
    return key && map_put(map, key, sizeof hash, graph, error);
}

static struct graph *finish(struct v1_graphs *graphs, struct graph_builder *builder,
                            struct error *error) {
    struct v1_graph_set *set = graphs->set;
    struct v1_root_annex annex;
    struct graph *graph = graph_builder_finish(builder, error);
    if (!graph || !v1_annex_of(&set->annex, graphs->dump, graphs->root->folder, &annex, error)) {
        graph_free(graph);
        return NULL;
    }
    v1_annex_apply(&annex, graph, 0);
    const uint64_t fingerprint = graph_fingerprint(graph) + (uintptr_t)annex.tracebacks;
    struct graph *known = map_get(&set->by_fingerprint, &fingerprint, sizeof fingerprint);
    if (known || !ARRAY_PUSH(set->graphs, graph, error)) {
        graph_free(graph);
        return known;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const char *name = graph->nodes.items[i]->name;
        set->has_odd_names |= strstr(name, "//") || strstr(name, "./");
    }
    return put_by_hash(&set->by_fingerprint, fingerprint, graph, error) ? graph : NULL;
}

static bool add_file(struct dump *dump, struct graph_builder *builder, uint32_t member,
                     struct error *error) {
    struct wire event;
    return v1_event_open(&dump->workspaces->reader, member, &event, error) &&
           graph_builder_add(builder, &event);
}

static bool add_file_to_model(struct dump *dump, uint32_t member, const struct v1_root_annex *annex,
                              struct model *model, struct error *error) {
    const size_t known = model->builder.graph ? model->builder.graph->nodes.count : 0;
    struct wire event;
    const bool ok = v1_event_open(&dump->workspaces->reader, member, &event, error) &&
                    model_add(model, event, MODEL_EVENT);
    if (model->builder.graph)
        v1_annex_apply(annex, model->builder.graph, known);
    return ok || dump_add_problem(dump, dump_damage(dump, member, &dump->arena, error), error);
}

bool v1_add_to_model(struct dump *dump, const struct v1_layout *layout, struct v1_graph_set *set,
                     struct model *model, struct error *error) {
    for (size_t i = 0; i < layout->files.count; i++) {
        const struct v1_file *file = &layout->files.items[i];
        const uint32_t root = v1_folder_of(layout, dump->store, file->member)->root;
        struct v1_root_annex annex;
        if (file->type == V1_GRAPH &&
            !(v1_annex_of(&set->annex, dump, layout->roots.items[root].folder, &annex, error) &&
              add_file_to_model(dump, file->member, &annex, model, error)))
            return false;
    }
    return true;
}

bool v1_graphs_add(struct v1_graphs *graphs, uint32_t member, struct error *error) {
    if (!graphs->unused)
        graphs->unused = calloc(1, sizeof *graphs->unused);
    return graphs->unused ? add_file(graphs->dump, graphs->unused, member, error)
                          : out_of_memory(error);
}

static struct graph *finish_unused(struct v1_graphs *graphs, struct error *error) {
    struct graph *graph = finish(graphs, graphs->unused, error);
    free(graphs->unused);
    graphs->unused = NULL;
    return graph;
}

bool v1_graphs_start_run(struct v1_graphs *graphs, uint64_t signature, struct error *error) {
    if (!graphs->unused) {
        graphs->current = map_get(&graphs->by_signature, &signature, sizeof signature);
        return true;
    }
    struct graph *graph = finish_unused(graphs, error);
    graphs->current = graph;
    return graph && put_by_hash(&graphs->by_signature, signature, graph, error);
}

bool v1_graphs_all(struct v1_graphs *graphs, const struct graph **graph, struct error *error) {
    if (!graphs->all && graphs->root->graphs.count) {
        struct graph_builder builder = {0};
        bool ok = true;
        /* Damage is reported where each file falls in time. */
        for (size_t i = 0; ok && i < graphs->root->graphs.count; i++)
            ok = add_file(graphs->dump, &builder, graphs->root->graphs.items[i], error) ||
                 error->fault != FAULT_FATAL;
        graphs->all = finish(graphs, &builder, error);
        if (!ok || !graphs->all)
            return false;
    }
    *graph = graphs->all;
    return true;
}

bool v1_graphs_current(struct v1_graphs *graphs, const struct graph **graph, struct error *error) {
    /* With no metadata between a graph and a tensor, nothing tells whose run the tensor is of. */
    if (graphs->unused) {
        graphs->current = NULL;
        if (!finish_unused(graphs, error))
            return false;
    }
    *graph = graphs->current;
    return *graph || v1_graphs_all(graphs, graph, error);
}

void v1_graphs_release(struct v1_graphs *graphs) {
    if (graphs->unused) {
        struct error ignored;
        graph_free(graph_builder_finish(graphs->unused, &ignored));
        free(graphs->unused);
    }
    map_release(&graphs->by_signature);
}
