/* --interactive: the observer that pauses after a node, and takes commands. */
#pragma once

#include "engine/observers/numerics.h"
#include "engine/observers/recall.h"
#include "engine/session.h"

/* A node or a condition. A zeroed one is never met. */
struct breakpoint {
    const struct task *task;
    struct expr *condition;
    char *text;
    int64_t number;
};

/* A `set` of a tensor that this step has yet to compute. */
struct promise {
    struct port port;
    char *arguments;
};

/* It starts zeroed. */
struct stepper {
    struct observer observer;
    struct session *session;
    struct numeric_fault *fault;
    struct recall recall;
    ARRAY(struct task *) order; /* of the tasks that are shown */
    int64_t step;
    uint64_t turns_before_step;
    const struct task *current; /* that has just run, or failed; NULL at first */
    /* Where to pause. */
    int64_t nodes_left; /* 0 for no limit */
    struct breakpoint goal;
    ARRAY(struct breakpoint) breakpoints;
    int64_t breakpoints_made;
    ARRAY(struct promise) promises;
    bool has_ended, has_quit, has_seen_fault;
};

/* It pauses at a fault, and then clears its `task`. */
bool stepper_open(struct stepper *stepper, struct session *session, struct numeric_fault *fault,
                  struct error *error);

/* Takes commands until one goes on. Returns false if the user quits. */
bool stepper_converse(struct stepper *stepper);

static inline void stepper_start_step(struct stepper *stepper, int64_t step) {
    stepper->step = step;
    stepper->turns_before_step = stepper->recall.turns;
}

/* Takes commands about the ended run, unless the user has quit, and then closes it. */
void stepper_finish(struct stepper *stepper);

/* ---- For commands.c */

enum reply { REPLY_DONE, REPLY_FAILED, REPLY_GO_ON };

/* `line` is not empty, and is spoiled. */
enum reply obey(struct stepper *stepper, char *line, struct error *error);

/* NULL after the last. */
const char *command_name(size_t number);

bool set_tensor(struct stepper *stepper, const char *arguments, struct error *error);
void show_node(const struct stepper *stepper, const struct task *task);
void breakpoint_release(struct breakpoint *breakpoint);
