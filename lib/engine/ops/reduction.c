/* Ops that fold whole axes away. */
#include <math.h>

#include "engine/ops/fold.h"

/* Forms beside those of `enum fold`. */
enum { MEAN = FOLD_MIN + 1 };

static bool mark_axes(struct op_call *call, bool is_folded[MAX_RANK]) {
    const int64_t *axes = call_integers(call, call->inputs[1], "the axes");
    if (!axes)
        return false;
    for (int64_t i = 0; i < call->inputs[1]->size; i++) {
        int axis;
        if (!call_axis(call, axes[i], call->inputs[0]->rank, &axis) ||
            !REQUIRE(call, !is_folded[axis], "axis %d is given twice", axis))
            return false;
        is_folded[axis] = true;
    }
    return true;
}

/* The sums are first brought to the dtype, in which they may wrap or overflow. */
static struct ndarray *take_roots(struct op_call *call, struct ndarray *sums,
                                  const struct dtype *dtype) {
    struct ndarray *roots = call_cast(call, call_cast(call, sums, dtype), DTYPE(FLOAT64));
    for (int64_t i = 0; roots && i < roots->size; i++)
        ((double *)roots->data)[i] = sqrt(((double *)roots->data)[i]);
    return roots;
}

/* TensorFlow holds both the sums and the count in float16, where either may overflow. */
static struct ndarray *average_halves(struct op_call *call, struct ndarray *sums, int64_t count) {
    struct ndarray *means = fold_widen(call, call_cast(call, sums, DTYPE(FLOAT16)));
    const struct ndarray *divisor =
        fold_widen(call, call_from_integer(call, DTYPE(FLOAT16), count));
    for (int64_t i = 0; means && divisor && i < means->size; i++)
        ((float *)means->data)[i] /= *(const float *)divisor->data;
    return divisor ? means : NULL;
}

/* Of integers and of nothing, an extreme is the opposite limit of their own dtype. */
static bool fill_with_limit(struct op_call *call, struct ndarray *result) {
    const struct ndarray *limit =
        fold_limit(call, call->inputs[0]->dtype, call->op->form == FOLD_MIN);
    for (int64_t i = 0; limit && i < result->size; i++)
        memcpy(ndarray_at(result, i), limit->data, limit->dtype->width);
    return limit;
}

static bool reduce(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    const int form = call->op->form;
    const bool keeps_axes = attr_bool(call, "keep_dims", false);
    bool is_folded[MAX_RANK] = {false};
    if (!mark_axes(call, is_folded))
        return false;
    int64_t dims[MAX_RANK], count = 1;
    int rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        count *= is_folded[axis] ? input->dims[axis] : 1;
        if (keeps_axes || !is_folded[axis])
            dims[rank++] = is_folded[axis] ? 1 : input->dims[axis];
    }
    if (count == 1 && form != FOLD_SQUARES)
        return call_return(call, 0, call_reshape(call, input, rank, dims));
    struct ndarray *result = fold_axes(call, form == MEAN ? FOLD_SUM : (enum fold)form,
                                       fold_widen(call, input), is_folded);
    if (!result)
        return false;
    if (form == MEAN && ndarray_is(input, DT_FLOAT16))
        result = average_halves(call, result, count);
    else if (form == MEAN)
        fold_divide(result->dtype, result->data, result->size, count);
    else if (form == FOLD_SQUARES)
        result = take_roots(call, result, input->dtype);
    else if (form >= FOLD_MAX && !count && !dtype_is_floating(input->dtype) &&
             !fill_with_limit(call, result))
        return false;
    return call_return_as(call, 0, keeps_axes ? call_reshape(call, result, rank, dims) : result,
                          input->dtype);
}

/* The first place of the extreme. NaN is passed over, and so is an infinity on the far side. */
#define FIND_EXTREMES(beats)                                                         \
    for (int64_t i = 0; i < places->size; i++) {                                     \
        const number *x = ndarray_at(input, i / inner * length * inner + i % inner); \
        number best = *(const number *)limit->data;                                  \
        int64_t place = 0;                                                           \
        for (int64_t j = 0; j < length; j++) {                                       \
            place = x[j * inner] beats best ? j : place;                             \
            best = x[j * inner] beats best ? x[j * inner] : best;                    \
        }                                                                            \
        ((int64_t *)places->data)[i] = place;                                        \
    }

static bool find_extreme(struct op_call *call) {
    const struct ndarray *input = fold_widen(call, call->inputs[0]);
    const bool is_least = call->op->form == FOLD_MIN;
    int64_t dims[MAX_RANK];
    int axis;
    if (!input || !call_axis_in(call, call->inputs[1], input->rank, &axis) ||
        !REQUIRE(call, input->dims[axis], "axis %d is empty", axis))
        return false;
    for (int i = 0; i < input->rank - 1; i++)
        dims[i] = input->dims[i + (i >= axis)];
    const int64_t length = input->dims[axis], inner = ndarray_span(input, axis + 1, input->rank);
    const struct ndarray *limit = fold_limit(call, call->inputs[0]->dtype, is_least);
    struct ndarray *places = call_array(call, DTYPE(INT64), input->rank - 1, dims);
    if (!limit || !places)
        return false;
    if (is_least)
        WITH_REAL(input->dtype, FIND_EXTREMES(<));
    else
        WITH_REAL(input->dtype, FIND_EXTREMES(>));
    return call_return_as(call, 0, places, attr_dtype(call, "output_type", DT_INT64));
}

static bool sum_for_bias(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    const bool is_first = attr_choice(call, "data_format", (const char *[]){"NHWC", "NCHW", NULL});
    return REQUIRE(call, input->rank >= 2, "its input must have 2 axes or more") &&
           call_return_as(call, 0,
                          fold_other_axes(call, FOLD_SUM, fold_widen(call, input),
                                          is_first ? 1 : input->rank - 1),
                          input->dtype);
}

static bool halve_squares(struct op_call *call) {
    struct ndarray *input = fold_widen(call, call->inputs[0]);
    bool is_folded[MAX_RANK];
    memset(is_folded, true, sizeof is_folded);
    struct ndarray *sum = fold_axes(call, FOLD_SQUARES, input, is_folded);
    sum = fold_widen(call, call_cast(call, sum, call->inputs[0]->dtype));
    if (sum)
        fold_divide(sum->dtype, sum->data, 1, 2);
    return call_return_as(call, 0, sum, call->inputs[0]->dtype);
}

#define OVER_AXES(dtypes) .inputs = 2, .outputs = 1, .alike = INPUT(0), .types = (dtypes)

const struct op_family reduction_ops = {
    "Reductions",
    (const struct op[]){
        {"All", reduce, OVER_AXES(TYPES_BOOL), .form = FOLD_MIN},
        {"Any", reduce, OVER_AXES(TYPES_BOOL), .form = FOLD_MAX},
        {"ArgMax", find_extreme, OVER_AXES(TYPES_REAL | TYPES_BOOL), .form = FOLD_MAX},
        {"ArgMin", find_extreme, OVER_AXES(TYPES_REAL | TYPES_BOOL), .form = FOLD_MIN},
        {"BiasAddGrad", sum_for_bias, .inputs = 1, .outputs = 1, .alike = INPUT(0),
         .types = TYPES_NUMBER},
        {"EuclideanNorm", reduce, OVER_AXES(TYPES_NUMBER), .form = FOLD_SQUARES},
        {"L2Loss", halve_squares, .inputs = 1, .outputs = 1, .alike = INPUT(0),
         .types = TYPES_FLOAT},
        {"Max", reduce, OVER_AXES(TYPES_REAL), .form = FOLD_MAX},
        {"Mean", reduce, OVER_AXES(TYPES_NUMBER), .form = MEAN},
        {"Min", reduce, OVER_AXES(TYPES_REAL), .form = FOLD_MIN},
        {"Prod", reduce, OVER_AXES(TYPES_NUMBER), .form = FOLD_PRODUCT},
        {"Sum", reduce, OVER_AXES(TYPES_NUMBER), .form = FOLD_SUM},
        {0},
    },
};
