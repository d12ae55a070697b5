/* Turns a step's nodes into tasks. lower.c prunes and inlines; lower_flow.c has the rest. */
#pragma once

#include "engine/plan.h"

struct lowering {
    struct plan *plan;
    struct map functions; /* by name, to a `struct function` */
    struct map gradients; /* likewise, by the name of the function that each differentiates */
    struct map feeds;     /* by NODE:SLOT, to their tasks */
    size_t *sizes;        /* by function: its nodes once it is inlined, or 0 until that is known */
    size_t inlined;       /* their sum over the outermost calls */
    struct map unsupported_ops;
    ARRAY(const struct task *) unsupported; /* the first of each op */
    ARRAY(const struct task *) unfed;
    struct error *error;
};

/* How TensorFlow runs a scope, which decides whether effects that nothing waits for happen. */
enum manner {
    MANNER_GRAPH,   /* as a graph of its own: in a function they do */
    MANNER_SPLICED, /* lowered into the graph around it, and pruned with that: they do not */
    MANNER_KERNEL,  /* within its caller's kernel: they do, and no If, Case or While is lowered */
};

/* The outermost graph, or one call of a function. */
struct scope {
    struct lowering *lowering;
    const struct scope *outer;
    const struct graph *graph;
    const char *prefix;
    int depth;
    enum manner manner;
    const struct port *arguments;
    size_t argument_count;
    struct task *gate;   /* what has no input from within waits for this, and dies with it */
    struct task **tasks; /* by the position of their nodes */
    ARRAY(const struct node *) reached;
};

/* A task named PARENT/ROLE that no observer sees. All three take NULL for an earlier failure. */
struct task *add_plumbing(const struct scope *scope, const struct task *parent, const char *role,
                          const char *op, size_t output_count);
bool add_input(const struct scope *scope, struct task *task, struct task *source, size_t slot);
bool add_control(const struct scope *scope, struct task *task, struct task *source);

/* NULL, with an error that names the caller, if the model lacks it. */
const struct function *find_function(const struct scope *scope, const struct task *caller,
                                     const Pb__FunctionRef *reference);

/* One call of a function. */
struct inlining {
    const struct function *function;
    const struct task *caller;
    const char *role; /* its nodes are named CALLER/ROLE/NODE, or with "" CALLER/NODE */
    const struct port *arguments;
    size_t argument_count;
    struct task *gate;
    struct task *end; /* gets the results as further inputs, and waits for the effects */
};

bool inline_function(const struct scope *scope, const struct inlining *inlining);

/* If the task is a call, an If, a Case or a While, it becomes an IdentityN of its results. */
bool lower_flow(const struct scope *scope, struct task *task, bool *is_lowered);

static inline const struct op *find_op(const struct scope *scope, const char *name) {
    const struct op **row = map_get_text(&scope->lowering->plan->engine->ops, name);
    return row ? *row : NULL;
}
