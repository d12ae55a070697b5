/* Runs a plan's step: one task at a time, and one iteration of a loop at a time. */
#include "engine/plan.h"
#include "engine/variable.h"
#include "graph/message.h"

enum { MOST_SHAPES_TOLD = 12 };

struct execution {
    struct plan *plan;
    struct observer *observer;
    struct error *error;
};

static bool is_among(uint32_t inputs, size_t number) {
    return inputs >> MIN(number, 31) & 1;
}

static void drop_output(struct task *task, size_t slot) {
    drop(task->outputs[slot]);
    task->outputs[slot] = NULL;
}

/* Returns whether the task is live. */
static bool take_inputs(const struct task *task, struct ndarray **arguments) {
    size_t live = 0;
    for (size_t i = 0; i < task->inputs.count; i++) {
        const struct port input = task->inputs.items[i];
        struct ndarray **source = &input.task->outputs[input.slot];
        arguments[i] = input.is_last_use ? *source : hold(*source);
        if (input.is_last_use)
            *source = NULL;
        live += arguments[i] != NULL;
    }
    if (task->op->role == ROLE_MERGE)
        return live > 0;
    for (size_t i = 0; i < task->controls.count; i++)
        live += task->controls.items[i]->is_live;
    return live == task->inputs.count + task->controls.count || task->op->role == ROLE_TRIGGER;
}

static bool dereference(struct ndarray **array, struct error *error) {
    struct ndarray *value = hold(variable_value(referent_of(*array), error));
    if (!value)
        return false;
    drop(*array);
    *array = value;
    return true;
}

static bool check_inputs(struct op_call *call) {
    const struct ndarray *first = NULL;
    for (size_t i = 0; i < call->input_count; i++) {
        struct ndarray **input = &call->inputs[i];
        if (*input && (*input)->is_reference && !is_among(call->op->references, i) &&
            !dereference(input, call->error))
            return false;
        if (!*input || !is_among(call->op->alike, i))
            continue;
        if (first && !call_check_same_dtype(call, first, *input))
            return false;
        first = *input;
    }
    return !first || call_check_dtype(call, first, call->op->types, "its input");
}

static bool has_dtype(struct ndarray *const *arrays, size_t count, const struct dtype *dtype) {
    for (size_t i = 0; i < count; i++) {
        if (arrays[i] && (arrays[i]->dtype == dtype || ndarray_is(arrays[i], DT_RESOURCE)))
            return true;
    }
    return false;
}

/* Kernels go by their inputs' dtypes. TensorFlow would refuse a node that says another. */
static bool check_declared_dtype(const struct op_call *call) {
    const Pb__AttrValue *attr = node_def_attr(call->definition, "T");
    if (!attr || attr->kind_case != PB__ATTR_VALUE__KIND_TYPE || !call->input_count)
        return true;
    const struct dtype *dtype = dtype_from_number((uint64_t)attr->type);
    return has_dtype(call->inputs, call->input_count, dtype) ||
           has_dtype(call->outputs, call->output_count, dtype) ||
           REFUSE(call, "its attribute 'T' is %s", dtype ? dtype->name : "no dtype");
}

static bool explain_failure(const struct task *task, const struct op_call *call) {
    for (size_t i = 0; i < MIN(call->input_count, MOST_SHAPES_TOLD); i++) {
        const struct ndarray *input = call->inputs[i];
        if (input && input->is_reference && referent_of(input)->value)
            input = referent_of(input)->value;
        error_append(call->error, "%s%s %s", i ? ", " : "; its inputs are ",
                     input ? input->dtype->name : "a dead", input ? SHAPE_TEXT(input) : "tensor");
    }
    if (call->input_count > MOST_SHAPES_TOLD)
        error_append(call->error, " and %zu more", call->input_count - MOST_SHAPES_TOLD);
    return blame_task(task, call->error);
}

static bool run_kernel(struct plan *plan, struct task *task, struct ndarray **inputs,
                       struct ndarray **outputs, struct error *error) {
    struct op_call call = {.op = task->op,
                           .name = task->name,
                           .definition = task->definition,
                           .inputs = inputs,
                           .outputs = outputs,
                           .input_count = task->inputs.count,
                           .output_count = task->output_count,
                           .runtime = &plan->engine->runtime,
                           .error = error,
                           .state = &task->state};
    if (task->is_feed && task->number < plan->request.feed_count) {
        outputs[0] = hold(plan->fed[task->number]);
        return outputs[0] || FAIL(call.error, FAULT_MISSING, "%s has no value to feed",
                                  plan->request.feeds[task->number]);
    }
    bool ok = check_inputs(&call) && task->op->run(&call) && !call.has_bad_attr &&
              (task->has_run || check_declared_dtype(&call));
    for (size_t slot = 0; ok && task->op->role != ROLE_SWITCH && slot < task->output_count; slot++)
        ok = REQUIRE(&call, outputs[slot], "it gave no output %zu", slot);
    if (call.lost_attr)
        out_of_memory(error);
    task->has_run |= ok;
    runtime_collect(call.runtime);
    return ok || explain_failure(task, &call);
}

bool plan_apply(struct plan *plan, struct task *task, struct ndarray **inputs,
                struct ndarray **outputs, struct error *error) {
    const uint64_t mode = float_mode_flush();
    const bool ok = run_kernel(plan, task, inputs, outputs, error);
    float_mode_restore(mode);
    return ok;
}

bool observers_show(struct observer *observer, const struct task *task, size_t slot,
                    const struct ndarray *value, struct error *error) {
    for (; observer && !task->is_plumbing; observer = observer->next) {
        if (observer->see && !observer->see(observer, task, slot, value, error))
            return false;
    }
    return true;
}

static bool show_outputs(struct observer *observer, const struct task *task, struct error *error) {
    for (size_t slot = 0; observer->see && !task->is_plumbing && slot < task->output_count;
         slot++) {
        const struct ndarray *value = shown_value(task->outputs[slot]);
        if (value && !observer->see(observer, task, slot, value, error))
            return false;
    }
    return true;
}

static bool run_observed(const struct execution *execution, struct task *task) {
    struct ndarray **inputs = execution->plan->arguments;
    struct error *error = execution->error;
    for (struct observer *each = execution->observer; each; each = each->next) {
        if (each->before && !each->before(each, task, inputs, error))
            return false;
    }
    const bool has_run = plan_apply(execution->plan, task, inputs, task->outputs, error);
    for (struct observer *each = execution->observer; each; each = each->next) {
        if (!has_run && each->fail)
            each->fail(each, task);
        if (has_run &&
            ((each->after && !each->after(each, task, error)) || !show_outputs(each, task, error)))
            return false;
    }
    return has_run;
}

static bool run_task(const struct execution *execution, struct task *task) {
    struct ndarray **arguments = execution->plan->arguments;
    const bool is_live = take_inputs(task, arguments);
    const bool ok = !is_live || (execution->observer ? run_observed(execution, task)
                                                     : run_kernel(execution->plan, task, arguments,
                                                                  task->outputs, execution->error));
    for (size_t i = 0; i < task->inputs.count; i++)
        drop(arguments[i]);
    task->is_live = is_live || (task->op->role == ROLE_EXIT && task->is_live);
    for (size_t slot = 0; is_live && slot < task->output_count; slot++) {
        if (task->uses[slot] == USE_NONE)
            drop_output(task, slot);
    }
    return ok;
}

static bool goes_round_again(const struct loop *loop) {
    for (size_t i = 0; i < loop->crossings.count; i++) {
        if (loop->crossings.items[i]->op->role == ROLE_NEXT && loop->crossings.items[i]->is_live)
            return true;
    }
    return false;
}

/* A constant enters each iteration anew, and anything else only the first. */
static bool renew_entries(const struct execution *execution, const struct loop *loop) {
    for (size_t i = 0; i < loop->crossings.count; i++) {
        struct task *task = loop->crossings.items[i];
        if (task->op->role != ROLE_ENTER)
            continue;
        task->is_live &= task->is_constant;
        const struct ndarray *value = task->is_live ? shown_value(task->outputs[0]) : NULL;
        if (value && !observers_show(execution->observer, task, 0, value, execution->error))
            return false;
    }
    return true;
}

static bool run_loop(const struct execution *execution, const struct loop *loop) {
    for (size_t i = 0; i < loop->crossings.count; i++)
        loop->crossings.items[i]->is_live &= loop->crossings.items[i]->op->role == ROLE_ENTER;
    for (bool is_due = true; is_due;) {
        for (size_t i = 0; i < loop->order.count; i++) {
            struct task *task = loop->order.items[i];
            if (!(task->op ? run_task(execution, task) : run_loop(execution, task->inner)))
                return false;
        }
        is_due = goes_round_again(loop);
        if (is_due && !renew_entries(execution, loop))
            return false;
    }
    for (size_t i = 0; i < loop->crossings.count; i++) {
        if (loop->crossings.items[i]->is_constant)
            drop_output(loop->crossings.items[i], 0);
    }
    return true;
}

static bool finish_fetches(const struct plan *plan, struct error *error) {
    for (size_t i = 0; i < plan->request.fetch_count; i++) {
        const struct port fetch = plan->fetches[i];
        struct ndarray **value = &fetch.task->outputs[fetch.slot];
        if (!*value)
            return FAIL_TASK(fetch.task, error,
                             "it cannot be fetched: it is in a branch that was not taken");
        if ((*value)->is_reference && !dereference(value, error))
            return blame_task(fetch.task, error);
    }
    return true;
}

bool plan_step(struct plan *plan, struct observer *observer, struct error *error) {
    for (size_t i = 0; i < plan->request.fetch_count; i++)
        drop_output(plan->fetches[i].task, plan->fetches[i].slot);
    const struct execution execution = {plan, observer, error};
    /* Observers work in the caller's mode, so with any it is set for each kernel instead. */
    const uint64_t mode = float_mode_flush();
    if (observer)
        float_mode_restore(mode);
    const bool ok = run_loop(&execution, plan->loops.items[0]) && finish_fetches(plan, error);
    float_mode_restore(mode);
    for (size_t i = 0; !ok && i < plan->tasks.count; i++) {
        for (size_t slot = 0; slot < plan->tasks.items[i]->output_count; slot++)
            drop_output(plan->tasks.items[i], slot);
    }
    return ok;
}
