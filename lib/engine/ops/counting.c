#include "engine/ops/counting.h"

#include <math.h>

#include "engine/ops/fold.h"
#include "engine/ops/ragged.h"
#include "engine/ops/sparse_tensor.h"

/* The op's last two inputs are the number of bins in a row, and the weights. */
static bool count_values(struct op_call *call, struct ndarray *array, const int64_t *row_of,
                         int64_t rows) {
    struct ndarray *given = call->inputs[call->op->inputs - 1];
    const struct ndarray *weights = fold_widen(call, given);
    const int64_t *values = weights ? call_integers(call, array, "the values") : NULL;
    const bool is_binary = attr_bool(call, "binary_output", false);
    int64_t size;
    if (!values || !call_integer(call, call->inputs[call->op->inputs - 2], "the size", &size) ||
        (given->size && !call_check_same_shape(call, array, given)))
        return false;
    const struct dtype *dtype = weights->dtype;
    struct ndarray *bins =
        call_zeros(call, dtype, row_of ? 2 : 1, (int64_t[]){rows, size} + !row_of);
    const struct ndarray *one = bins ? call_from_integer(call, dtype, 1) : NULL;
    for (int64_t i = 0; one && i < array->size; i++) {
        if (values[i] < 0)
            return REFUSE(call, "the value %" PRId64 " is negative", values[i]);
        if (values[i] >= size)
            continue;
        void *bin = ndarray_at(bins, (row_of ? row_of[i] * size : 0) + values[i]);
        const void *weight = weights->size ? ndarray_at(weights, i) : one->data;
        if (is_binary)
            memcpy(bin, one->data, dtype->width);
        else if (dtype->class == CLASS_COMPLEX)
            fold_rows(FOLD_SUM, dtype, bin, weight, 1, 1, 1);
        else
            WITH_REAL(dtype, *(number *)bin += *(const number *)weight;);
    }
    return one && call_return_as(call, 0, bins, given->dtype);
}

bool counting_flat(struct op_call *call) {
    return count_values(call, call->inputs[0], NULL, 1);
}

bool counting_dense(struct op_call *call) {
    struct ndarray *values = call->inputs[0];
    if (values->rank < 2)
        return counting_flat(call);
    int64_t *row_of = call_check_rank(call, values, 2, "the values")
                          ? call_scratch(call, values->size, sizeof *row_of)
                          : NULL;
    for (int64_t i = 0; row_of && i < values->size; i++)
        row_of[i] = i / values->dims[1];
    return row_of && count_values(call, values, row_of, values->dims[0]);
}

bool counting_sparse(struct op_call *call) {
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse) ||
        !REQUIRE(call, sparse.shape.rank, "a scalar has no rows") ||
        !sparse_check_range(call, sparse.indices, sparse.shape.dims))
        return false;
    struct ndarray *values = sparse.values;
    if (sparse.shape.rank == 1)
        return count_values(call, values, NULL, 1);
    int64_t *row_of = call_scratch(call, values->size, sizeof *row_of);
    for (int64_t i = 0; row_of && i < values->size; i++)
        row_of[i] = *index_at(sparse.indices, i);
    return row_of && count_values(call, values, row_of, sparse.shape.dims[0]);
}

bool counting_ragged(struct op_call *call) {
    struct ndarray *values = call->inputs[1];
    const int64_t *splits = ragged_splits(call, call->inputs[0], values->size);
    const int64_t rows = call->inputs[0]->size - 1;
    int64_t *row_of = splits ? call_scratch(call, values->size, sizeof *row_of) : NULL;
    for (int64_t row = 0; row_of && row < rows; row++) {
        for (int64_t i = splits[row]; i < splits[row + 1]; i++)
            row_of[i] = row;
    }
    return row_of && count_values(call, values, row_of, rows);
}

bool counting_histogram(struct op_call *call) {
    const struct ndarray *values = call_cast(call, call->inputs[0], DTYPE(FLOAT64));
    const struct ndarray *range = call_cast(call, call->inputs[1], DTYPE(FLOAT64));
    int64_t count;
    if (!values || !range || !call_integer(call, call->inputs[2], "the number of bins", &count) ||
        !REQUIRE(call, count > 0, "there must be a bin") ||
        !REQUIRE(call, range->rank == 1 && range->size == 2, "the range must be two values"))
        return false;
    const double low = ((const double *)range->data)[0], high = ((const double *)range->data)[1];
    if (!(low < high))
        return REFUSE(call, "the range must rise");
    const double step = high / (double)count - low / (double)count;
    struct ndarray *bins = call_zeros(call, DTYPE(INT64), 1, &count);
    for (int64_t i = 0; bins && i < values->size; i++) {
        const double value = ((const double *)values->data)[i];
        if (isnan(value))
            return REFUSE(call, "a value is NaN");
        const double place = value > low ? (value - low) / step : 0;
        ((int64_t *)bins->data)[place < (double)count ? (int64_t)place : count - 1]++;
    }
    return bins && call_return_as(call, 0, bins, attr_dtype(call, "dtype", DT_INT32));
}
