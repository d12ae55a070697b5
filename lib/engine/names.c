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
    nearest_explain(&nearest, error);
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

/* Indices, counts and truths, whatever T is. An attribute that has its default may be absent. */
static const struct dtype *index_dtype(const Pb__NodeDef *node, int32_t slot) {
    const struct {
        const char *const *ops;
        int32_t first_slot;
        enum dtype_number usual;
        const char *key;
    } outputs[] = {
#define OPS(...) ((const char *const[]){__VA_ARGS__, NULL})
        {OPS("ListDiff", "Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2"), 1,
         DT_INT32, "out_idx"},
        {OPS("Lu"), 1, DT_INT32, "output_idx_type"},
        {OPS("MaxPoolWithArgmax"), 1, DT_INT64, "Targmax"},
        {OPS("Merge", "RefMerge"), 1, DT_INT32, NULL},
        {OPS("TopK", "TopKV2"), 1, DT_INT32, "index_type"},
        {OPS("Where"), 0, DT_INT64, NULL},
        {OPS("Rank", "Shape", "ShapeN", "Size"), 0, DT_INT32, "out_type"},
        {OPS("ArgMax", "ArgMin"), 0, DT_INT64, "output_type"},
        {OPS("ApproximateEqual", "Equal", "Greater", "GreaterEqual", "InTopK", "InTopKV2",
             "IsFinite", "IsInf", "IsNan", "Less", "LessEqual", "NotEqual"),
         0, DT_BOOL, NULL},
#undef OPS
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        if (slot < outputs[i].first_slot || !is_one_of(node->op, outputs[i].ops))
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
