/* Products of stacks of matrices, which Einsum is also made of. */
#pragma once

#include "engine/call.h"

/* The matrices are its last two axes. */
struct factor {
    struct ndarray *array;
    bool is_transposed;
};

/* The dtype that products of this one are summed in. */
const struct dtype *matmul_dtype(const struct dtype *dtype);

/* Both have one numeric dtype, and the result has its `matmul_dtype`. The stacks are broadcast. */
struct ndarray *matmul_stacks(struct op_call *call, struct factor a, struct factor b);

/* A complex array's conjugate, in place if nothing else can see it. Any other is itself. */
struct ndarray *matmul_conjugate(struct op_call *call, struct ndarray *array);

bool matmul_einsum(struct op_call *call);
