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
};

/* Zeroed but for the two switches, it can be opened and closed. */
struct recall {
    bool keeps_values, measures_change;
    struct plan *plan;
    struct recalled_task *tasks; /* by number */
    uint64_t turns;
    struct arena arena;
};

bool recall_open(struct recall *recall, struct plan *plan, struct error *error);

/* Describes a value, with the fields that depend on its earlier ones, and remembers it. */
bool recall_note(struct recall *recall, const struct task *task, size_t slot,
                 const struct ndarray *value, int64_t step, struct live_record *live,
                 struct error *error);

/* Notes that a task has just run. */
void recall_task(struct recall *recall, const struct task *task, int64_t step);

static inline struct last_output *recall_of(const struct recall *recall, struct port port) {
    return &recall->tasks[port.task->number].outputs[port.slot];
}

/* Before the plan is freed. */
void recall_close(struct recall *recall);
