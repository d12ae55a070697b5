/* Triangular factors, and what they solve. */
#include "engine/ops/linalg.h"

#include <math.h>

#include "engine/strided.h"

#define NOT_INVERTIBLE "the matrix is not invertible"

static bool return_result(struct op_call *call, size_t slot, struct ndarray *result) {
    return call_return_as(call, slot, result, call->inputs[0]->dtype);
}

/* In place, from the lower triangle. It fails if the matrix is not positive definite. */
static bool factor_cholesky(struct sheet a) {
    for (int64_t column = 0; column < a.rows; column++) {
        const struct strip done = sheet_strip(a, column, 0, column);
        const double square = creal(sheet_get(a, column, column) - strip_dot(done, done));
        if (square <= 0)
            return false;
        const double root = sqrt(square);
        sheet_set(a, column, column, root);
        for (int64_t row = column + 1; row < a.rows; row++) {
            const double complex known = strip_dot(done, sheet_strip(a, row, 0, column));
            sheet_set(a, row, column, (sheet_get(a, row, column) - known) / root);
        }
    }
    return true;
}

static bool cholesky(struct op_call *call) {
    struct ndarray *stack = stack_take(call, 0, true);
    for (int64_t i = 0; stack && i < stack_count(stack); i++) {
        const struct sheet a = sheet_of(stack, i);
        const bool has_failed = !factor_cholesky(a);
        for (int64_t row = 0; row < a.rows; row++) {
            for (int64_t column = has_failed ? 0 : row + 1; column < a.columns; column++)
                sheet_set(a, row, column, column > row ? 0 : (double)NAN);
        }
    }
    return return_result(call, 0, stack);
}

static int64_t find_pivot(struct sheet a, int64_t column) {
    int64_t pivot = column;
    double largest = cabs(sheet_get(a, column, column));
    for (int64_t row = column + 1; row < a.rows; row++) {
        const double size = cabs(sheet_get(a, row, column));
        if (size > largest) {
            largest = size;
            pivot = row;
        }
    }
    return pivot;
}

/* LU in place. The rows of `follower` are swapped as the matrix's are. Returns the swaps' sign. */
static int factor_lu(struct sheet a, struct sheet follower) {
    int sign = 1;
    for (int64_t k = 0; k < a.rows; k++) {
        const int64_t pivot = find_pivot(a, k);
        sign = pivot == k ? sign : -sign;
        sheet_swap_rows(a, k, pivot);
        sheet_swap_rows(follower, k, pivot);
        const double complex divisor = sheet_get(a, k, k);
        for (int64_t row = k + 1; row < a.rows; row++) {
            if (divisor != 0)
                strip_divide(sheet_strip(a, row, k, k + 1), divisor);
            strip_subtract(sheet_strip(a, row, k + 1, a.columns), sheet_get(a, row, k),
                           sheet_strip(a, k, k + 1, a.columns));
        }
    }
    return sign;
}

/* Of an LU. TensorFlow counts a NaN as singular too, but only in the first pivot. */
static bool is_singular(struct sheet a) {
    for (int64_t k = 0; k < a.rows; k++) {
        if (sheet_get(a, k, k) == 0)
            return true;
    }
    return isnan(cabs(sheet_get(a, 0, 0)));
}

enum triangle { UPPER, LOWER, LOWER_WITH_ONES };

/* Turns the right-hand sides into the solution. */
static void substitute(struct sheet a, enum triangle triangle, struct sheet sides) {
    for (int64_t step = 0; step < a.rows; step++) {
        const int64_t row = triangle == UPPER ? a.rows - 1 - step : step;
        const int64_t first = triangle == UPPER ? row + 1 : 0;
        for (int64_t known = first; known < first + step; known++)
            strip_subtract(sheet_row(sides, row), sheet_get(a, row, known),
                           sheet_row(sides, known));
        if (triangle != LOWER_WITH_ONES)
            strip_divide(sheet_row(sides, row), sheet_get(a, row, row));
    }
}

static struct ndarray *take_coefficients(struct op_call *call) {
    struct ndarray *stack = stack_take(call, 0, true);
    return attr_bool(call, "adjoint", false) ? stack_adjoint(call, stack) : stack;
}

static bool return_solution(struct op_call *call, struct ndarray *stack, struct ndarray *sides) {
    for (int64_t i = 0; i < stack_count(sides); i++) {
        const struct sheet a = sheet_of(stack, i), b = sheet_of(sides, i);
        factor_lu(a, b);
        if (is_singular(a))
            return REFUSE(call, NOT_INVERTIBLE);
        substitute(a, LOWER_WITH_ONES, b);
        substitute(a, UPPER, b);
    }
    return return_result(call, 0, sides);
}

static bool invert(struct op_call *call) {
    struct ndarray *stack = take_coefficients(call), *sides = call_duplicate(call, stack);
    for (int64_t i = 0; sides && i < stack_count(sides); i++)
        sheet_set_identity(sheet_of(sides, i));
    return sides && return_solution(call, stack, sides);
}

static struct ndarray *spread(struct op_call *call, struct ndarray *stack, struct extents *shape) {
    memcpy(shape->dims + shape->rank, stack->dims + stack->rank - 2, 2 * sizeof *stack->dims);
    return call_broadcast(call, stack, shape->rank + 2, shape->dims);
}

/* The coefficients and the right-hand sides, with their stacks broadcast together. */
static bool take_system(struct op_call *call, struct ndarray **stack, struct ndarray **sides) {
    struct ndarray *a = take_coefficients(call), *b = a ? stack_take(call, 1, false) : NULL;
    struct extents shape;
    shape.rank = 0;
    if (!b ||
        !REQUIRE(call, a->dims[a->rank - 2] == b->dims[b->rank - 2],
                 "the matrix and the right-hand side differ in their rows") ||
        !call_broadcast_shape(call, &shape, a->rank - 2, a->dims) ||
        !call_broadcast_shape(call, &shape, b->rank - 2, b->dims))
        return false;
    *stack = spread(call, a, &shape);
    *sides = spread(call, b, &shape);
    return *stack && *sides;
}

static bool solve(struct op_call *call) {
    struct ndarray *stack, *sides;
    return take_system(call, &stack, &sides) && return_solution(call, stack, sides);
}

static bool solve_triangular(struct op_call *call) {
    const bool is_lower = attr_bool(call, "lower", true) != attr_bool(call, "adjoint", false);
    struct ndarray *stack, *sides;
    if (!take_system(call, &stack, &sides))
        return false;
    for (int64_t i = 0; i < stack_count(sides); i++)
        substitute(sheet_of(stack, i), is_lower ? LOWER : UPPER, sheet_of(sides, i));
    return return_result(call, 0, sides);
}

static bool give_lu(struct op_call *call) {
    struct ndarray *stack = stack_take(call, 0, true);
    if (!stack)
        return false;
    const int64_t rows = stack->dims[stack->rank - 1];
    struct ndarray *orders = stack_like(call, stack, DTYPE(INT64), 1, &rows);
    for (int64_t i = 0; orders && i < stack_count(stack); i++) {
        int64_t *order = (int64_t *)orders->data + i * rows;
        for (int64_t row = 0; row < rows; row++)
            order[row] = row;
        factor_lu(sheet_of(stack, i), (struct sheet){orders->dtype, (char *)order, rows, 1});
        if (is_singular(sheet_of(stack, i)))
            return REFUSE(call, NOT_INVERTIBLE);
    }
    return return_result(call, 0, stack) &&
           call_return_as(call, 1, orders, attr_dtype(call, "output_idx_type", DT_INT32));
}

static double complex sign_of(double complex value) {
    if (isinf(creal(value)) && cimag(value) == 0)
        return copysign(1, creal(value));
    return value == 0 ? 0 : value / cabs(value);
}

/* Returns the logarithm of its size. */
static double find_determinant(struct sheet a, double complex *sign) {
    double logarithm = 0;
    *sign = factor_lu(a, (struct sheet){a.dtype, a.data, a.rows, 0});
    for (int64_t k = 0; k < a.rows; k++) {
        const double complex pivot = sheet_get(a, k, k);
        logarithm += log(cabs(pivot));
        *sign *= sign_of(pivot);
    }
    return logarithm;
}

static bool give_determinant(struct op_call *call) {
    const bool is_in_parts = call->output_count == 2;
    const struct ndarray *stack = stack_take(call, 0, true);
    struct ndarray *signs = stack_like(call, stack, DTYPE(COMPLEX128), 0, NULL);
    struct ndarray *logarithms = stack_like(call, stack, DTYPE(FLOAT64), 0, NULL);
    if (!signs || !logarithms)
        return false;
    for (int64_t i = 0; i < signs->size; i++) {
        double complex *sign = (double complex *)signs->data + i;
        const double logarithm = find_determinant(sheet_of(stack, i), sign);
        ((double *)logarithms->data)[i] = logarithm;
        if (!is_in_parts)
            *sign *= exp(logarithm);
    }
    return return_result(call, 0, signs) && (!is_in_parts || return_result(call, 1, logarithms));
}

#define MATRICES(count) .inputs = (count), .alike = ALL_INPUTS, .types = TYPES_INEXACT

const struct op_family linalg_ops = {
    "Linear algebra",
    (const struct op[]){
        {"Cholesky", cholesky, MATRICES(1), .outputs = 1},
        {"LogMatrixDeterminant", give_determinant, MATRICES(1), .outputs = 2},
        {"Lu", give_lu, MATRICES(1), .outputs = 2},
        {"MatrixDeterminant", give_determinant, MATRICES(1), .outputs = 1},
        {"MatrixInverse", invert, MATRICES(1), .outputs = 1},
        {"MatrixSolve", solve, MATRICES(2), .outputs = 1},
        {"MatrixTriangularSolve", solve_triangular, MATRICES(2), .outputs = 1},
        {"Qr", linalg_qr, MATRICES(1), .outputs = 2},
        {"SelfAdjointEigV2", linalg_eigen, MATRICES(1), .outputs = 2},
        {"Svd", linalg_svd, MATRICES(1), .outputs = 3},
        {0},
    },
};
