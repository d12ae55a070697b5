#include "graph/model.h"

#include "base/field_numbers.h"
#include "base/text.h"
#include "graph/function_graph.h"
#include "graph/message.h"

const char *model_format_name(enum model_format format) {
    static const char *const names[] = {
        [MODEL_GRAPH_DEF] = "GraphDef",
        [MODEL_META_GRAPH] = "MetaGraphDef",
        [MODEL_SAVED_MODEL] = "SavedModel",
        [MODEL_RUN_METADATA] = "RunMetadata",
        [MODEL_EVENT] = "Event",
    };
    return names[format];
}

/* In a GraphDef, field 2 of field 1 is an op's name; in its look-alikes it is a message. */
static bool field_is_graph_def(struct wire wire, uint32_t number) {
    if (!wire_enter_first(&wire, number) || !wire_enter_first(&wire, PB_GRAPH_NODE) ||
        !wire_enter_first(&wire, PB_NODE_OP) || wire.at == wire.end)
        return false;
    const uint8_t *first = window_at(wire.window, wire.at, 1, wire.error);
    return first && *first >= 'A';
}

enum model_format model_format_of(struct wire message) {
    struct wire start = message;
    struct wire_field first;
    if (!wire_next(&start, &first))
        return MODEL_GRAPH_DEF;
    if (first.tag == FIXED64_FIELD(PB_EVENT_WALL_TIME))
        return MODEL_EVENT;
    if (first.tag == VARINT_FIELD(1))
        return MODEL_SAVED_MODEL;
    if (field_is_graph_def(message, PB_RUN_PARTITION))
        return MODEL_RUN_METADATA;
    if (field_is_graph_def(message, 2))
        return MODEL_META_GRAPH;
    return wire_enter_first(&message, 2) && field_is_graph_def(message, 2) ? MODEL_SAVED_MODEL
                                                                           : MODEL_GRAPH_DEF;
}

static void *unpack(struct model *model, struct wire wire, const ProtobufCMessageDescriptor *type,
                    uint64_t omitted) {
    const struct message_filter filter = {omitted, model->detail == DETAIL_CONSTANTS};
    return message_read(wire, type, filter, &model->arena);
}

/* A node or function that cannot be unpacked hides none after it. */
static bool note_flaw(struct model *model, const char *name, struct error *error) {
    if (error->fault != FAULT_MALFORMED)
        return false;
    const char *flaw = arena_format(&model->arena, error, "'%s': %s", name, error->text);
    return flaw && ARRAY_PUSH(model->flaws, flaw, error);
}

static bool add_node(struct model *model, struct wire wire) {
    struct node *node;
    if (!graph_builder_add_node(&model->builder, wire, &node))
        return false;
    if (!node || model->detail < DETAIL_ATTRS)
        return true;
    node->definition = unpack(model, wire, &pb__node_def__descriptor, 0);
    return node->definition || note_flaw(model, node->name, wire.error);
}

static bool add_function(struct model *model, struct wire wire) {
    struct wire name_field = wire;
    const bool has_signature = wire_enter_first(&name_field, 1);
    if (!has_signature || !wire_enter_first(&name_field, 1) || name_field.at == name_field.end)
        return FAIL(wire.error, FAULT_MALFORMED, "a function has no name");
    const struct span span = {name_field.at, name_field.end - name_field.at};
    const char *name = window_name(wire.window, span, &model->builder.scratch, wire.error);
    if (!name)
        return false;
    if (map_get_text(&model->functions_by_name, name))
        return true;
    Pb__FunctionDef *definition = unpack(model, wire, &pb__function_def__descriptor, 0);
    if (!definition)
        return note_flaw(model, name, wire.error);
    Pb__OpDef *signature = definition->signature;
    return ARRAY_PUSH(model->functions, (struct function){.definition = definition}, wire.error) &&
           map_put_text(&model->functions_by_name, signature->name, definition, wire.error) &&
           map_put_text(&model->op_defs, signature->name, signature, wire.error);
}

static bool add_library(struct model *model, struct wire wire) {
    const struct wire whole = wire;
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(1) && !add_function(model, wire_enter(&wire, &field)))
            return false;
    }
    if (!wire.failed && !model->gradients)
        model->gradients = unpack(model, whole, &pb__library__descriptor, field_bit(1));
    return !wire.failed && model->gradients;
}

static bool add_graph_field(struct model *model, struct wire wire, uint64_t tag, bool is_cut) {
    if (tag == BYTES_FIELD(PB_GRAPH_NODE))
        return is_cut || add_node(model, wire);
    if (model->detail < DETAIL_FUNCTIONS)
        return true;
    if (tag == BYTES_FIELD(PB_GRAPH_LIBRARY))
        return add_library(model, wire);
    if (tag != BYTES_FIELD(PB_GRAPH_VERSIONS) || model->versions)
        return true;
    model->versions = unpack(model, wire, &pb__versions__descriptor, 0);
    return model->versions != NULL;
}

/* What is left of a cut field is still read and may fail too, so the cut is described anew. */
static bool ended_well(const struct wire *wire) {
    return wire->overran ? FAIL(wire->error, FAULT_MALFORMED,
                                "a field runs past the end of its message; is the file cut short?")
                         : !wire->failed;
}

static bool add_graph_def(struct model *model, struct wire wire) {
    for (struct wire_field field; wire_next_or_rest(&wire, &field);) {
        if (!add_graph_field(model, wire_enter(&wire, &field), field.tag, wire.failed))
            return wire.failed && ended_well(&wire);
    }
    return ended_well(&wire);
}

/* The GraphDefs in a message's fields of one number. */
static bool add_wrapped(struct model *model, struct wire wire, uint32_t number) {
    for (struct wire_field field; wire_next_or_rest(&wire, &field);) {
        if (field.tag == BYTES_FIELD(number) && !add_graph_def(model, wire_enter(&wire, &field)))
            return wire.failed && ended_well(&wire);
    }
    return ended_well(&wire);
}

static bool add_meta_graph(struct model *model, struct wire wire) {
    if (!add_wrapped(model, wire, 2))
        return false;
    if (model->detail < DETAIL_FUNCTIONS)
        return true;
    model->meta = unpack(model, wire, &pb__meta_graph__descriptor, field_bit(2));
    const Pb__MetaInfo *info = model->meta ? model->meta->meta_info_def : NULL;
    const Pb__OpList *ops = info ? info->stripped_op_list : NULL;
    for (size_t i = 0; ops && i < ops->n_op; i++) {
        if (!map_put_text(&model->op_defs, ops->op[i]->name, ops->op[i], wire.error))
            return false;
    }
    return model->meta != NULL;
}

static bool is_for_serving(struct wire wire) {
    static const char serve[] = "serve";
    if (!wire_enter_first(&wire, 1))
        return false;
    for (struct wire_field field; wire_next(&wire, &field);) {
        char tag[sizeof serve] = "";
        if (field.tag == BYTES_FIELD(4) && field.span.size == strlen(serve) &&
            window_copy(wire.window, field.span, tag, wire.error) && text_is(tag, serve))
            return true;
    }
    return false;
}

static bool add_saved_model(struct model *model, struct wire wire) {
    struct wire chosen = {0};
    bool serves = false;
    for (struct wire_field field; wire_next_or_rest(&wire, &field);) {
        if (field.tag != BYTES_FIELD(2) || serves)
            continue;
        serves = is_for_serving(wire_enter(&wire, &field));
        if (serves || !chosen.window)
            chosen = wire_enter(&wire, &field);
    }
    const bool added = !chosen.window || add_meta_graph(model, chosen);
    return ended_well(&wire) && added;
}

bool model_add(struct model *model, struct wire message, enum model_format format) {
    model->format = format;
    switch (format) {
    case MODEL_META_GRAPH: return add_meta_graph(model, message);
    case MODEL_SAVED_MODEL: return add_saved_model(model, message);
    case MODEL_RUN_METADATA: return add_wrapped(model, message, PB_RUN_PARTITION);
    case MODEL_EVENT: return add_wrapped(model, message, PB_EVENT_GRAPH_DEF);
    default: return add_graph_def(model, message);
    }
}

bool model_finish(struct model *model, struct error *error) {
    /* The partitions of a run, and the runs of a dump, repeat names as a matter of course. */
    if (model->format != MODEL_EVENT && model->format != MODEL_RUN_METADATA)
        model->repeated_name = model->builder.repeated_name;
    model->graph = graph_builder_finish(&model->builder, error);
    model->builder = (struct graph_builder){0};
    for (size_t i = 0; model->graph && i < model->functions.count; i++) {
        struct function *function = &model->functions.items[i];
        function->graph = function_graph(function->definition, &model->op_defs, error);
        if (!function->graph)
            return false;
    }
    return model->graph != NULL;
}

void model_release(struct model *model) {
    struct error ignored;
    graph_free(graph_builder_finish(&model->builder, &ignored));
    graph_free(model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        graph_free(model->functions.items[i].graph);
    free(model->functions.items);
    free(model->flaws.items);
    map_release(&model->functions_by_name);
    map_release(&model->op_defs);
    arena_release(&model->arena);
}
