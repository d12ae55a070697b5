/* Matrix products. */
#include "engine/ops/matmul.h"

#include "engine/gemm.h"
#include "engine/ops/numbers.h"
#include "engine/strided.h"

/* Each band of a product packs one factor anew, so narrower ones would slow a single thread. */
enum { NARROWEST_BAND = 240, BAND_ALIGNMENT = 24, PART_MULTIPLICATIONS = 1 << 22 };

const struct dtype *matmul_dtype(const struct dtype *dtype) {
    if (!dtype_is_floating(dtype))
        return DTYPE(INT64);
    return dtype->width < sizeof(float) ? DTYPE(FLOAT32) : dtype;
}

struct ndarray *matmul_conjugate(struct op_call *call, struct ndarray *array) {
    if (!array || array->dtype->class != CLASS_COMPLEX)
        return array;
    struct ndarray *result = call_writable(call, array);
    for (int64_t i = 1; result && i < 2 * result->size; i += 2) {
        if (ndarray_is(result, DT_COMPLEX64))
            ((float *)result->data)[i] *= -1;
        else
            ((double *)result->data)[i] *= -1;
    }
    return result;
}

/* From one row to the next, or from one column, of the matrix as it is multiplied. */
static int64_t row_step(struct matrix matrix) {
    return matrix.is_transposed ? 1 : matrix.stride;
}

static int64_t column_step(struct matrix matrix) {
    return matrix.is_transposed ? matrix.stride : 1;
}

static void multiply_integers(const struct gemm *gemm) {
    const uint64_t *a = gemm->a.data, *b = gemm->b.data;
    const int64_t columns = gemm->columns, step = column_step(gemm->b);
    for (int64_t row = 0; row < gemm->rows; row++) {
        uint64_t *sums = (uint64_t *)gemm->product + row * gemm->stride;
        memset(sums, 0, (size_t)columns * sizeof *sums);
        for (int64_t inner = 0; inner < gemm->depth; inner++) {
            const uint64_t left = a[row * row_step(gemm->a) + inner * column_step(gemm->a)];
            const uint64_t *right = b + inner * row_step(gemm->b);
            for (int64_t column = 0; column < columns; column++)
                sums[column] += left * right[column * step];
        }
    }
}

/* A part is one band of rows or of columns, of each of a group of products. */
struct products {
    struct gemm first;
    const struct ndarray *a, *b, *result;
    int64_t count, group, band, bands;
    bool cuts_rows;
};

/* Where the factor's matrix for a product starts, in elements. */
static int64_t find_matrix(const struct ndarray *factor, const struct ndarray *result,
                           int64_t number) {
    int64_t offset = 0, step = ndarray_span(factor, factor->rank - 2, factor->rank);
    for (int back = 3; back <= factor->rank; back++) {
        const int64_t extent = result->dims[result->rank - back];
        const int64_t own = factor->dims[factor->rank - back];
        offset += own == 1 ? 0 : number % extent * step;
        number /= extent;
        step *= own;
    }
    return offset;
}

static void multiply_part(void *context, int64_t part, unsigned thread) {
    const struct products *all = context;
    const struct gemm *whole = &all->first;
    const int64_t width = all->result->dtype->width, first = part / all->bands * all->group;
    const int64_t start = part % all->bands * all->band;
    const int64_t row = all->cuts_rows ? start : 0, column = start - row;
    struct gemm gemm = *whole;
    (void)thread;
    if (all->cuts_rows)
        gemm.rows = MIN(all->band, gemm.rows - start);
    else
        gemm.columns = MIN(all->band, gemm.columns - start);
    for (int64_t i = first; i < MIN(first + all->group, all->count); i++) {
        gemm.a.data = (const char *)whole->a.data +
                      (find_matrix(all->a, all->result, i) + row * row_step(gemm.a)) * width;
        gemm.b.data = (const char *)whole->b.data +
                      (find_matrix(all->b, all->result, i) + column * column_step(gemm.b)) * width;
        gemm.product =
            (char *)whole->product + ((i * whole->rows + row) * gemm.stride + column) * width;
        (gemm.dtype == DT_INT64 ? multiply_integers : gemm_run)(&gemm);
    }
}

static void multiply_all(struct op_call *call, struct products *all) {
    const struct gemm *gemm = &all->first;
    const int64_t longer = MAX(gemm->rows, gemm->columns);
    const int64_t line_cost = MIN(gemm->rows, gemm->columns) * MAX(gemm->depth, 1);
    const int64_t lines = divide_up(PART_MULTIPLICATIONS, line_cost);
    int64_t bands = MAX(longer / MAX(lines, NARROWEST_BAND), 1);
    if (bands > 1)
        bands -= bands % 2; /* so that two threads end together */
    all->cuts_rows = gemm->rows >= gemm->columns;
    all->band = divide_up(longer, bands * BAND_ALIGNMENT) * BAND_ALIGNMENT;
    all->bands = divide_up(longer, all->band);
    all->group = divide_up(lines, longer);
    call_parallel(call, divide_up(all->count, all->group) * all->bands, multiply_part, all);
}

static int64_t rows_of(struct factor factor) {
    return factor.array->dims[factor.array->rank - 2 + factor.is_transposed];
}

static int64_t columns_of(struct factor factor) {
    return factor.array->dims[factor.array->rank - 1 - factor.is_transposed];
}

static struct matrix matrix_of(struct factor factor) {
    return (struct matrix){factor.array->data, factor.array->dims[factor.array->rank - 1],
                           factor.is_transposed};
}

static bool prepare_factor(struct op_call *call, struct factor *factor, struct extents *stack) {
    if (factor->array)
        factor->array = call_cast(call, factor->array, matmul_dtype(factor->array->dtype));
    return factor->array &&
           REQUIRE(call, factor->array->rank >= 2, "a factor must have at least 2 axes") &&
           call_broadcast_shape(call, stack, factor->array->rank - 2, factor->array->dims);
}

struct ndarray *matmul_stacks(struct op_call *call, struct factor a, struct factor b) {
    struct extents shape;
    shape.rank = 0;
    if (!prepare_factor(call, &a, &shape) || !prepare_factor(call, &b, &shape) ||
        !REQUIRE(call, columns_of(a) == rows_of(b),
                 "%" PRId64 " columns cannot be multiplied by %" PRId64 " rows", columns_of(a),
                 rows_of(b)))
        return NULL;
    shape.dims[shape.rank++] = rows_of(a);
    shape.dims[shape.rank++] = columns_of(b);
    struct ndarray *result = call_array(call, a.array->dtype, shape.rank, shape.dims);
    if (!result || !result->size)
        return result;
    struct products all = {.first = {result->dtype->number, rows_of(a), columns_of(b), rows_of(b),
                                     matrix_of(a), matrix_of(b), result->data, columns_of(b),
                                     false},
                           .a = a.array,
                           .b = b.array,
                           .result = result,
                           .count = ndarray_span(result, 0, result->rank - 2)};
    if (!a.is_transposed && ndarray_span(b.array, 0, b.array->rank - 2) == 1) {
        all.first.rows *= all.count; /* the stack is one tall matrix */
        all.count = 1;
    }
    if (!REQUIRE(call, gemm_fits(&all.first), "the matrices are too large"))
        return NULL;
    multiply_all(call, &all);
    return result;
}

static bool return_plain_product(struct op_call *call, struct ndarray *a, struct ndarray *b) {
    return call_check_rank(call, a, 2, "a factor") && call_check_rank(call, b, 2, "a factor") &&
           call_return_as(call, 0,
                          matmul_stacks(call,
                                        (struct factor){a, attr_bool(call, "transpose_a", false)},
                                        (struct factor){b, attr_bool(call, "transpose_b", false)}),
                          a->dtype);
}

static bool multiply(struct op_call *call) {
    return return_plain_product(call, call->inputs[0], call->inputs[1]);
}

static struct ndarray *as_float32(struct op_call *call, struct ndarray *array) {
    return call_check_dtype(call, array, TYPES_FLOAT, "a factor")
               ? call_cast(call, array, DTYPE(FLOAT32))
               : NULL;
}

static bool multiply_as_float32(struct op_call *call) {
    return return_plain_product(call, as_float32(call, call->inputs[0]),
                                as_float32(call, call->inputs[1]));
}

enum batch_form { ONE_DTYPE, OWN_OUTPUT_DTYPE };

static struct factor batch_factor(struct op_call *call, size_t input, const struct dtype *dtype) {
    const bool is_adjoint = attr_bool(call, input ? "adj_y" : "adj_x", false);
    struct ndarray *array = call_check_dtype(call, call->inputs[input], TYPES_NUMBER, "a factor")
                                ? call_cast(call, call->inputs[input], dtype)
                                : NULL;
    return (struct factor){is_adjoint ? matmul_conjugate(call, array) : array, is_adjoint};
}

static bool multiply_batches(struct op_call *call) {
    const struct dtype *dtype =
        call->op->form == OWN_OUTPUT_DTYPE ? attr_dtype(call, "Tout", 0) : call->inputs[0]->dtype;
    return dtype && call_return_as(call, 0,
                                   matmul_stacks(call, batch_factor(call, 0, dtype),
                                                 batch_factor(call, 1, dtype)),
                                   dtype);
}

#define CROSS_EACH(type)                                                              \
    for (int64_t i = 0; i < result->size; i++) {                                      \
        const type *x = a->data, *y = b->data;                                        \
        const int64_t next = i - i % 3 + (i + 1) % 3, last = i - i % 3 + (i + 2) % 3; \
        ((type *)result->data)[i] = x[next] * y[last] - x[last] * y[next];            \
    }                                                                                 \
    break

static bool cross(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    const struct ndarray *a = call_cast(call, call->inputs[0], matmul_dtype(dtype));
    const struct ndarray *b = call_cast(call, call->inputs[1], matmul_dtype(dtype));
    if (!call_check_same_shape(call, a, b) ||
        !REQUIRE(call, a->rank && a->dims[a->rank - 1] == 3, "the last extent must be 3"))
        return false;
    struct ndarray *result = call_array(call, a->dtype, a->rank, a->dims);
    if (!result)
        return false;
    switch (result->dtype->number) {
    case DT_FLOAT32: CROSS_EACH(float);
    case DT_FLOAT64: CROSS_EACH(double);
    default: CROSS_EACH(uint64_t);
    }
    return call_return_as(call, 0, result, dtype);
}

#define TWO_OF(set) .inputs = 2, .outputs = 1, .alike = ALL_INPUTS, .types = (set)

const struct op_family matmul_ops = {
    "Matrix products",
    (const struct op[]){
        {"BatchMatMul", multiply_batches, TWO_OF(TYPES_NUMBER)},
        {"BatchMatMulV2", multiply_batches, TWO_OF(TYPES_NUMBER)},
        {"BatchMatMulV3", multiply_batches, .inputs = 2, .outputs = 1, .form = OWN_OUTPUT_DTYPE},
        {"Cross", cross, TWO_OF(TYPES_REAL)},
        {"Einsum", matmul_einsum, .inputs = 1, .outputs = 1, .alike = ALL_INPUTS,
         .types = TYPES_NUMBER, .is_variadic = true},
        {"MatMul", multiply, TWO_OF(TYPES_NUMBER)},
        {"SparseMatMul", multiply_as_float32, .inputs = 2, .outputs = 1},
        {0},
    },
};
