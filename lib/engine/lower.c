#include "engine/lower.h"

#include <stdio.h>

#include "engine/names.h"
#include "graph/message.h"

struct task *add_plumbing(const struct scope *scope, const struct task *parent, const char *role,
                          const char *op, size_t output_count) {
    struct plan *plan = scope->lowering->plan;
    struct error *error = scope->lowering->error;
    struct task *task =
        plan_add_task(plan, arena_format(&plan->arena, error, "%s/%s", parent->name, role), error);
    if (task) {
        task->op = find_op(scope, op);
        task->output_count = output_count;
        task->is_plumbing = true;
    }
    return task;
}

bool add_input(const struct scope *scope, struct task *task, struct task *source, size_t slot) {
    return task && source &&
           ARRAY_PUSH(task->inputs, ((struct port){source, (uint32_t)slot, false}),
                      scope->lowering->error);
}

bool add_control(const struct scope *scope, struct task *task, struct task *source) {
    return task && source && ARRAY_PUSH(task->controls, source, scope->lowering->error);
}

static bool is_argument(const struct scope *scope, const struct node *node) {
    return !node->definition && node->position < scope->argument_count && text_is(node->op, "_Arg");
}

static bool is_placeholder(const char *op) {
    return text_is(op, "Placeholder") || text_is(op, "PlaceholderV2");
}

static struct task *reach(struct scope *scope, const struct node *node) {
    struct plan *plan = scope->lowering->plan;
    struct error *error = scope->lowering->error;
    struct task **task = &scope->tasks[node->position];
    if (*task)
        return *task;
    if (!node->definition) {
        error_set(error, FAULT_FATAL, "%s%s: it is no op that can be run", scope->prefix,
                  node->name);
        return NULL;
    }
    *task = plan_add_task(plan,
                          scope->outer
                              ? arena_format(&plan->arena, error, "%s%s", scope->prefix, node->name)
                              : node->name,
                          error);
    if (!*task || !ARRAY_PUSH(scope->reached, node, error))
        return NULL;
    (*task)->definition = node->definition;
    return *task;
}

static struct task *feed_of(const struct scope *scope, struct edge edge) {
    char name[MAX_NAME_SIZE + 16];
    if (scope->outer || !scope->lowering->feeds.count)
        return NULL;
    snprintf(name, sizeof name, "%s:%d", edge.node, edge.slot);
    return map_get_text(&scope->lowering->feeds, name);
}

static const struct node *producer_of(const struct scope *scope, const struct task *consumer,
                                      const char *name) {
    const struct node *node = graph_find(scope->graph, name);
    if (!node)
        (void)FAIL_TASK(consumer, scope->lowering->error, "its input '%s' is no node", name);
    return node;
}

static bool find_port(struct scope *scope, const struct node *node, struct edge edge,
                      struct port *port) {
    *port = (struct port){feed_of(scope, edge), 0, false};
    if (is_argument(scope, node))
        *port = scope->arguments[node->position];
    else if (!port->task)
        *port = (struct port){reach(scope, node), (uint32_t)edge.slot, false};
    return port->task != NULL;
}

static bool is_satisfied(const struct scope *scope, const struct node *node) {
    return is_argument(scope, node) ||
           (is_placeholder(node->op) && feed_of(scope, (struct edge){node->name, 0}));
}

/* Gives `task` the inputs of `node`. */
static bool wire(struct scope *scope, const struct node *node, struct task *task) {
    bool is_gated = !scope->gate;
    for (size_t i = 0; i < node->input_count; i++) {
        const struct node *producer = producer_of(scope, task, node->inputs[i].node);
        struct port port;
        if (!producer || !find_port(scope, producer, node->inputs[i], &port) ||
            !add_input(scope, task, port.task, port.slot))
            return false;
        is_gated |= !is_argument(scope, producer);
    }
    for (size_t i = 0; i < node->control_count; i++) {
        const struct node *producer = producer_of(scope, task, node->control_inputs[i].node);
        if (!producer ||
            (!is_satisfied(scope, producer) && !add_control(scope, task, reach(scope, producer))))
            return false;
    }
    const bool is_gated_already =
        task->controls.count && task->controls.items[task->controls.count - 1] == scope->gate;
    return is_gated || is_gated_already || add_control(scope, task, scope->gate);
}

static bool count_outputs(struct task *task, struct error *error) {
    const char *keys = task->op->output_attr;
    task->output_count = (keys ? 0 : task->op->outputs) + task->op->more_outputs;
    char key[32];
    for (int size; keys && sscanf(keys, "%31s%n", key, &size) == 1; keys += size) {
        const Pb__AttrValue *attr = node_def_attr(task->definition, key);
        int64_t count = UNKNOWN;
        if (attr && attr->kind_case == PB__ATTR_VALUE__KIND_I)
            count = attr->i;
        else if (attr && attr->kind_case == PB__ATTR_VALUE__KIND_LIST)
            count = (int64_t)attr->list->n_type;
        if (count < 0 || count > MOST_OUTPUTS)
            return FAIL_TASK(task, error, "its attribute '%s' must give its number of outputs",
                             key);
        task->output_count += (size_t)count * task->op->outputs;
    }
    return true;
}

static bool name_frame(const struct scope *scope, struct task *task) {
    struct error *error = scope->lowering->error;
    const Pb__AttrValue *name = node_def_attr(task->definition, "frame_name");
    const Pb__AttrValue *constant = node_def_attr(task->definition, "is_constant");
    if (!name || name->kind_case != PB__ATTR_VALUE__KIND_S || !name->s.len ||
        name->s.len > MAX_NAME_SIZE)
        return FAIL_TASK(task, error, "it has no frame_name");
    task->is_constant = constant && constant->kind_case == PB__ATTR_VALUE__KIND_B && constant->b;
    task->frame_name = arena_format(&scope->lowering->plan->arena, error, "%s%.*s", scope->prefix,
                                    (int)name->s.len, (const char *)name->s.data);
    return task->frame_name != NULL;
}

static bool choose_op(const struct scope *scope, struct task *task) {
    struct lowering *lowering = scope->lowering;
    const char *name = task->definition->op;
    bool is_lowered;
    if (!lower_flow(scope, task, &is_lowered))
        return false;
    if (is_lowered)
        return true;
    if (is_placeholder(name))
        return ARRAY_PUSH(lowering->unfed, task, lowering->error);
    task->op = find_op(scope, name);
    if (task->op)
        return count_outputs(task, lowering->error) &&
               (task->op->role != ROLE_ENTER || name_frame(scope, task));
    return map_get_text(&lowering->unsupported_ops, name) ||
           (map_put_text(&lowering->unsupported_ops, name, task, lowering->error) &&
            ARRAY_PUSH(lowering->unsupported, task, lowering->error));
}

static bool lower_reached(struct scope *scope) {
    for (size_t i = 0; i < scope->reached.count; i++) {
        const struct node *node = scope->reached.items[i];
        struct task *task = scope->tasks[node->position];
        if (!wire(scope, node, task) || !choose_op(scope, task))
            return false;
    }
    return true;
}

const struct function *find_function(const struct scope *scope, const struct task *caller,
                                     const Pb__FunctionRef *reference) {
    const char *name = reference ? reference->name : "";
    const struct function *function = map_get_text(&scope->lowering->functions, name);
    if (!function)
        (void)FAIL_TASK(caller, scope->lowering->error, "the model has no function '%s'", name);
    return function;
}

static bool reach_results(struct scope *scope, const struct inlining *inlining) {
    const Pb__OpDef *signature = inlining->function->definition->signature;
    for (size_t i = 0; i < signature->n_output_arg; i++) {
        char name[MAX_NAME_SIZE + 16];
        snprintf(name, sizeof name, "%s_RetVal", signature->output_arg[i]->name);
        const struct node *result = graph_find(scope->graph, name);
        if (!result || result->definition || result->input_count != 1)
            return FAIL_TASK(inlining->caller, scope->lowering->error,
                             "its function does not return '%s'", signature->output_arg[i]->name);
        if (!wire(scope, result, inlining->end))
            return false;
    }
    return true;
}

static bool has_effect(const struct scope *scope, const struct node *node) {
    const struct function *callee = map_get_text(&scope->lowering->functions, node->op);
    const struct op *op = find_op(scope, node->op);
    return callee ? callee->definition->signature->is_stateful : op && op->has_effect;
}

/* A Defun lists no effects, nor does a branch or a loop of a v1 graph. */
static bool reach_effects(struct scope *scope, const struct inlining *inlining) {
    const Pb__FunctionDef *function = inlining->function->definition;
    for (size_t i = 0; i < function->n_control_ret; i++) {
        const struct node *node =
            producer_of(scope, inlining->caller, function->control_ret[i]->value);
        if (!node || !add_control(scope, inlining->end, reach(scope, node)))
            return false;
    }
    const bool runs_unlisted = !function->n_control_ret && scope->manner != MANNER_SPLICED;
    for (size_t i = 0; runs_unlisted && i < scope->graph->nodes.count; i++) {
        const struct node *node = scope->graph->nodes.items[i];
        if (has_effect(scope, node) && !add_control(scope, inlining->end, reach(scope, node)))
            return false;
    }
    return add_control(scope, inlining->end, scope->gate);
}

static const char *callee_of(const struct lowering *lowering, const Pb__NodeDef *node,
                             const Pb__FunctionRef *reference) {
    const struct function *gradient = text_is(node->op, "SymbolicGradient")
                                          ? map_get_text(&lowering->gradients, reference->name)
                                          : NULL;
    return gradient ? gradient->graph->name : reference->name;
}

/* Counted ahead, since a few lines of calls can stand for more nodes than memory holds. */
static size_t inlined_size(struct lowering *lowering, const char *name, int depth) {
    const struct function *function = map_get_text(&lowering->functions, name);
    if (!function || depth > DEEPEST_NESTING)
        return 0;
    size_t *size = &lowering->sizes[function - lowering->plan->engine->model.functions.items];
    if (*size)
        return *size;
    size_t total = *size = function->graph->nodes.count + 1;
    for (size_t i = 0; i < function->graph->nodes.count; i++) {
        const Pb__NodeDef *node = function->graph->nodes.items[i]->definition;
        total += node ? inlined_size(lowering, node->op, depth + 1) : 0;
        for (size_t k = 0; node && k < node->n_attr; k++) {
            const Pb__AttrValue *attr = node->attr[k]->value;
            const int kind = attr ? (int)attr->kind_case : 0;
            if (kind == PB__ATTR_VALUE__KIND_FUNC)
                total += inlined_size(lowering, callee_of(lowering, node, attr->func), depth + 1);
            for (size_t f = 0; kind == PB__ATTR_VALUE__KIND_LIST && f < attr->list->n_func; f++)
                total += inlined_size(lowering, attr->list->func[f]->name, depth + 1);
        }
    }
    return *size = MIN(total, MOST_TASKS + 1);
}

static bool check_call(const struct scope *scope, const struct inlining *inlining) {
    const Pb__OpDef *signature = inlining->function->definition->signature;
    struct error *error = scope->lowering->error;
    for (const struct scope *outer = scope; outer; outer = outer->outer) {
        if (outer->graph == inlining->function->graph)
            return FAIL_TASK(inlining->caller, error, "the function '%s' is recursive",
                             signature->name);
    }
    if (!scope->outer)
        scope->lowering->inlined += inlined_size(scope->lowering, signature->name, 0);
    if (scope->lowering->inlined > MOST_TASKS)
        return FAIL_TASK(inlining->caller, error,
                         "with its functions inlined, the graph has over %d nodes", MOST_TASKS);
    if (scope->depth == DEEPEST_NESTING)
        return FAIL_TASK(inlining->caller, error, "calls are nested over %d deep", DEEPEST_NESTING);
    return signature->n_input_arg == inlining->argument_count ||
           FAIL_TASK(inlining->caller, error, "it gives %zu arguments to '%s', which takes %zu",
                     inlining->argument_count, signature->name, signature->n_input_arg);
}

static bool run_scope(struct scope *scope, const struct inlining *inlining,
                      bool (*reach_roots)(struct scope *, const struct inlining *)) {
    scope->tasks = calloc(scope->graph->nodes.count + 1, sizeof(struct task *));
    const bool ok = (scope->tasks || out_of_memory(scope->lowering->error)) &&
                    reach_roots(scope, inlining) && lower_reached(scope);
    free(scope->tasks);
    free(scope->reached.items);
    return ok;
}

static enum manner manner_of(const struct scope *scope, const struct inlining *inlining) {
    static const char *const partitioned_calls[] = {"PartitionedCall", "StatefulPartitionedCall",
                                                    "BatchFunction", NULL};
    const Pb__NodeDef *caller = inlining->caller->definition;
    const Pb__AttrValue *lowers = node_def_attr(caller, "_lower_using_switch_merge");
    if (!*inlining->role)
        return is_one_of(caller->op, partitioned_calls) ? MANNER_GRAPH : MANNER_KERNEL;
    return scope->manner != MANNER_KERNEL && lowers &&
                   lowers->kind_case == PB__ATTR_VALUE__KIND_B && lowers->b
               ? MANNER_SPLICED
               : MANNER_KERNEL;
}

static bool reach_function(struct scope *scope, const struct inlining *inlining) {
    return reach_results(scope, inlining) && reach_effects(scope, inlining);
}

bool inline_function(const struct scope *scope, const struct inlining *inlining) {
    struct lowering *lowering = scope->lowering;
    if (!inlining->function || !inlining->gate || !inlining->end || !check_call(scope, inlining))
        return false;
    struct scope inner = {.lowering = lowering,
                          .outer = scope,
                          .graph = inlining->function->graph,
                          .prefix = arena_format(&lowering->plan->arena, lowering->error, "%s/%s%s",
                                                 inlining->caller->name, inlining->role,
                                                 *inlining->role ? "/" : ""),
                          .depth = scope->depth + 1,
                          .manner = manner_of(scope, inlining),
                          .arguments = inlining->arguments,
                          .argument_count = inlining->argument_count,
                          .gate = inlining->gate};
    return inner.prefix && run_scope(&inner, inlining, reach_function);
}

/* They are named as TensorFlow names them. */
static bool add_feed(struct scope *scope, size_t number) {
    struct lowering *lowering = scope->lowering;
    struct plan *plan = lowering->plan;
    struct edge edge;
    const struct node *node =
        find_tensor(scope->graph, plan->request.feeds[number], &edge, lowering->error);
    if (!node)
        return false;
    if (feed_of(scope, edge))
        return FAIL(lowering->error, FAULT_FATAL, "%s is fed twice", plan->request.feeds[number]);
    if (edge.slot && is_placeholder(node->op))
        return FAIL(lowering->error, FAULT_FATAL, "%s has no output %d to feed", node->name,
                    edge.slot);
    const char *key = arena_format(&plan->arena, lowering->error, "%s:%d", edge.node, edge.slot);
    struct task *task = plan_add_task(
        plan,
        arena_format(&plan->arena, lowering->error, "_arg_%s_%d_%zu", edge.node, edge.slot, number),
        lowering->error);
    if (!key || !task)
        return false;
    task->op = find_op(scope, "_Arg");
    task->is_feed = true;
    task->output_count = 1;
    return map_put_text(&lowering->feeds, key, task, lowering->error);
}

static bool reach_request(struct scope *scope, const struct inlining *none) {
    (void)none;
    struct plan *plan = scope->lowering->plan;
    struct error *error = scope->lowering->error;
    struct edge edge;
    plan->fetches =
        arena_array(&plan->arena, plan->request.fetch_count, sizeof(struct port), error);
    bool ok = plan->fetches != NULL;
    for (size_t i = 0; ok && i < plan->request.feed_count; i++)
        ok = add_feed(scope, i);
    for (size_t i = 0; ok && i < plan->request.fetch_count; i++) {
        const struct node *node = find_tensor(scope->graph, plan->request.fetches[i], &edge, error);
        ok = node && find_port(scope, node, edge, &plan->fetches[i]);
    }
    for (size_t i = 0; ok && i < plan->request.target_count; i++) {
        const struct node *node = find_tensor(scope->graph, plan->request.targets[i], &edge, error);
        ok = node && (is_satisfied(scope, node) || reach(scope, node));
    }
    return ok;
}

static int by_op(const void *left, const void *right) {
    const struct task *a = *(const struct task *const *)left,
                      *b = *(const struct task *const *)right;
    const int order = strcmp(a->definition->op, b->definition->op);
    return order ? order : strcmp(a->name, b->name);
}

static bool report_lacks(struct lowering *lowering) {
    struct error *error = lowering->error;
    ARRAY_SORT(lowering->unsupported, by_op);
    ARRAY_SORT(lowering->unfed, by_op);
    if (lowering->unsupported.count) {
        error_set(error, FAULT_UNREADABLE, "unsupported ops:");
        for (size_t i = 0; i < lowering->unsupported.count; i++) {
            const struct task *task = lowering->unsupported.items[i];
            error_append(error, "%s %.100s (at %.60s)", i ? "," : "", task->definition->op,
                         task->name);
        }
        return false;
    }
    if (lowering->unfed.count)
        error_set(error, FAULT_MISSING, "a feed is missing for");
    for (size_t i = 0; i < lowering->unfed.count; i++) {
        struct declaration declared;
        declaration_of(&lowering->plan->engine->model, lowering->unfed.items[i]->definition, 0,
                       &declared);
        error_append(error, "%s %s (%s %s)", i ? "," : "", lowering->unfed.items[i]->name,
                     declared.dtype ? declared.dtype->name : "any dtype",
                     declared.shape.rank == UNKNOWN ? "of any shape" : SHAPE_TEXT(&declared.shape));
    }
    return !lowering->unfed.count;
}

static bool index_gradients(struct lowering *lowering, const Pb__Library *library) {
    for (size_t i = 0; library && i < library->n_gradient; i++) {
        const Pb__Gradient *pair = library->gradient[i];
        struct function *gradient = map_get_text(&lowering->functions, pair->gradient_func);
        if (gradient &&
            !map_put_text(&lowering->gradients, pair->function_name, gradient, lowering->error))
            return false;
    }
    return true;
}

bool plan_lower(struct plan *plan, struct error *error) {
    struct model *model = &plan->engine->model;
    struct lowering lowering = {.plan = plan, .error = error};
    struct scope scope = {.lowering = &lowering, .graph = model->graph, .prefix = ""};
    lowering.sizes = arena_array(&plan->arena, model->functions.count, sizeof(size_t), error);
    bool ok = lowering.sizes != NULL;
    for (size_t i = 0; ok && i < model->functions.count; i++)
        ok = map_put_text(&lowering.functions, model->functions.items[i].graph->name,
                          &model->functions.items[i], error);
    ok = ok && index_gradients(&lowering, model->gradients) &&
         run_scope(&scope, NULL, reach_request) && report_lacks(&lowering);
    map_release(&lowering.functions);
    map_release(&lowering.gradients);
    map_release(&lowering.feeds);
    map_release(&lowering.unsupported_ops);
    free(lowering.unsupported.items);
    free(lowering.unfed.items);
    return ok;
}
