#include "why/plan.h"

/* An op's count of outputs is only a number in its record. */
enum { MOST_VALUES = 1 << 24 };

static enum step_kind kind_of(const char *op) {
    static const char *const loops[] = {"While", "StatelessWhile", NULL};
    static const char *const branches[] = {"If", "StatelessIf", "Case", "StatelessCase", NULL};
    static const char *const loop_edges[] = {"Merge", "Exit", "RefMerge", "RefExit", NULL};
    if (text_is(op, "Placeholder"))
        return STEP_PLACEHOLDER;
    if (is_one_of(op, loops))
        return STEP_WHILE;
    return is_one_of(op, branches) ? STEP_IF : is_one_of(op, loop_edges) ? STEP_LOOP_EDGE : STEP_OP;
}

static bool number_values(struct plan *plan, struct flow *flow) {
    const struct graph *graph = plan->graph;
    plan->steps = arena_array(&flow->arena, graph->nodes.count, sizeof *plan->steps, flow->error);
    for (size_t i = 0; plan->steps && i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        struct plan_step *step = &plan->steps[i];
        const enum step_kind kind = kind_of(node->op);
        const size_t outputs =
            (node->output_ids ? node->output_count : MIN(node->output_count, 1)) +
            (kind == STEP_WHILE || kind == STEP_IF);
        if (outputs > MOST_VALUES - plan->value_count)
            return FAIL(flow->error, FAULT_FATAL, "a graph has more than %d tensors", MOST_VALUES);
        *step = (struct plan_step){.node = node,
                                   .kind = kind,
                                   .first_value = plan->value_count,
                                   .value_count = (uint32_t)outputs};
        plan->value_count += step->value_count;
        plan->placeholder_count += step->kind == STEP_PLACEHOLDER;
        if (!traits_of(&flow->trait_cache, node->op, &step->traits, flow->error))
            return false;
        plan->tests_values |= (step->traits.flags & TRAIT_TESTS) != 0;
    }
    return plan->steps != NULL;
}

static bool number_input(struct plan *plan, struct map *calls, const struct edge *edge,
                         uint32_t *input, struct error *error) {
    const struct node *producer = graph_find(plan->graph, edge->node);
    *input = INPUT_LOST;
    if (producer) {
        struct plan_step *step = &plan->steps[producer->position];
        step->is_read = true;
        /* Taking a gradient gives a loop or a branch more outputs; one more value stands for them.
         */
        if ((uint32_t)edge->slot < step->value_count || step->kind == STEP_WHILE ||
            step->kind == STEP_IF)
            *input = step->first_value + MIN((uint32_t)edge->slot, step->value_count - 1);
        return true;
    }
    if (!strstr(edge->node, "PartitionedCall"))
        return true;
    const uint32_t *known = map_get_text(calls, edge->node);
    *input = known ? *known : INPUT_FROM_CALL - plan->call_count++;
    return known || map_put_text(calls, edge->node, input, error);
}

static bool number_inputs(struct plan *plan, struct flow *flow) {
    struct map calls = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < plan->graph->nodes.count; i++) {
        const struct node *node = plan->steps[i].node;
        uint32_t *inputs =
            arena_array(&flow->arena, node->input_count, sizeof *inputs, flow->error);
        plan->steps[i].inputs = inputs;
        ok = inputs != NULL;
        for (size_t k = 0; ok && k < node->input_count; k++)
            ok = number_input(plan, &calls, &node->inputs[k], &inputs[k], flow->error);
    }
    map_release(&calls);
    return ok;
}

static bool is_closing(const struct plan_step *step) {
    return !step->is_read && step->value_count && text_is(step->node->op, "Identity");
}

/* A function ends in a row of Identity ops that nothing reads, one for each result. */
static bool find_results(struct plan *plan, struct flow *flow) {
    size_t end = plan->graph->name ? plan->graph->nodes.count : 0;
    while (end && !is_closing(&plan->steps[end - 1]))
        end--;
    size_t start = end;
    while (start && is_closing(&plan->steps[start - 1]))
        start--;
    uint32_t *results = arena_array(&flow->arena, end - start, sizeof *results, flow->error);
    for (size_t i = start; results && i < end; i++)
        results[plan->result_count++] = plan->steps[i].first_value;
    plan->results = results;
    return results != NULL;
}

static bool is_part_name(const char *name) {
    static const char *const patterns[] = {"*_body_[0-9]*",        "*_cond_[0-9]*",
                                           "*_true_[0-9]*",        "*_false_[0-9]*",
                                           "*branch[0-9]*_[0-9]*", NULL};
    return name && matches_one_of(name, patterns);
}

/* A part is traced just before the op that runs it is made. */
static void attach_part(struct plan *part) {
    const struct graph *graph = part->graph;
    struct plan *outer = part->outer;
    if (!outer || !graph->nodes.count)
        return;
    size_t at = 0;
    for (size_t end = outer->graph->nodes.count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        if (outer->steps[middle].node->sequence < graph->nodes.items[0]->sequence)
            at = middle + 1;
        else
            end = middle;
    }
    while (at < outer->graph->nodes.count && outer->steps[at].kind != STEP_WHILE &&
           outer->steps[at].kind != STEP_IF)
        at++;
    if (at == outer->graph->nodes.count)
        return;
    part->role = ROLE_PART;
    part->next_part = outer->steps[at].parts;
    outer->steps[at].parts = part;
}

static void cast_roles(struct plans *plans) {
    for (size_t i = 0; i < plans->count; i++) {
        struct plan *plan = &plans->all[i];
        if (is_part_name(plan->graph->name))
            attach_part(plan);
        if (plan->role == ROLE_FUNCTION && plan->outer)
            plan->outer->has_inner_functions = true;
        plan->is_in_dataset = graph_is_in_dataset(plan->graph);
    }
}

static bool is_never_traced(const struct plan_step *step) {
    return step->kind != STEP_OP || (step->traits.flags & TRAIT_PASSES);
}

static bool lacks_float_input(const struct plan *plan, const struct plan_step *step) {
    const struct node *node = step->node;
    for (size_t i = 0; (step->traits.flags & TRAIT_SAME_TYPE) && i < node->input_count; i++) {
        const struct node *producer = graph_find(plan->graph, node->inputs[i].node);
        if (producer && is_data_input(step->traits, i, node->input_count) &&
            !plan->steps[producer->position].is_traced &&
            !is_never_traced(&plan->steps[producer->position]))
            return true;
    }
    return false;
}

static bool note_traces(struct plans *plans, struct flow *flow) {
    const struct history *history = flow->history;
    ARRAY(bool) seen = {0};
    for (size_t i = 0; i < history->items.count; i++) {
        const struct item *item = &history->items.items[i];
        const struct site *site = item->site;
        if (item->health == HEALTH_CALL || (site->id < seen.capacity && seen.items[site->id]))
            continue;
        if (!ARRAY_COVER(seen, site->id, flow->error)) {
            free(seen.items);
            return false;
        }
        seen.items[site->id] = true;
        if (site->kind == KIND_EAGER)
            flow->is_filtered |= item->health == HEALTH_OPAQUE && op_is_always_float(site->op);
        else if (site->node)
            plans->all[site->graph->number].is_traced =
                plans->all[site->graph->number].steps[site->node->position].is_traced = true;
    }
    free(seen.items);
    for (size_t i = 0; i < plans->count; i++) {
        const struct plan *plan = &plans->all[i];
        for (size_t k = 0; k < plan->graph->nodes.count; k++)
            flow->is_filtered |=
                plan->steps[k].is_traced && lacks_float_input(plan, &plan->steps[k]);
    }
    return true;
}

bool plans_make(struct plans *plans, struct flow *flow) {
    struct source *source = flow->history->source;
    struct dump_graphs graphs = {0};
    bool ok = !source->list_graphs || source->list_graphs(source, &graphs, flow->error);
    plans->all =
        ok ? arena_array(&flow->arena, graphs.list.count, sizeof *plans->all, flow->error) : NULL;
    ok = plans->all != NULL;
    plans->count = ok ? graphs.list.count : 0;
    for (size_t i = 0; ok && i < plans->count; i++) {
        struct plan *plan = &plans->all[i];
        plan->graph = graphs.list.items[i].graph;
        plan->outer = plan->graph->outer ? &plans->all[plan->graph->outer->number] : NULL;
        ok = number_values(plan, flow) && number_inputs(plan, flow) && find_results(plan, flow);
    }
    free(graphs.list.items);
    if (ok)
        cast_roles(plans);
    return ok && note_traces(plans, flow);
}

void plans_release(struct plans *plans) {
    for (size_t i = 0; i < plans->count; i++)
        free(plans->all[i].activations.items);
}
