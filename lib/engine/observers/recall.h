/* What each output of a plan was when it was last computed. */
#pragma once

#include "engine/observers/live.h"

struct last_output {
    struct ndarray *value; /* NULL if it was dead, or is not kept. A variant has no data. */
    int64_t count, step, nth;
};

struct recalled_task {
    struct last_output *outputs;
    /* Only recall_task sets these. */
    uint64_t turn; /* of its last run, among all tasks'; 0 if there was none */
    int64_t step;
    struct live_variable *variable; /* that it declares; may be NULL */
    /* And recall_inputs these. */
    uint64_t writes;     /* of the variable behind its first input */
    bool has_seen_write; /* an input is a reference's value, which has changed since it was given */
};

/* Zeroed but for the two switches, it can be opened and closed. */
struct recall {
    bool keeps_values, measures_change;
    struct plan *plan;
    struct recalled_task *tasks; /* by number */
    uint64_t turns;
    uint64_t turns_before_write; /* when an op last took a reference as such */
    struct arena arena;
};

bool recall_open(struct recall *recall, struct plan *plan, struct error *error);

/* Describes a value, with the fields that depend on its earlier ones, and remembers it. */
bool recall_note(struct recall *recall, const struct task *task, size_t slot,
                 const struct ndarray *value, int64_t step, struct live_record *live,
                 struct error *error);

/* Notes what a task that is about to run finds in variables. The recall must keep values. */
void recall_inputs(struct recall *recall, const struct task *task, struct ndarray *const *inputs);

/* Notes that a task has just run. */
void recall_task(struct recall *recall, const struct task *task, int64_t step);

static inline struct last_output *recall_of(const struct recall *recall, struct port port) {
    return &recall->tasks[port.task->number].outputs[port.slot];
}

/* Before the plan is freed. */
void recall_close(struct recall *recall);
