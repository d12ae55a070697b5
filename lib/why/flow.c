#include "why/flow.h"

struct variable {
    uint64_t key;
    struct flow_value value; /* bad; or how the last write's inputs were */
    uint32_t writer;
};

static bool add_vertex(struct flow *flow, uint32_t item, uint32_t *number) {
    const struct vertex vertex = {.item = item, .absorber = NONE, .writer = NONE};
    if (flow->vertices.count >= INT32_MAX || flow->operands.count >= INT32_MAX)
        return FAIL(flow->error, FAULT_FATAL, "there are more than %d bad values to follow",
                    INT32_MAX);
    *number = (uint32_t)flow->vertices.count;
    return ARRAY_PUSH(flow->vertices, vertex, flow->error);
}

static struct flow_value bad_value(uint32_t item, uint32_t vertex, bool is_loose) {
    return (struct flow_value){
        .item = item, .vertex = vertex, .state = STATE_BAD, .is_loose = is_loose};
}

bool flow_value_of(struct flow *flow, uint32_t number, struct flow_value *value) {
    struct item *item = &flow->history->items.items[number];
    if (item->health == HEALTH_BAD && item->vertex == NONE) {
        if (!add_vertex(flow, number, &item->vertex))
            return false;
        struct vertex *vertex = &flow->vertices.items[item->vertex];
        vertex->kinds = item->kinds;
        vertex->has_nan_or_plus_inf = !item->has_only_minus_inf;
        vertex->inputs = STATE_GAP; /* until its op is applied */
        vertex->gap = GAP_NO_GRAPH;
    }
    if (item->vertex != NONE)
        *value = bad_value(number, item->vertex, false);
    else if (item->health == HEALTH_GOOD)
        *value = plain_value(STATE_HEALTHY, GAP_NONE);
    else if (item->health == HEALTH_UNKNOWN)
        *value = plain_value(STATE_GAP, GAP_MODE);
    else if (item->health == HEALTH_OPAQUE && flow->is_filtered && item->site->kind == KIND_EAGER)
        *value = plain_value(STATE_GAP, GAP_FILTER);
    else
        *value = plain_value(STATE_IRRELEVANT, GAP_NONE);
    value->item = number;
    return true;
}

bool flow_join(struct flow *flow, struct flow_value *joined, struct flow_value value) {
    if (value.state != STATE_BAD) {
        if (value.state > joined->state)
            *joined = plain_value(value.state, value.gap);
        joined->is_loose = true;
        return true;
    }
    const struct flow_value both[] = {value, *joined};
    const struct op_run run = {
        .traits = {TRAIT_MOVES, 0}, .item = NONE, .inputs = both, .input_count = 2};
    const bool was_consumed = flow_vertex(flow, value)->is_consumed;
    if (!flow_apply(flow, &run, joined))
        return false;
    /* It counts as read only when something recorded reads the join. */
    flow_vertex(flow, value)->is_consumed = was_consumed;
    flow_vertex(flow, *joined)->is_uncertain = flow_vertex(flow, *joined)->is_spare = true;
    joined->is_loose = true;
    return true;
}

struct flow_value flow_variable(const struct flow *flow, uint64_t key) {
    const struct variable *variable = map_get(&flow->variables, &key, sizeof key);
    return variable && variable->value.state == STATE_BAD ? variable->value
                                                          : plain_value(STATE_IRRELEVANT, GAP_NONE);
}

static struct variable *variable_of(struct flow *flow, uint64_t key) {
    struct variable *variable = map_get(&flow->variables, &key, sizeof key);
    if (variable)
        return variable;
    variable = ARENA_NEW(&flow->arena, struct variable, flow->error);
    if (!variable)
        return NULL;
    *variable = (struct variable){key, plain_value(STATE_GAP, GAP_LOST), NONE};
    return map_put(&flow->variables, &variable->key, sizeof key, variable, flow->error) ? variable
                                                                                        : NULL;
}

/* An op's data inputs, and after them the variable that it reads or updates. */
struct inputs {
    const struct op_run *run;
    struct flow_value stored;
};

static size_t count_of(const struct inputs *inputs) {
    return inputs->run->input_count + 1;
}

static struct flow_value input_at(const struct inputs *inputs, size_t i) {
    const struct op_run *run = inputs->run;
    if (i == run->input_count)
        return inputs->stored;
    return is_data_input(run->traits, i, run->input_count)
               ? run->inputs[i]
               : plain_value(STATE_IRRELEVANT, GAP_NONE);
}

/* Of two bad ones, the one that is surely an input. */
static struct flow_value worst_of(const struct inputs *inputs) {
    struct flow_value worst = plain_value(STATE_IRRELEVANT, GAP_NONE);
    for (size_t i = 0; i < count_of(inputs); i++) {
        const struct flow_value input = input_at(inputs, i);
        if (input.state > worst.state || (input.state == worst.state && worst.is_loose))
            worst = input;
    }
    return worst;
}

/* A join is read loosely; so is everything in it, once. */
static bool consume(struct flow *flow, uint32_t number, uint32_t absorber) {
    ARRAY(uint32_t) pending = {0};
    bool ok = true;
    for (bool more = true; ok && more;) {
        struct vertex *vertex = &flow->vertices.items[number];
        const bool opens = vertex->item == NONE && vertex->is_spare && !vertex->is_read;
        vertex->is_consumed = vertex->is_read = true;
        if (vertex->absorber == NONE)
            vertex->absorber = absorber;
        for (uint32_t i = 0; ok && opens && i < vertex->operand_count; i++) {
            const uint32_t operand = flow->operands.items[vertex->first_operand + i].vertex;
            ok = operand == NONE || ARRAY_PUSH(pending, operand, flow->error);
        }
        more = pending.count > 0;
        if (more)
            number = pending.items[--pending.count];
    }
    free(pending.items);
    return ok;
}

/* A comparison or an argmax makes good use of an infinity or a constant, but not of a NaN. */
static bool absorb(struct flow *flow, const struct inputs *inputs, bool is_float) {
    const unsigned traits = inputs->run->traits.flags;
    for (size_t i = 0; i < inputs->run->input_count; i++) {
        const struct flow_value input =
            traits & TRAIT_SHAPE ? inputs->run->inputs[i] : input_at(inputs, i);
        struct vertex *vertex = flow_vertex(flow, input);
        if (!vertex)
            continue;
        vertex->is_tested |= (traits & TRAIT_TESTS) != 0;
        vertex->is_compared |= !is_float && !(traits & (TRAIT_SHAPE | TRAIT_TESTS));
        const bool uses_values = !(traits & (TRAIT_SHAPE | TRAIT_TESTS));
        const bool uses_infinity = vertex->kinds == SEEK_INF && !(traits & TRAIT_CONVERTS);
        if ((vertex->is_constant || (uses_values && (is_float || uses_infinity))) &&
            !consume(flow, input.vertex, input.is_loose ? NONE : inputs->run->item))
            return false;
    }
    return true;
}

static bool connect(struct flow *flow, const struct inputs *inputs, uint32_t number) {
    const struct op_run *run = inputs->run;
    const struct flow_value worst = worst_of(inputs);
    struct vertex vertex = flow->vertices.items[number];
    vertex.traits = run->traits.flags;
    vertex.inputs = worst.state;
    vertex.gap = worst.gap;
    vertex.is_constant = (run->traits.flags & TRAIT_CONSTANT) ||
                         ((run->traits.flags & TRAIT_MOVES) && worst.state == STATE_BAD);
    vertex.first_operand = (uint32_t)flow->operands.count;
    vertex.operand_count = 0;
    vertex.is_batch = (run->traits.flags & TRAIT_FEED) && !(run->traits.flags & TRAIT_MOVES);
    for (size_t i = 0; i < count_of(inputs); i++) {
        const struct flow_value input = input_at(inputs, i);
        const struct vertex *bad = flow_vertex(flow, input);
        if (i == run->input_count && !bad)
            break;
        const struct operand operand = {input.item, bad ? input.vertex : NONE};
        if (!ARRAY_PUSH(flow->operands, operand, flow->error))
            return false;
        vertex.operand_count++;
        vertex.has_unknown_input |= input.state == STATE_EXTERNAL || input.state == STATE_GAP;
        if (!bad)
            continue;
        vertex.is_constant &= bad->is_constant;
        vertex.is_batch |= bad->is_batch && bad->item == NONE && (run->traits.flags & TRAIT_MOVES);
        vertex.kinds |= vertex.item == NONE ? bad->kinds : 0;
        vertex.has_nan_or_plus_inf |= vertex.item == NONE && bad->has_nan_or_plus_inf;
        vertex.is_tested |= bad->is_tested && (run->traits.flags & TRAIT_MOVES);
        if (vertex.item == NONE)
            flow->vertices.items[input.vertex].is_consumed = true;
        else if (!consume(flow, input.vertex, NONE))
            return false;
    }
    flow->vertices.items[number] = vertex;
    return true;
}

static bool apply_unrecorded(struct flow *flow, const struct inputs *inputs,
                             struct flow_value *output) {
    const struct op_run *run = inputs->run;
    const unsigned traits = run->traits.flags;
    const struct flow_value worst = worst_of(inputs);
    if ((traits & TRAIT_PASSES) && run->input_count) {
        *output = run->inputs[0];
    } else if (worst.state == STATE_BAD) {
        uint32_t number;
        if (!add_vertex(flow, NONE, &number) || !connect(flow, inputs, number))
            return false;
        flow->vertices.items[number].is_uncertain = worst.is_loose || !(traits & TRAIT_MOVES);
        flow->vertices.items[number].is_spare = worst.is_loose;
        *output = bad_value(NONE, number, worst.is_loose);
        if (run->item != NONE)
            flow->history->items.items[run->item].vertex = number;
    } else if ((traits & TRAIT_MOVES) && !(traits & TRAIT_READS) && run->input_count) {
        *output = plain_value(worst.state, worst.gap);
    } else if (traits & (TRAIT_FEED | TRAIT_CONSTANT) &&
               (run->gap == GAP_FILTER || traits & TRAIT_FEED) && run->gap != GAP_LOST) {
        *output = plain_value(STATE_EXTERNAL, GAP_NONE);
    } else {
        *output = plain_value(run->gap ? STATE_GAP : STATE_IRRELEVANT, run->gap);
    }
    return true;
}

static bool is_same_place(struct op_place a, struct op_place b) {
    return a.node == b.node && a.source == b.source;
}

static bool note_write(struct flow *flow, const struct inputs *inputs, struct variable *variable,
                       struct flow_value output) {
    const struct op_run *run = inputs->run;
    const struct flow_value worst = worst_of(inputs);
    struct vertex *vertex = flow_vertex(flow, output);
    if (variable->writer == NONE ||
        !is_same_place(flow->writers.items[variable->writer], run->place)) {
        variable->writer = (uint32_t)flow->writers.count;
        if (!ARRAY_PUSH(flow->writers, run->place, flow->error))
            return false;
    }
    if (!vertex) {
        /* An update can overflow or divide by zero by itself; an assignment stores what it is
         * given. */
        if ((run->traits.flags & TRAIT_OVERWRITES) || worst.state == STATE_GAP)
            variable->value = plain_value(worst.state, worst.gap);
        else if (!flow->is_truncated ||
                 variable->value.gap != GAP_LOST) /* else it may have been bad before */
            variable->value = plain_value(STATE_HEALTHY, GAP_NONE);
        return true;
    }
    vertex->writer = variable->writer;
    vertex->is_result = !output.is_loose;
    variable->value = output;
    if (!output.is_loose)
        flow->spoiled = output;
    return true;
}

static void note_read(struct flow *flow, const struct op_run *run, struct variable *variable,
                      struct flow_value output) {
    struct vertex *vertex = flow_vertex(flow, output);
    if (vertex && run->item != NONE) {
        vertex->writer = variable->writer;
        if (variable->value.state != STATE_BAD)
            variable->value = output;
    } else if (output.state == STATE_HEALTHY &&
               (variable->value.state != STATE_BAD || variable->value.is_loose)) {
        variable->value = plain_value(STATE_HEALTHY, GAP_NONE);
    }
}

static bool apply(struct flow *flow, const struct inputs *inputs, struct flow_value *output) {
    const struct op_run *run = inputs->run;
    const enum health health =
        run->item == NONE ? HEALTH_OPAQUE : flow->history->items.items[run->item].health;
    if (health == HEALTH_BAD)
        return flow_value_of(flow, run->item, output) && connect(flow, inputs, output->vertex);
    if (health == HEALTH_GOOD || health == HEALTH_NOT_FLOAT)
        return absorb(flow, inputs, health == HEALTH_GOOD) &&
               flow_value_of(flow, run->item, output);
    if (run->traits.flags & TRAIT_NOT_FLOAT) {
        *output = plain_value(STATE_IRRELEVANT, GAP_NONE);
        return absorb(flow, inputs, false);
    }
    return apply_unrecorded(flow, inputs, output);
}

/* What comes out may be anything that went in. The output of putting it in tells nothing. */
static bool apply_to_stash(struct flow *flow, struct inputs *inputs, struct variable *stash,
                           struct flow_value *output) {
    const struct op_run *run = inputs->run;
    if (run->traits.flags & TRAIT_READS) {
        inputs->stored = stash->value;
        return apply(flow, inputs, output);
    }
    const struct flow_value put = worst_of(inputs);
    *output = plain_value(STATE_IRRELEVANT, GAP_NONE);
    if (run->item != NONE && flow->history->items.items[run->item].health == HEALTH_BAD) {
        if (!apply(flow, inputs, output))
            return false;
        flow_vertex(flow, *output)->is_spare = true;
    }
    if (put.state == STATE_BAD)
        flow_vertex(flow, put)->is_consumed = true;
    return flow_join(flow, &stash->value, put);
}

bool flow_apply(struct flow *flow, const struct op_run *run, struct flow_value *output) {
    const unsigned traits = run->traits.flags;
    struct inputs inputs = {run, plain_value(STATE_IRRELEVANT, GAP_NONE)};
    struct op_run narrowed;
    if ((traits & TRAIT_PER_SLOT) && run->slot < run->input_count) {
        narrowed = *run;
        narrowed.inputs += run->slot;
        narrowed.input_count = 1;
        inputs.run = &narrowed;
    }
    if (!(traits & (TRAIT_READS | TRAIT_WRITES | TRAIT_STASH)))
        return apply(flow, &inputs, output);
    struct variable *variable = variable_of(flow, run->variable);
    if (!variable)
        return false;
    if (traits & TRAIT_STASH)
        return apply_to_stash(flow, &inputs, variable, output);
    if ((traits & TRAIT_READS) ||
        (!(traits & TRAIT_OVERWRITES) && variable->value.state == STATE_BAD))
        inputs.stored = variable->value;
    if (!apply(flow, &inputs, output))
        return false;
    if (traits & TRAIT_WRITES)
        return note_write(flow, &inputs, variable, *output);
    note_read(flow, run, variable, *output);
    return true;
}

bool flow_link(struct flow *flow) {
    struct history *history = flow->history;
    flow->spoiled = plain_value(STATE_IRRELEVANT, GAP_NONE);
    if (!(history_is_v1(history) ? flow_link_v1(flow) : flow_link_v2(flow)))
        return false;
    /* Whatever no linker came to, as where the graph is lost, stands alone. */
    struct flow_value unused;
    for (uint32_t i = 0; i < history->items.count; i++) {
        if (history->items.items[i].health == HEALTH_BAD && !flow_value_of(flow, i, &unused))
            return false;
    }
    return true;
}

void flow_release(struct flow *flow) {
    free(flow->vertices.items);
    free(flow->operands.items);
    free(flow->writers.items);
    map_release(&flow->variables);
    trait_cache_release(&flow->trait_cache);
    arena_release(&flow->arena);
}
