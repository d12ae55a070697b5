/*
 * --pbtxt. A graph that ran has nodes that TensorFlow refuses to import, so a feed becomes a
 * Placeholder again, a fetch is dropped, and a _Send with its _Recv becomes an Identity.
 */
#include <inttypes.h>

#include "cli/report.h"
#include "graph/attrs.h"
#include "graph/choose.h"
#include "graph/message_text.h"
#include "graph/views.h"

struct writer {
    const struct part *part;
    struct map new_names; /* by the old one */
    struct map taken;     /* the new names */
    struct arena names;
    struct arena scratch; /* for the node being printed */
};

static bool is_printed(const struct vertex *vertex) {
    static const char *const sinks[] = {"_Retval", "_DeviceRetval", "_Send", "_HostSend", NULL};
    return vertex->is_reached && vertex->node->op && !is_one_of(vertex->node->op, sinks) &&
           !is_one_of(vertex->node->name, (const char *const[]){"_SOURCE", "_SINK", NULL});
}

static void *scratch_array(struct writer *writer, size_t count, size_t item_size) {
    struct error error;
    void *items = arena_array(&writer->scratch, count, item_size, &error);
    require(items, &error);
    return items;
}

static char *scratch_text(struct writer *writer, const char *text) {
    return memcpy(scratch_array(writer, strlen(text) + 1, 1), text, strlen(text) + 1);
}

/* Only TensorFlow itself may start a name with an underscore. */
static void rename_if_internal(struct writer *writer, const char *name) {
    if (*name != '_')
        return;
    struct error error;
    const char *fed = fed_node(name, &writer->names);
    const bool is_free =
        fed && !graph_find(writer->part->graph, fed) && !map_get_text(&writer->taken, fed);
    char *renamed = is_free ? arena_string(&writer->names, fed, &error)
                            : arena_format(&writer->names, &error, "internal/%s", name);
    require(renamed && map_put_text(&writer->new_names, name, renamed, &error) &&
                map_put_text(&writer->taken, renamed, renamed, &error),
            &error);
}

static const char *new_name(const struct writer *writer, const char *name) {
    const char *renamed = map_get_text(&writer->new_names, name);
    return renamed ? renamed : name;
}

static void set_inputs(struct writer *writer, Pb__NodeDef *def, const struct vertex *vertex) {
    struct error error;
    def->input = scratch_array(writer, vertex->links[UPSTREAM].count, sizeof *def->input);
    def->n_input = 0;
    for (size_t i = 0; i < vertex->links[UPSTREAM].count; i++) {
        const struct link *link = vertex->links[UPSTREAM].items[i];
        if (link->kind == LINK_TRANSFER && link->ends[UPSTREAM]->links[UPSTREAM].count)
            link = link->ends[UPSTREAM]->links[UPSTREAM].items[0];
        const struct vertex *producer = link->ends[UPSTREAM];
        if (link->kind != LINK_DATA && !is_printed(producer) && !producer->is_missing)
            continue;
        char slot[16] = "";
        if (link->slot)
            snprintf(slot, sizeof slot, ":%" PRId32, link->slot);
        char *input =
            arena_format(&writer->scratch, &error, "%s%s%s", link->kind == LINK_CONTROL ? "^" : "",
                         new_name(writer, producer->node->name), slot);
        require(input, &error);
        def->input[def->n_input++] = input;
    }
}

/* A wish to be placed with a node that was pruned would fail the import. */
static bool names_absent_node(struct writer *writer, const Pb__Attr *attr) {
    static const char prefix[] = "loc:@";
    if (!text_is(attr->key, "_class") || !attr->value ||
        attr->value->kind_case != PB__ATTR_VALUE__KIND_LIST)
        return false;
    for (size_t i = 0; i < attr->value->list->n_s; i++) {
        const ProtobufCBinaryData text = attr->value->list->s[i];
        if (text.len < sizeof prefix || memcmp(text.data, prefix, strlen(prefix)) != 0)
            continue;
        const struct node *node = map_get(&writer->part->graph->nodes_by_name,
                                          text.data + strlen(prefix), text.len - strlen(prefix));
        if (!node || *node->name == '_' || !is_printed(&writer->part->vertices[node->position]))
            return true;
    }
    return false;
}

static void set_attrs(struct writer *writer, Pb__NodeDef *def) {
    const struct attrs attrs = sort_attrs(def->attr, def->n_attr);
    def->attr = scratch_array(writer, attrs.list.count, sizeof(Pb__Attr *));
    def->n_attr = 0;
    for (size_t i = 0; i < attrs.list.count; i++) {
        if (!names_absent_node(writer, *attrs.list.items[i]))
            def->attr[def->n_attr++] = *attrs.list.items[i];
    }
    free(attrs.list.items);
}

static void replace_if_receiver(struct writer *writer, Pb__NodeDef *def, const struct node *node) {
    static const char *const receivers[] = {"_Arg", "_DeviceArg", "_Recv", "_HostRecv", NULL};
    if (!is_one_of(node->op, receivers))
        return;
    Pb__Attr *type = scratch_array(writer, 1, sizeof *type);
    pb__attr__init(type);
    type->key = scratch_text(writer, node->sender ? "T" : "dtype");
    for (size_t i = 0; i < def->n_attr; i++) {
        if (text_is(def->attr[i]->key, "T") || text_is(def->attr[i]->key, "tensor_type"))
            type->value = def->attr[i]->value;
    }
    def->op = scratch_text(writer, node->sender ? "Identity" : "Placeholder");
    def->n_attr = type->value != NULL;
    if (type->value)
        def->attr[0] = type;
}

static void print_node(struct writer *writer, const struct vertex *vertex) {
    const struct node *node = vertex->node;
    Pb__NodeDef def = PB__NODE_DEF__INIT;
    if (node->definition)
        def = *node->definition;
    def.name = scratch_text(writer, new_name(writer, node->name));
    def.op = scratch_text(writer, node->op);
    set_inputs(writer, &def, vertex);
    set_attrs(writer, &def);
    replace_if_receiver(writer, &def, node);
    print_message_field("node", &def.base, 0);
    arena_release(&writer->scratch);
    check_output();
}

static size_t print_nodes(const struct part *part) {
    struct writer writer = {.part = part};
    size_t printed = 0;
    for (size_t i = 0; i < part->graph->nodes.count; i++)
        rename_if_internal(&writer, part->vertices[i].node->name);
    for (size_t i = 0; i < part->graph->nodes.count; i++) {
        if (is_printed(&part->vertices[i])) {
            print_node(&writer, &part->vertices[i]);
            printed++;
        }
    }
    map_release(&writer.new_names);
    map_release(&writer.taken);
    arena_release(&writer.names);
    return printed;
}

static void print_library(const struct model *model) {
    if (!model->functions.count)
        return;
    puts("library {");
    for (size_t i = 0; i < model->functions.count; i++)
        print_message_field("function", &model->functions.items[i].definition->base, 1);
    if (model->gradients)
        print_message_fields(&model->gradients->base, 1);
    puts("}");
}

void print_pbtxt(const struct program *program) {
    const struct model *model = &program->model;
    const struct part *first = program->parts.items[0];
    if (first->is_traced) {
        trouble("%s: tfdbg2 records no attributes or constants, so TensorFlow could not load its "
                "graphs; try --json or --dot",
                program->input->path);
        return;
    }
    if (first->graph == model->graph && !print_nodes(first)) {
        trouble("%s: --pbtxt has no node of the outermost graph to print", program->input->path);
        return;
    }
    print_library(model);
    if (model->versions)
        print_message_field("versions", &model->versions->base, 0);
}
