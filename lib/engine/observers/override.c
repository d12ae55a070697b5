#include "engine/observers/override.h"

#include "engine/feed.h"
#include "engine/variable.h"
#include "graph/traits.h"

/* The new values wait here until all are known. */
struct revision {
    struct recall *recall;
    struct ndarray ***fresh;    /* by task, then by slot; NULL for what stays */
    ARRAY(struct task *) tasks; /* that have any, in order */
    struct trait_cache traits;
    struct arena arena;
    struct error *error;
};

static struct live_variable *variable_at(const struct recall *recall, struct port port) {
    return recall->tasks[port.task->number].variable;
}

struct ndarray *overridable_value(const struct recall *recall, struct port port) {
    const struct live_variable *variable = variable_at(recall, port);
    return variable ? variable->value : recall_of(recall, port)->value;
}

static void write_view(struct ndarray *array, const struct view *view,
                       const struct ndarray *given) {
    const size_t width = array->dtype->width;
    for (int64_t i = 0; i < view->size; i++) {
        int64_t at = view->offset, rest = i;
        for (int axis = view->rank; axis--; rest /= view->dims[axis])
            at += rest % view->dims[axis] * view->strides[axis];
        memcpy((char *)array->data + (size_t)at * width,
               (const char *)given->data + (given->size == 1 ? 0 : (size_t)i * width), width);
    }
}

static struct ndarray *overlay(const struct override *override, const struct ndarray *old,
                               struct heap *heap, struct error *error) {
    struct declaration wanted = {old->dtype, true, {.rank = UNKNOWN}};
    struct view view;
    if (!view_make(&view, old->dims, old->rank, override->slice, error))
        return NULL;
    if (override->given->rank) {
        wanted.shape.rank = view.rank;
        memcpy(wanted.shape.dims, view.dims, sizeof view.dims);
    }
    struct ndarray *given = feed_adapt(override->given, &wanted, error);
    struct ndarray *array = given ? ndarray_copy(heap, old, error) : NULL;
    if (array) {
        write_view(array, &view, given);
        ndarray_seal(array);
    }
    drop(given);
    return array;
}

static struct ndarray *fresh_of(const struct revision *revision, struct port port) {
    struct ndarray **fresh = revision->fresh[port.task->number];
    return fresh ? fresh[port.slot] : NULL;
}

static struct ndarray **add_task(struct revision *revision, struct task *task) {
    struct ndarray **fresh =
        arena_array(&revision->arena, task->output_count, sizeof(void *), revision->error);
    return fresh && ARRAY_PUSH(revision->tasks, task, revision->error)
               ? revision->fresh[task->number] = fresh
               : NULL;
}

/* A Merge took only the input that its second output names. */
static bool has_taken(const struct revision *revision, struct task *task, size_t number) {
    if (task->op->role != ROLE_MERGE)
        return true;
    const struct ndarray *index = recall_of(revision->recall, (struct port){task, 1, false})->value;
    return index && *(const int32_t *)index->data == (int32_t)number;
}

static bool is_stale(const struct revision *revision, struct task *task) {
    for (size_t i = 0; !text_is(task->op->name, "_Gate") && i < task->inputs.count; i++) {
        if (fresh_of(revision, task->inputs.items[i]) && has_taken(revision, task, i))
            return true;
    }
    return false;
}

static bool refuse(const struct revision *revision, const struct task *task) {
    return FAIL_TASK(task, revision->error, "it has used the old value, and cannot run again");
}

static bool gather_inputs(struct revision *revision, struct task *task, struct ndarray **inputs) {
    const struct recalled_task *recalled = revision->recall->tasks;
    struct traits traits;
    if (!traits_of(&revision->traits, task->op->name, &traits, revision->error))
        return false;
    if (task->op->role > ROLE_MERGE || task->op->has_effect || task->state ||
        (traits.flags & (TRAIT_WRITES | TRAIT_STASH)))
        return refuse(revision, task);
    for (size_t i = 0; i < task->inputs.count; i++) {
        const struct port port = task->inputs.items[i];
        if (!has_taken(revision, task, i))
            continue;
        struct ndarray *fresh = fresh_of(revision, port);
        inputs[i] = hold(fresh ? fresh : recall_of(revision->recall, port)->value);
        if (!inputs[i] || !inputs[i]->data ||
            recalled[port.task->number].turn > recalled[task->number].turn ||
            (takes_reference(task, i) && !ndarray_is(inputs[i], DT_RESOURCE)) ||
            (ndarray_is(inputs[i], DT_RESOURCE) && !(traits.flags & (TRAIT_READS | TRAIT_PASSES))))
            return refuse(revision, task);
    }
    const struct live_variable *read =
        traits.flags & TRAIT_READS ? variable_behind(inputs[0]) : NULL;
    if (recalled[task->number].has_seen_write ||
        (read && read->writes != recalled[task->number].writes))
        return FAIL_TASK(task, revision->error,
                         "it cannot run again: a variable that it reads has been updated");
    return true;
}

static bool is_unchanged(const struct ndarray *old, const struct ndarray *value) {
    return old->data && dtype_is_numeric(old->dtype) && old->dtype == value->dtype &&
           same_shape(old, value) && !memcmp(old->data, value->data, ndarray_bytes(old));
}

static bool run_again(struct revision *revision, struct task *task) {
    struct ndarray **inputs =
        arena_array(&revision->arena, task->inputs.count, sizeof(void *), revision->error);
    struct ndarray **outputs = inputs ? add_task(revision, task) : NULL;
    bool ok = outputs && gather_inputs(revision, task, inputs) &&
              plan_apply(revision->recall->plan, task, inputs, outputs, revision->error);
    for (size_t i = 0; inputs && i < task->inputs.count; i++)
        drop(inputs[i]);
    for (uint32_t slot = 0; ok && slot < task->output_count; slot++) {
        const struct ndarray *old =
            recall_of(revision->recall, (struct port){task, slot, false})->value;
        ok = !old == !outputs[slot] ||
             FAIL_TASK(task, revision->error, "it has chosen its branch already");
        if (ok && old && is_unchanged(old, outputs[slot])) {
            drop(outputs[slot]);
            outputs[slot] = NULL;
        }
    }
    return ok;
}

static int by_turn(const void *left, const void *right, void *context) {
    const struct recalled_task *tasks = context;
    return COMPARE(tasks[(*(struct task *const *)left)->number].turn,
                   tasks[(*(struct task *const *)right)->number].turn);
}

static bool run_stale_tasks(struct revision *revision, const struct task *changed) {
    const struct plan *plan = revision->recall->plan;
    struct recalled_task *recalled = revision->recall->tasks;
    struct task **later =
        arena_array(&revision->arena, plan->tasks.count, sizeof(void *), revision->error);
    size_t count = 0;
    if (!later)
        return false;
    for (size_t i = 0; i < plan->tasks.count; i++) {
        if (recalled[i].turn > recalled[changed->number].turn)
            later[count++] = plan->tasks.items[i];
    }
    qsort_r(later, count, sizeof(void *), by_turn, recalled);
    for (size_t i = 0; i < count; i++) {
        if (is_stale(revision, later[i]) && !run_again(revision, later[i]))
            return false;
    }
    return true;
}

static void replace(struct ndarray **place, struct ndarray *value) {
    hold(value);
    drop(*place);
    *place = value;
}

/* An output that the plan no longer holds has no consumer left. */
static void commit(const struct revision *revision, struct task *task) {
    for (uint32_t slot = 0; slot < task->output_count; slot++) {
        const struct port port = {task, slot, false};
        struct ndarray *fresh = fresh_of(revision, port);
        if (!fresh)
            continue;
        replace(&recall_of(revision->recall, port)->value, fresh);
        if (task->outputs[slot] && !variable_at(revision->recall, port))
            replace(&task->outputs[slot], fresh);
    }
}

static bool show(const struct override *override, const struct revision *revision,
                 struct task *task) {
    for (uint32_t slot = 0; task != override->unshown && slot < task->output_count; slot++) {
        const struct ndarray *fresh = fresh_of(revision, (struct port){task, slot, false});
        if (fresh && !observers_show(override->observers, task, slot, fresh, revision->error))
            return false;
    }
    return true;
}

/* As when it is fed, a reference that an op has passed on becomes a plain value. */
static bool check_needs_no_reference(const struct plan *plan, struct port port,
                                     struct error *error) {
    const struct ndarray *output = port.task->outputs[port.slot];
    for (size_t i = 0; output && output->is_reference && i < plan->tasks.count; i++) {
        const struct task *task = plan->tasks.items[i];
        for (size_t at = 0; task->op && at < task->inputs.count; at++) {
            const struct port input = task->inputs.items[at];
            if (input.task == port.task && input.slot == port.slot && takes_reference(task, at))
                return FAIL_TASK(task, error, "it needs a reference; set the variable itself");
        }
    }
    return true;
}

/* Whether something that comes before it in a loop has run after it. */
static bool is_of_earlier_iteration(const struct recall *recall, const struct task *task) {
    const uint64_t turn = recall->tasks[task->number].turn;
    for (; task->loop->whole; task = task->loop->whole) {
        for (struct task *const *earlier = task->loop->order.items; *earlier != task; earlier++) {
            if ((*earlier)->op && recall->tasks[(*earlier)->number].turn > turn)
                return true;
        }
    }
    return false;
}

/* A handle stays as it is, and only marks what has read through it. */
static bool start(const struct override *override, struct revision *revision) {
    struct recall *recall = revision->recall;
    struct heap *heap = &recall->plan->engine->runtime.spare;
    struct live_variable *variable = variable_at(recall, override->port);
    struct ndarray *last = recall_of(recall, override->port)->value;
    const struct ndarray *old = overridable_value(recall, override->port);
    if (!old || !old->data || ndarray_is(old, DT_RESOURCE) || ndarray_is(old, DT_VARIANT))
        return FAIL(revision->error, FAULT_FATAL, "it has no elements to set");
    if (!variable && is_of_earlier_iteration(recall, override->port.task))
        return FAIL_TASK(override->port.task, revision->error,
                         "its loop has gone round since it ran");
    if (!variable && !check_needs_no_reference(recall->plan, override->port, revision->error))
        return false;
    struct ndarray **fresh = add_task(revision, override->port.task);
    struct ndarray *value = fresh ? overlay(override, old, heap, revision->error) : NULL;
    if (!value)
        return false;
    fresh[override->port.slot] = value;
    if (!variable)
        return true;
    struct ndarray *own = ndarray_copy(heap, value, revision->error);
    if (!own)
        return false;
    ndarray_seal(own);
    drop(variable->value);
    variable->value = own;
    if (ndarray_is(last, DT_RESOURCE))
        replace(&fresh[override->port.slot], last);
    return true;
}

bool override_apply(struct override *override, struct recall *recall, struct error *error) {
    struct revision revision = {.recall = recall, .error = error};
    struct live_variable *variable = variable_at(recall, override->port);
    revision.fresh = arena_array(&revision.arena, recall->plan->tasks.count, sizeof(void *), error);
    if (!revision.fresh)
        return false;
    struct ndarray *before = variable ? hold(variable->value) : NULL;
    const bool is_whole =
        start(override, &revision) && run_stale_tasks(&revision, override->port.task);
    bool ok = is_whole;
    if (!is_whole && variable)
        replace(&variable->value, before);
    for (size_t i = 0; i < revision.tasks.count; i++) {
        struct task *task = revision.tasks.items[i];
        if (is_whole)
            commit(&revision, task);
        ok = ok && show(override, &revision, task);
        for (size_t slot = 0; slot < task->output_count; slot++)
            drop(revision.fresh[task->number][slot]);
    }
    override->recomputed = revision.tasks.count - 1;
    drop(before);
    free(revision.tasks.items);
    trait_cache_release(&revision.traits);
    arena_release(&revision.arena);
    return ok;
}
