/* A window that slides over a batch of images or volumes: what convolution and pooling share. */
#pragma once

#include "engine/ops/numbers.h"

/* Every image is taken for a volume; the axes that it lacks come first and have an extent of 1. */
enum { DEPTH_AXIS, HEIGHT_AXIS, WIDTH_AXIS, SPATIAL_AXES };

struct sliding {
    int rank;               /* of the op's tensors, with the batch and the channels */
    bool is_channels_first; /* in those tensors. Loops always see the channels last. */
    int64_t batch, channels;
    int64_t in[SPATIAL_AXES], out[SPATIAL_AXES];
    int64_t taps[SPATIAL_AXES], strides[SPATIAL_AXES], dilations[SPATIAL_AXES];
    int64_t before[SPATIAL_AXES]; /* the padding */
};

/* The shape of an input, or the one that it lists, if a tensor can have that. */
bool sliding_shape(struct op_call *call, size_t input, bool is_listed, struct extents *shape);

/* Starts with the input's shape, which must be of `rank` axes, and a window of one tap. */
bool sliding_begin(struct op_call *call, struct sliding *sliding, int rank,
                   const struct extents *input);

/* Takes the spatial part of a list that has a number for each of the tensors' axes. */
bool sliding_take(struct op_call *call, const struct sliding *sliding, const int64_t *list,
                  size_t count, const char *what, int64_t spatial[SPATIAL_AXES]);
bool sliding_take_attr(struct op_call *call, const struct sliding *sliding, const char *key,
                       int64_t spatial[SPATIAL_AXES]);

/* Ends with the attributes for padding, and works out the output's extents. */
bool sliding_finish(struct op_call *call, struct sliding *sliding);

/* The dtype that loops compute in: float32 for it and narrower floats, otherwise float64. */
const struct dtype *sliding_dtype(const struct dtype *given);

/*
 * Integers are computed in float64. The first gives the largest magnitude in such an array, and the
 * second refuses if a result may be as large as `bound` and so be rounded.
 */
double sliding_magnitude(const struct ndarray *array);
bool sliding_check_exact(struct op_call *call, double bound);

/* The array in the dtype that loops compute in, if that holds its values. */
struct ndarray *sliding_widen(struct op_call *call, struct ndarray *array);

/* The dtype's least finite value, which is TensorFlow's largest of nothing. */
double sliding_lowest(const struct dtype *dtype);

/* A new array with the channels last. `spatial` is the sliding's `in` or `out`. */
struct ndarray *sliding_array(struct op_call *call, const struct sliding *sliding,
                              const struct dtype *dtype, const int64_t *spatial, int64_t channels);

/* One of the op's tensors, which must have those extents, as loops see it. */
struct ndarray *sliding_import(struct op_call *call, const struct sliding *sliding,
                               struct ndarray *array, const int64_t *spatial, int64_t channels);

/* And back, to the op's layout and that dtype. */
struct ndarray *sliding_export(struct op_call *call, const struct sliding *sliding,
                               struct ndarray *array, const struct dtype *dtype);

static inline int64_t volume_of(const int64_t spatial[SPATIAL_AXES]) {
    return spatial[DEPTH_AXIS] * spatial[HEIGHT_AXIS] * spatial[WIDTH_AXIS];
}

/* The window at one pixel of the output. Pixels are numbered through the whole batch. */
struct footprint {
    int64_t pixel, image, at[SPATIAL_AXES];
    int64_t origin[SPATIAL_AXES];                   /* of its first tap, in the input */
    int64_t first[SPATIAL_AXES], end[SPATIAL_AXES]; /* the taps that are not on padding */
};

static inline void footprint_clip(struct footprint *footprint, const struct sliding *sliding,
                                  int axis) {
    const int64_t origin = footprint->at[axis] * sliding->strides[axis] - sliding->before[axis];
    const int64_t taps = sliding->taps[axis], dilation = sliding->dilations[axis];
    const int64_t room = MAX(sliding->in[axis] - origin, 0);
    footprint->origin[axis] = origin;
    footprint->end[axis] = (taps - 1) * dilation < room ? taps : divide_up(room, dilation);
    footprint->first[axis] =
        origin >= 0 ? 0 : MIN(divide_up(-origin, dilation), footprint->end[axis]);
}

/* The output must have elements. */
struct footprint footprint_at(const struct sliding *sliding, int64_t pixel);

static inline void footprint_advance(struct footprint *footprint, const struct sliding *sliding) {
    footprint->pixel++;
    for (int axis = SPATIAL_AXES; axis--;) {
        if (++footprint->at[axis] == sliding->out[axis])
            footprint->at[axis] = 0;
        footprint_clip(footprint, sliding, axis);
        if (footprint->at[axis])
            return;
    }
    footprint->image++;
}

/* The pixel of the input under a tap that is not on padding. */
static inline int64_t footprint_source(const struct footprint *footprint,
                                       const struct sliding *sliding, int64_t z, int64_t y,
                                       int64_t x) {
    const int64_t tap[] = {z, y, x};
    int64_t pixel = footprint->image;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        pixel = pixel * sliding->in[axis] + footprint->origin[axis] +
                tap[axis] * sliding->dilations[axis];
    return pixel;
}

static inline int64_t tap_number(const struct sliding *sliding, int64_t z, int64_t y, int64_t x) {
    return (z * sliding->taps[HEIGHT_AXIS] + y) * sliding->taps[WIDTH_AXIS] + x;
}

static inline int64_t footprint_size(const struct footprint *footprint) {
    int64_t size = 1;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        size *= footprint->end[axis] - footprint->first[axis];
    return size;
}

/* Loops over the rows of taps that are not on padding. */
#define EACH_TAP_ROW(footprint, z, y)                                                            \
    for (int64_t(z) = (footprint)->first[DEPTH_AXIS]; (z) < (footprint)->end[DEPTH_AXIS]; (z)++) \
        for (int64_t(y) = (footprint)->first[HEIGHT_AXIS]; (y) < (footprint)->end[HEIGHT_AXIS];  \
             (y)++)

/*
 * How many pixels of the output make a part for a thread, if each costs so many operations. Loops
 * that write to the input's pixels need whole images.
 */
int64_t sliding_part_size(const struct sliding *sliding, int64_t cost, bool needs_whole_images);
