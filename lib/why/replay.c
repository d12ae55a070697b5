#include "why/replay.h"

#include <inttypes.h>

enum { DEEPEST_CALL = 100 };
#define MOST_WORK (UINT64_C(1) << 31)

/* One activation, as it is being replayed. */
struct running {
    struct replay *replay;
    struct flow *flow;
    struct plan *plan;
    const struct arguments *arguments;
    uint32_t limit;
    uint32_t *traces;          /* by value: an item, or NONE */
    uint32_t *next_traces;     /* by step: the first trace of it or of a later one, or NONE */
    struct flow_value *values; /* and after them, one for each nested call */
    bool *has_called;
    uint32_t placeholders;
    struct flow_value computed; /* everything so far */
    struct flow_value inside;   /* and in its parts and callees */
    struct flow_value last_returned;
};

static struct flow_value irrelevant(void) {
    return plain_value(STATE_IRRELEVANT, GAP_NONE);
}

static bool join_results(struct running *running, const struct plan *plan,
                         struct returned *returned, struct flow_value *joined) {
    bool ok = flow_join(running->flow, &running->inside, returned->anything);
    for (uint32_t i = 0; ok && i < plan->result_count; i++)
        ok = flow_join(running->flow, joined, returned->results[i]);
    free(returned->results);
    return ok;
}

/* The earliest function that waits; or rather the one that it was first traced in, if that does. */
static struct activation *next_callee(struct replay *replay, uint32_t limit) {
    const struct activations *activations = replay->activations;
    struct activation *callee = NULL;
    for (; !callee && replay->next_function < activations->all.count;
         replay->next_function += !callee) {
        struct activation *next = activations->all.items[replay->next_function];
        callee = !next->is_taken && next->plan->role == ROLE_FUNCTION && next->plan->graph->name
                     ? next
                     : NULL;
    }
    if (!callee || callee->first >= limit || callee->plan->is_running)
        return NULL;
    for (struct plan *outer = callee->plan->outer; outer && !outer->is_running;
         outer = outer->outer) {
        struct activation *waiting = outer->role == ROLE_FUNCTION && outer->graph->name
                                         ? activation_peek(outer, limit)
                                         : NULL;
        callee = waiting ? waiting : callee;
    }
    return callee;
}

static bool run_callee(struct running *running, struct activation *callee, uint32_t limit,
                       struct flow_value *joined) {
    struct arguments arguments = {.any = running->computed};
    struct returned returned;
    /* A backward function also takes what the forward one saved. */
    if (starts_with(callee->plan->graph->name, "__backward") &&
        !flow_join(running->flow, &arguments.any, running->inside))
        return false;
    return replay_graph(running->replay, callee->plan, callee, &arguments, limit, &returned) &&
           join_results(running, callee->plan, &returned, joined) &&
           flow_join(running->flow, &running->computed, *joined);
}

/* Runs the functions that were traced before a step which reads a nested call's output. */
static bool run_call(struct running *running, size_t step, struct flow_value *output) {
    const uint32_t limit = MIN(running->next_traces[step], running->limit);
    struct flow_value joined = irrelevant();
    bool has_run = false;
    for (struct activation *callee; (callee = next_callee(running->replay, limit));
         has_run = true) {
        if (!run_callee(running, callee, limit, &joined))
            return false;
    }
    if (has_run)
        running->last_returned = joined;
    *output = running->last_returned;
    /* A function with no traces may have done anything with what it was given. */
    return has_run || output->state != STATE_GAP ||
           flow_join(running->flow, output, running->computed);
}

static bool gather(struct running *running, size_t at, struct flow_value *inputs) {
    const struct plan *plan = running->plan;
    const struct plan_step *step = &plan->steps[at];
    for (size_t i = 0; i < step->node->input_count; i++) {
        const uint32_t input = step->inputs[i];
        if (!is_from_call(plan, input)) {
            inputs[i] = input < step->first_value ? running->values[input]
                                                  : plain_value(STATE_GAP, GAP_LOST);
            continue;
        }
        const uint32_t call = INPUT_FROM_CALL - input;
        struct flow_value *output = &running->values[plan->value_count + call];
        if (!running->has_called[call] && !run_call(running, at, output))
            return false;
        running->has_called[call] = true;
        inputs[i] = *output;
    }
    return true;
}

/*
 * What nothing reads is a result, unless it is an argument, a gradient that nobody asked for, or a
 * loss that overflows only once it is scaled, which the gradient does not read either.
 */
static bool is_spare(const struct running *running, const struct plan_step *step, uint32_t slot,
                     const struct vertex *vertex) {
    const struct plan *plan = running->plan;
    /* The library's own old-style functions do not mark what they return, and work in log space. */
    if (running->replay->depth > 1 && !plan->result_count && plan->role == ROLE_FUNCTION &&
        !vertex->has_nan_or_plus_inf)
        return true;
    const bool is_dead_gradient =
        !plan->has_inner_functions && !plan->call_count && strstr(step->node->name, "gradient");
    const bool is_scaled_loss = plan->tests_values && vertex->inputs == STATE_HEALTHY &&
                                vertex->kinds & SEEK_INF && text_is(step->node->op, "Mul");
    return (plan->graph->name &&
            (step->kind == STEP_PLACEHOLDER || is_dead_gradient || is_scaled_loss)) ||
           (slot && (step->traits.flags & TRAIT_SIDE_OUTPUTS));
}

static enum gap gap_of(const struct running *running, const struct plan_step *step) {
    return step->is_traced ? GAP_LOST : running->flow->is_filtered ? GAP_FILTER : GAP_NONE;
}

static bool run_op(struct running *running, const struct plan_step *step, struct op_run run) {
    struct flow *flow = running->flow;
    bool has_trace = false;
    for (uint32_t slot = 0; slot < step->value_count; slot++)
        has_trace |= running->traces[step->first_value + slot] != NONE;
    struct flow_value unused;
    for (uint32_t slot = 0; slot < MAX(step->value_count, 1); slot++) {
        struct flow_value *output =
            step->value_count ? &running->values[step->first_value + slot] : &unused;
        run.item = step->value_count ? running->traces[step->first_value + slot] : NONE;
        run.slot = slot;
        *output = irrelevant();
        /* Beside a traced output, one with no trace is an index; or a list, which may hold more. */
        if (has_trace && run.item == NONE && !starts_with(step->node->op, "TensorList"))
            continue;
        if (!flow_apply(flow, &run, output))
            return false;
        if (output->state == STATE_BAD && !(run.item == NONE && (run.traits.flags & TRAIT_PASSES)))
            flow_vertex(flow, *output)->is_spare |=
                is_spare(running, step, slot, flow_vertex(flow, *output));
        if (run.item != NONE && (run.traits.flags & TRAIT_PASSES))
            output->variable = run.variable;
    }
    return true;
}

static struct op_run op_run_of(const struct running *running, const struct plan_step *step,
                               const struct flow_value *inputs, size_t count) {
    return (struct op_run){.place = {step->node->name, step->node->op, step->node->source},
                           .traits = step->traits,
                           .gap = gap_of(running, step),
                           .variable = count ? inputs[0].variable : 0,
                           .inputs = inputs,
                           .input_count = count};
}

/* A captured tensor's placeholder is named CONSUMER/PRODUCER. The longest name that fits wins. */
static const struct flow_value *captured_argument(const struct arguments *arguments,
                                                  const char *name) {
    const struct flow_value *best = NULL;
    size_t best_size = 0;
    const size_t size = strlen(name);
    for (size_t i = 0; i < arguments->count; i++) {
        const char *producer = arguments->captured_by->inputs[i].node;
        const size_t tail = strlen(producer);
        if (tail > size || tail < best_size || !text_is(name + size - tail, producer) ||
            (tail < size && name[size - tail - 1] != '/'))
            continue;
        /* The name has no slot, so two outputs of one op cannot be told apart. */
        best = tail == best_size ? NULL : &arguments->values[i];
        best_size = tail;
    }
    return best;
}

static bool run_placeholder(struct running *running, const struct plan_step *step) {
    const struct arguments *arguments = running->arguments;
    const uint32_t number = running->placeholders++;
    const struct flow_value *bound = arguments->captured_by
                                         ? captured_argument(arguments, step->node->name)
                                     : number < arguments->count ? &arguments->values[number]
                                                                 : NULL;
    struct flow_value argument = bound ? *bound : arguments->any;
    if (!bound || bound->is_loose)
        argument.variable = (uintptr_t)step->node;
    struct op_run run = op_run_of(running, step, &argument, 1);
    run.traits.flags |= TRAIT_PASSES;
    return run_op(running, step, run);
}

/* An iterator gives what its pipeline made, some time before. */
static bool run_feed(struct running *running, const struct plan_step *step) {
    const struct flow_value batch = running->replay->batch;
    struct op_run run = op_run_of(running, step, &batch, batch.state == STATE_BAD);
    run.traits.index_inputs = 0;
    return run_op(running, step, run);
}

/* Where the op runs again in a later activation, only its neighbours' traces tell its parts apart.
 */
static uint32_t limit_for_parts(struct running *running, size_t at) {
    const struct activation *next = activation_peek(running->plan, running->limit);
    if (!next)
        return running->limit;
    /* If an activation starts with a trace of its own, its parts lie before the next one's. */
    const bool starts_earlier = running->next_traces[0] != running->next_traces[at];
    return starts_earlier || running->next_traces[at] == NONE ? next->first
                                                              : running->next_traces[at];
}

static bool is_condition(const struct plan *part, const struct plan *other) {
    /* Of a loop's two parts, the condition is the one that returns just one value. */
    return other ? part->result_count < other->result_count : part->result_count <= 1;
}

/* `activation` is the part's next, or NULL. What follows the one after it is not of this turn. */
static uint32_t limit_of_turn(const struct plan *part, const struct activation *activation,
                              uint32_t limit) {
    const bool has_next = activation && part->taken + 1 < part->activations.count;
    return has_next ? MIN(part->activations.items[part->taken + 1]->first, limit) : limit;
}

static bool run_iteration(struct running *running, struct plan *part, struct activation *activation,
                          struct arguments *arguments, uint32_t limit, struct flow_value *carried,
                          struct flow_value *saved) {
    struct returned returned;
    if (!replay_graph(running->replay, part, activation, arguments,
                      limit_of_turn(part, activation, limit), &returned))
        return false;
    for (size_t i = 0; carried && i < MIN(part->result_count, arguments->count); i++)
        carried[i] = returned.results[i];
    free(returned.results);
    return flow_join(running->flow, saved, returned.anything);
}

static bool lies_inside(const struct activation *activation, const struct plan *part,
                        uint32_t limit) {
    const struct plan *outer =
        activation && activation->first < limit ? activation->plan->outer : NULL;
    while (outer && outer != part)
        outer = outer->outer;
    return outer != NULL;
}

/* A body whose floating-point ops are all in functions or branches has no traces itself. */
static bool has_work_inside(struct replay *replay, const struct plan *part, uint32_t limit) {
    const struct activations *activations = replay->activations;
    while (replay->next_waiting < activations->all.count &&
           activations->all.items[replay->next_waiting]->is_taken)
        replay->next_waiting++;
    return lies_inside(next_callee(replay, limit), part, limit) ||
           (replay->next_waiting < activations->all.count &&
            lies_inside(activations->all.items[replay->next_waiting], part, limit));
}

static bool run_loop(struct running *running, size_t at, struct flow_value *carried,
                     struct flow_value *saved) {
    const struct plan_step *step = &running->plan->steps[at];
    struct plan *body = step->parts, *condition = body ? body->next_part : NULL;
    if (body && is_condition(body, condition)) {
        condition = body;
        body = body->next_part;
    }
    struct arguments arguments = {
        .values = carried, .count = step->node->input_count, .any = irrelevant()};
    const uint32_t limit = limit_for_parts(running, at);
    for (bool more = true; more;) {
        struct activation *test = condition ? activation_peek(condition, limit) : NULL;
        if (test && !run_iteration(running, condition, test, &arguments, limit, NULL, saved))
            return false;
        struct activation *turn = body ? activation_peek(body, limit) : NULL;
        const size_t taken = running->replay->taken;
        more = turn || (body && has_work_inside(running->replay, body, limit));
        if (more && !run_iteration(running, body, turn, &arguments, limit, carried, saved))
            return false;
        more &= running->replay->taken != taken;
    }
    return true;
}

/* In a filtered run, a loop or branch with no traces may have run all the same. */
static bool pass_unseen(struct running *running, const struct plan_step *step,
                        const struct flow_value *inputs) {
    struct op_run run = op_run_of(running, step, inputs, step->node->input_count);
    run.item = NONE;
    struct flow_value output;
    if (!flow_apply(running->flow, &run, &output))
        return false;
    for (uint32_t slot = 0; slot < step->value_count; slot++)
        running->values[step->first_value + slot] = output;
    return true;
}

static bool run_while(struct running *running, size_t at, struct flow_value *inputs) {
    const struct plan_step *step = &running->plan->steps[at];
    struct flow_value saved = irrelevant();
    const uint64_t work = running->replay->work;
    const size_t vertices_before = running->flow->vertices.count;
    if (!run_loop(running, at, inputs, &saved))
        return false;
    if (running->replay->work == work && (running->flow->is_filtered || !step->parts))
        return pass_unseen(running, step, inputs);
    for (uint32_t slot = 0; slot < step->value_count; slot++)
        running->values[step->first_value + slot] =
            slot < step->node->input_count ? inputs[slot] : saved;
    running->values[step->first_value + step->value_count - 1] = saved;
    /* A function must carry all of a loop's state to the end, wanted or not. */
    for (size_t i = 0; running->plan->graph->name && i < step->node->input_count; i++) {
        if (inputs[i].state == STATE_BAD && inputs[i].vertex >= vertices_before)
            flow_vertex(running->flow, inputs[i])->is_spare = true;
    }
    return flow_join(running->flow, &running->inside, saved);
}

static bool run_if(struct running *running, size_t at, const struct flow_value *inputs) {
    struct flow *flow = running->flow;
    const struct plan_step *step = &running->plan->steps[at];
    const uint32_t limit = limit_for_parts(running, at);
    struct arguments arguments = {inputs, step->node->input_count, irrelevant(), step->node};
    struct activation *taken = NULL;
    struct plan *branch = NULL;
    for (struct plan *part = step->parts; part; part = part->next_part) {
        struct activation *next = activation_peek(part, taken ? taken->first : limit);
        if (next || (!branch && has_work_inside(running->replay, part, limit))) {
            taken = next;
            branch = part;
        }
    }
    bool is_test = false;
    for (size_t i = 0; i < arguments.count; i++) {
        struct vertex *offered = flow_vertex(flow, inputs[i]);
        if (offered && (branch || offered->is_tested)) {
            offered->is_consumed = true;
            offered->is_skipped |= offered->is_tested;
            is_test |= offered->is_tested;
        }
        if (!flow_join(flow, &arguments.any, inputs[i]))
            return false;
    }
    /* A branch with no traces that is handed tested values is the one that skips the step. */
    if (!branch && !is_test)
        return pass_unseen(running, step, inputs);
    struct returned returned = {.anything = irrelevant()};
    if (branch && !replay_graph(running->replay, branch, taken, &arguments,
                                limit_of_turn(branch, taken, limit), &returned))
        return false;
    for (uint32_t slot = 0; slot < step->value_count; slot++)
        running->values[step->first_value + slot] =
            branch && slot < branch->result_count && slot + 1 < step->value_count
                ? returned.results[slot]
                : returned.anything;
    free(returned.results);
    return flow_join(flow, &running->inside, returned.anything);
}

static bool run_gathered(struct running *running, size_t at, struct flow_value *inputs) {
    const struct plan_step *step = &running->plan->steps[at];
    if (step->kind == STEP_WHILE)
        return run_while(running, at, inputs);
    if (step->kind == STEP_IF)
        return run_if(running, at, inputs);
    struct op_run run = op_run_of(running, step, inputs, step->node->input_count);
    if (step->kind == STEP_LOOP_EDGE) { /* the way back round a tf.Session's loop is not recorded */
        run.traits.flags = 0;
        run.gap = GAP_LOST;
    }
    return run_op(running, step, run);
}

static bool run_step(struct running *running, size_t at) {
    const struct plan_step *step = &running->plan->steps[at];
    if (step->kind == STEP_PLACEHOLDER)
        return run_placeholder(running, step);
    if (step->traits.flags & TRAIT_FEED)
        return run_feed(running, step);
    struct flow_value few[8];
    const size_t count = step->node->input_count;
    struct flow_value *inputs = count <= COUNT_OF(few) ? few : calloc(count, sizeof *inputs);
    if (!inputs)
        return out_of_memory(running->flow->error);
    const bool ok = gather(running, at, inputs) && run_gathered(running, at, inputs);
    if (inputs != few)
        free(inputs);
    return ok;
}

static bool run_steps(struct running *running) {
    struct replay *replay = running->replay;
    const struct plan *plan = running->plan;
    for (size_t at = 0; at < plan->graph->nodes.count; at++) {
        const struct plan_step *step = &plan->steps[at];
        if (!run_step(running, at))
            return false;
        for (uint32_t slot = 0; slot < step->value_count; slot++) {
            const struct flow_value value = running->values[step->first_value + slot];
            /* What came in loosely is there already, or is a handle. */
            const bool is_echo = value.is_loose && step->kind != STEP_PLACEHOLDER;
            if (!is_echo && !flow_join(running->flow, &running->computed, value))
                return false;
        }
    }
    /* Calls whose results nothing reads, such as an optimizer's updates. */
    const struct activation *next = activation_peek(running->plan, running->limit);
    const uint32_t limit = next ? next->first : running->limit;
    struct flow_value unread = irrelevant();
    for (struct activation *callee;
         (callee = next_callee(replay, limit)) &&
         (callee->plan->outer == plan || replay->takes_all == replay->depth);) {
        if (!run_callee(running, callee, limit, &unread))
            return false;
    }
    return true;
}

static void place_traces(struct running *running, const struct activation *activation) {
    const struct plan *plan = running->plan;
    const struct trace_link *links = running->replay->activations->links.items;
    const size_t step_count = plan->graph->nodes.count;
    memset(running->traces, 0xff, (plan->value_count + step_count + 1) * sizeof *running->traces);
    for (uint32_t link = activation ? activation->latest_link : NONE; link != NONE;
         link = links[link].earlier) {
        const struct site *site = running->flow->history->items.items[links[link].item].site;
        const struct plan_step *step = &plan->steps[site->node->position];
        if ((uint32_t)site->name->slot < step->value_count)
            running->traces[step->first_value + (uint32_t)site->name->slot] = links[link].item;
        running->next_traces[site->node->position] = links[link].item;
    }
    for (size_t at = step_count; at--;) {
        if (running->next_traces[at] == NONE)
            running->next_traces[at] = running->next_traces[at + 1];
    }
}

bool replay_graph(struct replay *replay, struct plan *plan, struct activation *activation,
                  const struct arguments *arguments, uint32_t limit, struct returned *returned) {
    struct flow *flow = replay->flow;
    const size_t step_count = plan->graph->nodes.count;
    if (activation) {
        /* A caller's traces may run ahead, so what lies among the activation's own is in reach. */
        limit = MAX(limit, replay->activations->links.items[activation->latest_link].item);
        activation->is_taken = true;
        replay->taken++;
    }
    replay->work += step_count + 1;
    if (replay->depth == DEEPEST_CALL)
        return FAIL(flow->error, FAULT_FATAL, "functions are nested more than %d deep",
                    DEEPEST_CALL);
    if (replay->work > MOST_WORK)
        return FAIL(flow->error, FAULT_FATAL, "there are more than %" PRIu64 " ops to replay",
                    MOST_WORK);
    struct running running = {
        .replay = replay,
        .flow = flow,
        .plan = plan,
        .arguments = arguments,
        .limit = limit,
        .traces = calloc(plan->value_count + step_count + 1, sizeof *running.traces),
        .values = calloc((size_t)plan->value_count + plan->call_count + 1, sizeof *running.values),
        .has_called = calloc((size_t)plan->call_count + 1, sizeof *running.has_called),
        .computed = irrelevant(),
        .inside = irrelevant(),
        .last_returned = plain_value(STATE_GAP, GAP_FUNCTION),
    };
    returned->results = calloc((size_t)plan->result_count + 1, sizeof *returned->results);
    bool ok = (running.traces && running.values && running.has_called && returned->results) ||
              out_of_memory(flow->error);
    if (ok) {
        running.next_traces = running.traces + plan->value_count;
        place_traces(&running, activation);
        plan->is_running = true;
        replay->depth++;
        ok = run_steps(&running) && flow_join(flow, &running.inside, running.computed);
        replay->depth--;
        plan->is_running = false;
    }
    for (uint32_t i = 0; ok && i < plan->result_count; i++)
        returned->results[i] = running.values[plan->results[i]];
    returned->anything = running.inside;
    free(running.traces);
    free(running.values);
    free(running.has_called);
    if (!ok)
        free(returned->results);
    return ok;
}
