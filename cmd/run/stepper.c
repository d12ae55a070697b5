#include "run/stepper.h"

#include <inttypes.h>
#include <signal.h>

#include "cli/report.h"
#include "engine/variable.h"
#include "run/prompt.h"
#include "run/stops.h"

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number) {
    is_interrupted = number;
}

static bool test_breakpoint(const struct breakpoint *breakpoint, struct live_record *live,
                            const struct breakpoint **met, struct error *error) {
    enum truth truth = TRUTH_FALSE;
    if (!*met && breakpoint->condition && !live_test(live, breakpoint->condition, &truth, error))
        return false;
    *met = truth == TRUTH_TRUE ? breakpoint : *met;
    return true;
}

static bool note_outputs(struct stepper *stepper, const struct task *task,
                         const struct breakpoint **met, struct error *error) {
    struct live_record live;
    bool ok = true;
    recall_task(&stepper->recall, task, stepper->step);
    for (size_t slot = 0; ok && slot < task->output_count; slot++) {
        const struct ndarray *value = shown_value(task->outputs[slot]);
        ok = recall_note(&stepper->recall, task, slot, value, stepper->step, &live, error);
        if (!ok || !value || task->is_plumbing)
            continue;
        for (size_t i = 0; ok && i < stepper->breakpoints.count; i++)
            ok = test_breakpoint(&stepper->breakpoints.items[i], &live, met, error);
        ok = ok && test_breakpoint(&stepper->goal, &live, met, error);
    }
    return ok;
}

/* Returns whether all went well. */
static bool keep_promises(struct stepper *stepper, const struct task *task) {
    bool ok = true;
    size_t left = 0;
    for (size_t i = 0; i < stepper->promises.count; i++) {
        const struct promise promise = stepper->promises.items[i];
        struct error error;
        if (promise.port.task != task || !task->outputs[promise.port.slot]) {
            stepper->promises.items[left++] = promise;
            continue;
        }
        if (!set_tensor(stepper, promise.arguments, &error)) {
            note("set: %s", error.text);
            ok = false;
        }
        free(promise.arguments);
    }
    stepper->promises.count = left;
    return ok;
}

static bool take_fault(struct stepper *stepper) {
    if (!stepper->fault->task)
        return false;
    report_fault(stepper->fault, stepper->step);
    stepper->fault->task = NULL;
    return stepper->has_seen_fault = true;
}

static bool before(struct observer *observer, const struct task *task,
                   struct ndarray *const *inputs, struct error *error) {
    (void)error;
    recall_inputs(&((struct stepper *)observer)->recall, task, inputs);
    return true;
}

static bool after(struct observer *observer, struct task *task, struct error *error) {
    struct stepper *stepper = (struct stepper *)observer;
    const struct breakpoint *met = NULL;
    if (!note_outputs(stepper, task, &met, error))
        return false;
    if (task->is_plumbing)
        return true;
    stepper->current = task;
    for (size_t i = 0; !met && i < stepper->breakpoints.count; i++)
        met = stepper->breakpoints.items[i].task == task ? &stepper->breakpoints.items[i] : NULL;
    const bool has_fault = take_fault(stepper), is_as_promised = keep_promises(stepper, task);
    const bool is_far_enough = stepper->nodes_left && !--stepper->nodes_left;
    if (!met && !has_fault && is_as_promised && !is_far_enough && stepper->goal.task != task &&
        !is_interrupted)
        return true;
    if (met && met->number)
        note("breakpoint %" PRId64 ": %s", met->number, met->text);
    show_node(stepper, task);
    return stepper_converse(stepper) || FAIL(error, FAULT_FATAL, "the user quit");
}

static void fail(struct observer *observer, const struct task *task) {
    ((struct stepper *)observer)->current = task;
}

static bool needs_change(const struct breakpoint *breakpoint) {
    return breakpoint->condition && (breakpoint->condition->needs & NEEDS_CHANGE);
}

bool stepper_converse(struct stepper *stepper) {
    enum reply reply = REPLY_DONE;
    stepper->nodes_left = 0;
    breakpoint_release(&stepper->goal);
    while (reply != REPLY_GO_ON && !stepper->has_quit) {
        struct error error;
        char *line = prompt_read();
        stepper->has_quit = !line;
        reply = line && *line && *line != '#' ? obey(stepper, line, &error) : REPLY_DONE;
        if (reply == REPLY_FAILED)
            (lacked_memory(&error) ? trouble : note)("%s", error.text);
    }
    is_interrupted = 0;
    stepper->recall.measures_change = needs_change(&stepper->goal);
    for (size_t i = 0; i < stepper->breakpoints.count; i++)
        stepper->recall.measures_change |= needs_change(&stepper->breakpoints.items[i]);
    return !stepper->has_quit;
}

static bool list_tasks(struct stepper *stepper, const struct loop *loop, struct error *error) {
    for (size_t i = 0; i < loop->order.count; i++) {
        struct task *task = loop->order.items[i];
        if (task->op ? !task->is_plumbing && !ARRAY_PUSH(stepper->order, task, error)
                     : !list_tasks(stepper, task->inner, error))
            return false;
    }
    return true;
}

static const char *word_to_complete(void *context, bool is_first, size_t number) {
    const struct stepper *stepper = context;
    if (is_first)
        return command_name(number);
    return number < stepper->order.count ? stepper->order.items[number]->name : NULL;
}

bool stepper_open(struct stepper *stepper, struct session *session, struct numeric_fault *fault,
                  struct error *error) {
    *stepper = (struct stepper){.observer = {.before = before, .after = after, .fail = fail},
                                .session = session,
                                .fault = fault,
                                .recall.keeps_values = true};
    const bool ok = recall_open(&stepper->recall, session->plan, error) &&
                    list_tasks(stepper, session->plan->loops.items[0], error);
    if (ok && prompt_open(word_to_complete, stepper)) {
        sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
        note("a step has %zu nodes, and none has run; 'help' lists the commands",
             stepper->order.count);
    }
    return ok;
}

void breakpoint_release(struct breakpoint *breakpoint) {
    expr_free(breakpoint->condition);
    free(breakpoint->text);
    *breakpoint = (struct breakpoint){0};
}

void stepper_finish(struct stepper *stepper) {
    stepper->has_ended = true;
    for (size_t i = 0; !stepper->has_quit && i < stepper->promises.count; i++)
        note("'set %s' did nothing: the tensor was not computed",
             stepper->promises.items[i].arguments);
    if (stepper->current && !stepper->has_quit) {
        note("the run has ended");
        stepper_converse(stepper);
    }
    breakpoint_release(&stepper->goal);
    for (size_t i = 0; i < stepper->breakpoints.count; i++)
        breakpoint_release(&stepper->breakpoints.items[i]);
    for (size_t i = 0; i < stepper->promises.count; i++)
        free(stepper->promises.items[i].arguments);
    free(stepper->breakpoints.items);
    free(stepper->promises.items);
    free(stepper->order.items);
    recall_close(&stepper->recall);
    prompt_close();
}
