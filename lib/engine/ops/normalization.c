/* Normalizing by channel, and across channels. */
#include <math.h>

#include "engine/ops/fold.h"
#include "engine/ops/local_response.h"

/* ---- Arithmetic between float32 arrays and vectors with a value for each channel */

enum formula {
    CENTER,    /* x - mean */
    SCALE,     /* x * factor */
    NORMALIZE, /* (x - mean) * factor + offset */
    CORRELATE, /* dy * (x - mean) */
    PROPAGATE, /* factor * (dy - offset - (x - mean) * slope) */
};

enum { MEAN, FACTOR, OFFSET, SLOPE, TERMS };

/* Terms are repeated to about this length, so that few channels fill vectors too. */
enum { SPAN = 256 };

struct channel_map {
    enum formula formula;
    const float *x, *dy, *terms[TERMS];
    float *y; /* it may be x or dy */
    int64_t size, channels, inner, span;
};

#define APPLY(at)                                                                            \
    switch (map->formula) {                                                                  \
    case CENTER: EACH(x[i] - mean[at]);                                                      \
    case SCALE: EACH(x[i] * factor[at]);                                                     \
    case NORMALIZE: EACH((x[i] - mean[at]) * factor[at] + offset[at]);                       \
    case CORRELATE: EACH(dy[i] * (x[i] - mean[at]));                                         \
    case PROPAGATE: EACH(factor[at] * (dy[i] - offset[at] - (x[i] - mean[at]) * slope[at])); \
    }
#define EACH(expression)                                                          \
    _Pragma("GCC ivdep") for (int64_t i = 0; i < count; i++) y[i] = (expression); \
    break

VECTORIZED static void map_part(void *context, int64_t part, unsigned thread) {
    (void)thread;
    const struct channel_map *map = context;
    const int64_t end = MIN((part + 1) * FOLD_PART_SIZE, map->size);
    for (int64_t first = part * FOLD_PART_SIZE, count; first < end; first += count) {
        const int64_t skipped = first % map->span;
        const int64_t channel = map->inner == 1 ? skipped : first / map->span % map->channels;
        const float *x = map->x + first, *dy = map->dy + first;
        const float *mean = map->terms[MEAN] + channel, *factor = map->terms[FACTOR] + channel;
        const float *offset = map->terms[OFFSET] + channel, *slope = map->terms[SLOPE] + channel;
        float *y = map->y + first;
        count = MIN(map->span - skipped, end - first);
        if (map->inner == 1)
            APPLY(i)
        else
            APPLY(0)
    }
}

/* One execution of a batch normalization, or of its gradient. */
struct batch {
    struct op_call *call;
    struct ndarray *x, *dy; /* float32, and the same array where there is no gradient */
    int axis;
    int64_t channels, count;
    float *terms[TERMS];
    float epsilon;
    bool is_training;
};

static int64_t repeats_of(const struct batch *batch) {
    return SPAN / MAX(batch->channels, 1) + 1;
}

static struct ndarray *map_channels(const struct batch *batch, enum formula formula,
                                    const struct ndarray *x, struct ndarray *y) {
    if (!y || !y->size)
        return y;
    struct channel_map map = {formula,
                              x->data,
                              batch->dy->data,
                              .y = y->data,
                              .size = y->size,
                              .channels = batch->channels,
                              .inner = ndarray_span(x, batch->axis + 1, x->rank)};
    map.span = map.inner == 1 ? repeats_of(batch) * map.channels : map.inner;
    for (int term = 0; term < TERMS; term++) {
        for (int64_t i = map.channels; map.inner == 1 && i < map.span; i += map.channels)
            memcpy(batch->terms[term] + i, batch->terms[term],
                   (size_t)map.channels * sizeof(float));
        map.terms[term] = batch->terms[term];
    }
    call_parallel(batch->call, (map.size - 1) / FOLD_PART_SIZE + 1, map_part, &map);
    return y;
}

/* ---- Batch normalization */

static bool begin_batch(struct op_call *call, struct ndarray *x, struct batch *batch) {
    static const char *const formats[] = {"NHWC", "NCHW", "NDHWC", "NCDHW", NULL};
    *batch = (struct batch){call, .epsilon = attr_float(call, "epsilon", 1e-4f),
                            .is_training = attr_bool(call, "is_training", true)};
    if (x->rank != 4 && x->rank != 5)
        return REFUSE(call, "its input must have 4 or 5 axes");
    if (!dtype_fits_float32(x->dtype))
        return REFUSE(call, "its input cannot be %s", x->dtype->name);
    batch->axis = attr_choice(call, "data_format", formats) % 2 ? 1 : x->rank - 1;
    batch->channels = x->dims[batch->axis];
    batch->count = x->size / MAX(batch->channels, 1);
    batch->x = batch->dy = call_cast(call, x, DTYPE(FLOAT32));
    const int64_t length = repeats_of(batch) * batch->channels;
    const struct ndarray *terms = call_zeros(call, DTYPE(FLOAT32), 2, (int64_t[]){TERMS, length});
    for (int term = 0; terms && term < TERMS; term++)
        batch->terms[term] = ndarray_at(terms, term * length);
    return batch->x && terms;
}

static const float *per_channel(const struct batch *batch, size_t input, const char *what) {
    struct op_call *call = batch->call;
    struct ndarray *array = call->inputs[input];
    if (!call_check_dtype(call, array, TYPES_FLOAT, what) ||
        !REQUIRE(call, array->rank == 1 && array->size == batch->channels,
                 "%s must have the shape [%" PRId64 "]", what, batch->channels))
        return NULL;
    array = call_cast(call, array, DTYPE(FLOAT32));
    return array ? array->data : NULL;
}

static struct ndarray *sum_by_channel(const struct batch *batch, enum fold fold,
                                      struct ndarray *array) {
    return fold_other_axes(batch->call, fold, array, batch->axis);
}

static struct ndarray *average_by_channel(const struct batch *batch, enum fold fold,
                                          struct ndarray *array) {
    struct ndarray *sums = sum_by_channel(batch, fold, array);
    if (sums)
        fold_divide(sums->dtype, sums->data, sums->size, batch->count);
    return sums;
}

/* Output 1 or 2 is the batch's statistic, mixed into input 3 or 4. */
static bool update_average(const struct batch *batch, size_t slot, const struct ndarray *statistic,
                           float correction) {
    struct op_call *call = batch->call;
    const float share = attr_float(call, "exponential_avg_factor", 1);
    const float *old = share == 1 ? statistic->data : per_channel(batch, slot + 2, "an average");
    struct ndarray *average = call_output(call, slot, statistic->dtype, 1, statistic->dims);
    for (int64_t i = 0; old && average && i < average->size; i++) {
        const float value = ((const float *)statistic->data)[i];
        ((float *)average->data)[i] =
            share == 1 ? value * correction : (1 - share) * old[i] + share * correction * value;
    }
    return old && average;
}

/* It leaves y centered, and gives the variance. */
static const float *measure_batch(const struct batch *batch, struct ndarray *y) {
    struct op_call *call = batch->call;
    struct ndarray *mean = average_by_channel(batch, FOLD_SUM, batch->x);
    if (!mean)
        return NULL;
    memcpy(batch->terms[MEAN], mean->data, ndarray_bytes(mean));
    struct ndarray *variance =
        average_by_channel(batch, FOLD_SQUARES, map_channels(batch, CENTER, batch->x, y));
    memset(batch->terms[MEAN], 0, ndarray_bytes(mean));
    return variance && call_return(call, 3, mean) && call_return(call, 4, variance) &&
                   update_average(batch, 1, mean, 1) &&
                   update_average(batch, 2, variance,
                                  (float)batch->count / (float)MAX(batch->count - 1, 1))
               ? variance->data
               : NULL;
}

static const float *recall_estimates(const struct batch *batch) {
    struct op_call *call = batch->call;
    const float *mean = per_channel(batch, 3, "the mean");
    if (!mean)
        return NULL;
    memcpy(batch->terms[MEAN], mean, (size_t)batch->channels * sizeof *mean);
    for (size_t slot = 1; slot <= 4; slot++)
        call_return(call, slot, call->inputs[4 - slot % 2]);
    return per_channel(batch, 4, "the variance");
}

static bool normalize_batch(struct op_call *call) {
    struct batch batch;
    if (!begin_batch(call, call->inputs[0], &batch))
        return false;
    const float *scale = per_channel(&batch, 1, "the scale");
    const float *offset = per_channel(&batch, 2, "the offset");
    struct ndarray *y = scale && offset ? call_output_over(call, 0, batch.x) : NULL;
    if (!y)
        return false;
    const float *variance = batch.is_training ? measure_batch(&batch, y) : recall_estimates(&batch);
    if (!variance)
        return false;
    for (int64_t i = 0; i < batch.channels; i++) {
        batch.terms[FACTOR][i] = 1 / sqrtf(variance[i] + batch.epsilon) * scale[i];
        batch.terms[OFFSET][i] = offset[i];
    }
    map_channels(&batch, NORMALIZE, batch.is_training ? y : batch.x, y);
    return call_return_as(call, 0, y, call->inputs[0]->dtype) &&
           (call->op->outputs == 5 ||
            call_return(call, 5, call_zeros(call, DTYPE(FLOAT32), 0, NULL)));
}

/* The op of graphs from 2015, which is given its statistics. */
static bool normalize_globally(struct op_call *call) {
    struct batch batch;
    if (!begin_batch(call, call->inputs[0], &batch))
        return false;
    const float epsilon = attr_float(call, "variance_epsilon", 0);
    const bool is_scaled = attr_bool(call, "scale_after_normalization", false);
    const float *mean = per_channel(&batch, 1, "the mean");
    const float *variance = per_channel(&batch, 2, "the variance");
    const float *offset = per_channel(&batch, 3, "the offset");
    const float *scale = is_scaled ? per_channel(&batch, 4, "the scale") : offset;
    if (!mean || !variance || !offset || !scale)
        return false;
    for (int64_t i = 0; i < batch.channels; i++) {
        batch.terms[MEAN][i] = mean[i];
        batch.terms[FACTOR][i] = 1 / sqrtf(variance[i] + epsilon) * (is_scaled ? scale[i] : 1);
        batch.terms[OFFSET][i] = offset[i];
    }
    struct ndarray *y = call_output_over(call, 0, batch.x);
    return call_return_as(call, 0, map_channels(&batch, NORMALIZE, batch.x, y),
                          call->inputs[0]->dtype);
}

static bool differentiate_batch(struct op_call *call) {
    struct batch batch;
    if (!call_check_same_shape(call, call->inputs[0], call->inputs[1]) ||
        !begin_batch(call, call->inputs[1], &batch))
        return false;
    const float *scale = per_channel(&batch, 2, "the scale");
    const float *mean = per_channel(&batch, 3, "the mean");
    const float *variance = per_channel(&batch, 4, "the variance");
    batch.dy = call_cast(call, call->inputs[0], DTYPE(FLOAT32));
    struct ndarray *dx = call_array(call, DTYPE(FLOAT32), batch.x->rank, batch.x->dims);
    if (!scale || !mean || !variance || !batch.dy)
        return false;
    memcpy(batch.terms[MEAN], mean, (size_t)batch.channels * sizeof *mean);
    struct ndarray *by_scale =
        sum_by_channel(&batch, FOLD_SUM, map_channels(&batch, CORRELATE, batch.x, dx));
    struct ndarray *by_offset = sum_by_channel(&batch, FOLD_SUM, batch.dy);
    if (!call_return(call, 1, by_scale) || !call_return(call, 2, by_offset))
        return false;
    for (int64_t i = 0; i < batch.channels; i++) {
        const float inverse = 1 / sqrtf(variance[i] + batch.epsilon);
        float *correlation = ndarray_at(by_scale, i);
        batch.terms[FACTOR][i] = scale[i] * inverse;
        batch.terms[OFFSET][i] = ((const float *)by_offset->data)[i] / (float)batch.count;
        batch.terms[SLOPE][i] = inverse * inverse * (*correlation / (float)batch.count);
        *correlation *= inverse;
    }
    map_channels(&batch, batch.is_training ? PROPAGATE : SCALE,
                 batch.is_training ? batch.x : batch.dy, dx);
    struct ndarray *nothing = call_array(call, DTYPE(FLOAT32), 1, (int64_t[]){0});
    return call_return_as(call, 0, dx, call->inputs[0]->dtype) && call_return(call, 3, nothing) &&
           call_return(call, 4, nothing);
}

#define FLOATS(count) .alike = FIRST_INPUTS(count), .types = TYPES_FLOAT

const struct op_family normalization_ops = {
    "Normalization",
    (const struct op[]){
        {"BatchNormWithGlobalNormalization", normalize_globally, .inputs = 5, .outputs = 1,
         FLOATS(5)},
        {"FusedBatchNorm", normalize_batch, .inputs = 5, .outputs = 5, FLOATS(1)},
        {"FusedBatchNormGrad", differentiate_batch, .inputs = 5, .outputs = 5, FLOATS(2)},
        {"FusedBatchNormGradV2", differentiate_batch, .inputs = 5, .outputs = 5, FLOATS(2)},
        {"FusedBatchNormGradV3", differentiate_batch, .inputs = 6, .outputs = 5, FLOATS(2)},
        {"FusedBatchNormV2", normalize_batch, .inputs = 5, .outputs = 5, FLOATS(1)},
        {"FusedBatchNormV3", normalize_batch, .inputs = 5, .outputs = 6, FLOATS(1)},
        {"LRN", local_response_normalize, .inputs = 1, .outputs = 1, FLOATS(1)},
        {"LRNGrad", local_response_differentiate, .inputs = 3, .outputs = 1, FLOATS(3)},
        {0},
    },
};
