/* The family of images, and those of its ops that change colours. */
#include "engine/ops/image.h"

#include <math.h>

#include "engine/ops/sliding.h"

bool image_take_size(struct op_call *call, struct ndarray *given, int64_t size[2]) {
    struct extents extents;
    if (!call_extents(call, given, "the size", &extents))
        return false;
    if (extents.rank != 2 || extents.dims[0] < 1 || extents.dims[1] < 1)
        return REFUSE(call, "the size must be a positive height and width, not %s",
                      SHAPE_TEXT(&extents));
    memcpy(size, extents.dims, 2 * sizeof *size);
    return true;
}

bool image_check(struct op_call *call, const struct extents *shape) {
    return REQUIRE(call, shape->rank == 4 && shape->dims[1] > 0 && shape->dims[2] > 0,
                   "images must have 4 axes and some pixels, not the shape %s", SHAPE_TEXT(shape));
}

/* ---- Colours. A hue is in turns. */

enum recolouring { TO_HSV, TO_RGB, TURN_HUE, SCALE_SATURATION };

struct shade {
    double hue, least, most; /* the latter two among red, green and blue */
};

static struct shade shade_of(const double rgb[3]) {
    int top = 0;
    double least = rgb[0];
    for (int i = 1; i < 3; i++) {
        top = rgb[i] > rgb[top] ? i : top;
        least = rgb[i] < least ? rgb[i] : least;
    }
    const double range = rgb[top] - least;
    const double hue =
        range > 0 ? ((rgb[(top + 1) % 3] - rgb[(top + 2) % 3]) / range + 2 * top) / 6 : 0;
    return (struct shade){hue < 0 ? hue + 1 : hue, least, rgb[top]};
}

static double saturation_of(struct shade shade) {
    return shade.most > 0 ? (shade.most - shade.least) / shade.most : 0;
}

static double within_unit(double x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

static void paint(struct shade shade, double rgb[3]) {
    const double sixths = 6 * shade.hue;
    const double shares[] = {fabs(sixths - 3) - 1, 2 - fabs(sixths - 2), 2 - fabs(sixths - 4)};
    for (int i = 0; i < 3; i++)
        rgb[i] = shade.least + within_unit(shares[i]) * (shade.most - shade.least);
}

static void recolour_pixel(enum recolouring how, double amount, double pixel[3]) {
    struct shade shade = how == TO_RGB
                             ? (struct shade){pixel[0], (1 - pixel[1]) * pixel[2], pixel[2]}
                             : shade_of(pixel);
    if (how == TO_HSV) {
        memcpy(pixel, (double[]){shade.hue, saturation_of(shade), shade.most}, 3 * sizeof *pixel);
        return;
    }
    if (how == TURN_HUE)
        shade.hue += amount - floor(shade.hue + amount);
    else if (how == SCALE_SATURATION)
        shade.least = (1 - within_unit(saturation_of(shade) * amount)) * shade.most;
    paint(shade, pixel);
}

static bool recolour(struct op_call *call) {
    struct ndarray *given = call->inputs[0];
    double amount = 0;
    if (!REQUIRE(call, given->rank && given->dims[given->rank - 1] == 3,
                 "the last axis must be of 3 channels") ||
        (call->input_count > 1 && !call_real(call, call->inputs[1], "the amount", &amount)))
        return false;
    struct ndarray *images =
        call_writable(call, call_cast(call, given, sliding_dtype(given->dtype)));
    for (int64_t i = 0; images && i < images->size; i += 3) {
        WITH_FLOAT(images->dtype, {
            number *channels = (number *)images->data + i;
            double pixel[] = {channels[0], channels[1], channels[2]};
            recolour_pixel((enum recolouring)call->op->form, amount, pixel);
            for (int c = 0; c < 3; c++)
                channels[c] = (number)pixel[c];
        });
    }
    return call_return_as(call, 0, images, given->dtype);
}

static void stretch_about_mean(float *channel, int64_t pixels, int64_t step, float factor) {
    double sum = 0;
    for (int64_t i = 0; i < pixels; i++)
        sum += channel[i * step];
    const float mean = (float)sum / (float)pixels;
    for (int64_t i = 0; i < pixels; i++)
        channel[i * step] = (channel[i * step] - mean) * factor + mean;
}

static bool adjust_contrast(struct op_call *call) {
    struct ndarray *images = call_writable(call, call_cast(call, call->inputs[0], DTYPE(FLOAT32)));
    double factor;
    if (!images || !REQUIRE(call, images->rank >= 3, "the images must have 3 axes or more") ||
        !call_real(call, call->inputs[1], "the factor", &factor))
        return false;
    const int64_t channels = images->dims[images->rank - 1];
    const int64_t pixels = ndarray_span(images, images->rank - 3, images->rank - 1);
    for (int64_t first = 0; first < images->size; first += pixels * channels) {
        for (int64_t c = 0; c < channels; c++)
            stretch_about_mean((float *)images->data + first + c, pixels, channels, (float)factor);
    }
    return call_return_as(call, 0, images, call->inputs[0]->dtype);
}

#define ON(count, set) .inputs = (count), .outputs = 1, .alike = INPUT(0), .types = (set)
#define ON_BOXES(in, out) \
    .inputs = (in), .outputs = (out), .alike = FIRST_INPUTS(2), .types = TYPES_FLOAT

const struct op_family image_ops = {
    "Images",
    (const struct op[]){
        {"AdjustContrastv2", adjust_contrast, ON(2, TYPES_FLOAT)},
        {"AdjustHue", recolour, ON(2, TYPES_FLOAT), .form = TURN_HUE},
        {"AdjustSaturation", recolour, ON(2, TYPES_FLOAT), .form = SCALE_SATURATION},
        {"CombinedNonMaxSuppression", image_suppress_by_class, ON_BOXES(6, 4)},
        {"CropAndResize", image_crop, ON(4, TYPES_REAL)},
        {"CropAndResizeGradBoxes", image_crop_backward_to_boxes, ON(4, TYPES_FLOAT)},
        {"CropAndResizeGradImage", image_crop_backward_to_image, ON(4, TYPES_FLOAT)},
        {"HSVToRGB", recolour, ON(1, TYPES_FLOAT), .form = TO_RGB},
        {"ImageProjectiveTransformV2", image_project, ON(3, TYPES_REAL)},
        {"ImageProjectiveTransformV3", image_project, ON(4, TYPES_REAL)},
        {"NonMaxSuppression", image_suppress, ON_BOXES(3, 1), .form = 1},
        {"NonMaxSuppressionV2", image_suppress, ON_BOXES(4, 1), .form = 2},
        {"NonMaxSuppressionV3", image_suppress, ON_BOXES(5, 1), .form = 3},
        {"NonMaxSuppressionV4", image_suppress, ON_BOXES(5, 2), .form = 4},
        {"NonMaxSuppressionV5", image_suppress, ON_BOXES(6, 3), .form = 5},
        {"RGBToHSV", recolour, ON(1, TYPES_FLOAT), .form = TO_HSV},
        {"ResizeArea", image_resize, ON(2, TYPES_REAL), .form = RESIZE_AREA},
        {"ResizeBicubic", image_resize, ON(2, TYPES_REAL), .form = RESIZE_BICUBIC},
        {"ResizeBicubicGrad", image_resize_backward, ON(2, TYPES_FLOAT), .form = RESIZE_BICUBIC},
        {"ResizeBilinear", image_resize, ON(2, TYPES_REAL), .form = RESIZE_BILINEAR},
        {"ResizeBilinearGrad", image_resize_backward, ON(2, TYPES_FLOAT), .form = RESIZE_BILINEAR},
        {"ResizeNearestNeighbor", image_resize, ON(2, TYPES_REAL), .form = RESIZE_NEAREST},
        {"ResizeNearestNeighborGrad", image_resize_backward, ON(2, TYPES_REAL),
         .form = RESIZE_NEAREST},
        {"ScaleAndTranslate", image_resize, ON(4, TYPES_REAL), .form = RESIZE_KERNEL},
        {"ScaleAndTranslateGrad", image_resize_backward, ON(4, TYPES_FLOAT), .form = RESIZE_KERNEL},
        {0},
    },
};
