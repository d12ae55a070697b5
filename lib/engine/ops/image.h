/* The kernels of the family of images. Images are [batch, height, width, channels]. */
#pragma once

#include "engine/call.h"

/* An integer vector of a height and a width, both positive. */
bool image_take_size(struct op_call *call, struct ndarray *given, int64_t size[2]);

/* The images must have 4 axes, and pixels. */
bool image_check(struct op_call *call, const struct extents *shape);

/* image_resize.c. The form is one of these. */
enum resize_method { RESIZE_NEAREST, RESIZE_BILINEAR, RESIZE_BICUBIC, RESIZE_AREA, RESIZE_KERNEL };
bool image_resize(struct op_call *call);
bool image_resize_backward(struct op_call *call);

/* image_warp.c */
bool image_crop(struct op_call *call);
bool image_crop_backward_to_boxes(struct op_call *call);
bool image_crop_backward_to_image(struct op_call *call);
bool image_project(struct op_call *call);

/* image_boxes.c. The form of the first is the op's version. */
bool image_suppress(struct op_call *call);
bool image_suppress_by_class(struct op_call *call);
