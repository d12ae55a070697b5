/* The formulas behind binary.c. */
#pragma once

#include "engine/ops/elementwise.h"

/* For integers, no divisor may be zero and no exponent negative. */
enum arithmetic_form {
    ADD,
    ATAN2,
    BIT_AND,
    BIT_OR,
    BIT_XOR,
    CLIP,
    DIV,
    DIV_NO_NAN,
    FLOOR_DIV,
    FLOOR_MOD,
    LEFT_SHIFT,
    MAXIMUM,
    MINIMUM,
    MUL,
    MUL_NO_NAN,
    NEXT_AFTER,
    POW,
    RIGHT_SHIFT,
    SMALL_POW, /* of floats, to the power of 1, 2 or 3 */
    SQUARED_DIFFERENCE,
    SUB,
    TRUNCATE_DIV,
    TRUNCATE_MOD,
    XDIVY,
    XLOG1PY,
    XLOGY,
};

extern const struct element_loops binary_arithmetic;

enum gradient_form {
    /* Of the function's result and the gradient. */
    RECIPROCAL_GRAD,
    RSQRT_GRAD,
    SIGMOID_GRAD,
    SQRT_GRAD,
    TANH_GRAD,
    /* Of the gradient and the function's result. */
    ELU_GRAD,
    SELU_GRAD,
    /* Of the gradient and the function's input. */
    LEAKY_RELU_GRAD,
    RELU_GRAD,
    RELU6_GRAD,
    SOFTPLUS_GRAD,
    SOFTSIGN_GRAD,
};

extern const struct element_loops binary_gradients;
