#include "engine/observers/recall.h"

#include "engine/variable.h"

bool recall_open(struct recall *recall, struct plan *plan, struct error *error) {
    recall->tasks = arena_array(&recall->arena, plan->tasks.count, sizeof *recall->tasks, error);
    for (size_t i = 0; recall->tasks && i < plan->tasks.count; i++) {
        recall->tasks[i].outputs = arena_array(&recall->arena, plan->tasks.items[i]->output_count,
                                               sizeof(struct last_output), error);
        if (!recall->tasks[i].outputs)
            return false;
    }
    recall->plan = recall->tasks ? plan : NULL;
    return recall->plan != NULL;
}

static bool measure_change(const struct ndarray *previous, const struct ndarray *value,
                           double *change, struct error *error) {
    if (!previous || !previous->data || !value->data || previous->dtype != value->dtype ||
        !dtype_is_numeric(value->dtype) || !same_shape(previous, value))
        return true;
    struct window windows[2];
    struct values before, after;
    const struct tensor tensors[] = {tensor_of(previous, windows), tensor_of(value, windows + 1)};
    values_open(&before, &windows[0], &tensors[0]);
    values_open(&after, &windows[1], &tensors[1]);
    const bool ok = stats_largest_change(kernels_for(cpu_level()), &before, &after, change, error);
    values_close(&before);
    values_close(&after);
    return ok;
}

/* Numbers may be overwritten in place. A list that is held is copied whenever it changes. */
static struct ndarray *snapshot(struct heap *heap, const struct ndarray *value,
                                struct error *error) {
    if (!value->data || ndarray_is(value, DT_VARIANT))
        return ndarray_without_data(heap, value->dtype, value->rank, value->dims, error);
    struct ndarray *copy = ndarray_copy(heap, value, error);
    if (copy)
        ndarray_seal(copy);
    return copy;
}

bool recall_note(struct recall *recall, const struct task *task, size_t slot,
                 const struct ndarray *value, int64_t step, struct live_record *live,
                 struct error *error) {
    struct last_output *last = &recall->tasks[task->number].outputs[slot];
    struct record *record = &live->held.record;
    live_describe(live, task, slot, value);
    last->nth = last->step == step ? last->nth : 0;
    record->step = last->step = step;
    if (value) {
        record->ordinal = last->count++;
        record->nth = last->nth++;
    }
    if (value && recall->measures_change &&
        !measure_change(last->value, value, &record->change, error))
        return false;
    drop(last->value);
    last->value = NULL;
    if (!value || !recall->keeps_values)
        return true;
    last->value = snapshot(&recall->plan->engine->runtime.spare, value, error);
    return last->value != NULL;
}

static bool has_changed(const struct recall *recall, struct port port, struct ndarray *input) {
    const struct ndarray *then = recall_of(recall, port)->value, *now = shown_value(input);
    if (recall->tasks[port.task->number].turn > recall->turns_before_write || !then ||
        !then->data || !now || !now->data)
        return false;
    return !same_shape(then, now) || memcmp(then->data, now->data, ndarray_bytes(now)) != 0;
}

void recall_inputs(struct recall *recall, const struct task *task, struct ndarray *const *inputs) {
    struct recalled_task *recalled = &recall->tasks[task->number];
    const struct live_variable *variable = task->inputs.count ? variable_behind(inputs[0]) : NULL;
    recalled->writes = variable ? variable->writes : 0;
    recalled->has_seen_write = false;
    for (size_t i = 0; i < task->inputs.count; i++) {
        recalled->has_seen_write |= has_changed(recall, task->inputs.items[i], inputs[i]);
        if (inputs[i] && inputs[i]->is_reference && takes_reference(task, i))
            recall->turns_before_write = recall->turns;
    }
}

void recall_task(struct recall *recall, const struct task *task, int64_t step) {
    struct recalled_task *recalled = &recall->tasks[task->number];
    const bool may_declare = task->output_count == 1 && !task->inputs.count;
    recalled->step = step;
    recalled->turn = ++recall->turns;
    recalled->variable = may_declare ? variable_behind(task->outputs[0]) : NULL;
}

void recall_close(struct recall *recall) {
    for (size_t i = 0; recall->plan && i < recall->plan->tasks.count; i++) {
        for (size_t slot = 0; slot < recall->plan->tasks.items[i]->output_count; slot++)
            drop(recall->tasks[i].outputs[slot].value);
    }
    arena_release(&recall->arena);
}
