/*
 * The one walk behind every elementwise op. It broadcasts and converts the operands a block at a
 * time, so an op needs only loops over dense elements of four working types.
 */
#pragma once

#include "engine/call.h"

enum { MOST_OPERANDS = 3 };

/* What a loop is given. The result may be one of the operands, but never overlaps one otherwise. */
struct stretch {
    int form;
    float parameter;
    const struct dtype *dtype; /* the last operand's, before any conversion */
    int64_t count;
    const void *operands[MOST_OPERANDS];
    void *result;
};

typedef void element_loop(const struct stretch *stretch);

struct element_loops {
    element_loop *floats;    /* for float32 and narrower; without it they become doubles */
    element_loop *doubles;   /* for float64 */
    element_loop *integers;  /* for any integer or bool, as int64_t; a uint64 keeps its bits */
    element_loop *complexes; /* for both complex types, as double complex */
    element_loop *verbatim;  /* for the rest, and then nothing is converted */
};

struct mapping {
    const struct element_loops *loops;
    int form;
    float parameter;
    struct ndarray *operands[MOST_OPERANDS]; /* then NULL */
    /* The result's dtype, which the loop writes as it is. NULL for the last operand's. */
    const struct dtype *gives;
    bool may_overwrite;     /* an operand that nothing else can see */
    struct ndarray *target; /* to be written instead, of the result's dtype and shape */
};

struct ndarray *elementwise_map(struct op_call *call, const struct mapping *mapping);

/* The op's inputs under its `form` and the loops that are its `aid`. */
struct mapping elementwise_mapping(const struct op_call *call);

/* Kernels that return that. The second gives bools, and the third passes the attribute `alpha`. */
bool elementwise_compute(struct op_call *call);
bool elementwise_test(struct op_call *call);
bool elementwise_leak(struct op_call *call);

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* A case of a loop's switch. The operands are `x`, `y` and `z`, of the type named `element`. */
#define EACH_OF(arity, type, expression)                                                \
    {                                                                                   \
        const element *xs = stretch->operands[0], *ys = stretch->operands[(arity) > 1]; \
        const element *zs = stretch->operands[(arity)-1];                               \
        void *results = stretch->result;                                                \
        const int64_t count = stretch->count;                                           \
        INDEPENDENT for (int64_t i = 0; i < count; i++) {                               \
            const element x = xs[i], y = ys[i], z = zs[i];                              \
            (void)x, (void)y, (void)z;                                                  \
            ((type *)results)[i] = (type)(expression);                                  \
        }                                                                               \
    }                                                                                   \
    break

#define EACH_X(expression) EACH_OF(1, element, expression)
#define EACH_XY(expression) EACH_OF(2, element, expression)
#define EACH_XYZ(expression) EACH_OF(3, element, expression)
