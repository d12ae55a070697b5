#include "engine/ops/sliding.h"

#include <math.h>

#include "engine/strided.h"

enum { LARGEST_RANK = SPATIAL_AXES + 2 };

static int first_axis(const struct sliding *sliding) {
    return LARGEST_RANK - sliding->rank;
}

/* These two are places among the axes of the op's tensors. */
static int channel_place(const struct sliding *sliding) {
    return sliding->is_channels_first ? 1 : sliding->rank - 1;
}

static int spatial_place(const struct sliding *sliding, int axis) {
    return axis - first_axis(sliding) + 1 + sliding->is_channels_first;
}

bool sliding_shape(struct op_call *call, size_t input, bool is_listed, struct extents *shape) {
    if (!is_listed) {
        extents_copy(shape, call->inputs[input]);
        return true;
    }
    if (!call_extents(call, call->inputs[input], "the shape", shape))
        return false;
    struct ndarray *blank = ndarray_without_data(&call->runtime->heap, DTYPE(FLOAT32), shape->rank,
                                                 shape->dims, call->error);
    const bool is_possible = blank != NULL;
    drop(blank);
    return is_possible;
}

bool sliding_begin(struct op_call *call, struct sliding *sliding, int rank,
                   const struct extents *input) {
    static const char *const formats[] = {"NHWC",          "NCHW",           "NDHWC", "NCDHW",
                                          "CHANNELS_LAST", "CHANNELS_FIRST", NULL};
    if (input->rank != rank)
        return REFUSE(call, "the input must have %d axes, not the shape %s", rank,
                      SHAPE_TEXT(input));
    *sliding = (struct sliding){.rank = rank,
                                .is_channels_first = attr_choice(call, "data_format", formats) % 2,
                                .batch = input->dims[0]};
    sliding->channels = input->dims[channel_place(sliding)];
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        sliding->in[axis] =
            axis < first_axis(sliding) ? 1 : input->dims[spatial_place(sliding, axis)];
        sliding->out[axis] = sliding->taps[axis] = 1;
        sliding->strides[axis] = sliding->dilations[axis] = 1;
    }
    return true;
}

bool sliding_take(struct op_call *call, const struct sliding *sliding, const int64_t *list,
                  size_t count, const char *what, int64_t spatial[SPATIAL_AXES]) {
    if (!REQUIRE(call, count == (size_t)sliding->rank, "'%s' must have %d numbers, not %zu", what,
                 sliding->rank, count) ||
        !REQUIRE(call, list[0] == 1 && list[channel_place(sliding)] == 1,
                 "'%s' must be 1 for the batch and the channels", what))
        return false;
    for (int axis = first_axis(sliding); axis < SPATIAL_AXES; axis++) {
        spatial[axis] = list[spatial_place(sliding, axis)];
        if (spatial[axis] < 1 || spatial[axis] > INT32_MAX)
            return REFUSE(call, "'%s' cannot have %" PRId64, what, spatial[axis]);
    }
    return true;
}

bool sliding_take_attr(struct op_call *call, const struct sliding *sliding, const char *key,
                       int64_t spatial[SPATIAL_AXES]) {
    const Pb__AttrList *list = attr_list(call, key);
    return sliding_take(call, sliding, list->i, list->n_i, key, spatial);
}

static const int64_t *explicit_padding(struct op_call *call, const struct sliding *sliding) {
    const Pb__AttrList *list = attr_list(call, "explicit_paddings");
    bool ok =
        REQUIRE(call, list->n_i == 2 * (size_t)sliding->rank,
                "'explicit_paddings' must have %d numbers, not %zu", 2 * sliding->rank, list->n_i);
    for (int i = 0; ok && i < 2 * sliding->rank; i++) {
        const int64_t most = i / 2 == 0 || i / 2 == channel_place(sliding) ? 0 : INT32_MAX;
        ok = REQUIRE(call, list->i[i] >= 0 && list->i[i] <= most,
                     "axis %d cannot be padded by %" PRId64, i / 2, list->i[i]);
    }
    return ok ? list->i : NULL;
}

bool sliding_finish(struct op_call *call, struct sliding *sliding) {
    enum { VALID, SAME, EXPLICIT };
    static const int64_t none[2 * LARGEST_RANK];
    const int padding =
        attr_choice(call, "padding", (const char *const[]){"VALID", "SAME", "EXPLICIT", NULL});
    const int64_t *pads = padding == EXPLICIT ? explicit_padding(call, sliding) : none;
    for (int axis = first_axis(sliding); pads && axis < SPATIAL_AXES; axis++) {
        const int64_t in = sliding->in[axis], stride = sliding->strides[axis];
        const int64_t taps = sliding->taps[axis], *pad = pads + 2 * spatial_place(sliding, axis);
        if (taps < 1 || taps > INT32_MAX)
            return REFUSE(call, "a window cannot have an extent of %" PRId64, taps);
        const int64_t span = (taps - 1) * sliding->dilations[axis] + 1;
        if (padding == SAME) {
            sliding->out[axis] = divide_up(in, stride);
            sliding->before[axis] = MAX((sliding->out[axis] - 1) * stride + span - in, 0) / 2;
            continue;
        }
        /* TensorFlow rounds toward zero, so a window that is a little too large gives nothing. */
        sliding->out[axis] = (pad[0] + in + pad[1] - span + stride) / stride;
        sliding->before[axis] = pad[0];
        if (sliding->out[axis] < 0)
            return REFUSE(call, "a window of %" PRId64 " does not fit in an extent of %" PRId64,
                          span, pad[0] + in + pad[1]);
    }
    return pads != NULL;
}

const struct dtype *sliding_dtype(const struct dtype *given) {
    return given->class == CLASS_FLOAT && given->width <= sizeof(float) ? DTYPE(FLOAT32)
                                                                        : DTYPE(FLOAT64);
}

double sliding_magnitude(const struct ndarray *array) {
    double largest = 0;
    for (int64_t i = 0; i < array->size; i++)
        largest = fmax(largest, fabs(((const double *)array->data)[i]));
    return largest;
}

bool sliding_check_exact(struct op_call *call, double bound) {
    return REQUIRE(call, bound < 0x1p53, "integers that may reach 2^53 are not supported");
}

struct ndarray *sliding_widen(struct op_call *call, struct ndarray *array) {
    struct ndarray *wide = array ? call_cast(call, array, sliding_dtype(array->dtype)) : NULL;
    if (!wide || array->dtype->class == CLASS_FLOAT)
        return wide;
    return sliding_check_exact(call, sliding_magnitude(wide)) ? wide : NULL;
}

double sliding_lowest(const struct dtype *dtype) {
    if (dtype->class == CLASS_FLOAT)
        return -greatest_float(dtype);
    return dtype->class == CLASS_SIGNED ? -ldexp(1, 8 * dtype->width - 1) : 0;
}

static void lay_out(const struct sliding *sliding, const int64_t *spatial, int64_t channels,
                    int64_t dims[LARGEST_RANK]) {
    dims[0] = sliding->batch;
    dims[channel_place(sliding)] = channels;
    for (int axis = first_axis(sliding); axis < SPATIAL_AXES; axis++)
        dims[spatial_place(sliding, axis)] = spatial[axis];
}

struct ndarray *sliding_array(struct op_call *call, const struct sliding *sliding,
                              const struct dtype *dtype, const int64_t *spatial, int64_t channels) {
    int64_t dims[LARGEST_RANK];
    lay_out(&(struct sliding){.rank = sliding->rank, .batch = sliding->batch}, spatial, channels,
            dims);
    return call_array(call, dtype, sliding->rank, dims);
}

struct ndarray *sliding_import(struct op_call *call, const struct sliding *sliding,
                               struct ndarray *array, const int64_t *spatial, int64_t channels) {
    int64_t dims[LARGEST_RANK], order[LARGEST_RANK] = {0, 2, 3, 4};
    lay_out(sliding, spatial, channels, dims);
    if (!array ||
        !REQUIRE(call,
                 array->rank == sliding->rank &&
                     !memcmp(array->dims, dims, (size_t)array->rank * sizeof *dims),
                 "the shape %s should be %s", SHAPE_TEXT(array), DIMS_TEXT(sliding->rank, dims)))
        return NULL;
    order[sliding->rank - 1] = 1;
    return sliding_widen(call,
                         sliding->is_channels_first ? call_transpose(call, array, order) : array);
}

struct ndarray *sliding_export(struct op_call *call, const struct sliding *sliding,
                               struct ndarray *array, const struct dtype *dtype) {
    const int64_t order[LARGEST_RANK] = {0, sliding->rank - 1, 1, 2, 3};
    /* By way of int64, a sum that is too large wraps. */
    if (dtype->class == CLASS_SIGNED)
        array = call_cast(call, array, DTYPE(INT64));
    array = call_cast(call, array, dtype);
    return sliding->is_channels_first ? call_transpose(call, array, order) : array;
}

struct footprint footprint_at(const struct sliding *sliding, int64_t pixel) {
    struct footprint footprint = {.pixel = pixel, .image = pixel};
    for (int axis = SPATIAL_AXES; axis--;) {
        footprint.at[axis] = footprint.image % sliding->out[axis];
        footprint.image /= sliding->out[axis];
        footprint_clip(&footprint, sliding, axis);
    }
    return footprint;
}

int64_t sliding_part_size(const struct sliding *sliding, int64_t cost, bool needs_whole_images) {
    enum { PART_COST = 1 << 20, FEWEST_PIXELS = 512 };
    const int64_t pixels = MAX(PART_COST / MAX(cost, 1), FEWEST_PIXELS);
    const int64_t image = volume_of(sliding->out), row = sliding->out[WIDTH_AXIS];
    const int64_t unit = needs_whole_images || image <= pixels ? image : row <= pixels ? row : 1;
    return divide_up(pixels, unit) * unit;
}
