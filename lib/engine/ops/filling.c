/* Tensors made of constants, of sequences and of repeats. */
#include "engine/ops/filling.h"

#include <math.h>

#include "engine/ops/numbers.h"
#include "engine/ops/variant.h"

static bool fill(struct op_call *call) {
    const struct ndarray *value = call->inputs[1];
    struct extents shape;
    return call_extents(call, call->inputs[0], "the shape", &shape) &&
           REQUIRE(call, value->rank <= 1 && value->size == 1, "the value must be a scalar") &&
           call_return(call, 0, call_filled(call, value, shape.rank, shape.dims));
}

static bool zeros_like(struct op_call *call) {
    if (ndarray_is(call->inputs[0], DT_VARIANT))
        return call_return(call, 0, variant_zeros_like(call, call->inputs[0]));
    struct ndarray *result = call_output_over(call, 0, call->inputs[0]);
    if (result)
        memset(result->data, 0, ndarray_bytes(result));
    return result != NULL;
}

static bool ones_like(struct op_call *call) {
    const struct ndarray *like = call->inputs[0];
    return call_return(
        call, 0,
        call_filled(call, call_from_integer(call, like->dtype, 1), like->rank, like->dims));
}

/* It is zeroed whatever `init` says, so that a run repeats. */
static bool empty(struct op_call *call) {
    struct extents shape;
    return call_extents(call, call->inputs[0], "the shape", &shape) &&
           call_return(call, 0,
                       call_zeros(call, attr_dtype(call, "dtype", 0), shape.rank, shape.dims));
}

static bool refuse_range(struct op_call *call) {
    return REFUSE(call, "its step does not lead from its start to its limit");
}

static bool range_of_integers(struct op_call *call) {
    int64_t start, limit, step;
    if (!call_integer(call, call->inputs[0], "the start", &start) ||
        !call_integer(call, call->inputs[1], "the limit", &limit) ||
        !call_integer(call, call->inputs[2], "the step", &step))
        return false;
    if (!step || (step > 0 ? start > limit : start < limit))
        return refuse_range(call);
    const int64_t count = count_steps(start, limit, step);
    const bool is_int32 = ndarray_is(call->inputs[0], DT_INT32);
    struct ndarray *result = call_array(call, is_int32 ? DTYPE(INT32) : DTYPE(INT64), 1, &count);
    for (int64_t i = 0; result && i < count; i++) {
        if (is_int32)
            ((int32_t *)result->data)[i] = (int32_t)(start + i * step);
        else
            ((int64_t *)result->data)[i] = start + i * step;
    }
    return call_return_as(call, 0, result, call->inputs[0]->dtype);
}

/* The nearest number of a float dtype. */
static double rounded(const struct dtype *dtype, double value) {
    if (dtype->width == sizeof(uint16_t))
        return nearest_narrow(dtype, value);
    return dtype->number == DT_FLOAT32 ? (float)value : value;
}

/* TensorFlow fuses the product and the sum, but for the dtypes of 16 bits. */
static struct ndarray *sequence(struct op_call *call, double start, double step, int64_t count) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    struct ndarray *result = call_array(call, DTYPE(FLOAT64), 1, &count);
    for (int64_t i = 0; result && i < count; i++) {
        const double steps = rounded(dtype, (double)i);
        ((double *)result->data)[i] = dtype->width < sizeof(float)
                                          ? start + rounded(dtype, steps * step)
                                          : fma(steps, step, start);
    }
    return result;
}

static bool range(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    double start, limit, step;
    if (!dtype_is_floating(dtype))
        return range_of_integers(call);
    if (!call_real(call, call->inputs[0], "the start", &start) ||
        !call_real(call, call->inputs[1], "the limit", &limit) ||
        !call_real(call, call->inputs[2], "the step", &step))
        return false;
    if (!(step > 0 && start <= limit) && !(step < 0 && start >= limit))
        return refuse_range(call);
    const double count = ceil(fabs(rounded(dtype, rounded(dtype, limit - start) / step)));
    return REQUIRE(call, count < 0x1p63, "it has too many steps") &&
           call_return_as(call, 0, sequence(call, start, step, (int64_t)count), dtype);
}

static bool lin_space(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    double start, stop;
    int64_t count;
    if (!call_real(call, call->inputs[0], "the start", &start) ||
        !call_real(call, call->inputs[1], "the stop", &stop) ||
        !call_integer(call, call->inputs[2], "the count", &count) ||
        !REQUIRE(call, count > 0, "the count must be positive"))
        return false;
    const double step = rounded(dtype, stop - start) / rounded(dtype, (double)MAX(count - 1, 1));
    struct ndarray *result = sequence(call, start, rounded(dtype, step), count);
    if (!result)
        return false;
    ((double *)result->data)[count - 1] = stop;
    ((double *)result->data)[0] = start;
    return call_return_as(call, 0, result, dtype);
}

/* An index out of range sets nothing. */
static bool one_hot(struct op_call *call) {
    struct ndarray *indices = call->inputs[0], *on = call->inputs[2], *off = call->inputs[3];
    const int64_t *hot = call_integers(call, indices, "the indices");
    int64_t depth, dims[MAX_RANK + 1];
    int added;
    if (!hot || !call_integer(call, call->inputs[1], "the depth", &depth) ||
        !call_check_rank(call, on, 0, "the value for on") ||
        !call_check_rank(call, off, 0, "the value for off") ||
        !call_axis(call, attr_int(call, "axis", -1), indices->rank + 1, &added))
        return false;
    for (int axis = 0; axis <= indices->rank; axis++)
        dims[axis] = axis == added ? depth : indices->dims[axis - (axis > added)];
    struct ndarray *result = call_filled(call, off, indices->rank + 1, dims);
    const int64_t inner = ndarray_span(indices, added, indices->rank), width = on->dtype->width;
    for (int64_t first = 0; result && first < indices->size; first += inner) {
        for (int64_t i = 0; i < inner; i++) {
            const int64_t index = hot[first + i];
            if (index >= 0 && index < depth)
                copy_one_row((char *)result->data + (first * depth + index * inner + i) * width,
                             on->data, width);
        }
    }
    return call_return(call, 0, result);
}

static bool tile(struct op_call *call) {
    struct ndarray *array = call->inputs[0];
    struct extents counts, shape;
    struct strides own, to, from;
    int64_t dims[MAX_RANK];
    if (!call_extents(call, call->inputs[1], "the multiples", &counts) ||
        !REQUIRE(call, counts.rank == array->rank, "it needs a multiple for each axis"))
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        if (counts.dims[axis] < 0 ||
            __builtin_mul_overflow(counts.dims[axis], array->dims[axis], &dims[axis]))
            return REFUSE(call, "a multiple cannot be %" PRId64, counts.dims[axis]);
    }
    if (!memcmp(dims, array->dims, (size_t)array->rank * sizeof *dims))
        return call_return(call, 0, array);
    struct ndarray *result = call_output(call, 0, array->dtype, array->rank, dims);
    if (!result || !result->size)
        return result != NULL;
    /* Each axis becomes two, of repeats and of elements. Those of extent 1 would be too many. */
    strides_of(&own, array->rank, array->dims);
    shape.rank = 0;
    from.first = 0;
    for (int i = 0; i < 2 * array->rank; i++) {
        shape.dims[shape.rank] = i % 2 ? array->dims[i / 2] : counts.dims[i / 2];
        from.steps[shape.rank] = i % 2 ? own.steps[i / 2] : 0;
        shape.rank += shape.dims[shape.rank] > 1;
    }
    strides_of(&to, shape.rank, shape.dims);
    call_copy_strided(call, result, &to, array, &from, shape.rank, shape.dims);
    return true;
}

#define TAKES(count) .inputs = (count), .outputs = 1
#define PADDED_BY_LAST(count) TAKES(count), .alike = INPUT(0) | INPUT((count)-1)

const struct op_family filling_ops = {
    "Filling, padding and diagonals",
    (const struct op[]){
        {"Diag", filling_diag, TAKES(1)},
        {"DiagPart", filling_diag_part, TAKES(1)},
        {"Empty", empty, TAKES(1)},
        {"Fill", fill, TAKES(2)},
        {"LinSpace", lin_space, TAKES(3), .alike = FIRST_INPUTS(2), .types = TYPES_FLOAT},
        {"MatrixBandPart", filling_matrix_band_part, TAKES(3)},
        {"MatrixDiag", filling_matrix_diag, TAKES(1)},
        {"MatrixDiagPart", filling_matrix_diag_part, TAKES(1)},
        {"MatrixDiagPartV2", filling_matrix_diag_part, PADDED_BY_LAST(3),
         .form = LEFT_ALIGNED_BAND},
        {"MatrixDiagPartV3", filling_matrix_diag_part, PADDED_BY_LAST(3), .form = ALIGNED_BAND},
        {"MatrixDiagV2", filling_matrix_diag, PADDED_BY_LAST(5), .form = LEFT_ALIGNED_BAND},
        {"MatrixDiagV3", filling_matrix_diag, PADDED_BY_LAST(5), .form = ALIGNED_BAND},
        {"MatrixSetDiag", filling_matrix_set_diag, TAKES(2), .alike = FIRST_INPUTS(2)},
        {"MatrixSetDiagV2", filling_matrix_set_diag, TAKES(3), .alike = FIRST_INPUTS(2),
         .form = LEFT_ALIGNED_BAND},
        {"MatrixSetDiagV3", filling_matrix_set_diag, TAKES(3), .alike = FIRST_INPUTS(2),
         .form = ALIGNED_BAND},
        {"MirrorPad", filling_mirror, TAKES(2)},
        {"MirrorPadGrad", filling_fold_mirrored, TAKES(2), .alike = INPUT(0),
         .types = TYPES_NUMBER},
        {"OneHot", one_hot, TAKES(4), .alike = INPUT(2) | INPUT(3)},
        {"OnesLike", ones_like, TAKES(1)},
        {"Pad", filling_pad, TAKES(2)},
        {"PadV2", filling_pad, PADDED_BY_LAST(3)},
        {"Range", range, TAKES(3), .alike = ALL_INPUTS, .types = TYPES_REAL},
        {"Tile", tile, TAKES(2)},
        {"ZerosLike", zeros_like, TAKES(1)},
        {0},
    },
};
