/*
 * Numbers the steps of a tfdbg2 run as its records go by. A step starts at the loop's head once
 * the last one's anchor is done, or when an op of the graph that holds a step is traced again:
 * that covers several steps in one call, tf.Session, workers, and executions that were lost.
 */
#pragma once

#include "dump/v2/loop.h"

struct v2_steps {
    struct v2_run *run;
    const struct request *request;
    struct v2_loop loop;
    int64_t step;
    bool anchor_done;
    struct step_counter marked; /* where the request overrides all this */
    ARRAY(bool) holds_step;     /* by graph */
    ARRAY(int64_t) turns;       /* by set: how often its process has come round */
    ARRAY(int64_t) turn_after;  /* by site: one more than the turn it was last traced in */
};

bool v2_steps_init(struct v2_steps *steps, struct v2_run *run, const struct request *request,
                   struct error *error);
void v2_steps_release(struct v2_steps *steps);

/* A call is recorded when it ends, so it begins before the traces that lead up to it. */
void v2_steps_begin_call(struct v2_steps *steps, const struct entry *call);
void v2_steps_end_call(struct v2_steps *steps, const struct entry *call);
bool v2_steps_trace(struct v2_steps *steps, const struct record *trace, struct error *error);
