#include "run/controls.h"

#include <inttypes.h>
#include <signal.h>

#include "cli/report.h"
#include "engine/signature.h"
#include "run/options.h"
#include "run/stops.h"

static volatile sig_atomic_t caught;
static struct outlet *unflushed; /* whose kept steps may be in memory only */

static void note_signal(int number) {
    if (!caught)
        caught = number;
}

/* Also after `die`, which is how a failure of standard output ends the command. */
static void leave(void) {
    struct error error;
    if (unflushed && !outlet_flush(unflushed, &error))
        trouble("%s", error.text);
    if (caught) {
        signal(caught, SIG_DFL);
        raise(caught);
    }
}

/* A user who asks twice does not wait for the step. The other signals repeat by themselves. */
static void defer_signals(void) {
    static const int numbers[] = {SIGINT,  SIGTERM, SIGHUP,  SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const bool is_asked = numbers[i] == SIGINT || numbers[i] == SIGTERM;
        const struct sigaction action = {.sa_handler = note_signal,
                                         .sa_flags =
                                             (int)(SA_RESTART | (is_asked ? SA_RESETHAND : 0))};
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

/* No signal can wait for a step that is paused at a prompt, so the stepper holds nothing back. */
static void guard_kept_steps(struct outlet *outlet) {
    struct error error;
    if (options.is_interactive || atexit(leave) != 0) {
        require(outlet_flush(outlet, &error), &error);
        return;
    }
    unflushed = outlet;
    defer_signals();
}

static bool open_observers(struct controls *controls, struct plan *plan, struct error *error) {
    controls->check.selection = controls->sentry.selection = &options.stops;
    controls->check.goes_on = options.is_interactive;
    controls->is_watching = options.watches.root != NULL;
    controls->sentry.watcher = controls->is_watching ? &controls->watcher : NULL;
    const char **tensors = options.watches.tensors.items;
    for (size_t i = 0; i < options.watches.tensors.count; i++)
        tensors[i] = signature_either(controls->session->signature, tensors[i]);
    if (controls->is_watching && !watcher_open(&controls->watcher, &options.watches, plan, error))
        return false;
    controls->is_tracing =
        options.trace && tracer_open(&controls->tracer, options.trace, plan, error);
    return (controls->is_tracing || !options.trace) &&
           (!options.checks_numerics || numerics_open(&controls->check, plan, error)) &&
           (!options.stops.conditions.count || sentry_open(&controls->sentry, plan, error)) &&
           selection_check(&options.stops, error) &&
           (!options.is_interactive ||
            stepper_open(&controls->stepper, controls->session, &controls->check.fault, error));
}

bool controls_start(struct controls *controls, struct session *session) {
    struct error error;
    controls->session = session;
    ledger_open(&controls->ledger, &session->engine->runtime);
    session->start_observer = options.max_memory ? &controls->ledger.observer : NULL;
    if (!open_observers(controls, session->plan, &error) || !session_start(session, &error)) {
        trouble("%s", error.text);
        report_memory(&controls->ledger);
        controls->is_over = true;
        return false;
    }
    if (controls->is_watching && options.watches.keep)
        guard_kept_steps(&controls->watcher.writer.outlet);
    controls->is_over = options.is_interactive && !stepper_converse(&controls->stepper);
    return !controls->is_over;
}

/* The stepper pauses for a fault, and the dump has what it sets; otherwise a fault is dumped first.
 */
static struct observer *chain_observers(struct controls *controls, bool is_traced) {
    const bool checks = options.checks_numerics;
    struct observer *const all[] = {
        is_traced ? &controls->tracer.observer : NULL,
        options.max_memory ? &controls->ledger.observer : NULL,
        checks && options.is_interactive ? &controls->check.observer : NULL,
        options.is_interactive ? &controls->stepper.observer : NULL,
        controls->is_watching ? &controls->watcher.observer : NULL,
        options.stops.conditions.count ? &controls->sentry.observer : NULL,
        checks && !options.is_interactive ? &controls->check.observer : NULL,
    };
    struct observer *first = NULL;
    for (size_t i = COUNT_OF(all); i--;) {
        if (all[i]) {
            all[i]->next = first;
            first = all[i];
        }
    }
    return first;
}

static void report_failure(struct controls *controls, int64_t step, const struct error *error) {
    if (controls->check.fault.task) {
        report_fault(&controls->check.fault, step);
        controls->has_stopped = true;
    } else if (!controls->stepper.has_quit) {
        trouble("%s: step %" PRId64 ": %s%s", controls->session->path, step, error->text,
                error->fault == FAULT_MISSING && strstr(error->text, "not initialized")
                    ? "; give --init or --checkpoint"
                    : "");
        report_memory(&controls->ledger);
    }
}

bool controls_step(struct controls *controls, int64_t step, bool is_traced) {
    struct error error;
    is_traced &= controls->is_tracing;
    controls->has_traced |= is_traced;
    controls->sentry.step = step;
    stepper_start_step(&controls->stepper, step);
    feeding_advance(&options.feeding, controls->session, step);
    const bool ok =
        (!controls->is_watching || watcher_start_step(&controls->watcher, step, &error)) &&
        session_step(controls->session, chain_observers(controls, is_traced), &error);
    if (!ok)
        report_failure(controls, step, &error);
    controls->steps_done += ok;
    controls->is_over = !ok || controls->sentry.has_match || caught;
    return ok;
}

/* Of a run that nothing cut short. */
static void report_idle_controls(const struct controls *controls) {
    const int64_t steps = controls->steps_done;
    if (controls->is_tracing && !controls->has_traced)
        trouble("--trace-steps names none of the %" PRId64 " steps", steps);
    if (!options.stops.conditions.count)
        return;
    if (controls->sentry.has_answer)
        note("no record matches --until in %" PRId64 " step%s", steps,
             steps == 1 ? "; --steps runs more" : "s");
    else
        trouble("cannot tell whether --until is met: no record has the fields that it tests");
}

void controls_finish(struct controls *controls) {
    struct error error;
    if (controls->sentry.has_match)
        report_match(&controls->sentry.match);
    if (!controls->is_over)
        report_idle_controls(controls);
    if (controls->is_watching && watcher_is_idle(&controls->watcher))
        (controls->is_over ? note : trouble)(
            "nothing was dumped: no watched tensor has a dtype that --watch-dtype matches");
    if (controls->is_tracing && !tracer_close(&controls->tracer, &error))
        trouble("%s", error.text);
    unflushed = NULL;
    if (controls->is_watching && !outlet_flush(&controls->watcher.writer.outlet, &error))
        trouble("%s", error.text);
    if (options.is_interactive)
        stepper_finish(&controls->stepper);
    controls->has_stopped |= controls->sentry.has_match || controls->stepper.has_seen_fault;
    if (controls->is_watching)
        watcher_close(&controls->watcher);
    numerics_close(&controls->check);
    sentry_close(&controls->sentry);
    ledger_close(&controls->ledger);
}
