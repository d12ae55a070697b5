/* Resizing, one axis at a time. Positions are reckoned in float32, to round as TensorFlow's do. */
#include <float.h>
#include <math.h>

#include "engine/ops/image.h"
#include "engine/ops/sliding.h"

/* Each of the `out` positions is made from `span` of the `in` positions, with weights. */
struct resampler {
    enum resize_method method;
    int64_t in, out, span;
    int64_t *sources;
    float *weights;
    float step; /* in the input, from one position of the output to the next */
    bool aligns_corners, has_half_pixels;
    /* For RESIZE_KERNEL */
    const struct kernel_shape *kernel;
    float shift, stretch;
};

/* ---- Weights */

static int64_t clamp_position(float position, int64_t extent) {
    return position >= (float)(extent - 1) ? extent - 1 : position > 0 ? (int64_t)position : 0;
}

static float position_of(const struct resampler *resampler, int64_t i) {
    return resampler->has_half_pixels ? fmaf((float)i + 0.5f, resampler->step, -0.5f)
                                      : (float)i * resampler->step;
}

static void weigh_nearest(const struct resampler *resampler, int64_t i, int64_t *sources,
                          float *weights) {
    const float position = ((float)i + (resampler->has_half_pixels ? 0.5f : 0)) * resampler->step;
    sources[0] =
        clamp_position(resampler->aligns_corners ? roundf(position) : position, resampler->in);
    weights[0] = 1;
}

static void weigh_bilinear(const struct resampler *resampler, int64_t i, int64_t *sources,
                           float *weights) {
    const float position = position_of(resampler, i);
    sources[0] = clamp_position(position, resampler->in);
    sources[1] = clamp_position(ceilf(position), resampler->in);
    weights[1] = position - floorf(position);
    weights[0] = 1 - weights[1];
}

static void normalize(float *weights, int64_t count) {
    float sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += weights[k];
    for (int64_t k = 0; k < count; k++)
        weights[k] = fabsf(sum) >= 1000 * FLT_MIN ? weights[k] * (1 / sum) : 0;
}

/* The two-parameter cubics of Mitchell and Netravali. */
static float cubic(double x, double b, double c) {
    if (x >= 2)
        return 0;
    return (float)(x < 1 ? ((2 - 1.5 * b - c) * x + 2 * b + c - 3) * x * x + 1 - b / 3
                         : (2 - x) * (2 - x) * (b / 6 * (2 - x) + c * (1 - x)));
}

static void weigh_bicubic(const struct resampler *resampler, int64_t i, int64_t *sources,
                          float *weights) {
    enum { PHASES = 1024 }; /* TensorFlow reads its weights from a table */
    const float position = position_of(resampler, i), whole = floorf(position);
    const float phase = rintf((position - whole) * PHASES) / PHASES;
    for (int k = 0; k < 4; k++) {
        const float source = whole + (float)(k - 1);
        sources[k] = clamp_position(source, resampler->in);
        weights[k] =
            cubic(fabsf((float)(k - 1) - phase), 0, resampler->has_half_pixels ? 0.5 : 0.75);
        if (resampler->has_half_pixels && (float)sources[k] != source)
            weights[k] = 0;
    }
    if (resampler->has_half_pixels)
        normalize(weights, 4);
}

static void weigh_area(const struct resampler *resampler, int64_t i, int64_t *sources,
                       float *weights) {
    const float start = (float)i * resampler->step, end = (float)(i + 1) * resampler->step;
    for (int64_t k = 0; k < resampler->span; k++) {
        const float cell = floorf(start) + (float)k;
        sources[k] = cell < end ? clamp_position(cell, resampler->in) : UNKNOWN;
        weights[k] = (fminf(cell + 1, end) - fmaxf(cell, start)) / resampler->step;
    }
}

static float lanczos(float x, float radius) {
    const float angle = (float)M_PI * x;
    return x > radius   ? 0
           : x <= 1e-3f ? 1
                        : radius * sinf(angle) * sinf(angle / radius) / (angle * angle);
}

static float gaussian(float x, float radius) {
    return x < radius ? expf(-4.5f * x * x / (radius * radius)) : 0;
}

static float box(float x, float radius) {
    return 2 * x < radius ? 1 : 2 * x == radius ? 0.5f : 0;
}

static float triangle(float x, float radius) {
    return fmaxf(radius - x, 0);
}

static float keys_cubic(float x, float radius) {
    return x < radius ? cubic(x, 0, 0.5) : 0;
}

static float mitchell_cubic(float x, float radius) {
    return x < radius ? cubic(x, 1. / 3, 1. / 3) : 0;
}

static const char *const kernel_names[] = {"lanczos3",  "lanczos1",      "lanczos5",
                                           "gaussian",  "box",           "triangle",
                                           "keyscubic", "mitchellcubic", NULL};

static const struct kernel_shape {
    float (*weigh)(float distance, float radius);
    float radius;
} kernel_shapes[] = {{lanczos, 3}, {lanczos, 1},  {lanczos, 5},    {gaussian, 1.5f},
                     {box, 1},     {triangle, 1}, {keys_cubic, 2}, {mitchell_cubic, 2}};

/* The whole span is multiplied, so a NaN spreads as far as in TensorFlow. */
static void weigh_by_kernel(const struct resampler *resampler, int64_t i, int64_t *sources,
                            float *weights) {
    const struct kernel_shape *kernel = resampler->kernel;
    const float centre = fmaf((float)i + 0.5f, resampler->step, resampler->shift);
    const float reach = kernel->radius * resampler->stretch;
    const bool is_inside = centre >= 0 && centre <= (float)resampler->in;
    const int64_t first =
        is_inside ? clamp_position(ceilf(centre - reach - 0.5f), resampler->in) : 0;
    for (int64_t k = 0; k < resampler->span; k++) {
        const float distance = ((float)(first + k) + 0.5f - centre) * (1 / resampler->stretch);
        const bool exists = first + k < resampler->in;
        sources[k] = exists ? first + k : UNKNOWN;
        weights[k] = is_inside && exists ? kernel->weigh(fabsf(distance), kernel->radius) : 0;
    }
    normalize(weights, resampler->span);
}

static bool take_kernel(struct op_call *call, struct resampler *resampler, int axis) {
    float given[2]; /* the scale and the translation */
    for (int i = 0; i < 2; i++) {
        const struct ndarray *pair = call_cast(call, call->inputs[2 + i], DTYPE(FLOAT32));
        if (!pair || !REQUIRE(call, pair->size == 2, "a scale or translation must be two numbers"))
            return false;
        given[i] = ((const float *)pair->data)[axis];
    }
    resampler->kernel = &kernel_shapes[attr_choice(call, "kernel_type", kernel_names)];
    resampler->step = 1 / given[0];
    resampler->shift = -resampler->step * given[1];
    resampler->stretch = attr_bool(call, "antialias", true) ? fmaxf(resampler->step, 1) : 1;
    resampler->span = 1 + clamp_position(2 * ceilf(resampler->kernel->radius * resampler->stretch),
                                         resampler->in);
    return REQUIRE(call, given[0] > 0, "the scale must be positive");
}

static bool make_resampler(struct op_call *call, struct resampler *resampler, int axis, int64_t in,
                           int64_t out) {
    static const struct {
        void (*weigh)(const struct resampler *resampler, int64_t i, int64_t *sources,
                      float *weights);
        int span;
    } methods[] = {[RESIZE_NEAREST] = {weigh_nearest, 1},
                   [RESIZE_BILINEAR] = {weigh_bilinear, 2},
                   [RESIZE_BICUBIC] = {weigh_bicubic, 4},
                   [RESIZE_AREA] = {weigh_area, 2},
                   [RESIZE_KERNEL] = {weigh_by_kernel, 0}};
    const enum resize_method method = (enum resize_method)call->op->form;
    *resampler =
        (struct resampler){method,
                           in,
                           out,
                           methods[method].span,
                           .aligns_corners = attr_bool(call, "align_corners", false),
                           .has_half_pixels = attr_bool(call, "half_pixel_centers", false)};
    const bool spans_centres = resampler->aligns_corners && in > 1 && out > 1;
    resampler->step = (float)(in - spans_centres) / (float)(out - spans_centres);
    if (method == RESIZE_AREA)
        resampler->span += (int64_t)ceilf(resampler->step);
    if (!REQUIRE(call, !resampler->aligns_corners || !resampler->has_half_pixels,
                 "it cannot both align corners and have half-pixel centres") ||
        (method == RESIZE_KERNEL && !take_kernel(call, resampler, axis)))
        return false;
    resampler->sources = call_scratch(call, out, (size_t)resampler->span * sizeof(int64_t));
    resampler->weights = call_scratch(call, out, (size_t)resampler->span * sizeof(float));
    if (!resampler->sources || !resampler->weights)
        return false;
    for (int64_t i = 0; i < out; i++)
        methods[method].weigh(resampler, i, resampler->sources + i * resampler->span,
                              resampler->weights + i * resampler->span);
    return true;
}

/* ---- A pass along one axis, of an array that is taken for [lines, that axis, inner] */

struct pass {
    const struct resampler *resampler;
    const struct dtype *dtype;
    bool is_backward;
    char *original, *resized;
    int64_t lines, inner, part_size;
};

static inline void copy_line(const struct pass *pass, const char *original, char *resized) {
    const int64_t bytes = pass->inner * pass->dtype->width;
    for (int64_t i = 0; i < pass->resampler->out; i++)
        memcpy(resized + i * bytes, original + pass->resampler->sources[i] * bytes, (size_t)bytes);
}

/* By a difference, which makes NaN of an infinity, as in TensorFlow. */
VECTORIZED static void interpolate_line(const struct pass *pass, const float *original,
                                        float *restrict resized) {
    const struct resampler *resampler = pass->resampler;
    for (int64_t i = 0; i < resampler->out; i++, resized += pass->inner) {
        const float *low = original + resampler->sources[2 * i] * pass->inner;
        const float *high = original + resampler->sources[2 * i + 1] * pass->inner;
        const float share = resampler->weights[2 * i + 1];
        for (int64_t j = 0; j < pass->inner; j++)
            resized[j] = low[j] + (high[j] - low[j]) * share;
    }
}

VECTORIZED static void weigh_line(const struct pass *pass, void *original, void *resized) {
    const struct resampler *resampler = pass->resampler;
    const int64_t inner = pass->inner;
    memset(pass->is_backward ? original : resized, 0,
           (size_t)((pass->is_backward ? resampler->in : resampler->out) * inner) *
               pass->dtype->width);
    for (int64_t i = 0; i < resampler->out; i++) {
        const int64_t *sources = resampler->sources + i * resampler->span;
        for (int64_t k = 0; k < resampler->span && sources[k] != UNKNOWN; k++) {
            WITH_FLOAT(pass->dtype, {
                number *a = (number *)original + sources[k] * inner,
                       *b = (number *)resized + i * inner;
                number *restrict sum = pass->is_backward ? a : b;
                const number *term = pass->is_backward ? b : a;
                const number weight = resampler->weights[i * resampler->span + k];
                for (int64_t j = 0; j < inner; j++)
                    sum[j] += weight * term[j];
            });
        }
    }
}

static void pass_part(void *context, int64_t part, unsigned thread) {
    const struct pass *pass = context;
    const struct resampler *resampler = pass->resampler;
    const int64_t bytes = pass->inner * pass->dtype->width;
    const int64_t end = MIN((part + 1) * pass->part_size, pass->lines);
    (void)thread;
    for (int64_t line = part * pass->part_size; line < end; line++) {
        void *original = pass->original + line * resampler->in * bytes;
        void *resized = pass->resized + line * resampler->out * bytes;
        if (!pass->is_backward && resampler->method == RESIZE_NEAREST)
            copy_line(pass, original, resized);
        else if (!pass->is_backward && resampler->method == RESIZE_BILINEAR)
            interpolate_line(pass, original, resized);
        else
            weigh_line(pass, original, resized);
    }
}

/* Axis 0 is the height and 1 the width. */
static struct ndarray *resample(struct op_call *call, const struct ndarray *given, int axis,
                                int64_t extent, bool is_backward) {
    enum { PART_ELEMENTS = 1 << 17 };
    struct resampler resampler;
    struct extents shape;
    if (!given)
        return NULL;
    extents_copy(&shape, given);
    const int64_t own = shape.dims[1 + axis];
    shape.dims[1 + axis] = extent;
    struct ndarray *result = call_array(call, given->dtype, shape.rank, shape.dims);
    if (!result || !result->size)
        return result;
    if (!make_resampler(call, &resampler, axis, is_backward ? extent : own,
                        is_backward ? own : extent))
        return NULL;
    struct pass pass = {&resampler,
                        given->dtype,
                        is_backward,
                        .original = (is_backward ? result : given)->data,
                        .resized = (is_backward ? given : result)->data,
                        .lines = ndarray_span(given, 0, 1 + axis),
                        .inner = ndarray_span(given, 2 + axis, 4)};
    pass.part_size = divide_up(PART_ELEMENTS, resampler.out * pass.inner);
    call_parallel(call, divide_up(pass.lines, pass.part_size), pass_part, &pass);
    return result;
}

/* ---- The ops */

bool image_resize(struct op_call *call) {
    struct ndarray *images = call->inputs[0];
    struct extents shape;
    int64_t size[2];
    extents_copy(&shape, images);
    if (!image_check(call, &shape) || !image_take_size(call, call->inputs[1], size))
        return false;
    if (call->op->form != RESIZE_NEAREST)
        images = call_cast(call, images, DTYPE(FLOAT32));
    if (call->op->form == RESIZE_BILINEAR && size[0] == shape.dims[1] && size[1] == shape.dims[2])
        return call_return(call, 0, images);
    return call_return(
        call, 0, resample(call, resample(call, images, 1, size[1], false), 0, size[0], false));
}

/* The second input is the original images, or for the nearest neighbour their size. */
static bool find_original_size(struct op_call *call, int64_t size[2]) {
    const struct ndarray *gradient = call->inputs[0];
    struct extents shape;
    if (call->op->form == RESIZE_NEAREST)
        return image_take_size(call, call->inputs[1], size);
    extents_copy(&shape, call->inputs[1]);
    if (!image_check(call, &shape))
        return false;
    memcpy(size, shape.dims + 1, 2 * sizeof *size);
    return REQUIRE(call, shape.dims[0] == gradient->dims[0] && shape.dims[3] == gradient->dims[3],
                   "the gradient and the images differ in their batch or channels");
}

bool image_resize_backward(struct op_call *call) {
    struct ndarray *gradient = call->inputs[0];
    const struct dtype *dtype = call->inputs[call->op->form != RESIZE_NEAREST]->dtype;
    struct extents shape;
    int64_t size[2];
    extents_copy(&shape, gradient);
    if (!image_check(call, &shape) || !find_original_size(call, size))
        return false;
    gradient = resample(call, call_cast(call, gradient, sliding_dtype(dtype)), 0, size[0], true);
    return call_return_as(call, 0, resample(call, gradient, 1, size[1], true), dtype);
}
