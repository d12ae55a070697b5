/*
 * Calls and functional control flow, in terms of Switch, Merge and frames. A gate's one output is a
 * token. It goes through each branch and round each loop, so that they need no value of their own.
 */
#include <stdio.h>

#include "engine/lower.h"
#include "graph/message.h"

/* A task that is being replaced: its old inputs, and the gate that waits for them. */
struct lowered {
    const struct scope *scope;
    struct task *task, *gate;
    const struct port *inputs;
    size_t input_count;
};

static const struct function *function_in(const struct lowered *lowered, const char *key) {
    const Pb__AttrValue *attr = node_def_attr(lowered->task->definition, key);
    return find_function(lowered->scope, lowered->task,
                         attr && attr->kind_case == PB__ATTR_VALUE__KIND_FUNC ? attr->func : NULL);
}

static size_t result_count(const struct function *function) {
    return function->definition->signature->n_output_arg;
}

static struct task *plumb(const struct lowered *lowered, const char *role, size_t number,
                          const char *op, size_t output_count) {
    char name[64];
    snprintf(name, sizeof name, "_%s_%zu", role, number);
    return add_plumbing(lowered->scope, lowered->task, name, op, output_count);
}

/* The same, with a first input. */
static struct task *pipe_from(const struct lowered *lowered, const char *role, size_t number,
                              const char *op, struct port source) {
    const size_t outputs = text_is(op, "Switch") || text_is(op, "Merge") ? 2 : 1;
    struct task *task = source.task ? plumb(lowered, role, number, op, outputs) : NULL;
    return add_input(lowered->scope, task, source.task, source.slot) ? task : NULL;
}

static struct port port_of(struct task *task, size_t slot) {
    return (struct port){task, (uint32_t)slot, false};
}

static bool lower_call(const struct lowered *lowered, const struct function *function) {
    return inline_function(lowered->scope,
                           &(struct inlining){function, lowered->task, "", lowered->inputs,
                                              lowered->input_count, lowered->gate, lowered->task});
}

/* Each of `merges` takes one result of every branch, and the first takes the token. */
static bool add_branch(const struct lowered *lowered, struct port token, const char *role,
                       const struct function *function, struct task **merges, size_t count) {
    const struct scope *scope = lowered->scope;
    if (!function)
        return false;
    if (result_count(function) + 1 != count)
        return FAIL_TASK(lowered->task, scope->lowering->error,
                         "its branches differ in their number of results");
    struct task *pivot = pipe_from(lowered, "pivot", token.slot, "Identity", token);
    struct task *end = plumb(lowered, "branch", token.slot, "IdentityN", count);
    bool ok = add_input(scope, end, pivot, 0) &&
              inline_function(scope,
                              &(struct inlining){function, lowered->task, role, lowered->inputs + 1,
                                                 lowered->input_count - 1, pivot, end});
    for (size_t i = 0; ok && i < count; i++)
        ok = add_input(scope, merges[i], end, i);
    return ok;
}

static struct task **add_merges(const struct lowered *lowered, const struct function *function) {
    const struct scope *scope = lowered->scope;
    struct task **merges =
        function ? arena_array(&scope->lowering->plan->arena, result_count(function) + 1,
                               sizeof(struct task *), scope->lowering->error)
                 : NULL;
    for (size_t i = 0; merges && i <= result_count(function); i++) {
        merges[i] = plumb(lowered, "merge", i, "Merge", 2);
        if (!(i ? add_input(scope, lowered->task, merges[i], 0)
                : add_control(scope, lowered->task, merges[i])))
            return NULL;
    }
    return merges;
}

static bool lower_if(const struct lowered *lowered) {
    const struct function *then = function_in(lowered, "then_branch");
    struct task **merges = add_merges(lowered, then);
    struct task *test = merges ? pipe_from(lowered, "test", 0, "ToBool", lowered->inputs[0]) : NULL;
    struct task *fork =
        test ? pipe_from(lowered, "switch", 0, "Switch", port_of(lowered->gate, 0)) : NULL;
    return add_input(lowered->scope, fork, test, 0) &&
           add_branch(lowered, port_of(fork, 1), "then", then, merges, result_count(then) + 1) &&
           add_branch(lowered, port_of(fork, 0), "else", function_in(lowered, "else_branch"),
                      merges, result_count(then) + 1);
}

static bool lower_case(const struct lowered *lowered) {
    const struct scope *scope = lowered->scope;
    const Pb__AttrValue *attr = node_def_attr(lowered->task->definition, "branches");
    if (!attr || attr->kind_case != PB__ATTR_VALUE__KIND_LIST || !attr->list->n_func)
        return FAIL_TASK(lowered->task, scope->lowering->error, "it has no branches");
    const struct function *first = find_function(scope, lowered->task, attr->list->func[0]);
    struct task **merges = add_merges(lowered, first);
    struct task *fork = merges ? plumb(lowered, "switch", 0, "_SwitchN", attr->list->n_func) : NULL;
    bool ok = add_input(scope, fork, lowered->gate, 0) &&
              add_input(scope, fork, lowered->inputs[0].task, lowered->inputs[0].slot);
    for (size_t i = 0; ok && i < attr->list->n_func; i++) {
        char role[32];
        snprintf(role, sizeof role, "branch%zu", i);
        ok = add_branch(lowered, port_of(fork, i), role,
                        find_function(scope, lowered->task, attr->list->func[i]), merges,
                        result_count(first) + 1);
    }
    return ok;
}

/* The token is variable 0. One that the body returns as it is has only its Enter. */
struct cycle {
    size_t count;
    struct port *tested, *given; /* by variable: what the condition and the body see */
    bool *is_invariant;
};

static bool returns_argument(const struct function *body, size_t number) {
    const Pb__OpDef *signature = body->definition->signature;
    char name[MAX_NAME_SIZE + 16];
    snprintf(name, sizeof name, "%s_RetVal", signature->output_arg[number]->name);
    const struct node *result = graph_find(body->graph, name);
    return result && result->input_count == 1 && number < signature->n_input_arg &&
           text_is(result->inputs[0].node, signature->input_arg[number]->name);
}

static bool enter_variables(const struct lowered *lowered, const struct function *body,
                            struct cycle *cycle) {
    for (size_t i = 0; i < cycle->count; i++) {
        struct task *enter = pipe_from(lowered, "enter", i, "Enter",
                                       i ? lowered->inputs[i - 1] : port_of(lowered->gate, 0));
        if (!add_control(lowered->scope, enter, lowered->gate))
            return false;
        enter->frame_name = lowered->gate->name;
        enter->is_constant = cycle->is_invariant[i] = i && returns_argument(body, i - 1);
        cycle->tested[i] = cycle->given[i] = port_of(
            enter->is_constant ? enter : pipe_from(lowered, "merge", i, "Merge", port_of(enter, 0)),
            0);
        if (!cycle->tested[i].task)
            return false;
    }
    return true;
}

static bool switch_variables(const struct lowered *lowered, struct task *test,
                             struct cycle *cycle) {
    const struct scope *scope = lowered->scope;
    for (size_t i = 0; i < cycle->count; i++) {
        if (cycle->is_invariant[i]) {
            if (!add_input(scope, lowered->task, lowered->inputs[i - 1].task,
                           lowered->inputs[i - 1].slot))
                return false;
            continue;
        }
        struct task *fork = pipe_from(lowered, "switch", i, "Switch", cycle->tested[i]);
        struct task *out = pipe_from(lowered, "exit", i, "Exit", port_of(fork, 0));
        cycle->given[i] = port_of(fork, 1);
        if (!add_input(scope, fork, test, 0) ||
            !(i ? add_input(scope, lowered->task, out, 0) : add_control(scope, lowered->task, out)))
            return false;
    }
    return true;
}

static bool lower_while(const struct lowered *lowered) {
    const struct scope *scope = lowered->scope;
    struct arena *arena = &scope->lowering->plan->arena;
    struct error *error = scope->lowering->error;
    const struct function *condition = function_in(lowered, "cond");
    const struct function *body = condition ? function_in(lowered, "body") : NULL;
    if (!body)
        return false;
    if (result_count(condition) != 1 || result_count(body) != lowered->input_count)
        return FAIL_TASK(lowered->task, error,
                         "its condition or its body has the wrong number of results");
    const size_t count = lowered->input_count + 1;
    struct cycle cycle = {count, arena_array(arena, count, sizeof(struct port), error),
                          arena_array(arena, count, sizeof(struct port), error),
                          arena_array(arena, count, sizeof(bool), error)};
    if (!cycle.tested || !cycle.given || !cycle.is_invariant ||
        !enter_variables(lowered, body, &cycle))
        return false;
    struct task *test = plumb(lowered, "test", 0, "ToBool", 1);
    if (!inline_function(scope,
                         &(struct inlining){condition, lowered->task, "cond", cycle.tested + 1,
                                            count - 1, cycle.tested[0].task, test}) ||
        !switch_variables(lowered, test, &cycle))
        return false;
    struct task *pivot = pipe_from(lowered, "pivot", 0, "Identity", cycle.given[0]);
    struct task *end = plumb(lowered, "body", 0, "IdentityN", count);
    bool ok = add_input(scope, end, pivot, 0) &&
              inline_function(scope, &(struct inlining){body, lowered->task, "body",
                                                        cycle.given + 1, count - 1, pivot, end});
    for (size_t i = 0; ok && i < count; i++)
        ok = cycle.is_invariant[i] ||
             add_input(scope, cycle.tested[i].task,
                       pipe_from(lowered, "next", i, "NextIteration", port_of(end, i)), 0);
    return ok;
}

static bool lower_named_call(const struct lowered *lowered) {
    return lower_call(
        lowered, map_get_text(&lowered->scope->lowering->functions, lowered->task->definition->op));
}

static bool lower_partitioned_call(const struct lowered *lowered) {
    return lower_call(lowered, function_in(lowered, "f"));
}

/* TensorFlow can also derive a gradient as it runs, from rules that no model carries. */
static bool lower_gradient(const struct lowered *lowered) {
    const struct lowering *lowering = lowered->scope->lowering;
    const struct function *function = function_in(lowered, "f");
    if (!function)
        return false;
    const struct function *gradient = map_get_text(&lowering->gradients, function->graph->name);
    return gradient
               ? lower_call(lowered, gradient)
               : FAIL_TASK(lowered->task, lowering->error,
                           "the model has no gradient function for '%s'", function->graph->name);
}

struct flow_op {
    bool (*lower)(const struct lowered *lowered);
};

static const struct flow_op calling = {lower_partitioned_call}, choosing = {lower_if},
                            selecting = {lower_case}, repeating = {lower_while},
                            differentiating = {lower_gradient};

/* They have no kernels. */
const struct op_family function_ops = {
    "Functions",
    (const struct op[]){
        {"BatchFunction", .aid = &calling},
        {"Case", .inputs = 1, .aid = &selecting, .has_effect = true},
        {"If", .inputs = 1, .aid = &choosing, .has_effect = true},
        {"PartitionedCall", .aid = &calling},
        {"StatefulPartitionedCall", .aid = &calling, .has_effect = true},
        {"StatelessCase", .inputs = 1, .aid = &selecting},
        {"StatelessIf", .inputs = 1, .aid = &choosing},
        {"StatelessWhile", .aid = &repeating},
        {"SymbolicGradient", .aid = &differentiating},
        {"While", .aid = &repeating, .has_effect = true},
        {0},
    },
};

bool lower_flow(const struct scope *scope, struct task *task, bool *is_lowered) {
    const bool is_function = map_get_text(&scope->lowering->functions, task->definition->op);
    const struct op *op = is_function ? NULL : find_op(scope, task->definition->op);
    *is_lowered = is_function || (op && !op->run);
    if (!*is_lowered)
        return true;
    if (op && task->inputs.count < op->inputs)
        return FAIL_TASK(task, scope->lowering->error, "it has no inputs");
    struct task *gate = add_plumbing(scope, task, "_gate", "_Gate", 1);
    if (!gate)
        return false;
    gate->inputs = task->inputs;
    gate->controls = task->controls;
    memset(&task->inputs, 0, sizeof task->inputs);
    memset(&task->controls, 0, sizeof task->controls);
    const struct lowered lowered = {scope, task, gate, gate->inputs.items, gate->inputs.count};
    task->op = find_op(scope, "IdentityN");
    const bool ok =
        op ? ((const struct flow_op *)op->aid)->lower(&lowered) : lower_named_call(&lowered);
    task->output_count = task->inputs.count;
    return ok;
}
