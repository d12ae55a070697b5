/*
 * Numbers the steps of a tfdbg2 run as its records go by. A step starts at the loop's head once
 * the last one's anchor is done, or when an op of the graph that holds a step is traced again:
 * that covers several steps in one call, tf.Session, workers, and executions that were lost.
 *
 * In a followed run, traces and executions reach the disk out of step. So each kind keeps its own
 * count, and takes up the other's when it comes to the time of it.
 */
#pragma once

#include "dump/v2/loop.h"

struct v2_start {
    int64_t time_us, step;
};

/* The steps that one kind of record has started, and the other has yet to reach. */
struct v2_starts {
    ARRAY(struct v2_start) list;
    size_t taken;
};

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
    /* Of a followed run, whose `step` is that of its traces. */
    bool is_followed;
    int64_t call_step;
    int64_t call_us,
        marker_us;     /* of the last call, and the last trace of a graph that holds steps */
    bool call_is_late; /* its traces began to go by before it did */
    struct v2_starts by_calls, by_traces;
    uint64_t sampled; /* how many bytes of executions there were when the loop was found */
};

bool v2_steps_init(struct v2_steps *steps, struct v2_run *run, const struct request *request,
                   struct error *error);
void v2_steps_release(struct v2_steps *steps);

/*
 * Before each round of a followed run. If the loop is not what it seemed, the count starts again
 * and `*must_recount` is set: the records so far have to go by once more.
 */
bool v2_steps_revise(struct v2_steps *steps, bool *must_recount, struct error *error);

/* A call is recorded when it ends, so it begins before the traces that lead up to it. */
bool v2_steps_begin_call(struct v2_steps *steps, const struct entry *call, struct error *error);
void v2_steps_end_call(struct v2_steps *steps, const struct entry *call);
bool v2_steps_trace(struct v2_steps *steps, const struct record *trace, struct error *error);

static inline int64_t v2_steps_of_calls(const struct v2_steps *steps) {
    return steps->is_followed ? steps->call_step : steps->step;
}
