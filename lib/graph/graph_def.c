#include "graph/graph_def.h"

#include "base/field_numbers.h"
#include "base/text.h"

/* What can be linked only when every node is known. */
struct pending_link {
    char *tensor_name;
    struct node *receiver;
    const char *debug_op;
    bool muted, gated;
};

/* Where a NodeDef's fields lie. */
struct node_def {
    struct span name, op, device;
};

/* The attributes of debug, _Send and _Recv nodes that shape the graph. */
struct link_attrs {
    char *tensor_name;
    bool muted, gated, client_terminated;
};

static bool read_flag(struct wire value, bool *flag) {
    for (struct wire_field field; wire_next(&value, &field);) {
        if (field.tag == VARINT_FIELD(PB_ATTR_BOOL))
            *flag = field.value != 0;
    }
    return !value.failed;
}

static bool read_attr(struct wire entry, struct link_attrs *attrs, struct arena *arena) {
    struct span key = {0}, value = {0}, text = {0};
    char name[32] = "";
    if (!wire_find(entry, BYTES_FIELD(PB_MAP_KEY), &key) ||
        !wire_find(entry, BYTES_FIELD(PB_MAP_VALUE), &value) ||
        (key.size < sizeof name && !window_copy(entry.window, key, name, entry.error)))
        return false;
    const struct wire attr = wire_over(entry.window, value, entry.error);
    if (text_is(name, "mute_if_healthy"))
        return read_flag(attr, &attrs->muted);
    if (text_is(name, "gated_grpc"))
        return read_flag(attr, &attrs->gated);
    if (text_is(name, "client_terminated"))
        return read_flag(attr, &attrs->client_terminated);
    if (!text_is(name, "tensor_name"))
        return true;
    if (!wire_find(attr, BYTES_FIELD(PB_ATTR_TEXT), &text))
        return false;
    attrs->tensor_name = window_name(entry.window, text, arena, entry.error);
    return attrs->tensor_name != NULL;
}

static bool read_link_attrs(struct wire node, struct link_attrs *attrs, struct arena *arena) {
    *attrs = (struct link_attrs){0};
    for (struct wire_field field; wire_next(&node, &field);) {
        if (field.tag == BYTES_FIELD(PB_NODE_ATTR) &&
            !read_attr(wire_enter(&node, &field), attrs, arena))
            return false;
    }
    return !node.failed;
}

static bool add_watch(struct graph_builder *builder, struct wire node, struct span op) {
    struct link_attrs attrs;
    const char *debug_op = window_name(node.window, op, &builder->graph->arena, node.error);
    if (!debug_op || !read_link_attrs(node, &attrs, &builder->scratch))
        return false;
    const struct pending_link watch = {attrs.tensor_name, NULL, debug_op, attrs.muted, attrs.gated};
    return !attrs.tensor_name || ARRAY_PUSH(builder->watches, watch, node.error);
}

static bool add_copy(struct graph_builder *builder, struct wire node, const char *name) {
    struct arena *arena = &builder->graph->arena;
    struct edge *edge = ARENA_NEW(&builder->scratch, struct edge, node.error);
    char *input = window_name(node.window, builder->inputs.items[0], arena, node.error);
    if (!edge || !input)
        return false;
    *edge = edge_from_name(input);
    return map_put_text(&builder->copies, name, edge, node.error);
}

static bool add_transfer(struct graph_builder *builder, struct wire wire, struct node *node) {
    const bool sends = text_is(node->op, "_Send") || text_is(node->op, "_HostSend");
    if (!sends && !text_is(node->op, "_Recv") && !text_is(node->op, "_HostRecv"))
        return true;
    struct link_attrs attrs;
    if (!read_link_attrs(wire, &attrs, &builder->scratch))
        return false;
    if (!attrs.tensor_name || attrs.client_terminated) /* a feed or a fetch */
        return true;
    const struct pending_link link = {.tensor_name = attrs.tensor_name, .receiver = node};
    return sends ? map_put_text(&builder->senders, attrs.tensor_name, node, wire.error)
                 : ARRAY_PUSH(builder->receivers, link, wire.error);
}

static bool read_inputs(struct graph_builder *builder, struct wire wire, struct node *node) {
    struct arena *arena = &builder->graph->arena;
    const size_t count = builder->inputs.count;
    node->inputs = arena_array(arena, 2 * count, sizeof *node->inputs, wire.error);
    if (!node->inputs)
        return false;
    node->control_inputs = node->inputs + count;
    for (size_t i = 0; i < count; i++) {
        char *name = window_name(wire.window, builder->inputs.items[i], arena, wire.error);
        if (!name)
            return false;
        if (name[0] != '^')
            node->inputs[node->input_count++] = edge_from_name(name);
        else if (!starts_with(name, "^__dbg_"))
            node->control_inputs[node->control_count++] = (struct edge){.node = name + 1};
    }
    return true;
}

static bool find_node_fields(struct graph_builder *builder, struct wire wire,
                             struct node_def *def) {
    builder->inputs.count = 0;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(PB_NODE_NAME))
            def->name = field.span;
        else if (field.tag == BYTES_FIELD(PB_NODE_OP))
            def->op = field.span;
        else if (field.tag == BYTES_FIELD(PB_NODE_DEVICE))
            def->device = field.span;
        else if (field.tag == BYTES_FIELD(PB_NODE_INPUT) &&
                 !ARRAY_PUSH(builder->inputs, field.span, wire.error))
            return false;
    }
    return !wire.failed && ((def->name.size && def->op.size) ||
                            FAIL(wire.error, FAULT_MALFORMED, "a node has no name or no op"));
}

static bool add_node(struct graph_builder *builder, struct wire wire) {
    struct node_def def = {0};
    if (!find_node_fields(builder, wire, &def))
        return false;
    const char *name = window_name(wire.window, def.name, &builder->scratch, wire.error);
    if (!name)
        return false;
    if (starts_with(name, "__dbg_"))
        return add_watch(builder, wire, def.op);
    if (starts_with(name, "__copy_") && builder->inputs.count)
        return add_copy(builder, wire, name);
    const struct node *known = graph_find(builder->graph, name);
    if (known) {
        builder->repeated_name = known->name;
        return true;
    }

    struct arena *arena = &builder->graph->arena;
    struct node *node = ARENA_NEW(arena, struct node, wire.error);
    if (!node)
        return false;
    node->name = arena_string(arena, name, wire.error);
    node->op = window_name(wire.window, def.op, arena, wire.error);
    if (def.device.size)
        node->device = window_name(wire.window, def.device, arena, wire.error);
    return node->name && node->op && (node->device || !def.device.size) &&
           read_inputs(builder, wire, node) && add_transfer(builder, wire, node) &&
           graph_add(builder->graph, node, wire.error);
}

static bool add_graph_def(struct graph_builder *builder, struct wire graph_def) {
    for (struct wire_field field; wire_next(&graph_def, &field);) {
        if (field.tag == BYTES_FIELD(PB_GRAPH_NODE) &&
            !add_node(builder, wire_enter(&graph_def, &field)))
            return false;
    }
    return !graph_def.failed;
}

static bool start_graph(struct graph_builder *builder, struct error *error) {
    if (!builder->graph)
        builder->graph = calloc(1, sizeof *builder->graph);
    return builder->graph || out_of_memory(error);
}

bool graph_builder_add_node(struct graph_builder *builder, struct wire node_def,
                            struct node **added) {
    if (!start_graph(builder, node_def.error))
        return false;
    const size_t count = builder->graph->nodes.count;
    if (!add_node(builder, node_def))
        return false;
    builder->nodes_read++;
    *added = builder->graph->nodes.count > count ? builder->graph->nodes.items[count] : NULL;
    return true;
}

bool graph_builder_add(struct graph_builder *builder, struct wire *message) {
    if (!start_graph(builder, message->error))
        return false;
    /* A GraphDef has neither an Event's wall_time nor a message as its third field. */
    const struct wire whole = *message;
    bool is_event = false, is_wrapped = false;
    for (struct wire_field field; wire_next(message, &field);) {
        is_event |= field.tag == FIXED64_FIELD(PB_EVENT_WALL_TIME);
        if (field.tag != BYTES_FIELD(is_event ? PB_EVENT_GRAPH_DEF : PB_RUN_PARTITION))
            continue;
        is_wrapped = true;
        if (!add_graph_def(builder, wire_enter(message, &field)))
            return false;
    }
    if (is_event && !is_wrapped && !message->failed) {
        message->overran = true;
        return FAIL(message->error, FAULT_MALFORMED, "the event holds no graph");
    }
    return !message->failed && (is_wrapped || add_graph_def(builder, whole));
}

static void bypass_copies(const struct map *copies, struct edge *edges, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct edge *copied = map_get_text(copies, edges[i].node);
        if (copied)
            edges[i] = *copied;
    }
}

static bool link_nodes(struct graph_builder *builder, struct error *error) {
    struct graph *graph = builder->graph;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        struct node *node = graph->nodes.items[i];
        bypass_copies(&builder->copies, node->inputs, node->input_count);
        bypass_copies(&builder->copies, node->control_inputs, node->control_count);
    }
    for (size_t i = 0; i < builder->receivers.count; i++) {
        const struct pending_link *link = &builder->receivers.items[i];
        link->receiver->sender = map_get_text(&builder->senders, link->tensor_name);
    }
    for (size_t i = 0; i < builder->watches.count; i++) {
        const struct pending_link *link = &builder->watches.items[i];
        const struct edge watched = edge_from_name(link->tensor_name);
        struct node *node = graph_find(graph, watched.node);
        if (!node)
            continue;
        struct watch *watch = ARENA_NEW(&graph->arena, struct watch, error);
        if (!watch)
            return false;
        const struct watch **list = link->gated ? &node->gates : &node->watches;
        *watch = (struct watch){*list, link->debug_op, watched.slot, link->muted};
        *list = watch;
    }
    return true;
}

struct graph *graph_builder_finish(struct graph_builder *builder, struct error *error) {
    const bool ok = start_graph(builder, error) && link_nodes(builder, error);
    map_release(&builder->copies);
    map_release(&builder->senders);
    free(builder->watches.items);
    free(builder->receivers.items);
    free(builder->inputs.items);
    arena_release(&builder->scratch);
    if (ok)
        return builder->graph;
    graph_free(builder->graph);
    return NULL;
}
