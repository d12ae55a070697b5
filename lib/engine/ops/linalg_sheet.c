/* Matrices, their rows and their stacks. */
#include "engine/ops/linalg.h"
#include "engine/ops/matmul.h"
#include "engine/strided.h"

/* A sum is kept in this many parts, so that it can be vectorized. */
enum { LANES = 16 };

/* Runs the statements with `number` as the dtype's type. */
#define WITH_INEXACT(dtype, ...)       \
    switch ((dtype)->number) {         \
    case DT_FLOAT32: {                 \
        typedef float number;          \
        __VA_ARGS__                    \
    } break;                           \
    case DT_FLOAT64: {                 \
        typedef double number;         \
        __VA_ARGS__                    \
    } break;                           \
    case DT_COMPLEX64: {               \
        typedef float complex number;  \
        __VA_ARGS__                    \
    } break;                           \
    default: {                         \
        typedef double complex number; \
        __VA_ARGS__                    \
    }                                  \
    }

#define CONJUGATE(x)                                     \
    _Generic((x), float complex                          \
             : conjf((float complex)(x)), double complex \
             : conj((double complex)(x)), default        \
             : (x))

struct sheet sheet_of(const struct ndarray *stack, int64_t number) {
    const int64_t rows = stack->dims[stack->rank - 2], columns = stack->dims[stack->rank - 1];
    return (struct sheet){stack->dtype,
                          (char *)stack->data + number * rows * columns * stack->dtype->width, rows,
                          columns};
}

double complex sheet_get(struct sheet sheet, int64_t row, int64_t column) {
    const int64_t at = row * sheet.columns + column;
    double complex value;
    WITH_INEXACT(sheet.dtype, { value = (double complex)((const number *)sheet.data)[at]; })
    return value;
}

void sheet_set(struct sheet sheet, int64_t row, int64_t column, double complex value) {
    const int64_t at = row * sheet.columns + column;
    WITH_INEXACT(sheet.dtype, { ((number *)sheet.data)[at] = (number)value; })
}

void sheet_set_identity(struct sheet sheet) {
    memset(sheet.data, 0, (size_t)(sheet.rows * sheet.columns) * sheet.dtype->width);
    for (int64_t i = 0; i < MIN(sheet.rows, sheet.columns); i++)
        sheet_set(sheet, i, i, 1);
}

void sheet_swap_rows(struct sheet sheet, int64_t a, int64_t b) {
    char *first = sheet_row(sheet, a).data, *second = sheet_row(sheet, b).data;
    const int64_t bytes = a == b ? 0 : sheet.columns * sheet.dtype->width;
    for (int64_t i = 0; i < bytes; i++) {
        const char kept = first[i];
        first[i] = second[i];
        second[i] = kept;
    }
}

VECTORIZED double complex strip_dot(struct strip a, struct strip b) {
    double complex result;
    WITH_INEXACT(a.dtype, {
        const number *x = a.data, *y = b.data;
        number sums[LANES] = {0}, sum = 0;
        int64_t i = 0;
        for (; i + LANES <= a.length; i += LANES) {
            for (int lane = 0; lane < LANES; lane++)
                sums[lane] += CONJUGATE(x[i + lane]) * y[i + lane];
        }
        for (int lane = 0; i && lane < LANES; lane++)
            sum += sums[lane];
        for (; i < a.length; i++)
            sum += CONJUGATE(x[i]) * y[i];
        result = (double complex)sum;
    })
    return result;
}

VECTORIZED void strip_subtract(struct strip target, double complex factor, struct strip source) {
    WITH_INEXACT(target.dtype, {
        for (int64_t i = 0; i < target.length; i++)
            ((number *)target.data)[i] -= (number)factor * ((const number *)source.data)[i];
    })
}

void strip_divide(struct strip strip, double complex divisor) {
    WITH_INEXACT(strip.dtype, {
        for (int64_t i = 0; i < strip.length; i++)
            ((number *)strip.data)[i] /= (number)divisor;
    })
}

struct ndarray *stack_take(struct op_call *call, size_t input, bool must_be_square) {
    struct ndarray *stack = call->inputs[input];
    if (!REQUIRE(call, stack->rank >= 2, "a matrix must have at least 2 axes") ||
        !REQUIRE(call,
                 !must_be_square || stack->dims[stack->rank - 2] == stack->dims[stack->rank - 1],
                 "the matrix must be square"))
        return NULL;
    return call_writable(call, call_cast(call, stack, matmul_dtype(stack->dtype)));
}

struct ndarray *stack_like(struct op_call *call, const struct ndarray *stack,
                           const struct dtype *dtype, int rank, const int64_t *dims) {
    struct extents shape;
    if (!stack)
        return NULL;
    extents_copy(&shape, stack);
    shape.rank -= 2;
    for (int axis = 0; axis < rank; axis++)
        shape.dims[shape.rank++] = dims[axis];
    return call_zeros(call, dtype, shape.rank, shape.dims);
}

struct ndarray *stack_transpose(struct op_call *call, struct ndarray *stack) {
    int64_t order[MAX_RANK];
    if (!stack)
        return NULL;
    for (int axis = 0; axis < stack->rank; axis++)
        order[axis] = axis;
    order[stack->rank - 2] = stack->rank - 1;
    order[stack->rank - 1] = stack->rank - 2;
    return call_transpose(call, stack, order);
}

struct ndarray *stack_adjoint(struct op_call *call, struct ndarray *stack) {
    return matmul_conjugate(call, stack_transpose(call, stack));
}
