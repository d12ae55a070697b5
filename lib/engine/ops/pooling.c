/* The largest and the mean of each window, and their gradients. */
#include <math.h>

#include "engine/ops/sliding.h"

enum {
    OF_VOLUMES = 1 << 0,
    TAKES_WINDOW = 1 << 1, /* its last two inputs stand for the attributes `ksize` and `strides` */
    AVERAGES = 1 << 2,
};

struct pooling;

/* One window: its pixel of the output, and those of the input that it covers, as elements. */
struct cover {
    int64_t target, count;
    const int64_t *sources;
    int32_t *choices; /* room for a place among the sources for each channel */
    void *best;       /* and for a value */
};

struct pooling {
    struct sliding sliding;
    const struct dtype *dtype;
    void (*visit)(const struct pooling *pooling, const struct cover *cover);
    bool scatters; /* it adds to a result of the input's shape */
    const void *input, *output, *gradient;
    void *result;
    int64_t *places;
    double lowest; /* the largest of nothing */
    int64_t pixels, part_size, most_sources;
    char *scratch;
    size_t scratch_bytes;
};

/* ---- What is done for one window */

/* As in TensorFlow, a NaN is passed over. */
VECTORIZED static void take_largest(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels;
    WITH_FLOAT(pooling->dtype, {
        number *restrict best = (number *)pooling->result + cover->target;
        for (int64_t c = 0; c < channels; c++)
            best[c] = (number)pooling->lowest;
        for (int64_t i = 0; i < cover->count; i++) {
            const number *x = (const number *)pooling->input + cover->sources[i];
            for (int64_t c = 0; c < channels; c++)
                best[c] = x[c] > best[c] ? x[c] : best[c];
        }
    });
}

VECTORIZED static void take_mean(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels;
    WITH_FLOAT(pooling->dtype, {
        number *restrict sum = (number *)pooling->result + cover->target;
        memset(sum, 0, (size_t)channels * sizeof *sum);
        for (int64_t i = 0; i < cover->count; i++) {
            const number *x = (const number *)pooling->input + cover->sources[i];
            for (int64_t c = 0; c < channels; c++)
                sum[c] += x[c];
        }
        for (int64_t c = 0; c < channels; c++)
            sum[c] /= (number)cover->count;
    });
}

VECTORIZED static void spread_evenly(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels;
    WITH_FLOAT(pooling->dtype, {
        const number *gradient = (const number *)pooling->gradient + cover->target;
        const number share = 1 / (number)cover->count;
        for (int64_t i = 0; i < cover->count; i++) {
            number *restrict sum = (number *)pooling->result + cover->sources[i];
            for (int64_t c = 0; c < channels; c++)
                sum[c] += gradient[c] * share;
        }
    });
}

/* The first of the largest wins. So does a NaN that comes first, and no other. */
VECTORIZED static void choose(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels;
    int32_t *restrict choices = cover->choices;
    memset(choices, 0, (size_t)channels * sizeof *choices);
    WITH_FLOAT(pooling->dtype, {
        number *restrict best = cover->best;
        memcpy(best, (const number *)pooling->input + cover->sources[0],
               (size_t)channels * sizeof *best);
        for (int32_t i = 1; i < cover->count; i++) {
            const number *x = (const number *)pooling->input + cover->sources[i];
            for (int64_t c = 0; c < channels; c++) {
                choices[c] = x[c] > best[c] ? i : choices[c];
                best[c] = x[c] > best[c] ? x[c] : best[c];
            }
        }
    });
}

static void take_chosen(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels, width = pooling->dtype->width;
    choose(pooling, cover);
    memcpy((char *)pooling->result + cover->target * width, cover->best,
           (size_t)(channels * width));
    for (int64_t c = 0; pooling->places && c < channels; c++)
        pooling->places[cover->target + c] = cover->sources[cover->choices[c]] + c;
}

static void spread_to_chosen(const struct pooling *pooling, const struct cover *cover) {
    choose(pooling, cover);
    WITH_FLOAT(pooling->dtype, {
        const number *gradient = (const number *)pooling->gradient + cover->target;
        for (int64_t c = 0; c < pooling->sliding.channels; c++)
            ((number *)pooling->result)[cover->sources[cover->choices[c]] + c] += gradient[c];
    });
}

/* In volumes, TensorFlow gives the whole gradient to all that are about as large as the output. */
VECTORIZED static void spread_to_ties(const struct pooling *pooling, const struct cover *cover) {
    const int64_t channels = pooling->sliding.channels;
    WITH_FLOAT(pooling->dtype, {
        const number *gradient = (const number *)pooling->gradient + cover->target;
        const number *best = (const number *)pooling->output + cover->target, margin = (number)1e-5;
        for (int64_t i = 0; i < cover->count; i++) {
            const number *x = (const number *)pooling->input + cover->sources[i];
            number *restrict sum = (number *)pooling->result + cover->sources[i];
            for (int64_t c = 0; c < channels; c++)
                sum[c] += x[c] - best[c] < margin && best[c] - x[c] < margin ? gradient[c] : 0;
        }
    });
}

/* The gradient is of the input's shape here. It is read where the input first equals the output. */
static void take_matching(const struct pooling *pooling, const struct cover *cover) {
    WITH_FLOAT(pooling->dtype, {
        const number *x = pooling->input, *gradient = pooling->gradient;
        const number *best = (const number *)pooling->output + cover->target;
        number *result = (number *)pooling->result + cover->target;
        for (int64_t c = 0; c < pooling->sliding.channels; c++) {
            int64_t i = 0;
            while (i < cover->count && x[cover->sources[i] + c] != best[c])
                i++;
            result[c] = i < cover->count ? gradient[cover->sources[i] + c] : 0;
        }
    });
}

/* ---- The walk over all windows */

static void visit_part(void *context, int64_t part, unsigned thread) {
    const struct pooling *pooling = context;
    const struct sliding *sliding = &pooling->sliding;
    const int64_t first = part * pooling->part_size;
    const int64_t end = MIN(first + pooling->part_size, pooling->pixels);
    int64_t *sources = (int64_t *)(pooling->scratch + thread * pooling->scratch_bytes);
    struct cover cover = {.sources = sources, .best = sources + pooling->most_sources};
    cover.choices = (int32_t *)((double *)cover.best + sliding->channels);
    for (struct footprint at = footprint_at(sliding, first); at.pixel < end;
         footprint_advance(&at, sliding)) {
        cover.target = at.pixel * sliding->channels;
        cover.count = 0;
        EACH_TAP_ROW(&at, z, y) {
            for (int64_t x = at.first[WIDTH_AXIS]; x < at.end[WIDTH_AXIS]; x++)
                sources[cover.count++] =
                    footprint_source(&at, sliding, z, y, x) * sliding->channels;
        }
        if (cover.count)
            pooling->visit(pooling, &cover);
        else if (!pooling->scatters)
            take_largest(pooling, &cover);
    }
}

static struct ndarray *pool(struct op_call *call, struct pooling *pooling) {
    enum { CACHE_LINE = 64 };
    const struct sliding *sliding = &pooling->sliding;
    struct ndarray *result =
        sliding_array(call, sliding, pooling->dtype, pooling->scatters ? sliding->in : sliding->out,
                      sliding->channels);
    if (!result || !result->size)
        return result;
    if (pooling->scatters)
        memset(result->data, 0, ndarray_bytes(result));
    pooling->result = result->data;
    pooling->pixels = sliding->batch * volume_of(sliding->out);
    pooling->most_sources = 1;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        pooling->most_sources *= MIN(sliding->taps[axis], sliding->in[axis]);
    if (!pooling->pixels)
        return result;
    pooling->scratch_bytes =
        (size_t)(pooling->most_sources + 2 * sliding->channels) * sizeof(double) + CACHE_LINE;
    pooling->scratch = call_scratch(call, call->runtime->threads, pooling->scratch_bytes);
    if (!pooling->scratch ||
        !REQUIRE(call, pooling->most_sources <= INT32_MAX, "the window is too large"))
        return NULL;
    pooling->part_size =
        sliding_part_size(sliding, pooling->most_sources * sliding->channels, pooling->scatters);
    call_parallel(call, divide_up(pooling->pixels, pooling->part_size), visit_part, pooling);
    return result;
}

/* ---- The ops */

struct window_lists {
    const int64_t *taps, *strides;
    size_t tap_count, stride_count;
};

static bool find_lists(struct op_call *call, struct window_lists *lists) {
    if (!(call->op->form & TAKES_WINDOW)) {
        const Pb__AttrList *taps = attr_list(call, "ksize"), *strides = attr_list(call, "strides");
        *lists = (struct window_lists){taps->i, strides->i, taps->n_i, strides->n_i};
        return true;
    }
    struct ndarray **last = call->inputs + call->input_count - 2;
    *lists = (struct window_lists){call_integers(call, last[0], "'ksize'"),
                                   call_integers(call, last[1], "'strides'"), (size_t)last[0]->size,
                                   (size_t)last[1]->size};
    return lists->taps && lists->strides;
}

static bool prepare(struct op_call *call, struct pooling *pooling, const struct dtype *dtype,
                    bool lists_shape) {
    struct sliding *sliding = &pooling->sliding;
    struct window_lists lists;
    struct extents shape;
    pooling->dtype = sliding_dtype(dtype);
    pooling->lowest = call->op->form & OF_VOLUMES ? -HUGE_VAL : sliding_lowest(dtype);
    return sliding_shape(call, 0, lists_shape, &shape) && find_lists(call, &lists) &&
           sliding_begin(call, sliding, call->op->form & OF_VOLUMES ? 5 : 4, &shape) &&
           sliding_take(call, sliding, lists.taps, lists.tap_count, "ksize", sliding->taps) &&
           sliding_take(call, sliding, lists.strides, lists.stride_count, "strides",
                        sliding->strides) &&
           sliding_finish(call, sliding);
}

static bool import(struct op_call *call, const struct pooling *pooling, size_t input,
                   const int64_t *spatial, const void **data) {
    const struct ndarray *array = sliding_import(call, &pooling->sliding, call->inputs[input],
                                                 spatial, pooling->sliding.channels);
    *data = array ? array->data : NULL;
    return array != NULL;
}

static bool finish(struct op_call *call, struct pooling *pooling, const struct dtype *dtype) {
    return call_return(call, 0,
                       sliding_export(call, &pooling->sliding, pool(call, pooling), dtype));
}

/* Each run of channels is taken for an image of one row and one channel. */
static bool pool_channels(struct op_call *call, const struct window_lists *lists) {
    struct ndarray *input = call->inputs[0];
    const int64_t run = lists->taps[3], *dims = input->dims;
    bool fits = dims[3] % run == 0 && lists->strides[3] == run;
    for (int axis = 0; axis < 3; axis++)
        fits &= lists->taps[axis] == 1;
    if (!fits)
        return REFUSE(call,
                      "a window over channels must divide them evenly, and span nothing else");
    const struct ndarray *values = sliding_widen(call, input);
    if (!values)
        return false;
    struct pooling pooling = {.sliding = {4, false, input->size / run, 1, .in = {1, 1, run},
                                          .out = {1, 1, 1}, .taps = {1, 1, run},
                                          .strides = {1, 1, 1}, .dilations = {1, 1, 1}},
                              .dtype = values->dtype,
                              .visit = take_chosen,
                              .input = values->data};
    const int64_t shape[] = {dims[0], dims[1], dims[2], dims[3] / run};
    return call_return_as(call, 0, call_reshape(call, pool(call, &pooling), 4, shape),
                          input->dtype);
}

static bool pool_forward(struct op_call *call) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    struct pooling pooling = {.visit = call->op->form & AVERAGES ? take_mean : take_largest};
    return prepare(call, &pooling, dtype, false) &&
           import(call, &pooling, 0, pooling.sliding.in, &pooling.input) &&
           finish(call, &pooling, dtype);
}

static bool pool_images_or_channels(struct op_call *call) {
    struct window_lists lists;
    if (!find_lists(call, &lists))
        return false;
    return call->inputs[0]->rank == 4 && lists.tap_count == 4 && lists.stride_count == 4 &&
                   lists.taps[3] > 1 && !strcmp(attr_text(call, "data_format", "NHWC"), "NHWC")
               ? pool_channels(call, &lists)
               : pool_forward(call);
}

static bool average_backward(struct op_call *call) {
    const struct dtype *dtype = call->inputs[1]->dtype;
    struct pooling pooling = {.visit = spread_evenly, .scatters = true};
    return prepare(call, &pooling, dtype, true) &&
           import(call, &pooling, 1, pooling.sliding.out, &pooling.gradient) &&
           finish(call, &pooling, dtype);
}

/* The inputs are the forward op's input and output, and a gradient. */
static bool differentiate(struct op_call *call, struct pooling *pooling) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    const struct sliding *sliding = &pooling->sliding;
    return prepare(call, pooling, dtype, false) &&
           import(call, pooling, 0, sliding->in, &pooling->input) &&
           import(call, pooling, 1, sliding->out, &pooling->output) &&
           import(call, pooling, 2, pooling->scatters ? sliding->out : sliding->in,
                  &pooling->gradient) &&
           finish(call, pooling, dtype);
}

static bool largest_backward(struct op_call *call) {
    struct pooling pooling = {
        .visit = call->op->form & OF_VOLUMES ? spread_to_ties : spread_to_chosen, .scatters = true};
    return differentiate(call, &pooling);
}

static bool largest_backward_twice(struct op_call *call) {
    return differentiate(call, &(struct pooling){.visit = take_matching});
}

static bool pool_with_places(struct op_call *call) {
    const struct ndarray *input = call->inputs[0];
    struct pooling pooling = {.visit = take_chosen};
    const struct sliding *sliding = &pooling.sliding;
    if (!prepare(call, &pooling, input->dtype, false) ||
        !import(call, &pooling, 0, sliding->in, &pooling.input))
        return false;
    struct ndarray *places =
        sliding_array(call, sliding, DTYPE(INT64), sliding->out, sliding->channels);
    if (!places)
        return false;
    pooling.places = memset(places->data, 0, ndarray_bytes(places));
    if (!finish(call, &pooling, input->dtype))
        return false;
    if (!attr_bool(call, "include_batch_in_index", false)) {
        const int64_t image = MAX(ndarray_span(input, 1, input->rank), 1);
        for (int64_t i = 0; i < places->size; i++)
            pooling.places[i] %= image;
    }
    return call_return_as(call, 1, places, attr_dtype(call, "Targmax", DT_INT64));
}

static bool spread_to_places(struct op_call *call) {
    const struct ndarray *input = call->inputs[0], *gradient = call->inputs[1];
    const bool counts_batch = attr_bool(call, "include_batch_in_index", false);
    struct pooling pooling = {0};
    if (!prepare(call, &pooling, input->dtype, false) ||
        !import(call, &pooling, 1, pooling.sliding.out, &pooling.gradient) ||
        !call_check_same_shape(call, gradient, call->inputs[2]))
        return false;
    const int64_t *places = call_integers(call, call->inputs[2], "the indices");
    struct ndarray *result = call_zeros(call, pooling.dtype, input->rank, input->dims);
    if (!places || !result)
        return false;
    const int64_t image = ndarray_span(input, 1, 4), pooled = ndarray_span(gradient, 1, 4);
    for (int64_t i = 0; i < gradient->size; i++) {
        const int64_t first = counts_batch ? 0 : i / pooled * image;
        if (places[i] < 0 || places[i] >= (counts_batch ? input->size : image))
            return REFUSE(call, "the index %" PRId64 " is out of range", places[i]);
        WITH_FLOAT(pooling.dtype, {
            ((number *)result->data)[first + places[i]] += ((const number *)pooling.gradient)[i];
        });
    }
    return call_return_as(call, 0, result, input->dtype);
}

#define ON(count, which) .inputs = (count), .outputs = 1, .alike = (which), .types = TYPES_REAL

const struct op_family pooling_ops = {
    "Pooling",
    (const struct op[]){
        {"AvgPool", pool_forward, ON(1, INPUT(0)), .form = AVERAGES},
        {"AvgPool3D", pool_forward, ON(1, INPUT(0)), .form = AVERAGES | OF_VOLUMES},
        {"AvgPool3DGrad", average_backward, ON(2, INPUT(1)), .form = OF_VOLUMES},
        {"AvgPoolGrad", average_backward, ON(2, INPUT(1))},
        {"MaxPool", pool_images_or_channels, ON(1, INPUT(0))},
        {"MaxPool3D", pool_forward, ON(1, INPUT(0)), .form = OF_VOLUMES},
        {"MaxPool3DGrad", largest_backward, ON(3, ALL_INPUTS), .form = OF_VOLUMES},
        {"MaxPool3DGradGrad", largest_backward_twice, ON(3, ALL_INPUTS), .form = OF_VOLUMES},
        {"MaxPoolGrad", largest_backward, ON(3, ALL_INPUTS)},
        {"MaxPoolGradGrad", largest_backward_twice, ON(3, ALL_INPUTS)},
        {"MaxPoolGradGradV2", largest_backward_twice, ON(5, FIRST_INPUTS(3)), .form = TAKES_WINDOW},
        {"MaxPoolGradV2", largest_backward, ON(5, FIRST_INPUTS(3)), .form = TAKES_WINDOW},
        {"MaxPoolGradWithArgmax", spread_to_places, ON(3, FIRST_INPUTS(2))},
        {"MaxPoolV2", pool_images_or_channels, ON(3, INPUT(0)), .form = TAKES_WINDOW},
        {"MaxPoolWithArgmax", pool_with_places, .inputs = 1, .outputs = 2, .alike = INPUT(0),
         .types = TYPES_REAL},
        {0},
    },
};
