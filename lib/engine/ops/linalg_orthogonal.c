/* QR, singular values and eigenvalues. The vectors that they work on are stored as rows. */
#include <float.h>
#include <math.h>

#include "engine/ops/linalg.h"

/* Jacobi's method needs about ten. */
enum { MOST_SWEEPS = 60 };

static double norm_of(struct strip strip) {
    return sqrt(creal(strip_dot(strip, strip)));
}

/* ---- Householder's reflections. Number k is 1 - weight v v*, and v is row k from column k. */

static void reflect(struct sheet mirrors, int64_t k, double complex weight, struct sheet vectors,
                    int64_t first) {
    const struct strip mirror = sheet_strip(mirrors, k, k, mirrors.columns);
    for (int64_t row = first; row < vectors.rows; row++) {
        const struct strip vector = sheet_strip(vectors, row, k, vectors.columns);
        strip_subtract(vector, weight * strip_dot(mirror, vector), mirror);
    }
}

struct reflection {
    double complex weight;
    double diagonal; /* of R. Its sign is the opposite of what stood there, as in TensorFlow. */
};

static struct reflection make_mirror(struct sheet a, int64_t k) {
    const struct strip tail = sheet_strip(a, k, k + 1, a.columns);
    const double complex head = sheet_get(a, k, k);
    const double rest = norm_of(tail);
    sheet_set(a, k, k, 1);
    if (rest == 0 && cimag(head) == 0)
        return (struct reflection){0, creal(head)};
    const double diagonal = hypot(cabs(head), rest) * (creal(head) >= 0 ? -1 : 1);
    strip_divide(tail, head - diagonal);
    return (struct reflection){conj((diagonal - head) / diagonal), diagonal};
}

/* The rows of `a` become the columns of R, as far as its diagonal. Those of `q` become Q's. */
static void factor_qr(struct sheet a, struct sheet q, struct reflection *reflections) {
    const int64_t count = MIN(a.rows, a.columns);
    for (int64_t k = 0; k < count; k++) {
        reflections[k] = make_mirror(a, k);
        reflect(a, k, reflections[k].weight, a, k + 1);
    }
    sheet_set_identity(q);
    for (int64_t k = count; k--;) {
        reflect(a, k, conj(reflections[k].weight), q, k);
        sheet_set(a, k, k, reflections[k].diagonal);
    }
}

static struct reflection *make_reflections(struct op_call *call, const struct ndarray *stack) {
    const struct sheet first = sheet_of(stack, 0);
    return call_scratch(call, stack->size ? MIN(first.rows, first.columns) : 0,
                        sizeof(struct reflection));
}

bool linalg_qr(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    const struct ndarray *stack = stack_transpose(call, stack_take(call, 0, false));
    if (!stack)
        return false;
    const int64_t rows = sheet_of(stack, 0).columns, columns = sheet_of(stack, 0).rows;
    const int64_t kept = attr_bool(call, "full_matrices", false) ? rows : MIN(rows, columns);
    struct ndarray *q = stack_like(call, stack, stack->dtype, 2, (int64_t[]){kept, rows});
    struct ndarray *r = stack_like(call, stack, stack->dtype, 2, (int64_t[]){kept, columns});
    struct reflection *reflections = make_reflections(call, stack);
    if (!q || !r || !reflections)
        return false;
    for (int64_t i = 0; i < stack_count(q); i++) {
        const struct sheet a = sheet_of(stack, i), upper = sheet_of(r, i);
        factor_qr(a, sheet_of(q, i), reflections);
        for (int64_t row = 0; row < kept; row++) {
            for (int64_t column = row; column < columns; column++)
                sheet_set(upper, row, column, sheet_get(a, column, row));
        }
    }
    return call_return_as(call, 0, stack_transpose(call, q), dtype) &&
           call_return_as(call, 1, r, dtype);
}

/* ---- Jacobi's rotations of pairs of rows, in float64 or complex128 */

VECTORIZED static void rotate(struct sheet sheet, int64_t first, int64_t second, double cosine,
                              double complex sine) {
    void *a = sheet_row(sheet, first).data, *b = sheet_row(sheet, second).data;
    if (sheet.dtype->class == CLASS_COMPLEX) {
        for (double complex *x = a, *y = b, *end = x + sheet.columns; x < end; x++, y++) {
            const double complex kept = *x;
            *x = cosine * kept - conj(sine) * *y;
            *y = sine * kept + cosine * *y;
        }
        return;
    }
    for (double *x = a, *y = b, *end = x + sheet.columns; x < end; x++, y++) {
        const double kept = *x;
        *x = cosine * kept - creal(sine) * *y;
        *y = creal(sine) * kept + cosine * *y;
    }
}

/* Returns whether the two rows were not orthogonal yet. */
static bool separate(struct sheet a, struct sheet turns, int64_t first, int64_t second) {
    const struct strip x = sheet_row(a, first), y = sheet_row(a, second);
    const double complex overlap = strip_dot(x, y);
    const double size = cabs(overlap), x_norm = norm_of(x), y_norm = norm_of(y);
    if (size <= DBL_EPSILON * sqrt((double)a.columns) * x_norm * y_norm || !x_norm || !y_norm)
        return false;
    const double slope = (y_norm - x_norm) * (y_norm + x_norm) / (2 * size);
    const double tangent = copysign(1, slope) / (fabs(slope) + hypot(1, slope));
    const double cosine = 1 / hypot(1, tangent);
    const double complex sine = cosine * tangent * overlap / size;
    rotate(a, first, second, cosine, sine);
    rotate(turns, first, second, cosine, sine);
    return true;
}

/* Makes the rows orthogonal, and sorts them by their norms. `turns` is what multiplied them. */
static void orthogonalize(struct sheet a, struct sheet turns, double *norms, bool ascends) {
    bool has_turned = true;
    sheet_set_identity(turns);
    for (int sweep = 0; has_turned && sweep < MOST_SWEEPS; sweep++) {
        has_turned = false;
        for (int64_t first = 0; first < a.rows; first++) {
            for (int64_t second = first + 1; second < a.rows; second++)
                has_turned |= separate(a, turns, first, second);
        }
    }
    for (int64_t row = 0; row < a.rows; row++)
        norms[row] = norm_of(sheet_row(a, row));
    for (int64_t row = 0; row < a.rows; row++) {
        int64_t next = row;
        for (int64_t other = row + 1; other < a.rows; other++)
            next =
                (ascends ? norms[other] < norms[next] : norms[other] > norms[next]) ? other : next;
        const double norm = norms[next];
        norms[next] = norms[row];
        norms[row] = norm;
        sheet_swap_rows(a, row, next);
        sheet_swap_rows(turns, row, next);
    }
}

static struct strip whole(struct sheet sheet) {
    return (struct strip){sheet.dtype, sheet.data, sheet.rows * sheet.columns};
}

/* Divides by a power of 2, so that no square overflows, and returns it. NaN if any is not finite.
 */
static double normalize(struct sheet a) {
    const double *parts = (const double *)a.data;
    const int64_t count = whole(a).length * (a.dtype->class == CLASS_COMPLEX ? 2 : 1);
    double largest = DBL_MIN;
    for (int64_t i = 0; i < count; i++) {
        if (!isfinite(parts[i]))
            return (double)NAN;
        largest = MAX(largest, fabs(parts[i]));
    }
    const double scale = ldexp(1, ilogb(largest));
    strip_divide(whole(a), scale);
    return scale;
}

static struct ndarray *take_widened(struct op_call *call, bool must_be_square) {
    const bool is_complex = call->inputs[0]->dtype->class == CLASS_COMPLEX;
    return call_cast(call, stack_take(call, 0, must_be_square),
                     is_complex ? DTYPE(COMPLEX128) : DTYPE(FLOAT64));
}

/* Vectors that are not wanted are a scalar, which TensorFlow leaves uninitialized. */
static bool return_vectors(struct op_call *call, size_t slot, struct ndarray *rows,
                           bool are_wanted) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    return are_wanted ? call_return_as(call, slot, stack_adjoint(call, rows), dtype)
                      : call_return(call, slot, call_zeros(call, dtype, 0, NULL));
}

/* The matrix is no taller than wide, and equals turns* diag(values) basis. */
static void factor_singular(struct sheet a, struct sheet turns, double *values, struct sheet basis,
                            struct reflection *reflections) {
    const double scale = normalize(a);
    if (!isnan(scale))
        orthogonalize(a, turns, values, false);
    for (int64_t k = 0; k < a.rows; k++)
        values[k] *= scale;
    if (isnan(scale)) {
        strip_divide(whole(turns), scale);
        strip_divide(whole(basis), scale);
    } else if (basis.rows) {
        factor_qr(a, basis, reflections); /* it finds directions also for rows of zeros */
        for (int64_t k = 0; k < a.rows; k++)
            strip_divide(sheet_row(basis, k), copysign(1, reflections[k].diagonal));
    }
}

bool linalg_svd(struct op_call *call) {
    const bool wants_vectors = attr_bool(call, "compute_uv", true);
    struct ndarray *stack = take_widened(call, false);
    const bool is_tall = stack && sheet_of(stack, 0).rows > sheet_of(stack, 0).columns;
    stack = is_tall ? stack_adjoint(call, stack) : stack;
    if (!stack)
        return false;
    const int64_t count = sheet_of(stack, 0).rows, length = sheet_of(stack, 0).columns;
    const int64_t kept = attr_bool(call, "full_matrices", false) ? length : count;
    struct ndarray *values = stack_like(call, stack, DTYPE(FLOAT64), 1, &count);
    struct ndarray *turns =
        stack_like(call, stack, stack->dtype, 2, (int64_t[]){count, wants_vectors * count});
    struct ndarray *basis =
        stack_like(call, stack, stack->dtype, 2, (int64_t[]){wants_vectors * kept, length});
    struct reflection *reflections = make_reflections(call, stack);
    if (!values || !turns || !basis || !reflections)
        return false;
    for (int64_t i = 0; i < MAX(stack_count(stack), stack_count(basis)); i++)
        factor_singular(sheet_of(stack, i), sheet_of(turns, i), (double *)values->data + i * count,
                        sheet_of(basis, i), reflections);
    return call_return_as(call, 0, values, call->inputs[0]->dtype) &&
           return_vectors(call, 1 + is_tall, turns, wants_vectors) &&
           return_vectors(call, 2 - is_tall, basis, wants_vectors);
}

/* From the lower triangle. Once shifted so that none is negative, they are singular values. */
static bool find_eigenvalues(struct sheet a, struct sheet turns, double *values) {
    for (int64_t row = 0; row < a.rows; row++) {
        for (int64_t column = 0; column < row; column++)
            sheet_set(a, column, row, conj(sheet_get(a, row, column)));
    }
    const double scale = normalize(a), shift = ceil(norm_of(whole(a)));
    if (isnan(scale))
        return false;
    for (int64_t k = 0; k < a.rows; k++)
        sheet_set(a, k, k, creal(sheet_get(a, k, k)) + shift);
    orthogonalize(a, turns, values, true);
    for (int64_t k = 0; k < a.rows; k++)
        values[k] = (values[k] - shift) * scale;
    return true;
}

bool linalg_eigen(struct op_call *call) {
    const bool wants_vectors = attr_bool(call, "compute_v", true);
    const struct ndarray *stack = take_widened(call, true);
    if (!stack)
        return false;
    const int64_t count = sheet_of(stack, 0).rows;
    struct ndarray *values = stack_like(call, stack, DTYPE(FLOAT64), 1, &count);
    struct ndarray *turns =
        stack_like(call, stack, stack->dtype, 2, (int64_t[]){count, wants_vectors * count});
    if (!values || !turns)
        return false;
    for (int64_t i = 0; i < stack_count(stack); i++) {
        if (!find_eigenvalues(sheet_of(stack, i), sheet_of(turns, i),
                              (double *)values->data + i * count))
            return REFUSE(call, "the matrix is not finite");
    }
    return call_return_as(call, 0, values, call->inputs[0]->dtype) &&
           return_vectors(call, 1, turns, wants_vectors);
}
