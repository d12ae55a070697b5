/*
 * Sampling images at points that the graph computes: in boxes, or through a projective map.
 * Products are fused where TensorFlow's are, for the last bit of a position can choose the pixel.
 */
#include <math.h>

#include "engine/ops/image.h"
#include "engine/ops/sliding.h"
#include "engine/strided.h"

/* ---- Crops */

/* A point along one axis of an image. */
struct sample {
    bool is_inside;
    int64_t low, high;
    float share;    /* of the high one */
    float progress; /* from one edge of the box to the other */
};

struct crops {
    struct extents images;
    int64_t size[2], count, channels;
    const float *boxes; /* top, left, bottom and right, as fractions of the image */
    const int64_t *owners;
    bool is_nearest;
    float outside;
    /* Does one pixel of a crop. The corners are the image's elements, by row and then column. */
    void (*visit)(const struct crops *crops, int64_t box, int64_t element,
                  const struct sample at[2], const int64_t corners[4]);
    const float *pixels, *gradient;
    float *result;
};

static struct sample sample_box(const struct crops *crops, int64_t box, int axis, int64_t i) {
    const float start = crops->boxes[4 * box + axis], end = crops->boxes[4 * box + 2 + axis];
    const float last = (float)(crops->images.dims[1 + axis] - 1);
    const float steps = (float)(crops->size[axis] - 1);
    float position = steps > 0 ? fmaf(start, last, (float)i * ((end - start) * last / steps))
                               : (float)(0.5 * (start + end) * last);
    if (!(position >= 0 && position <= last))
        return (struct sample){0};
    position = crops->is_nearest ? roundf(position) : position;
    const int64_t most = crops->images.dims[1 + axis] - 1; /* which `last` may be rounded from */
    return (struct sample){true, MIN((int64_t)position, most), MIN((int64_t)ceilf(position), most),
                           position - floorf(position), steps > 0 ? (float)i / steps : 0.5f};
}

static void visit_box(void *context, int64_t box, unsigned thread) {
    const struct crops *crops = context;
    const int64_t *dims = crops->images.dims;
    int64_t element = box * crops->size[0] * crops->size[1] * crops->channels, corners[4];
    struct sample at[2];
    (void)thread;
    for (int64_t y = 0; y < crops->size[0]; y++) {
        at[0] = sample_box(crops, box, 0, y);
        for (int64_t x = 0; x < crops->size[1]; x++, element += crops->channels) {
            at[1] = sample_box(crops, box, 1, x);
            for (int i = 0; i < 4; i++) {
                const int64_t row = crops->owners[box] * dims[1] + (i / 2 ? at[0].high : at[0].low);
                corners[i] = (row * dims[2] + (i % 2 ? at[1].high : at[1].low)) * crops->channels;
            }
            if (at[0].is_inside && at[1].is_inside) {
                crops->visit(crops, box, element, at, corners);
                continue;
            }
            for (int64_t c = 0; !crops->gradient && c < crops->channels; c++)
                crops->result[element + c] = crops->outside;
        }
    }
}

static inline float between(float a, float b, float share) {
    return a + (b - a) * share;
}

VECTORIZED static void read_point(const struct crops *crops, int64_t box, int64_t element,
                                  const struct sample at[2], const int64_t corners[4]) {
    const float *x = crops->pixels;
    float *restrict result = crops->result + element;
    (void)box;
    if (crops->is_nearest) {
        memcpy(result, x + corners[0], (size_t)crops->channels * sizeof *x);
        return;
    }
    for (int64_t c = 0; c < crops->channels; c++)
        result[c] =
            between(between(x[corners[0] + c], x[corners[1] + c], at[1].share),
                    between(x[corners[2] + c], x[corners[3] + c], at[1].share), at[0].share);
}

static void spread_to_image(const struct crops *crops, int64_t box, int64_t element,
                            const struct sample at[2], const int64_t corners[4]) {
    (void)box;
    for (int i = 0; i < (crops->is_nearest ? 1 : 4); i++) {
        const float down = i / 2 ? at[0].share : 1 - at[0].share;
        const float across = i % 2 ? at[1].share : 1 - at[1].share;
        for (int64_t c = 0; c < crops->channels; c++)
            crops->result[corners[i] + c] += across * (down * crops->gradient[element + c]);
    }
}

static void spread_to_box(const struct crops *crops, int64_t box, int64_t element,
                          const struct sample at[2], const int64_t corners[4]) {
    for (int axis = 0; axis < 2; axis++) {
        const int64_t ahead = corners[2 - axis], aside = corners[1 + axis];
        const float share = at[1 - axis].share, last = (float)(crops->images.dims[1 + axis] - 1);
        for (int64_t c = 0; c < crops->channels; c++) {
            const float *x = crops->pixels + c;
            const float slope =
                (1 - share) * (x[ahead] - x[corners[0]]) + share * (x[corners[3]] - x[aside]);
            const float pull = slope * crops->gradient[element + c] * last;
            crops->result[4 * box + axis] += pull * (1 - at[axis].progress);
            crops->result[4 * box + 2 + axis] += pull * at[axis].progress;
        }
    }
}

static bool take_floats(struct op_call *call, size_t input, const float **values) {
    const struct ndarray *array = call_cast(call, call->inputs[input], DTYPE(FLOAT32));
    *values = array ? array->data : NULL;
    return array != NULL;
}

/* The boxes are that input, and the next says which image each is in. */
static bool take_boxes(struct op_call *call, struct crops *crops, size_t input) {
    const struct ndarray *boxes = call->inputs[input];
    crops->count = call->inputs[input + 1]->size;
    crops->owners = call_integers(call, call->inputs[input + 1], "the boxes' indices");
    crops->is_nearest =
        attr_choice(call, "method", (const char *const[]){"bilinear", "nearest", NULL});
    if (!crops->owners || !image_check(call, &crops->images) ||
        !take_floats(call, input, &crops->boxes) ||
        !REQUIRE(call,
                 boxes->size == 4 * crops->count &&
                     (!boxes->size || (boxes->rank == 2 && boxes->dims[1] == 4)),
                 "the boxes must have the shape [%" PRId64 ",4]", crops->count))
        return false;
    crops->channels = crops->images.dims[3];
    for (int64_t i = 0; i < crops->count; i++) {
        if (crops->owners[i] < 0 || crops->owners[i] >= crops->images.dims[0])
            return REFUSE(call, "there is no image %" PRId64, crops->owners[i]);
    }
    return true;
}

bool image_crop(struct op_call *call) {
    struct crops crops = {.visit = read_point,
                          .outside = attr_float(call, "extrapolation_value", 0)};
    extents_copy(&crops.images, call->inputs[0]);
    if (!take_boxes(call, &crops, 1) || !image_take_size(call, call->inputs[3], crops.size) ||
        !take_floats(call, 0, &crops.pixels))
        return false;
    for (int64_t i = 0; i < 4 * crops.count; i++) {
        if (!isfinite(crops.boxes[i]))
            return REFUSE(call, "box %" PRId64 " is not finite", i / 4);
    }
    const struct ndarray *result =
        call_output(call, 0, DTYPE(FLOAT32), 4,
                    (int64_t[]){crops.count, crops.size[0], crops.size[1], crops.channels});
    if (result && result->size) {
        crops.result = result->data;
        call_parallel(call, crops.count, visit_box, &crops);
    }
    return result != NULL;
}

static bool spread_crops(struct op_call *call, struct crops *crops, struct ndarray *result,
                         const struct dtype *dtype) {
    const struct ndarray *gradient = call->inputs[0];
    if (!result || !call_check_rank(call, gradient, 4, "the gradient") ||
        !REQUIRE(call, gradient->dims[0] == crops->count && gradient->dims[3] == crops->channels,
                 "the gradient must be for %" PRId64 " boxes and %" PRId64 " channels",
                 crops->count, crops->channels) ||
        !take_floats(call, 0, &crops->gradient))
        return false;
    memcpy(crops->size, gradient->dims + 1, sizeof crops->size);
    crops->result = result->data;
    for (int64_t box = 0; gradient->size && box < crops->count; box++)
        visit_box(crops, box, 0);
    return call_return_as(call, 0, result, dtype);
}

bool image_crop_backward_to_image(struct op_call *call) {
    struct crops crops = {.visit = spread_to_image};
    return call_extents(call, call->inputs[3], "the images' shape", &crops.images) &&
           take_boxes(call, &crops, 1) &&
           spread_crops(call, &crops, call_zeros(call, DTYPE(FLOAT32), 4, crops.images.dims),
                        attr_dtype(call, "T", 0));
}

bool image_crop_backward_to_boxes(struct op_call *call) {
    struct crops crops = {.visit = spread_to_box};
    extents_copy(&crops.images, call->inputs[1]);
    return take_boxes(call, &crops, 2) && take_floats(call, 1, &crops.pixels) &&
           spread_crops(call, &crops,
                        call_zeros(call, DTYPE(FLOAT32), 2, (int64_t[]){crops.count, 4}),
                        DTYPE(FLOAT32));
}

/* ---- Projective maps */

enum fill_mode { FILL_CONSTANT, FILL_REFLECT, FILL_WRAP, FILL_NEAREST };
enum { MAP_SIZE = 8 };

struct projection {
    const struct ndarray *images, *result;
    const float *maps; /* from a pixel of the result to a point of the image */
    bool has_one_map, is_bilinear;
    enum fill_mode mode;
    const char *fill; /* a pixel */
};

/* Brings a coordinate into the image, unless what is outside is filled. */
static float fold(float x, int64_t extent, enum fill_mode mode) {
    const float size = (float)extent, last = size - 1;
    if (mode == FILL_CONSTANT || (x >= 0 && x <= last))
        return x;
    if (mode == FILL_REFLECT) {
        x -= 2 * size * truncf(x / (2 * size));
        x = x < -size ? x + 2 * size : x < 0 ? -x - 1 : x >= size ? 2 * size - x - 1 : x;
    } else if (mode == FILL_WRAP) {
        x -= size * (truncf(x / last) - (x < 0 ? 1.f : 0.f));
    }
    return fminf(fmaxf(x, 0), last);
}

static const void *pixel_at(const struct projection *projection, int64_t image, float y, float x) {
    const struct ndarray *images = projection->images;
    const int64_t *dims = images->dims;
    if (!(y >= 0 && y < (double)dims[1] && x >= 0 && x < (double)dims[2]))
        return projection->fill;
    const int64_t pixel = (image * dims[1] + (int64_t)y) * dims[2] + (int64_t)x;
    return (const char *)images->data + pixel * dims[3] * images->dtype->width;
}

static inline void blend(const struct projection *projection, int64_t image, float y, float x,
                         void *result) {
    const float top = floorf(y), left = floorf(x), bottom = top + 1, right = left + 1;
    WITH_FLOAT(projection->images->dtype, {
        const number *a = pixel_at(projection, image, top, left);
        const number *b = pixel_at(projection, image, top, right);
        const number *c = pixel_at(projection, image, bottom, left);
        const number *d = pixel_at(projection, image, bottom, right);
        for (int64_t i = 0; i < projection->images->dims[3]; i++) {
            const float upper = fmaf(right - x, (float)a[i], (x - left) * (float)b[i]);
            const float lower = fmaf(right - x, (float)c[i], (x - left) * (float)d[i]);
            ((number *)result)[i] = fmaf(bottom - y, upper, (y - top) * lower);
        }
    });
}

VECTORIZED static void project_image(void *context, int64_t image, unsigned thread) {
    const struct projection *projection = context;
    const int64_t *in = projection->images->dims, *out = projection->result->dims;
    const float *map = projection->maps + (projection->has_one_map ? 0 : image * MAP_SIZE);
    const int64_t bytes = out[3] * projection->result->dtype->width;
    char *result = (char *)projection->result->data + image * out[1] * out[2] * bytes;
    (void)thread;
    for (int64_t row = 0; row < out[1]; row++) {
        for (int64_t column = 0; column < out[2]; column++, result += bytes) {
            const float u = (float)column, v = (float)row, w = fmaf(map[6], u, map[7] * v) + 1;
            const float x =
                fold((fmaf(map[0], u, map[1] * v) + map[2]) / w, in[2], projection->mode);
            const float y =
                fold((fmaf(map[3], u, map[4] * v) + map[5]) / w, in[1], projection->mode);
            if (w == 0)
                memcpy(result, projection->fill, (size_t)bytes);
            else if (projection->is_bilinear)
                blend(projection, image, y, x, result);
            else
                memcpy(result, pixel_at(projection, image, roundf(y), roundf(x)), (size_t)bytes);
        }
    }
}

bool image_project(struct op_call *call) {
    static const char *const modes[] = {"CONSTANT", "REFLECT", "WRAP", "NEAREST", NULL};
    const struct ndarray *maps = call->inputs[1];
    const struct dtype *given = call->inputs[0]->dtype, *dtype = sliding_dtype(given);
    const int64_t *dims = call->inputs[0]->dims;
    struct projection projection = {
        .images = sliding_widen(call, call->inputs[0]),
        .mode = (enum fill_mode)attr_choice(call, "fill_mode", modes),
        .is_bilinear =
            attr_choice(call, "interpolation", (const char *const[]){"NEAREST", "BILINEAR", NULL})};
    int64_t size[2];
    double fill = 0;
    if (!call_check_rank(call, projection.images, 4, "the images") ||
        !REQUIRE(call,
                 maps->rank == 2 && maps->dims[1] == MAP_SIZE &&
                     (maps->dims[0] == 1 || maps->dims[0] == dims[0]),
                 "the transforms must be %d numbers for each image, or for all", MAP_SIZE) ||
        !take_floats(call, 1, &projection.maps) || !image_take_size(call, call->inputs[2], size) ||
        (call->input_count > 3 && !call_real(call, call->inputs[3], "the fill value", &fill)))
        return false;
    struct ndarray *result =
        call_array(call, dtype, 4, (int64_t[]){dims[0], size[0], size[1], dims[3]});
    if (result && result->size) {
        const struct ndarray *pixel = call_broadcast(
            call, call_cast(call, call_from_real(call, given, fill), dtype), 1, dims + 3);
        if (!pixel)
            return false;
        projection.result = result;
        projection.fill = pixel->data;
        projection.has_one_map = maps->dims[0] == 1;
        call_parallel(call, dims[0], project_image, &projection);
    }
    return call_return_as(call, 0, result, given);
}
