/* How each op can make a NaN or an infinity, and what is usually done about it. */
#pragma once

#include <stdbool.h>

/* What an operand must be. All but the first are of a finite number, unless they say otherwise. */
enum operand_test {
    IS_ANYTHING_FINITE,
    IS_ZERO, /* or denormal, which TensorFlow takes for zero */
    IS_NOT_ZERO,
    IS_NEGATIVE,
    IS_FRACTION,
    IS_MINUS_ONE,
    IS_BELOW_MINUS_ONE,
    IS_BELOW_ONE,
    IS_UNIT, /* 1 or -1 */
    IS_BEYOND_UNIT,
    IS_INFINITE,
    IS_ALL_MINUS_INFINITE, /* along a row */
    IS_PLUS_INFINITE,
    IS_EMPTY,
};

struct breach {
    const char *rule;
    unsigned gives; /* SEEK_NAN, SEEK_INF or both */
    enum operand_test operands[2];
    const char *remedy; /* NULL for the op's own */
    bool is_overflow;
};

enum { MOST_BREACHES = 4 };

struct op_rules {
    const char *op;
    bool is_elementwise;
    const struct breach *breaches[MOST_BREACHES];
    const char *remedy;
};

/* NULL for an op that has none. */
const struct op_rules *rules_for(const char *op);
