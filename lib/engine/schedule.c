/*
 * Finds each task's loop, and the order within each loop. Tasks run as soon as they can, in the
 * order that they became ready. Where a graph leaves a read and a write unordered, that is what
 * TensorFlow does on one thread.
 */
#include "base/text.h"
#include "engine/plan.h"

struct precedence {
    uint32_t before, after;
};

struct sorter {
    struct plan *plan;
    ARRAY(struct precedence) edges;
    uint32_t *order;
    /* By task, after a sort: how many it still waits for, and if any has to, one of them. */
    uint32_t *waits, *blockers;
    struct task *in_cycle; /* NULL if all were sorted */
    struct map loops;      /* by their frames' names */
    struct error *error;
};

static enum op_role role_of(const struct task *task) {
    return task->op ? task->op->role : ROLE_PLAIN;
}

static size_t source_count(const struct task *task) {
    return task->inputs.count + task->controls.count;
}

static struct task *source_of(const struct task *task, size_t i) {
    return i < task->inputs.count ? task->inputs.items[i].task
                                  : task->controls.items[i - task->inputs.count];
}

/* A Merge must take the last iteration's value before the next replaces it. */
static bool add_edge(struct sorter *sorter, const struct task *source, const struct task *task,
                     bool joins_loops) {
    struct precedence edge = {source->number, task->number};
    if (role_of(source) == ROLE_NEXT && role_of(task) != ROLE_MERGE)
        return FAIL_TASK(task, sorter->error, "only a Merge can follow a NextIteration");
    if (role_of(source) == ROLE_NEXT)
        edge = (struct precedence){task->number, source->number};
    else if (joins_loops && role_of(source) == ROLE_ENTER)
        edge.before = source->inner->whole->number;
    else if (joins_loops && role_of(source) == ROLE_EXIT)
        edge.before = source->loop->whole->number;
    return ARRAY_PUSH(sorter->edges, edge, sorter->error);
}

/* With `joins_loops`, each loop runs as one task, after all its Enters. */
static bool list_edges(struct sorter *sorter, bool joins_loops) {
    sorter->edges.count = 0;
    for (size_t number = 0; number < sorter->plan->tasks.count; number++) {
        const struct task *task = sorter->plan->tasks.items[number];
        for (size_t i = 0; i < source_count(task); i++) {
            if (!add_edge(sorter, source_of(task, i), task, joins_loops))
                return false;
        }
        if (joins_loops && role_of(task) == ROLE_ENTER &&
            !ARRAY_PUSH(sorter->edges,
                        ((struct precedence){task->number, task->inner->whole->number}),
                        sorter->error))
            return false;
    }
    return true;
}

static int by_source(const void *left, const void *right) {
    const struct precedence *a = left, *b = right;
    return a->before != b->before ? COMPARE(a->before, b->before) : COMPARE(a->after, b->after);
}

/* Going back from any task that never became ready ends in a cycle. */
static struct task *find_cycle(const struct sorter *sorter) {
    const uint32_t *waits = sorter->waits;
    uint32_t *blocker = sorter->blockers, number = 0;
    for (size_t i = 0; i < sorter->edges.count; i++) {
        const struct precedence edge = sorter->edges.items[i];
        if (waits[edge.before])
            blocker[number = edge.after] = edge.before;
    }
    for (size_t i = 0; i < sorter->plan->tasks.count; i++)
        number = blocker[number];
    return sorter->plan->tasks.items[number];
}

static bool sort_tasks(struct sorter *sorter) {
    const size_t count = sorter->plan->tasks.count;
    free(sorter->order);
    sorter->order = calloc(3 * count + 1, sizeof *sorter->order);
    if (!sorter->order)
        return out_of_memory(sorter->error);
    uint32_t *order = sorter->order, *waits = order + count, *first_edge = waits + count;
    const struct precedence *edges = sorter->edges.items;
    size_t ready = 0;
    ARRAY_SORT(sorter->edges, by_source);
    for (size_t i = sorter->edges.count; i--;) {
        waits[edges[i].after]++;
        first_edge[edges[i].before] = (uint32_t)i;
    }
    for (uint32_t number = 0; number < count; number++) {
        if (!waits[number])
            order[ready++] = number;
    }
    for (size_t done = 0; done < ready; done++) {
        for (size_t i = first_edge[order[done]];
             i < sorter->edges.count && edges[i].before == order[done]; i++) {
            if (!--waits[edges[i].after])
                order[ready++] = edges[i].after;
        }
    }
    sorter->waits = waits;
    sorter->blockers = first_edge;
    sorter->in_cycle = ready == count ? NULL : find_cycle(sorter);
    return true;
}

static bool has_op(const struct task *task, const char *name) {
    return task->op && text_is(task->op->name, name);
}

static bool stop_waiting(const struct sorter *sorter, struct task *constant) {
    size_t kept = 0;
    for (size_t i = 0; i < constant->controls.count; i++) {
        if (!sorter->waits[constant->controls.items[i]->number])
            constant->controls.items[kept++] = constant->controls.items[i];
    }
    constant->controls.count = kept;
    return true;
}

static bool is_copy_of(const struct task *task, const struct task *source) {
    return has_op(task, "Identity") && task->inputs.count == 1 &&
           task->inputs.items[0].task == source;
}

/* Whether it is read only by Identities, and those by nothing. */
static bool only_orders(const struct plan *plan, const struct task *enter) {
    for (size_t number = 0; number < plan->tasks.count; number++) {
        const struct task *task = plan->tasks.items[number];
        for (size_t i = 0; i < task->inputs.count; i++) {
            const struct task *source = task->inputs.items[i].task;
            if (source == enter ? !is_copy_of(task, enter) : is_copy_of(source, enter))
                return false;
        }
        for (size_t i = 0; i < task->controls.count; i++) {
            if (task->controls.items[i] == enter)
                return false;
        }
    }
    return true;
}

static void make_idle(const struct plan *plan, struct task *task) {
    task->op = *(const struct op **)map_get_text(&plan->engine->ops, "NoOp");
    task->inputs.count = task->output_count = 0;
    task->is_plumbing = true;
    task->is_constant = false;
}

static bool stop_entering(const struct plan *plan, struct task *enter) {
    struct loop *loop = enter->inner;
    size_t kept = 0;
    if (!only_orders(plan, enter))
        return false;
    for (size_t number = 0; number < plan->tasks.count; number++) {
        if (is_copy_of(plan->tasks.items[number], enter))
            make_idle(plan, plan->tasks.items[number]);
    }
    for (size_t i = 0; i < loop->crossings.count; i++) {
        if (loop->crossings.items[i] != enter)
            loop->crossings.items[kept++] = loop->crossings.items[i];
    }
    loop->crossings.count = kept;
    make_idle(plan, enter);
    enter->controls.count = 0;
    enter->inner = NULL;
    return true;
}

/*
 * Gradients that are built under control_dependencies(update_ops) add a counter to the forward
 * loop, which then waits for what that loop computes: through its first value, and through an Enter
 * of each update that has an output. TensorFlow lets the loop's other variables run ahead. Here the
 * counter stops waiting, which gives the same values.
 */
static bool break_cycle(const struct sorter *sorter, int *tries) {
    struct task *task = sorter->in_cycle;
    do {
        struct task *source = sorter->plan->tasks.items[sorter->blockers[task->number]];
        if (role_of(task) == ROLE_ENTER && --*tries < 0)
            return false;
        if (role_of(task) == ROLE_ENTER && has_op(source, "Const"))
            return stop_waiting(sorter, source);
        if (role_of(task) == ROLE_ENTER && task->is_constant && stop_entering(sorter->plan, task))
            return true;
        task = source;
    } while (task != sorter->in_cycle);
    return false;
}

static bool order_tasks(struct sorter *sorter, bool joins_loops) {
    /* Each try passes over all the tasks. */
    enum { MOST_TRIES = 1000 };
    int tries = joins_loops ? MOST_TRIES : 0;
    while (list_edges(sorter, joins_loops) && sort_tasks(sorter)) {
        if (!sorter->in_cycle)
            return true;
        if (!break_cycle(sorter, &tries))
            return joins_loops && tries < 0
                       ? FAIL_TASK(sorter->in_cycle, sorter->error,
                                   "over %d values that enter loops wait for those loops",
                                   MOST_TRIES)
                       : FAIL_TASK(sorter->in_cycle, sorter->error,
                                   "it is part of a cycle that is no loop");
    }
    return false;
}

static struct loop *loop_after(const struct task *task) {
    return role_of(task) == ROLE_ENTER  ? task->inner
           : role_of(task) == ROLE_EXIT ? task->loop->outer
                                        : task->loop;
}

static bool find_inner_loop(struct sorter *sorter, struct task *enter) {
    struct plan *plan = sorter->plan;
    struct loop *loop = map_get_text(&sorter->loops, enter->frame_name);
    if (!loop) {
        loop = plan_add_loop(plan, sorter->error);
        struct task *whole =
            plan_add_task(plan, arena_format(&plan->arena, sorter->error, "%s/_loop", enter->name),
                          sorter->error);
        if (!loop || !whole ||
            !map_put_text(&sorter->loops, enter->frame_name, loop, sorter->error))
            return false;
        *loop =
            (struct loop){.whole = whole, .outer = enter->loop, .depth = enter->loop->depth + 1};
        whole->loop = enter->loop;
        whole->inner = loop;
    }
    enter->inner = loop;
    if (loop->depth > DEEPEST_NESTING)
        return FAIL_TASK(enter, sorter->error, "loops are nested over %d deep", DEEPEST_NESTING);
    return loop->outer == enter->loop ||
           FAIL_TASK(enter, sorter->error, "its frame is entered from two others");
}

static bool place_task(struct sorter *sorter, struct task *task) {
    const enum op_role role = role_of(task);
    task->loop = sorter->plan->loops.items[0];
    for (size_t i = 0; i < source_count(task); i++) {
        if (role_of(source_of(task, i)) != ROLE_NEXT)
            task->loop = loop_after(source_of(task, i));
    }
    if ((role == ROLE_EXIT || role == ROLE_NEXT) && !task->loop->outer)
        return FAIL_TASK(task, sorter->error, "it is in no loop");
    if (role == ROLE_ENTER && !find_inner_loop(sorter, task))
        return false;
    struct loop *crossed = role == ROLE_ENTER ? task->inner : task->loop;
    return role < ROLE_ENTER || ARRAY_PUSH(crossed->crossings, task, sorter->error);
}

static bool place_tasks(struct sorter *sorter) {
    struct plan *plan = sorter->plan;
    const size_t count = plan->tasks.count;
    for (size_t i = 0; i < count; i++) {
        if (!place_task(sorter, plan->tasks.items[sorter->order[i]]))
            return false;
    }
    for (size_t number = 0; number < count; number++) {
        const struct task *task = plan->tasks.items[number];
        for (size_t i = 0; i < source_count(task); i++) {
            if (loop_after(source_of(task, i)) != task->loop)
                return FAIL_TASK(task, sorter->error, "its input '%s' is of another frame",
                                 source_of(task, i)->name);
        }
    }
    return true;
}

static bool pin_outputs(struct plan *plan, struct error *error) {
    for (size_t i = 0; i < plan->request.fetch_count; i++) {
        const struct port fetch = plan->fetches[i];
        if (loop_after(fetch.task)->outer)
            return FAIL_TASK(fetch.task, error,
                             "it is inside a loop, so it can be watched but not fetched");
        fetch.task->uses[fetch.slot] = USE_PINNED;
    }
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (plan->tasks.items[i]->is_constant)
            plan->tasks.items[i]->uses[0] = USE_PINNED;
    }
    return true;
}

/* All the consumers of an output are in one loop. */
static bool fill_loops(const struct sorter *sorter) {
    struct plan *plan = sorter->plan;
    for (size_t i = plan->tasks.count; i--;) {
        struct task *task = plan->tasks.items[sorter->order[i]];
        for (size_t k = task->inputs.count; k--;) {
            struct port *input = &task->inputs.items[k];
            input->is_last_use = input->task->uses[input->slot] == USE_NONE;
            if (input->is_last_use)
                input->task->uses[input->slot] = USE_CONSUMED;
        }
    }
    for (size_t i = 0; i < plan->tasks.count; i++) {
        struct task *task = plan->tasks.items[sorter->order[i]];
        if (!ARRAY_PUSH(task->loop->order, task, sorter->error))
            return false;
    }
    return true;
}

bool plan_schedule(struct plan *plan, struct error *error) {
    struct sorter sorter = {.plan = plan, .error = error};
    const bool ok = plan_add_loop(plan, error) && order_tasks(&sorter, false) &&
                    place_tasks(&sorter) &&
                    (plan->loops.count == 1 || order_tasks(&sorter, true)) &&
                    pin_outputs(plan, error) && fill_loops(&sorter);
    free(sorter.edges.items);
    free(sorter.order);
    map_release(&sorter.loops);
    return ok;
}
