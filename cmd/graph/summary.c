/* --summary: how many nodes each function, device and op has, and a model's signatures. */
#include "cli/report.h"
#include "graph/views.h"

const struct layout summary_layout = {
    .own = {"kind", "name", "nodes", "tensor", NULL},
    .json = "kind,name,nodes,tensor",
    .pipe = "kind,name,nodes,tensor",
    .terminal = "kind,name,nodes,tensor",
};

struct tally {
    const char *name;
    int64_t count;
};

static void print_row(struct table *table, const char *kind, const char *name, int64_t nodes,
                      const char *tensor) {
    const struct value row[] = {text_value(kind), text_value(name), count_value(nodes),
                                text_value(tensor)};
    table_row(table, NULL, row, false);
}

static int compare_tallies(const void *left, const void *right) {
    const struct tally *a = *(struct tally *const *)left, *b = *(struct tally *const *)right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static void print_tallies(struct table *table, const struct vertices *chosen, bool by_device) {
    ARRAY(struct tally *) tallies = {0};
    struct map by_name = {0};
    struct arena arena = {0};
    struct error error;
    for (size_t i = 0; i < chosen->list.count; i++) {
        const struct node *node = chosen->list.items[i]->node;
        const char *name = by_device ? node->device : node->op;
        if (!name)
            continue;
        struct tally *tally = map_get_text(&by_name, name);
        if (!tally) {
            tally = ARENA_NEW(&arena, struct tally, &error);
            require(tally && ARRAY_PUSH(tallies, tally, &error) &&
                        map_put_text(&by_name, name, tally, &error),
                    &error);
            tally->name = name;
        }
        tally->count++;
    }
    ARRAY_SORT(tallies, compare_tallies);
    for (size_t i = 0; i < tallies.count; i++)
        print_row(table, by_device ? "device" : "op", tallies.items[i]->name,
                  tallies.items[i]->count, NULL);
    free(tallies.items);
    map_release(&by_name);
    arena_release(&arena);
}

struct port {
    const char *signature, *kind, *key, *tensor;
};

struct ports {
    ARRAY(struct port) list;
};

static void add_ports(struct ports *ports, const char *signature, const char *kind,
                      Pb__TensorInfoEntry *const *entries, size_t count) {
    struct error error;
    for (size_t i = 0; i < count; i++) {
        const Pb__TensorInfo *info = entries[i]->value;
        const struct port port = {signature, kind, entries[i]->key,
                                  info && *info->name ? info->name : NULL};
        require(ARRAY_PUSH(ports->list, port, &error), &error);
    }
}

static int compare_ports(const void *left, const void *right) {
    const struct port *a = left, *b = right;
    int order = strcmp(a->signature, b->signature);
    if (!order)
        order = strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->key, b->key);
}

static void print_signatures(struct table *table, const Pb__MetaGraph *meta) {
    struct ports ports = {0};
    struct arena arena = {0};
    struct error error;
    for (size_t i = 0; i < meta->n_signature_def; i++) {
        const Pb__SignatureEntry *entry = meta->signature_def[i];
        if (!entry->value)
            continue;
        add_ports(&ports, entry->key, "input", entry->value->inputs, entry->value->n_inputs);
        add_ports(&ports, entry->key, "output", entry->value->outputs, entry->value->n_outputs);
    }
    ARRAY_SORT(ports.list, compare_ports);
    for (size_t i = 0; i < ports.list.count; i++) {
        const struct port *port = &ports.list.items[i];
        const char *name = arena_format(&arena, &error, "%s/%s", port->signature, port->key);
        require(name, &error);
        print_row(table, port->kind, name, UNKNOWN, port->tensor);
        arena_release(&arena);
    }
    free(ports.list.items);
}

void print_summary(struct table *table, const struct program *program,
                   const struct vertices *chosen) {
    const bool is_dump = program->input->dump && !program->model.meta;
    const char *format = is_dump ? "dump" : model_format_name(program->model.format);
    print_row(table, "total", format, (int64_t)chosen->list.count, NULL);
    if (program->model.meta)
        print_signatures(table, program->model.meta);
    for (size_t i = 0; i < program->parts.count; i++) {
        const struct part *part = program->parts.items[i];
        if (part->vertices->is_chosen)
            print_row(table, "graph", part->graph->name, (int64_t)part->graph->nodes.count, NULL);
    }
    print_tallies(table, chosen, true);
    print_tallies(table, chosen, false);
}
