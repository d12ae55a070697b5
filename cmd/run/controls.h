/* The observers that the options ask for, around each step. */
#pragma once

#include "engine/observers/ledger.h"
#include "engine/observers/sentry.h"
#include "engine/observers/tracer.h"
#include "run/stepper.h"

/* It starts zeroed. */
struct controls {
    struct session *session;
    bool is_over;     /* no further step is to run */
    bool has_stopped; /* by --check-numerics or --until */
    int64_t steps_done;
    bool is_watching, is_tracing, has_traced;
    struct tracer tracer;
    struct ledger ledger;
    struct stepper stepper;
    struct watcher watcher;
    struct sentry sentry;
    struct numerics_check check;
};

/* These report what goes wrong. The session is planned, and this starts it. */
bool controls_start(struct controls *controls, struct session *session);

/* Returns whether the step ran to its end. */
bool controls_step(struct controls *controls, int64_t step, bool is_traced);

/* Also if starting failed, and before the session is closed. */
void controls_finish(struct controls *controls);
