/*
 * Links a tfdbg2 history. Eager ops are linked by tensor ids. The traces before a function's
 * record are that call's, and are replayed on its graph.
 */
#include "why/replay.h"

/* An eager Identity is never recorded, and its result gets an id just above its input's. */
enum { LOST_ID_REACH = 3 };

struct producer {
    int64_t id;
    uint32_t item;
};

struct linker {
    struct flow *flow;
    struct item *items;
    size_t count;
    struct plans plans;
    struct activations activations;
    struct replay replay;

    size_t first_trace;
    /* Of an untraced function that has traced ones inside: what it gives them, and gets back. */
    struct flow_value given, got;
    bool is_inside_call;
    ARRAY(struct producer) producers; /* by id */
    ARRAY(uint32_t) traces;
    ARRAY(struct flow_value) inputs;
    ARRAY(struct batch_made) batches; /* that an input pipeline made bad */
    size_t batches_passed;
};

struct batch_made {
    uint32_t item;
    struct flow_value value;
};

static int by_id(const void *left, const void *right) {
    const struct producer *a = left, *b = right;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->item, b->item);
}

static const struct call *call_at(const struct linker *linker, size_t item) {
    return linker->flow->history->calls.items[linker->items[item].locator];
}

/* Damage may have taken an output away, so each is looked for by its slot. */
static uint32_t output_of(const struct linker *linker, size_t call, size_t slot, size_t *cursor) {
    const struct item *next = *cursor < linker->count ? &linker->items[*cursor] : NULL;
    if (!next || next->health == HEALTH_CALL || next->site->kind != KIND_EAGER ||
        next->index != linker->items[call].index || (size_t)next->site->name->slot != slot)
        return NONE;
    return (uint32_t)(*cursor)++;
}

static bool index_producers(struct linker *linker) {
    for (size_t i = 0; i < linker->count; i++) {
        if (linker->items[i].health != HEALTH_CALL)
            continue;
        const struct call *call = call_at(linker, i);
        for (size_t slot = 0, cursor = i + 1; slot < call->output_count; slot++) {
            const struct producer producer = {call->output_ids[slot],
                                              output_of(linker, i, slot, &cursor)};
            if (producer.item != NONE &&
                !ARRAY_PUSH(linker->producers, producer, linker->flow->error))
                return false;
        }
    }
    ARRAY_SORT(linker->producers, by_id);
    return true;
}

/* The producer with the greatest id that is not above this one. */
static const struct producer *producer_near(const struct linker *linker, int64_t id) {
    size_t above = 0;
    for (size_t end = linker->producers.count; above < end;) {
        const size_t middle = above + (end - above) / 2;
        if (linker->producers.items[middle].id <= id)
            above = middle + 1;
        else
            end = middle;
    }
    return above ? &linker->producers.items[above - 1] : NULL;
}

/* `guesses` lets an input with no producer be taken for a bad tensor that it may be a copy of. */
static bool value_of_id(struct linker *linker, int64_t id, bool guesses, struct flow_value *value) {
    struct flow *flow = linker->flow;
    const struct producer *near = producer_near(linker, id);
    const bool is_exact = near && near->id == id;
    *value = !near && flow->is_truncated ? plain_value(STATE_GAP, GAP_LOST)
                                         : plain_value(STATE_EXTERNAL, GAP_NONE);
    struct flow_value found;
    if (is_exact || (guesses && near && (uint64_t)id - (uint64_t)near->id <= LOST_ID_REACH)) {
        if (!flow_value_of(flow, near->item, &found))
            return false;
        if (is_exact)
            *value = found;
        else if (found.state == STATE_BAD && !flow_vertex(flow, found)->is_consumed &&
                 !flow_join(flow, value, found))
            return false;
    }
    if (is_exact && text_is(linker->items[near->item].site->op, "VarHandleOp"))
        *value = plain_value(STATE_IRRELEVANT, GAP_NONE);
    value->variable = (uint64_t)id << 1 | 1; /* odd, unlike the address of a placeholder */
    return true;
}

static bool gather(struct linker *linker, const struct call *call, bool guesses) {
    linker->inputs.count = 0;
    if (!ARRAY_RESERVE(linker->inputs, call->input_count + 2, linker->flow->error))
        return false;
    for (; linker->inputs.count < call->input_count; linker->inputs.count++) {
        if (!value_of_id(linker, call->input_ids[linker->inputs.count], guesses,
                         &linker->inputs.items[linker->inputs.count]))
            return false;
    }
    return true;
}

static bool has_bad_input(const struct linker *linker) {
    bool any = false;
    for (size_t i = 0; i < linker->inputs.count; i++)
        any |= linker->inputs.items[i].state == STATE_BAD;
    return any;
}

/* What made a bad output where no input is bad: a near id, or a variable that was read implicitly.
 */
static bool guess_inputs(struct linker *linker, const struct call *call, bool is_function) {
    struct flow *flow = linker->flow;
    if (has_bad_input(linker))
        return true;
    if (!gather(linker, call, true))
        return false;
    for (size_t i = 0; i < call->input_count && !has_bad_input(linker); i++) {
        struct flow_value *input = &linker->inputs.items[i];
        const struct flow_value held =
            is_function ? flow_variable(flow, input->variable) : flow->spoiled;
        if (held.state == STATE_BAD && (is_function || input->state == STATE_EXTERNAL) &&
            !flow_join(flow, input, held))
            return false;
    }
    return true;
}

/* The item after the last output of the call `at`. */
static size_t outputs_end(const struct linker *linker, size_t at) {
    size_t end = at + 1;
    while (end < linker->count && linker->items[end].health != HEALTH_CALL &&
           linker->items[end].site->kind == KIND_EAGER)
        end++;
    return end;
}

static bool has_bad_output(const struct linker *linker, size_t at) {
    return history_has_bad(linker->flow->history, at + 1, outputs_end(linker, at));
}

static struct op_run op_run_of(const struct linker *linker, size_t at) {
    const struct site *site = linker->items[at].site;
    return (struct op_run){.place = {site->name->node, site->op, site->source},
                           .item = NONE,
                           .gap = linker->flow->is_filtered ? GAP_FILTER : GAP_NONE,
                           .variable = linker->inputs.count ? linker->inputs.items[0].variable : 0,
                           .inputs = linker->inputs.items,
                           .input_count = linker->inputs.count};
}

static bool apply_outputs(struct linker *linker, size_t at, struct op_run run) {
    struct flow *flow = linker->flow;
    const struct call *call = call_at(linker, at);
    struct flow_value output;
    for (size_t slot = 0, cursor = at + 1; slot < MAX(call->output_count, 1); slot++) {
        run.slot = (uint32_t)slot;
        run.item = output_of(linker, at, slot, &cursor);
        if (!flow_apply(flow, &run, &output))
            return false;
        struct vertex *vertex = flow_vertex(flow, output);
        if (vertex && slot && ((run.traits.flags & TRAIT_SIDE_OUTPUTS) || vertex->item == NONE))
            vertex->is_spare = true;
    }
    return true;
}

/* An op; or a function that left no traces, which may then have done anything. */
static bool link_op(struct linker *linker, size_t at) {
    struct flow *flow = linker->flow;
    const struct site *site = linker->items[at].site;
    const struct call *call = call_at(linker, at);
    const bool is_function = site->graph_name != NULL;
    struct traits traits;
    if (!traits_of(&flow->trait_cache, site->op, &traits, flow->error) ||
        !gather(linker, call, traits.flags & TRAIT_WRITES) ||
        (!(traits.flags & TRAIT_READS) && has_bad_output(linker, at) &&
         !guess_inputs(linker, call, is_function)))
        return false;
    if (is_function) {
        const bool is_lost = site->graph && linker->plans.all[site->graph->number].is_traced;
        for (size_t i = 0; i < call->input_count; i++) {
            if (linker->inputs.items[i].state == STATE_GAP)
                linker->inputs.items[i].state = STATE_IRRELEVANT;
        }
        linker->inputs.items[linker->inputs.count++] =
            plain_value(STATE_GAP, is_lost ? GAP_LOST : GAP_FUNCTION);
        if (linker->got.state == STATE_BAD)
            linker->inputs.items[linker->inputs.count++] = linker->got;
    } else if (traits.flags & TRAIT_FEED) {
        linker->inputs.items[0] = linker->replay.batch;
        linker->inputs.count = linker->replay.batch.state == STATE_BAD;
        traits.index_inputs = 0;
    }
    struct op_run run = op_run_of(linker, at);
    run.traits = traits;
    return apply_outputs(linker, at, run);
}

/* A forward function returns its results, then what it saves; any other only its last results. */
static bool link_outputs(struct linker *linker, size_t at, const struct plan *plan,
                         const struct returned *returned) {
    struct flow *flow = linker->flow;
    const struct call *call = call_at(linker, at);
    const size_t skipped = plan->result_count - MIN(plan->result_count, call->output_count);
    struct op_run run = op_run_of(linker, at);
    run.traits = (struct traits){TRAIT_MOVES, 0};
    run.input_count = 1;
    for (size_t slot = 0, cursor = at + 1; slot < call->output_count; slot++) {
        const bool is_saved = skipped + slot >= plan->result_count;
        struct flow_value output;
        run.item = output_of(linker, at, slot, &cursor);
        const bool is_misplaced = run.item != NONE && linker->items[run.item].slot_unknown;
        run.inputs =
            is_saved || is_misplaced ? &returned->anything : &returned->results[skipped + slot];
        /* That a saved tensor is healthy says nothing of the others. */
        if (is_saved && (run.item == NONE || linker->items[run.item].health == HEALTH_GOOD))
            continue;
        if (!flow_apply(flow, &run, &output))
            return false;
        if (is_saved && output.state == STATE_BAD)
            flow_vertex(flow, output)->is_spare = true;
    }
    return true;
}

/* The call's graph, if it or a graph inside it has traces here. */
static struct plan *traced_callee(const struct linker *linker, const struct site *site) {
    const struct activations *activations = &linker->activations;
    for (size_t i = 0; site->graph_name && i < activations->all.count; i++) {
        for (struct plan *plan = activations->all.items[i]->plan; plan; plan = plan->outer) {
            if (site->graph ? plan->graph == site->graph
                            : plan->graph->name && text_is(plan->graph->name, site->graph_name))
                return plan;
        }
    }
    return NULL;
}

/*
 * How many of a call's first inputs are known to be the first placeholders. A small tensor that is
 * captured is an input too, but has a Const, so the order holds only until the first other op.
 */
static size_t bound_inputs(const struct plan *plan, const struct call *call) {
    if (plan->placeholder_count >= call->input_count)
        return plan->placeholder_count == call->input_count ? call->input_count : 0;
    size_t count = 0;
    while (count < plan->placeholder_count && plan->steps[count].kind == STEP_PLACEHOLDER)
        count++;
    return count;
}

static bool link_function(struct linker *linker, size_t at, struct plan *plan) {
    const struct call *call = call_at(linker, at);
    struct arguments arguments = {.any = plain_value(STATE_IRRELEVANT, GAP_NONE)};
    struct returned returned;
    if (!gather(linker, call, false))
        return false;
    arguments.values = linker->inputs.items;
    arguments.count = bound_inputs(plan, call);
    for (size_t i = arguments.count; i < call->input_count; i++) {
        if (!flow_join(linker->flow, &arguments.any, linker->inputs.items[i]))
            return false;
    }
    /* Where executions were lost, the earlier activations are of their calls. */
    struct activation *last =
        plan->activations.count ? plan->activations.items[plan->activations.count - 1] : NULL;
    linker->replay.takes_all = plan->activations.count <= 1;
    const bool ok = replay_graph(&linker->replay, plan, last, &arguments, NONE, &returned);
    linker->replay.takes_all = 0;
    if (!ok)
        return false;
    const bool linked = link_outputs(linker, at, plan, &returned);
    free(returned.results);
    return linked;
}

/* An activation that no call accounts for: its arguments are unknown, and what it returns is lost.
 */
static bool link_stray(struct linker *linker, struct activation *activation) {
    struct flow *flow = linker->flow;
    struct plan *plan = activation->plan;
    const bool is_fed = !plan->graph->name || plan->is_in_dataset;
    const struct arguments arguments = {.any = is_fed ? plain_value(STATE_EXTERNAL, GAP_NONE)
                                               : linker->is_inside_call
                                                   ? linker->given
                                                   : plain_value(STATE_GAP, GAP_LOST)};
    struct returned returned;
    if (!replay_graph(&linker->replay, plan, activation, &arguments, NONE, &returned))
        return false;
    bool ok = true;
    for (uint32_t i = 0; ok && i < plan->result_count; i++) {
        const struct batch_made batch = {activation->first, returned.results[i]};
        if (batch.value.state != STATE_BAD || batch.value.is_loose)
            continue;
        if (plan->is_in_dataset)
            ok = ARRAY_PUSH(linker->batches, batch, flow->error);
        else if (linker->is_inside_call)
            ok = flow_join(flow, &linker->got, batch.value) &&
                 flow_join(flow, &linker->given, batch.value);
        else
            flow_vertex(flow, batch.value)->is_result = true;
    }
    free(returned.results);
    return ok;
}

/* Outer graphs go first, and take their parts and callees along. It stops at `spared`'s last. */
static bool link_strays(struct linker *linker, struct plan *spared) {
    const struct activations *activations = &linker->activations;
    for (size_t i = 0; i < activations->all.count; i++) {
        while (!activations->all.items[i]->is_taken) {
            struct activation *stray = activations->all.items[i];
            for (struct plan *outer = stray->plan->outer; outer; outer = outer->outer) {
                struct activation *waiting = activation_peek(outer, NONE);
                stray = waiting ? waiting : stray;
            }
            if (spared && activation_peek(spared, NONE) ==
                              spared->activations.items[spared->activations.count - 1])
                return true;
            if (!link_stray(linker, stray))
                return false;
        }
    }
    return true;
}

/* A backward function has no traces, but those that it calls have. */
static bool enter_untraced_call(struct linker *linker, size_t at) {
    const struct call *call = call_at(linker, at);
    linker->is_inside_call = true;
    linker->given = plain_value(STATE_GAP, GAP_FUNCTION);
    bool ok = gather(linker, call, false);
    for (size_t i = 0; ok && i < call->input_count; i++)
        ok = flow_join(linker->flow, &linker->given, linker->inputs.items[i]);
    return ok;
}

/* Replays the traces gathered, and the call that ends them if `call` is not NONE. */
static bool link_stretch(struct linker *linker, size_t call) {
    const bool may_start_inside = linker->flow->is_truncated && linker->traces.count &&
                                  linker->traces.items[0] <= linker->first_trace;
    linker->replay.next_function = linker->replay.next_waiting = 0;
    bool ok = activations_find(&linker->activations, linker->traces.items, linker->traces.count,
                               may_start_inside);
    struct plan *callee =
        ok && call != NONE ? traced_callee(linker, linker->items[call].site) : NULL;
    if (callee)
        ok = (callee->activations.count < 2 || link_strays(linker, callee)) &&
             link_function(linker, call, callee);
    else if (ok && call != NONE && linker->traces.count && linker->items[call].site->graph_name)
        ok = enter_untraced_call(linker, call);
    ok = ok && link_strays(linker, NULL) && (callee || call == NONE || link_op(linker, call));
    linker->is_inside_call = false;
    linker->got = plain_value(STATE_IRRELEVANT, GAP_NONE);
    activations_clear(&linker->activations);
    linker->traces.count = 0;
    return ok;
}

/* 0 for the program's own thread, 1 for its input pipeline, and more for each worker. */
static uint32_t thread_of(const struct linker *linker, const struct site *site) {
    return site->process ? 1 + site->process : linker->plans.all[site->graph->number].is_in_dataset;
}

static bool gather_traces(struct linker *linker, size_t start, size_t end, uint32_t thread) {
    for (size_t i = start; i < end; i++) {
        const struct site *site = linker->items[i].site;
        if (site->kind == KIND_GRAPH && site->node && thread_of(linker, site) == thread &&
            !ARRAY_PUSH(linker->traces, (uint32_t)i, linker->flow->error))
            return false;
    }
    return true;
}

/* These keep no time with the calls, so each is one stretch. */
static bool link_other_threads(struct linker *linker) {
    ARRAY(bool) has_bad = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < linker->count; i++) {
        const struct item *item = &linker->items[i];
        if (item->health != HEALTH_BAD || item->site->kind != KIND_GRAPH || !item->site->node)
            continue;
        ok = ARRAY_COVER(has_bad, thread_of(linker, item->site), linker->flow->error);
        if (ok)
            has_bad.items[thread_of(linker, item->site)] = true;
    }
    for (uint32_t thread = 1; ok && thread < has_bad.capacity; thread++)
        ok = !has_bad.items[thread] ||
             (gather_traces(linker, 0, linker->count, thread) && link_stretch(linker, NONE));
    free(has_bad.items);
    return ok;
}

static bool offer_batches(struct linker *linker, size_t end) {
    for (; linker->batches_passed < linker->batches.count &&
           linker->batches.items[linker->batches_passed].item < end;
         linker->batches_passed++) {
        const struct flow_value made = linker->batches.items[linker->batches_passed].value;
        if (!flow_join(linker->flow, &linker->replay.batch, made))
            return false;
    }
    return true;
}

/* The items from `start` to a call; or, if no call is left, to the end of their step. */
static size_t stretch_end(const struct linker *linker, size_t start, size_t *next_call) {
    while (*next_call < linker->count &&
           (*next_call < start || linker->items[*next_call].health != HEALTH_CALL))
        ++*next_call;
    return *next_call < linker->count ? *next_call : history_step_end(linker->flow->history, start);
}

static bool link_own_thread(struct linker *linker) {
    size_t next_call = 0, next_bad = 0;
    for (size_t start = 0, end; start < linker->count; start = end) {
        end = stretch_end(linker, start, &next_call);
        const bool has_call = end == next_call && end < linker->count;
        const uint32_t last_step = linker->items[has_call ? end : end - 1].step;
        while (next_bad < linker->count &&
               (linker->items[next_bad].health != HEALTH_BAD ||
                linker->items[next_bad].step < linker->items[start].step))
            next_bad++;
        if (next_bad == linker->count)
            break;
        if (linker->items[next_bad].step <= last_step + 1 &&
            !(offer_batches(linker, end) && gather_traces(linker, start, end, 0) &&
              link_stretch(linker, has_call ? end : NONE)))
            return false;
        if (has_call)
            end = outputs_end(linker, end);
    }
    return true;
}

bool flow_link_v2(struct flow *flow) {
    struct linker linker = {
        .flow = flow, .items = flow->history->items.items, .count = flow->history->items.count};
    linker.activations = (struct activations){.flow = flow, .plans = &linker.plans};
    linker.replay = (struct replay){.flow = flow, .activations = &linker.activations};
    while (linker.first_trace < linker.count &&
           linker.items[linker.first_trace].site->kind != KIND_GRAPH)
        linker.first_trace++;
    const bool ok = plans_make(&linker.plans, flow) && index_producers(&linker) &&
                    link_other_threads(&linker) && link_own_thread(&linker);
    activations_release(&linker.activations);
    plans_release(&linker.plans);
    free(linker.producers.items);
    free(linker.traces.items);
    free(linker.inputs.items);
    free(linker.batches.items);
    return ok;
}
