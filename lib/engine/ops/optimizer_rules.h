/* What each optimizer does to an element, whatever kind of variable or gradient it is given. */
#pragma once

#include "engine/call.h"

enum { MOST_SLOTS = 4, MOST_SETTINGS = 6 };

/* Elements that follow one another in each array. */
struct stretch {
    const struct dtype *dtype;  /* of all here: float32, float64 or complex128 */
    const struct dtype *stored; /* of the variables themselves */
    void *slots[MOST_SLOTS];    /* the variable, and then the optimizer's own */
    const void *gradient;
    const void *settings; /* MOST_SETTINGS of them, in the order of the inputs */
    int64_t count;
    bool option;
    bool is_sparse; /* TensorFlow then treats NaN and Inf differently in a few rules */
};

/* An op's inputs are the slots, and then the settings with the gradient somewhere among them. */
struct optimizer_rule {
    void (*update)(const struct stretch *stretch);
    size_t slots, gradient; /* a count, and an input's number */
    unsigned types;
    const char *option; /* a bool attribute; may be NULL */
    bool option_default;
    bool counts_steps; /* its last setting is an integer */
    /* What is wrong with the settings, or NULL. May be NULL. */
    const char *(*find_fault)(const double *settings, const struct stretch *stretch);
};

extern const struct optimizer_rule ada_max_rule, adadelta_rule, adagrad_rule, adagrad_da_rule,
    adagrad_v2_rule, adam_rule, add_sign_rule, amsgrad_rule, centered_rms_prop_rule, descent_rule,
    ftrl_rule, ftrl_v2_rule, keras_momentum_rule, momentum_rule, power_sign_rule,
    proximal_adagrad_rule, proximal_descent_rule, rms_prop_rule;
