#include "engine/ops/health.h"

#include <math.h>

enum mode { CURT_HEALTH = 2, CONCISE_HEALTH, FULL_HEALTH, SHAPE, THREE_SLOTS = 8 };
enum kind { NEG_INF, POS_INF, NOT_NUMBER, NEGATIVE, ZERO, POSITIVE, KIND_COUNT };

static enum kind kind_of(double x) {
    if (!isfinite(x))
        return isnan(x) ? NOT_NUMBER : x < 0 ? NEG_INF : POS_INF;
    return x < 0 ? NEGATIVE : x > 0 ? POSITIVE : ZERO;
}

static bool return_items(struct op_call *call, const double *items, int64_t count) {
    struct ndarray *array = call_array(call, DTYPE(FLOAT64), 1, &count);
    if (array)
        memcpy(array->data, items, ndarray_bytes(array));
    return call_return_as(call, 0, array, attr_dtype(call, "output_dtype", DT_FLOAT32));
}

#define RETURN_ITEMS(call, ...) \
    return_items(call, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

/* It has room for the last six extents. */
static bool return_shape(struct op_call *call, double id) {
    enum { LEADING = 4, MOST_AXES = 6 };
    const struct ndarray *input = call->inputs[0];
    double items[LEADING + MOST_AXES] = {id, input->dtype->number, input->rank,
                                         (double)input->size};
    const int kept = MIN(input->rank, MOST_AXES);
    for (int i = 0; i < kept; i++)
        items[LEADING + i] = (double)input->dims[input->rank - kept + i];
    return return_items(call, items, COUNT_OF(items));
}

bool health_summarize(struct op_call *call) {
    const int64_t mode = attr_int(call, "tensor_debug_mode", -1);
    const double id = (double)attr_int(call, "tensor_id", -1), no_device = -1;
    struct ndarray *input = call->inputs[0];
    if (mode == SHAPE)
        return return_shape(call, id);
    const struct ndarray *reals = call_cast(call, input, DTYPE(FLOAT64));
    double counts[KIND_COUNT] = {0};
    if (!reals)
        return false;
    for (int64_t i = 0; i < reals->size; i++)
        counts[kind_of(((const double *)reals->data)[i])]++;
    const double lows = counts[NEG_INF], highs = counts[POS_INF], nans = counts[NOT_NUMBER];
    switch (mode) {
    case CURT_HEALTH: return RETURN_ITEMS(call, id, lows + highs + nans > 0);
    case CONCISE_HEALTH: return RETURN_ITEMS(call, id, (double)input->size, lows, highs, nans);
    case FULL_HEALTH:
        return RETURN_ITEMS(call, id, no_device, input->dtype->number, input->rank,
                            (double)input->size, lows, highs, nans, counts[NEGATIVE], counts[ZERO],
                            counts[POSITIVE]);
    case THREE_SLOTS:
        return RETURN_ITEMS(call, lows > 0 ? -HUGE_VAL : 0, highs > 0 ? HUGE_VAL : 0,
                            nans > 0 ? (double)NAN : 0);
    default: return REFUSE(call, "there is no tensor_debug_mode %" PRId64, mode);
    }
}
