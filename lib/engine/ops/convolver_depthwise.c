/* Convolution where each group has one channel of the input, so that loops run along channels. */
#include "engine/ops/convolver.h"

/* Each of the three is at one tap of one pixel. */
static inline __attribute__((always_inline)) void multiply_tap(const struct convolver *convolver,
                                                               int64_t copies, void *input,
                                                               void *filter, void *output) {
    const int64_t channels = convolver->groups;
    const enum convolver_goal goal = convolver->goal;
    WITH_FLOAT(convolver->dtype, {
        number *restrict sum = goal == FIND_OUTPUT ? output : goal == FIND_INPUT ? input : filter;
        const number *a = goal == FIND_INPUT ? filter : input;
        const number *b = goal == FIND_OUTPUT ? filter : output;
        for (int64_t c = 0; goal == FIND_INPUT && c < channels; c++) {
            for (int64_t i = 0; i < copies; i++)
                sum[c] += a[c * copies + i] * b[c * copies + i];
        }
        for (int64_t c = 0; goal != FIND_INPUT && c < channels; c++) {
            for (int64_t i = 0; i < copies; i++)
                sum[c * copies + i] += a[c] * b[c * copies + i];
        }
    });
}

static inline bool is_inside(const struct footprint *footprint, int axis, int64_t tap) {
    return tap >= footprint->first[axis] && tap < footprint->end[axis];
}

/* Padding is multiplied too, for an infinity times its zeros is NaN. */
VECTORIZED static void multiply_pixels(const struct convolver *shared, int64_t first, int64_t end,
                                       void *padding) {
    const struct convolver convolver = *shared;
    const struct sliding *sliding = &convolver.sliding;
    const int64_t input_bytes = sliding->channels * convolver.dtype->width;
    const int64_t output_bytes = input_bytes * convolver.group_outputs;
    const int64_t rows = sliding->taps[DEPTH_AXIS] * sliding->taps[HEIGHT_AXIS];
    memset(padding, 0, (size_t)input_bytes);
    for (struct footprint at = footprint_at(sliding, first); at.pixel < end;
         footprint_advance(&at, sliding)) {
        char *output = convolver.output + at.pixel * output_bytes, *filter = convolver.filter;
        if (convolver.goal == FIND_OUTPUT)
            memset(output, 0, (size_t)output_bytes);
        for (int64_t row = 0, z = 0, y = 0; row < rows; row++) {
            const bool has_row = is_inside(&at, DEPTH_AXIS, z) && is_inside(&at, HEIGHT_AXIS, y);
            for (int64_t x = 0; x < sliding->taps[WIDTH_AXIS]; x++, filter += output_bytes) {
                void *input =
                    has_row && is_inside(&at, WIDTH_AXIS, x)
                        ? convolver.input + footprint_source(&at, sliding, z, y, x) * input_bytes
                        : padding;
                /* With a constant, the loop over channels is vectorized. */
                switch (convolver.group_outputs) {
                case 1: multiply_tap(&convolver, 1, input, filter, output); break;
                case 2: multiply_tap(&convolver, 2, input, filter, output); break;
                default: multiply_tap(&convolver, convolver.group_outputs, input, filter, output);
                }
            }
            if (++y == sliding->taps[HEIGHT_AXIS]) {
                y = 0;
                z++;
            }
        }
    }
}

void convolver_use_depthwise(struct convolver *convolver) {
    convolver->method = multiply_pixels;
    convolver->scratch_size = convolver->sliding.channels;
}
