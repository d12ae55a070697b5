#include "engine/names.h"

#include "analysis/nearest.h"
#include "engine/call.h"
#include "graph/message.h"

const struct node *find_tensor(const struct graph *graph, const char *name, struct edge *edge,
                               struct error *error) {
    const size_t size = split_slot(name, strlen(name), &edge->slot);
    const struct node *node = map_get(&graph->nodes_by_name, name, size);
    if (node) {
        edge->node = node->name;
        return node;
    }
    struct nearest nearest = {name, size, {{0}}};
    for (size_t i = 0; i < graph->nodes.count; i++)
        nearest_offer(&nearest, graph->nodes.items[i]->name);
    error_set(error, FAULT_FATAL, "no node is named '%.*s'", (int)MIN(size, 1000), name);
    for (size_t i = 0; i < NEAREST_COUNT && nearest.best[i].name; i++)
        error_append(error, "%s%s", i ? ", " : "; the nearest are ", nearest.best[i].name);
    return NULL;
}

static const struct dtype *dtype_in(const Pb__NodeDef *node, const char *key, int32_t slot) {
    const Pb__AttrValue *attr = node_def_attr(node, key);
    if (attr && attr->kind_case == PB__ATTR_VALUE__KIND_TYPE)
        return dtype_from_number((uint64_t)attr->type);
    return attr && attr->kind_case == PB__ATTR_VALUE__KIND_LIST && (size_t)slot < attr->list->n_type
               ? dtype_from_number((uint64_t)attr->list->type[slot])
               : NULL;
}

/* Indices and counts, beside values of type T. An attribute that has its default may be absent. */
static const struct dtype *index_dtype(const Pb__NodeDef *node, int32_t slot) {
    static const struct {
        const char *op;
        int32_t first_slot;
        enum dtype_number usual;
        const char *key;
    } outputs[] = {
        {"ListDiff", 1, DT_INT32, "out_idx"},
        {"Lu", 1, DT_INT32, "output_idx_type"},
        {"MaxPoolWithArgmax", 1, DT_INT64, "Targmax"},
        {"Merge", 1, DT_INT32, NULL},
        {"RefMerge", 1, DT_INT32, NULL},
        {"TopK", 1, DT_INT32, NULL},
        {"TopKV2", 1, DT_INT32, "index_type"},
        {"Unique", 1, DT_INT32, "out_idx"},
        {"UniqueV2", 1, DT_INT32, "out_idx"},
        {"UniqueWithCounts", 1, DT_INT32, "out_idx"},
        {"UniqueWithCountsV2", 1, DT_INT32, "out_idx"},
        {"Where", 0, DT_INT64, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        if (slot < outputs[i].first_slot || !text_is(node->op, outputs[i].op))
            continue;
        const struct dtype *dtype = outputs[i].key ? dtype_in(node, outputs[i].key, slot) : NULL;
        return dtype ? dtype : dtype_from_number(outputs[i].usual);
    }
    return NULL;
}

void declaration_of(const struct model *model, const Pb__NodeDef *node, int32_t slot,
                    struct declaration *declared) {
    /* Until this version of GraphDef, a placeholder of unknown shape had that of a scalar. */
    enum { FIRST_WITH_SCALARS = 22 };
    static const char *const certain[] = {"dtype", "DstT", "Tout", "output_types",
                                          "component_types"};
    static const char *const likely[] = {"out_type", "output_type", "Tparams", "T"};
    declared->dtype = index_dtype(node, slot);
    for (size_t i = 0; !declared->dtype && i < COUNT_OF(certain); i++)
        declared->dtype = dtype_in(node, certain[i], slot);
    declared->is_certain = declared->dtype != NULL;
    for (size_t i = 0; !declared->dtype && i < COUNT_OF(likely); i++)
        declared->dtype = dtype_in(node, likely[i], slot);
    const Pb__AttrValue *shape =
        starts_with(node->op, "Placeholder") ? node_def_attr(node, "shape") : NULL;
    const bool is_old = !model->versions || model->versions->producer < FIRST_WITH_SCALARS;
    struct error ignored;
    extents_from_proto(shape && shape->kind_case == PB__ATTR_VALUE__KIND_SHAPE ? shape->shape
                                                                               : NULL,
                       &declared->shape, &ignored);
    if (is_old && !declared->shape.rank)
        declared->shape.rank = UNKNOWN;
}
