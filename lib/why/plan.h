/* A tfdbg2 graph laid out for replay: its values numbered, and its loops and branches found. */
#pragma once

#include "why/flow.h"

enum role {
    ROLE_FUNCTION,
    ROLE_PART, /* the body, condition or branch of an op in another graph */

};

enum step_kind { STEP_OP, STEP_PLACEHOLDER, STEP_WHILE, STEP_IF, STEP_LOOP_EDGE };

/* An input is the number of a value, or one of these. */
#define INPUT_LOST (NONE - 1)
#define INPUT_FROM_CALL (NONE - 2) /* and below: of the nested call INPUT_FROM_CALL - input */

struct plan_step {
    const struct node *node;
    struct traits traits;
    enum step_kind kind;
    uint32_t first_value, value_count;
    const uint32_t *inputs;
    bool is_read;       /* by an op with a creation record */
    bool is_traced;     /* anywhere in the run */
    struct plan *parts; /* linked by next_part */
};

struct plan {
    const struct graph *graph;
    struct plan *outer;
    enum role role;
    struct plan *next_part;
    bool is_in_dataset; /* it runs in an input pipeline, at its own pace */
    struct plan_step *steps;
    uint32_t value_count, placeholder_count;
    uint32_t call_count;     /* nested calls have no creation record, but their outputs are named */
    const uint32_t *results; /* the values of its closing Identity ops */
    uint32_t result_count;
    bool has_inner_functions, tests_values, is_traced;
    bool is_running;
    /* Its activations in the stretch being replayed, and how many of them are taken. */
    size_t taken;
    ARRAY(struct activation *) activations;
};

struct plans {
    struct plan *all; /* by graph number */
    size_t count;
};

/* Also sets the flow's `is_filtered`, if an op that must be floating-point is never traced. */
bool plans_make(struct plans *plans, struct flow *flow);
void plans_release(struct plans *plans);

static inline bool is_from_call(const struct plan *plan, uint32_t input) {
    return input <= INPUT_FROM_CALL && input > INPUT_FROM_CALL - plan->call_count;
}
