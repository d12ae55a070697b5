/*
 * Links a v1 history. Within a step, an input is the latest record of its tensor that is not
 * later than its consumer's; an op that is not watched is worked out from its own inputs.
 */
#include <inttypes.h>
#include <stdio.h>

#include "why/flow.h"

/* A tensor's records in the step, by its best debug op. */
struct tensor_state {
    size_t stamp;
    uint32_t first, current;
    const char *debug_op;
};

/* What an op that is not watched was last worked out to give. */
struct worked_out {
    const struct node *node;
    size_t stamp;
    bool is_done;
    struct flow_value value;
    const struct node *variable; /* where its first input leads, once that has been followed */
};

/* The ops of a graph through which values leave a run. */
struct sinks {
    const struct graph *graph;
    ARRAY(const struct node *) nodes;
};

struct linker {
    struct flow *flow;
    const struct item *items;
    const struct graph *graph;
    size_t start, step_stamp;
    size_t stamp; /* changes whenever a tensor has a newer record */
    uint64_t now;
    ARRAY(struct tensor_state) tensors; /* by name */
    ARRAY(uint32_t) next_record;        /* of the same tensor, by place in the step */
    ARRAY(const struct node *) pending;
    ARRAY(struct flow_value) inputs;
    struct map worked_out;
    struct sinks sinks;
};

static struct tensor_state *tensor_of(const struct linker *linker, struct edge edge) {
    const struct tensor_name *name = catalog_find_name(&linker->flow->history->dump->catalog, edge);
    struct tensor_state *tensor =
        name && name->id < linker->tensors.capacity ? &linker->tensors.items[name->id] : NULL;
    return tensor && tensor->stamp == linker->step_stamp ? tensor : NULL;
}

static const struct watch *watch_on(const struct node *node, int32_t slot) {
    const struct watch *watch = node ? node->watches : NULL;
    while (watch && watch->slot != slot)
        watch = watch->next;
    return watch;
}

static uint32_t latest_record(const struct linker *linker, struct tensor_state *tensor) {
    for (uint32_t next;
         (next = linker->next_record.items[tensor->current - linker->start]) != NONE &&
         linker->items[next].locator <= linker->now;)
        tensor->current = next;
    return tensor->current;
}

static struct worked_out *worked_out_of(struct linker *linker, const struct node *node) {
    struct flow *flow = linker->flow;
    struct worked_out *known = map_get(&linker->worked_out, &node, sizeof(const struct node *));
    if (known)
        return known;
    known = ARENA_NEW(&flow->arena, struct worked_out, flow->error);
    if (!known)
        return NULL;
    known->node = node;
    return map_put(&linker->worked_out, &known->node, sizeof(const struct node *), known,
                   flow->error)
               ? known
               : NULL;
}

/* Sets `*unknown` to the producer if that has yet to be worked out. */
static bool look_up(struct linker *linker, struct edge edge, struct flow_value *value,
                    const struct node **unknown) {
    const struct node *producer = graph_find(linker->graph, edge.node);
    const struct watch *watch = watch_on(producer, edge.slot);
    struct tensor_state *tensor = tensor_of(linker, edge);
    const uint32_t record = tensor ? latest_record(linker, tensor) : NONE;
    /* The output of an Enter may be dumped after its consumers. */
    if (record != NONE && !(watch && watch->muted && linker->items[record].locator > linker->now))
        return flow_value_of(linker->flow, record, value);
    *value = watch && watch->muted ? plain_value(STATE_HEALTHY, GAP_NONE)
                                   : plain_value(STATE_GAP, producer ? GAP_LOST : GAP_NO_GRAPH);
    if (watch || !producer)
        return true;
    const struct worked_out *known = worked_out_of(linker, producer);
    if (known && known->stamp != linker->stamp)
        *unknown = producer;
    else if (known)
        *value =
            known->is_done ? known->value : plain_value(STATE_IRRELEVANT, GAP_NONE); /* a cycle */
    return known != NULL;
}

/* NULL at a variable, and where the graph ends. */
static const struct node *handle_of(const struct linker *linker, const struct node *node) {
    static const char *const variables[] = {"VariableV2",        "Variable",      "VarHandleOp",
                                            "TensorArrayGradV3", "Stack",         "StackV2",
                                            "TensorArrayV2",     "TensorArrayV3", NULL};
    const struct node *fed = node->sender ? node->sender : node;
    return fed->input_count && !is_one_of(node->op, variables)
               ? graph_find(linker->graph, fed->inputs[0].node)
               : NULL;
}

/* Each node is followed once. A cycle stands for a variable of its own. NULL without memory. */
static const struct node *variable_behind(struct linker *linker, const struct node *node) {
    const struct node *variable = NULL;
    size_t length = 0;
    for (const struct node *at = node; at; at = handle_of(linker, at), length++) {
        struct worked_out *known = worked_out_of(linker, at);
        if (!known)
            return NULL;
        variable = known->variable;
        if (variable)
            break;
        variable = known->variable = at;
    }
    for (; length--; node = handle_of(linker, node))
        worked_out_of(linker, node)->variable = variable;
    return variable;
}

/* A Merge passes on just one input: the last to arrive, of those that are alive. */
static void keep_merged_input(struct linker *linker) {
    struct flow_value *inputs = linker->inputs.items;
    uint32_t latest = NONE;
    for (size_t i = 0; i < linker->inputs.count; i++) {
        const uint32_t item = inputs[i].item;
        if (item != NONE && linker->items[item].locator <= linker->now &&
            (latest == NONE || item > latest))
            latest = item;
    }
    for (size_t i = 0; i < linker->inputs.count; i++) {
        if (inputs[i].item != NONE ? latest != NONE && inputs[i].item != latest
                                   : inputs[i].gap == GAP_LOST)
            inputs[i] = plain_value(STATE_IRRELEVANT, GAP_NONE);
    }
}

/* Gathers the node's inputs, or else queues those that have yet to be worked out. */
static bool gather(struct linker *linker, const struct node *node, unsigned traits) {
    const struct node *fed = node->sender ? node->sender : node;
    struct error *error = linker->flow->error;
    /* A read may wait for a write, which leaves no record to say that it has happened. */
    const size_t controls = traits & TRAIT_READS ? node->control_count : 0;
    linker->inputs.count = 0;
    for (size_t i = 0; i < fed->input_count + controls; i++) {
        const bool is_data = i < fed->input_count;
        const struct node *unknown = NULL;
        struct flow_value value;
        if (!look_up(linker, is_data ? fed->inputs[i] : node->control_inputs[i - fed->input_count],
                     &value, &unknown) ||
            (unknown && !ARRAY_PUSH(linker->pending, unknown, error)) ||
            (is_data && !ARRAY_PUSH(linker->inputs, value, error)))
            return false;
    }
    if (node_is_merge(node))
        keep_merged_input(linker);
    return true;
}

static bool apply_gathered(struct linker *linker, const struct node *node, struct traits traits,
                           uint32_t item, struct flow_value *output) {
    const bool has_handle = traits.flags & (TRAIT_READS | TRAIT_WRITES | TRAIT_STASH);
    const struct node *variable = has_handle ? variable_behind(linker, node) : NULL;
    if (has_handle && !variable)
        return false;
    const uint32_t slot = item == NONE ? NONE : (uint32_t)linker->items[item].site->name->slot;
    /* A Merge's second output only says which input came. */
    const bool reads_inputs = slot != 1 || !node_is_merge(node);
    const struct op_run run = {
        .place = {node->name, node->op, NULL},
        .traits = traits,
        .slot = slot,
        .item = item,
        .gap = item == NONE                                   ? GAP_FILTER
               : linker->items[item].health == HEALTH_UNKNOWN ? GAP_MODE
                                                              : GAP_NONE,
        .variable = variable ? hash_bytes(variable->name, strlen(variable->name), 0) : 0,
        .inputs = linker->inputs.items,
        .input_count = reads_inputs ? linker->inputs.count : 0,
    };
    return flow_apply(linker->flow, &run, output);
}

/* Works out the pending ops, deepest first and without recursion, since chains can be long. */
static bool work_out_pending(struct linker *linker) {
    struct flow *flow = linker->flow;
    while (linker->pending.count) {
        const size_t depth = linker->pending.count;
        const struct node *node = linker->pending.items[depth - 1];
        struct worked_out *known = worked_out_of(linker, node);
        struct traits traits;
        if (!known || !traits_of(&flow->trait_cache, node->op, &traits, flow->error))
            return false;
        if (known->stamp != linker->stamp || !known->is_done) {
            *known = (struct worked_out){
                .node = node, .stamp = linker->stamp, .variable = known->variable};
            if (!gather(linker, node, traits.flags))
                return false;
            if (linker->pending.count > depth)
                continue;
            if (!apply_gathered(linker, node, traits, NONE, &known->value))
                return false;
            known->is_done = true;
        }
        linker->pending.count--;
    }
    return true;
}

static bool link_record(struct linker *linker, uint32_t number) {
    struct flow *flow = linker->flow;
    const struct item *item = &linker->items[number];
    const struct node *node = item->site->node;
    struct tensor_state *tensor = &linker->tensors.items[item->site->name->id];
    struct traits traits;
    struct flow_value output, same;
    linker->now = item->locator;
    linker->graph = item->site->graph;
    if (!text_is(tensor->debug_op, item->site->debug_op)) {
        const struct op_run copy = {
            .traits = {TRAIT_MOVES, 0}, .item = number, .inputs = &same, .input_count = 1};
        if (item->health != HEALTH_BAD)
            return true;
        if (!flow_value_of(flow, latest_record(linker, tensor), &same))
            return false;
        const bool was_consumed = same.state == STATE_BAD && flow_vertex(flow, same)->is_consumed;
        if (!flow_apply(flow, &copy, &output))
            return false;
        if (same.state == STATE_BAD)
            flow_vertex(flow, same)->is_consumed = was_consumed;
        flow_vertex(flow, output)->is_spare = true;
        return true;
    }
    linker->stamp += number != tensor->first;
    if (!node)
        return true;
    if (!traits_of(&flow->trait_cache, node->op, &traits, flow->error) ||
        !gather(linker, node, traits.flags))
        return false;
    if (linker->pending.count && (!work_out_pending(linker) || !gather(linker, node, traits.flags)))
        return false;
    if (!apply_gathered(linker, node, traits, number, &output))
        return false;
    if (output.state == STATE_BAD && output.item == number && (traits.flags & TRAIT_SIDE_OUTPUTS))
        flow_vertex(flow, output)->is_spare =
            strstr(node->op, "Switch") || item->site->name->slot > 0;
    return true;
}

static int worth_of(const char *debug_op) {
    return starts_with(debug_op, "DebugIdentity") ? 2 : text_is(debug_op, "DebugNumericSummary");
}

static bool index_step(struct linker *linker, size_t start, size_t end) {
    struct error *error = linker->flow->error;
    linker->start = start;
    linker->step_stamp = ++linker->stamp;
    if (!ARRAY_RESERVE(linker->next_record, end - start, error))
        return false;
    for (size_t i = end; i-- > start;) {
        const struct site *site = linker->items[i].site;
        if (!ARRAY_COVER(linker->tensors, site->name->id, error))
            return false;
        struct tensor_state *tensor = &linker->tensors.items[site->name->id];
        const bool is_new = tensor->stamp != linker->step_stamp ||
                            worth_of(site->debug_op) > worth_of(tensor->debug_op);
        if (!is_new && !text_is(site->debug_op, tensor->debug_op))
            continue;
        linker->next_record.items[i - start] = is_new ? NONE : tensor->first;
        *tensor =
            (struct tensor_state){linker->step_stamp, (uint32_t)i, (uint32_t)i, site->debug_op};
    }
    return true;
}

static bool find_sinks(struct linker *linker) {
    struct flow *flow = linker->flow;
    const struct graph *graph = linker->graph;
    if (linker->sinks.graph == graph)
        return true;
    linker->sinks.graph = graph;
    linker->sinks.nodes.count = 0;
    for (size_t i = 0; graph && i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct traits traits;
        if (!traits_of(&flow->trait_cache, node->op, &traits, flow->error))
            return false;
        const bool is_fetch = text_is(node->op, "_Retval") || starts_with(node->name, "_send_");
        if ((is_fetch || ((traits.flags & TRAIT_WRITES) && !node->watches)) &&
            !ARRAY_PUSH(linker->sinks.nodes, node, flow->error))
            return false;
    }
    return true;
}

static bool link_sinks(struct linker *linker) {
    struct flow *flow = linker->flow;
    linker->now = UINT64_MAX;
    if (!find_sinks(linker))
        return false;
    for (size_t i = 0; i < linker->sinks.nodes.count; i++) {
        const struct node *node = linker->sinks.nodes.items[i];
        if (!ARRAY_PUSH(linker->pending, node, flow->error) || !work_out_pending(linker))
            return false;
        const struct worked_out *known = worked_out_of(linker, node);
        if (known && known->value.state == STATE_BAD)
            flow_vertex(flow, known->value)->is_result = true;
    }
    return true;
}

static bool link_step(struct linker *linker, size_t start, size_t end) {
    if (!index_step(linker, start, end))
        return false;
    for (size_t i = start; i < end; i++) {
        if (!link_record(linker, (uint32_t)i))
            return false;
    }
    return link_sinks(linker);
}

bool flow_link_v1(struct flow *flow) {
    const struct history *history = flow->history;
    struct linker linker = {.flow = flow, .items = history->items.items};
    bool ok = true;
    /* Rows, arrays, checkpoints and scalars have neither a graph nor a debug op. */
    if (!linker.items->site->debug_op)
        return true;
    for (size_t start = 0, end; ok && start < history->items.count; start = end) {
        end = history_step_end(history, start);
        if (history_has_bad(history, start, history_step_end(history, end)))
            ok = link_step(&linker, start, end);
    }
    free(linker.tensors.items);
    free(linker.next_record.items);
    free(linker.pending.items);
    free(linker.inputs.items);
    free(linker.sinks.nodes.items);
    map_release(&linker.worked_out);
    return ok;
}
