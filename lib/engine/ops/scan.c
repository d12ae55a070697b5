/* Running totals along an axis. They are taken in order and in the input's own precision. */
#include <tgmath.h>

#include "engine/ops/fold.h"
#include "engine/ops/indexing.h"

enum form { SUM, PRODUCT, LOG_OF_SUM };

/* One slab of [length, inner], in which each row is joined with the finished one before it. */
struct slab {
    const struct dtype *dtype;
    void *second_row;
    int64_t length, inner, step;
};

#define RUN_ALONG(expression)                                              \
    number *row = slab->second_row;                                        \
    for (int64_t done = 1; done < slab->length; done++, row += slab->step) \
        for (int64_t i = 0; i < slab->inner; i++) {                        \
            const number a = row[i - slab->step], b = row[i];              \
            row[i] = (expression);                                         \
        }

/* As in TensorFlow, a NaN in `b` loses both comparisons, and so counts as another `a`. */
#define LOG_ADD(high, low) ((high) == -INFINITY ? (high) : (high) + log1p(exp((low) - (high))))

static void scan_working_dtype(enum form form, const struct slab *slab) {
    if (form == SUM)
        WITH_REAL(slab->dtype, RUN_ALONG(a + b));
    else if (form == PRODUCT)
        WITH_REAL(slab->dtype, RUN_ALONG(b * a));
    else
        WITH_FLOAT(slab->dtype, RUN_ALONG(LOG_ADD(a < b ? b : a, b < a ? b : a)));
}

static void scan_other_dtype(enum form form, const struct slab *slab) {
    const int64_t step = slab->step * slab->dtype->width;
    char *row = slab->second_row;
    for (int64_t done = 1; done < slab->length; done++, row += step)
        indexing_combine(form == SUM ? UPDATE_ADD : UPDATE_MUL, slab->dtype, row, row - step,
                         slab->inner);
}

static void fill_with_nothing(enum form form, const struct dtype *dtype, char *row, int64_t count) {
    const double nothing = form == LOG_OF_SUM ? -HUGE_VAL : form == PRODUCT;
    convert_elements(dtype, row, DTYPE(FLOAT64), &nothing, 1);
    for (int64_t i = 1; i < count; i++)
        memcpy(row + i * dtype->width, row, dtype->width);
}

/* Moves the rows one place along, so that no total takes in its own element. */
static void make_room(const struct slab *slab, char *start, bool is_reversed) {
    const size_t row = (size_t)slab->inner * slab->dtype->width;
    memmove(is_reversed ? start : start + row, is_reversed ? start + row : start,
            (size_t)(slab->length - 1) * row);
}

static void start_log_of_sum(const struct dtype *dtype, void *row, int64_t count) {
    WITH_FLOAT(dtype, number *x = row;
               for (int64_t i = 0; i < count; i++) x[i] = isnan(x[i]) ? -INFINITY : x[i];);
}

static bool scan(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    const enum form form = call->op->form;
    const bool is_exclusive = attr_bool(call, "exclusive", false);
    const bool is_reversed = attr_bool(call, "reverse", false);
    const struct dtype *dtype = input->dtype;
    const bool is_widened =
        form == LOG_OF_SUM ||
        (dtype->class != CLASS_COMPLEX && (dtype->class != CLASS_FLOAT || dtype->width > 2));
    int axis;
    if (!call_axis_in(call, call->inputs[1], input->rank, &axis))
        return false;
    struct ndarray *result = call_writable(call, is_widened ? fold_widen(call, input) : input);
    if (!result)
        return false;
    struct slab slab = {result->dtype, .length = result->dims[axis],
                        .inner = ndarray_span(result, axis + 1, result->rank)};
    slab.step = is_reversed ? -slab.inner : slab.inner;
    for (int64_t start = 0; start < result->size; start += slab.length * slab.inner) {
        const int64_t first = start + (is_reversed ? (slab.length - 1) * slab.inner : 0);
        if (is_exclusive) {
            make_room(&slab, ndarray_at(result, start), is_reversed);
            fill_with_nothing(form, slab.dtype, ndarray_at(result, first), slab.inner);
        } else if (form == LOG_OF_SUM) {
            start_log_of_sum(slab.dtype, ndarray_at(result, first), slab.inner);
        }
        slab.second_row = ndarray_at(result, first + slab.step);
        (is_widened ? scan_working_dtype : scan_other_dtype)(form, &slab);
    }
    return call_return_as(call, 0, result, dtype);
}

#define ALONG_AXIS(dtypes) .inputs = 2, .outputs = 1, .alike = INPUT(0), .types = (dtypes)

const struct op_family scan_ops = {
    "Cumulative ops",
    (const struct op[]){
        {"Cumprod", scan, ALONG_AXIS(TYPES_NUMBER), .form = PRODUCT},
        {"Cumsum", scan, ALONG_AXIS(TYPES_NUMBER), .form = SUM},
        {"CumulativeLogsumexp", scan, ALONG_AXIS(TYPES_FLOAT), .form = LOG_OF_SUM},
        {0},
    },
};
