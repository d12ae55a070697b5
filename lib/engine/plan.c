#include "engine/plan.h"

#include <stdio.h>

#include "analysis/nearest.h"

bool blame_task(const struct task *task, struct error *error) {
    char subject[1024];
    const char *op = *task->definition->op ? task->definition->op
                     : task->op            ? task->op->name
                                           : "loop";
    snprintf(subject, sizeof subject, "%.900s (%.100s)", task->name, op);
    error_prefix(error, subject);
    return false;
}

struct task *plan_add_task(struct plan *plan, const char *name, struct error *error) {
    static const Pb__NodeDef no_definition = PB__NODE_DEF__INIT;
    const struct graph *graph = plan->engine->model.graph;
    if (!name)
        return NULL;
    if (plan->tasks.count == MOST_TASKS || strlen(name) > MAX_NAME_SIZE) {
        error_set(
            error, FAULT_FATAL,
            "%.900s: with its functions inlined, the graph has over %d nodes, or a name of over %d bytes",
            name, MOST_TASKS, MAX_NAME_SIZE);
        return NULL;
    }
    /* A node of the outermost graph comes with that graph's own copy of its name, and keeps it. */
    for (const struct node *node;
         name && (map_get_text(&plan->by_name, name) ||
                  ((node = graph_find(graph, name)) && node->name != name));)
        name = arena_format(&plan->arena, error, "%s_%zu", name, plan->tasks.count);
    struct task *task = name ? ARENA_NEW(&plan->arena, struct task, error) : NULL;
    if (!task || !ARRAY_PUSH(plan->tasks, task, error))
        return NULL;
    *task = (struct task){
        .name = name, .definition = &no_definition, .number = (uint32_t)plan->tasks.count - 1};
    return map_put_text(&plan->by_name, name, task, error) ? task : NULL;
}

struct loop *plan_add_loop(struct plan *plan, struct error *error) {
    struct loop *loop = ARENA_NEW(&plan->arena, struct loop, error);
    return loop && ARRAY_PUSH(plan->loops, loop, error) ? loop : NULL;
}

static bool check_inputs(const struct task *task, struct error *error) {
    const struct op *op = task->op;
    if (op->is_variadic ? task->inputs.count < op->inputs : task->inputs.count != op->inputs)
        return FAIL_TASK(task, error, "it has %zu inputs, and takes %s%u", task->inputs.count,
                         op->is_variadic ? "at least " : "", op->inputs);
    for (size_t i = 0; i < task->inputs.count; i++) {
        const struct port input = task->inputs.items[i];
        if (input.slot >= input.task->output_count)
            return FAIL_TASK(task, error, "it reads output %u of '%s', which has %zu", input.slot,
                             input.task->name, input.task->output_count);
    }
    return true;
}

static bool make_room(struct plan *plan, struct error *error) {
    size_t widest = 0, outputs = 0;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        struct task *task = plan->tasks.items[i];
        if (!check_inputs(task, error))
            return false;
        if (task->output_count > MOST_OUTPUTS - outputs)
            return FAIL_TASK(task, error, "the graph has over %d outputs", MOST_OUTPUTS);
        outputs += task->output_count;
        widest = MAX(widest, task->inputs.count);
        task->uses = arena_array(&plan->arena, task->output_count, 1, error);
        task->outputs = arena_array(&plan->arena, task->output_count, sizeof(void *), error);
        if (!task->uses || !task->outputs)
            return false;
    }
    for (size_t i = 0; i < plan->request.fetch_count; i++) {
        const struct port fetch = plan->fetches[i];
        if (fetch.slot >= fetch.task->output_count)
            return FAIL_TASK(fetch.task, error, "it has no output %u to fetch%s", fetch.slot,
                             fetch.task->output_count ? "" : "; make it a target");
    }
    plan->arguments = arena_array(&plan->arena, widest, sizeof(void *), error);
    plan->fed = arena_array(&plan->arena, plan->request.feed_count, sizeof(void *), error);
    return plan->arguments && plan->fed;
}

struct plan *plan_new(struct engine *engine, const struct plan_request *request,
                      struct error *error) {
    struct plan *plan = malloc(sizeof *plan);
    if (!plan) {
        out_of_memory(error);
        return NULL;
    }
    *plan = (struct plan){.engine = engine, .request = *request};
    if (plan_lower(plan, error) && make_room(plan, error) && plan_schedule(plan, error))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_feed(struct plan *plan, size_t feed, struct ndarray *value) {
    hold(value);
    drop(plan->fed[feed]);
    plan->fed[feed] = value;
}

struct port plan_find(const struct plan *plan, const char *name) {
    int32_t slot, fed_slot;
    const size_t size = split_slot(name, strlen(name), &slot);
    for (size_t i = 0; i < plan->request.feed_count; i++) {
        const char *fed = plan->request.feeds[i];
        if (split_slot(fed, strlen(fed), &fed_slot) == size && fed_slot == slot &&
            !memcmp(fed, name, size))
            return (struct port){plan->tasks.items[i], 0, false};
    }
    return (struct port){map_get(&plan->by_name, name, size), (uint32_t)slot, false};
}

void append_nearest_tasks(const struct plan *plan, const char *name, struct error *error) {
    int32_t slot;
    struct nearest nearest = {name, split_slot(name, strlen(name), &slot), {{0}}};
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (plan->tasks.items[i]->op && !plan->tasks.items[i]->is_plumbing)
            nearest_offer(&nearest, plan->tasks.items[i]->name);
    }
    for (size_t i = 0; i < NEAREST_COUNT && nearest.best[i].name; i++)
        error_append(error, "%s%s", i ? ", " : "; the nearest are ", nearest.best[i].name);
}

void plan_free(struct plan *plan) {
    if (!plan)
        return;
    for (size_t i = 0; plan->fed && i < plan->request.feed_count; i++)
        drop(plan->fed[i]);
    for (size_t i = 0; i < plan->tasks.count; i++) {
        struct task *task = plan->tasks.items[i];
        for (size_t slot = 0; task->outputs && slot < task->output_count; slot++)
            drop(task->outputs[slot]);
        free(task->inputs.items);
        free(task->controls.items);
    }
    for (size_t i = 0; i < plan->loops.count; i++) {
        free(plan->loops.items[i]->order.items);
        free(plan->loops.items[i]->crossings.items);
    }
    free(plan->tasks.items);
    free(plan->loops.items);
    map_release(&plan->by_name);
    arena_release(&plan->arena);
    free(plan);
}
