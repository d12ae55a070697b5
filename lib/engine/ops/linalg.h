/*
 * What the factorizations share. Each is written once for real and complex matrices: single
 * elements are handled as complex doubles, and the loops along rows in the matrix's own dtype.
 */
#pragma once

#include <complex.h>

#include "engine/call.h"

/* One matrix of a stack: float32, float64, complex64 or complex128. */
struct sheet {
    const struct dtype *dtype;
    char *data;
    int64_t rows, columns;
};

/* A part of a row. */
struct strip {
    const struct dtype *dtype;
    void *data;
    int64_t length;
};

static inline struct strip sheet_strip(struct sheet sheet, int64_t row, int64_t first,
                                       int64_t end) {
    return (struct strip){
        sheet.dtype, sheet.data + (row * sheet.columns + first) * sheet.dtype->width, end - first};
}

static inline struct strip sheet_row(struct sheet sheet, int64_t row) {
    return sheet_strip(sheet, row, 0, sheet.columns);
}

/* Matrix `number` of the array's last two axes. */
struct sheet sheet_of(const struct ndarray *stack, int64_t number);

double complex sheet_get(struct sheet sheet, int64_t row, int64_t column);
void sheet_set(struct sheet sheet, int64_t row, int64_t column, double complex value);
void sheet_set_identity(struct sheet sheet);
void sheet_swap_rows(struct sheet sheet, int64_t a, int64_t b);

/* Both strips have one length. The first is conjugated. */
double complex strip_dot(struct strip a, struct strip b);
void strip_subtract(struct strip target, double complex factor, struct strip source);
void strip_divide(struct strip strip, double complex divisor);

/* ---- Stacks. Like those of call.h, these fail when given NULL. */

/* The number of its matrices; 0 if they are empty. */
static inline int64_t stack_count(const struct ndarray *stack) {
    return stack->size ? ndarray_span(stack, 0, stack->rank - 2) : 0;
}

/* An input as matrices that may be changed, with 16-bit floats widened. */
struct ndarray *stack_take(struct op_call *call, size_t input, bool must_be_square);

/* Zeros, with the stack's leading axes and then these. */
struct ndarray *stack_like(struct op_call *call, const struct ndarray *stack,
                           const struct dtype *dtype, int rank, const int64_t *dims);

struct ndarray *stack_transpose(struct op_call *call, struct ndarray *stack);
struct ndarray *stack_adjoint(struct op_call *call, struct ndarray *stack);

/* ---- The kernels of linalg_orthogonal.c */

bool linalg_qr(struct op_call *call);
bool linalg_svd(struct op_call *call);
bool linalg_eigen(struct op_call *call);
