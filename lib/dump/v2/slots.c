#include "dump/v2/slots.h"

#include "base/text.h"

struct output {
    const struct node *node;
    int64_t slot;
};

static bool index_new_traces(struct v2_slots *slots, struct error *error) {
    for (; slots->new.count; slots->new.count--) {
        const struct site *site = slots->new.items[slots->new.count - 1];
        const struct output output = {site->node, site->name->slot};
        char *key = arena_copy(&slots->arena, &output, sizeof output, error);
        if (!key || (site->node && !map_put(&slots->traced, key, sizeof output, key, error)))
            return false;
    }
    return true;
}

/* Of several graphs with the callee's name, it is the one that has just been traced. */
static const struct graph *callee_of(const struct v2_slots *slots, const struct site *call) {
    if (call->graph || !call->graph_name)
        return call->graph;
    const struct graph *graph = slots->last_graph;
    while (graph && !(graph->name && text_is(graph->name, call->graph_name)))
        graph = graph->outer;
    return graph;
}

static bool returns_traced(const struct v2_slots *slots, const struct graph *graph,
                           const struct node *identity) {
    if (!identity->input_count)
        return false;
    const struct edge *input = &identity->inputs[0];
    const struct output output = {graph_find(graph, input->node), input->slot};
    return map_get(&slots->traced, &output, sizeof output);
}

/*
 * A function's outputs are its last Identity ops, and those that have a tensor are those whose
 * input is traced. Returns how many that is, or 0 if the graph has too few.
 */
static size_t find_recorded_slots(const struct v2_slots *slots, const struct graph *graph,
                                  size_t outputs, bool *recorded) {
    size_t count = 0;
    for (size_t i = graph->nodes.count; i-- && outputs;) {
        const struct node *node = graph->nodes.items[i];
        if (text_is(node->op, "Identity")) {
            recorded[--outputs] = returns_traced(slots, graph, node);
            count += recorded[outputs];
        }
    }
    return outputs ? 0 : count;
}

/* Moves the tensors up, last first, each to the last free slot that is recorded. */
static void spread(struct entry *outputs, size_t count, const bool *recorded) {
    size_t slot = count;
    for (size_t from = count; from--;) {
        if (outputs[from].record.contents == CONTENTS_UNCOVERED)
            continue;
        while (!recorded[--slot]) {
        }
        struct record *source = &outputs[from].record, *target = &outputs[slot].record;
        const struct record displaced = *target;
        const struct site *site = source->site;
        *target = *source;
        *source = displaced;
        source->site = site;
        target->site = displaced.site;
    }
}

/* Tensors only ever moved down, so the n-th recorded slot cannot be before the n-th of them. */
static bool can_spread(const struct entry *outputs, size_t count, const bool *recorded) {
    ptrdiff_t waiting = 0;
    for (size_t slot = 0; slot < count && waiting >= 0; slot++)
        waiting += (outputs[slot].record.contents != CONTENTS_UNCOVERED) - recorded[slot];
    return waiting == 0;
}

bool v2_slots_restore(struct v2_slots *slots, struct entry *call, struct error *error) {
    const struct call *detail = call->detail;
    const size_t count = detail->output_count;
    if (detail->proto_count == 0 || detail->proto_count == count)
        return true;
    struct entry *outputs = call + 1;
    bool *recorded = calloc(count, sizeof *recorded);
    const bool ok = recorded ? index_new_traces(slots, error) : out_of_memory(error);
    const struct graph *callee = callee_of(slots, call->record.site);
    if (ok && callee && find_recorded_slots(slots, callee, count, recorded) &&
        can_spread(outputs, count, recorded)) {
        spread(outputs, count, recorded);
    } else {
        for (size_t slot = 0; slot < detail->proto_count; slot++)
            outputs[slot].record.slot_unknown = outputs[slot].record.contents != CONTENTS_UNCOVERED;
    }
    free(recorded);
    return ok;
}

void v2_slots_release(struct v2_slots *slots) {
    free(slots->seen.items);
    free(slots->new.items);
    map_release(&slots->traced);
    arena_release(&slots->arena);
}
