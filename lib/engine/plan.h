/*
 * What one step runs: the nodes that its fetches and targets need, with each function inlined and
 * each If, Case and While turned into Switch, Merge and frames, in a fixed order.
 */
#pragma once

#include "engine/engine.h"

enum { MOST_TASKS = 1 << 22, MOST_OUTPUTS = 1 << 24, DEEPEST_NESTING = 100 };

struct port {
    struct task *task;
    uint32_t slot;
    bool is_last_use; /* of an input: it takes the value away */
};

enum output_use { USE_NONE, USE_CONSUMED, USE_PINNED };

/* A node of the plan. */
struct task {
    const char *name;
    const struct op *op;           /* NULL for one that stands for a whole loop */
    const Pb__NodeDef *definition; /* never NULL */
    ARRAY(struct port) inputs;
    ARRAY(struct task *) controls;
    size_t output_count;
    uint32_t number;
    bool is_plumbing; /* the planner made it, and no observer sees it */
    bool is_feed;
    const char *frame_name; /* of an Enter */
    bool is_constant;       /* likewise */
    struct loop *loop;      /* that it runs in */
    struct loop *inner;     /* that it enters, or stands for */
    uint8_t *uses;          /* enum output_use, by slot */
    /* While it runs. */
    struct ndarray **outputs; /* NULL where dead, or no longer needed */
    struct object **state;
    bool is_live, has_run;
};

static inline bool takes_reference(const struct task *task, size_t input) {
    return task->op->references >> MIN(input, 31) & 1;
}

/* A frame. The outermost runs once. */
struct loop {
    struct task *whole; /* NULL for the outermost */
    struct loop *outer;
    int depth;
    ARRAY(struct task *) order;
    ARRAY(struct task *) crossings; /* its Enter, NextIteration and Exit tasks */
};

/* Tensors are NODE:SLOT or NODE, of the outermost graph. The names must outlive the plan. */
struct plan_request {
    const char *const *feeds, *const *fetches, *const *targets;
    size_t feed_count, fetch_count, target_count;
};

struct plan {
    struct engine *engine;
    struct plan_request request;
    ARRAY(struct task *) tasks; /* by number; the feeds come first */
    ARRAY(struct loop *) loops; /* the outermost comes first */
    struct map by_name;
    struct port *fetches;
    struct ndarray **fed;       /* by feed */
    struct ndarray **arguments; /* room for any task's inputs */
    struct arena arena;
};

/* Each function may be NULL, and one that fails ends the step. */
struct observer {
    /* Each live output that is not plumbing, before any consumer has it. */
    bool (*see)(struct observer *observer, const struct task *task, size_t slot,
                const struct ndarray *value, struct error *error);
    /* Around each live task, plumbing too. `after` comes before `see`, and may replace outputs. */
    bool (*before)(struct observer *observer, const struct task *task,
                   struct ndarray *const *inputs, struct error *error);
    bool (*after)(struct observer *observer, struct task *task, struct error *error);
    /* In place of `after` if the kernel fails, while the step's tensors are still there. */
    void (*fail)(struct observer *observer, const struct task *task);
    struct observer *next; /* has its turn when this one has had all of a task's outputs */
};

/* For `see`, of this observer and the later ones. */
bool observers_show(struct observer *observer, const struct task *task, size_t slot,
                    const struct ndarray *value, struct error *error);

/* Names every unsupported op (FAULT_UNREADABLE), or else every missing feed (FAULT_MISSING). */
struct plan *plan_new(struct engine *engine, const struct plan_request *request,
                      struct error *error);

/* The plan holds the value, for this step and the later ones. */
void plan_feed(struct plan *plan, size_t feed, struct ndarray *value);

/* `observer` may be NULL. */
bool plan_step(struct plan *plan, struct observer *observer, struct error *error);

/* Runs one task's kernel on other inputs. The caller holds the outputs, also after a failure. */
bool plan_apply(struct plan *plan, struct task *task, struct ndarray **inputs,
                struct ndarray **outputs, struct error *error);

/* NODE:SLOT, where a fed tensor stands for its feed. The slot is not checked. NULL if none. */
struct port plan_find(const struct plan *plan, const char *name);

/* Adds the names most like it to a message. */
void append_nearest_tasks(const struct plan *plan, const char *name, struct error *error);

/* After a step that went well, and until the next. */
static inline struct ndarray *plan_fetched(const struct plan *plan, size_t fetch) {
    return plan->fetches[fetch].task->outputs[plan->fetches[fetch].slot];
}

void plan_free(struct plan *plan);

/* ---- For the planner's stages */

/* Adds a task. If the name is taken it gets a suffix. */
struct task *plan_add_task(struct plan *plan, const char *name, struct error *error);
struct loop *plan_add_loop(struct plan *plan, struct error *error);

bool plan_lower(struct plan *plan, struct error *error);
bool plan_schedule(struct plan *plan, struct error *error);

/* Puts "NAME (OP): " before the error. Returns false. */
bool blame_task(const struct task *task, struct error *error);
#define FAIL_TASK(task, error, ...) \
    (error_set(error, FAULT_FATAL, __VA_ARGS__), blame_task(task, error), false)
