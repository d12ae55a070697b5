/* Convolution as a matrix product: a tile of patches, one to a row, times the filter. */
#include "engine/gemm.h"
#include "engine/ops/convolver.h"

/* Elements that lie together both in the input and in a patch, and how they repeat along a row. */
struct runs {
    int64_t count, size;
    int64_t in_input, input_step, in_patch;
};

static inline struct runs runs_of_row(const struct convolver *convolver,
                                      const struct footprint *footprint, int64_t group, int64_t z,
                                      int64_t y) {
    const struct sliding *sliding = &convolver->sliding;
    const int64_t x = footprint->first[WIDTH_AXIS], taps = footprint->end[WIDTH_AXIS] - x;
    const int64_t size = convolver->group_inputs;
    const int64_t step = sliding->dilations[WIDTH_AXIS] * sliding->channels;
    return (struct runs){.count = step == size ? taps > 0 : taps,
                         .size = step == size ? taps * size : size,
                         .in_input =
                             footprint_source(footprint, sliding, z, y, x) * sliding->channels +
                             group * size,
                         .input_step = step,
                         .in_patch = tap_number(sliding, z, y, x) * size};
}

void convolver_gather(const struct convolver *convolver, int64_t group, int64_t first, int64_t end,
                      char *patches) {
    const struct sliding *sliding = &convolver->sliding;
    const int64_t width = convolver->dtype->width, bytes = convolver_patch_size(convolver) * width;
    for (struct footprint at = footprint_at(sliding, first); at.pixel < end;
         footprint_advance(&at, sliding), patches += bytes) {
        if (footprint_size(&at) < volume_of(sliding->taps))
            memset(patches, 0, (size_t)bytes);
        EACH_TAP_ROW(&at, z, y) {
            const struct runs runs = runs_of_row(convolver, &at, group, z, y);
            for (int64_t i = 0; i < runs.count; i++)
                memcpy(patches + (runs.in_patch + i * runs.size) * width,
                       convolver->input + (runs.in_input + i * runs.input_step) * width,
                       (size_t)(runs.size * width));
        }
    }
}

VECTORIZED static void scatter(const struct convolver *convolver, int64_t group, int64_t first,
                               int64_t end, const void *patches) {
    const struct sliding *sliding = &convolver->sliding;
    for (struct footprint at = footprint_at(sliding, first); at.pixel < end;
         footprint_advance(&at, sliding)) {
        const int64_t patch = (at.pixel - first) * convolver_patch_size(convolver);
        EACH_TAP_ROW(&at, z, y) {
            const struct runs runs = runs_of_row(convolver, &at, group, z, y);
            WITH_FLOAT(convolver->dtype, {
                for (int64_t i = 0; i < runs.count; i++) {
                    number *restrict to =
                        (number *)convolver->input + runs.in_input + i * runs.input_step;
                    const number *from = (const number *)patches + patch + runs.in_patch;
                    for (int64_t j = 0; j < runs.size; j++)
                        to[j] += from[i * runs.size + j];
                }
            });
        }
    }
}

/* Then the input's pixels are the patches. */
static bool is_pointwise(const struct sliding *sliding) {
    bool is = true;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        is &= sliding->taps[axis] == 1 && sliding->strides[axis] == 1 &&
              sliding->in[axis] == sliding->out[axis];
    return is;
}

/* A tile should fit in the cache, but BLAS repacks the filter for each, so it needs some rows. */
static int64_t tile_rows(const struct convolver *convolver) {
    enum { USUAL_SIZE = 1 << 16, LARGEST_SIZE = 1 << 21, ENOUGH_ROWS = 256 };
    const int64_t size = convolver_patch_size(convolver);
    const int64_t rows = MAX(USUAL_SIZE / size, MIN(LARGEST_SIZE / size + 1, ENOUGH_ROWS));
    return MIN(rows, convolver->sliding.batch * volume_of(convolver->sliding.out));
}

static void multiply_tile(const struct convolver *convolver, int64_t group, int64_t first,
                          int64_t end, char *scratch) {
    const int64_t width = convolver->dtype->width, size = convolver_patch_size(convolver);
    const int64_t outputs = convolver_outputs(convolver), columns = convolver->group_outputs;
    const bool copies = convolver->scratch_size > 0;
    const int64_t stride = copies ? size : convolver->sliding.channels;
    char *patches = copies ? scratch : convolver->input + (first * stride + group * size) * width;
    char *filter = convolver->filter + group * columns * width;
    char *output = convolver->output + (first * outputs + group * columns) * width;
    const enum dtype_number dtype = convolver->dtype->number;
    if (copies && convolver->goal != FIND_INPUT)
        convolver_gather(convolver, group, first, end, patches);
    switch (convolver->goal) {
    case FIND_OUTPUT:
        gemm_run(&(struct gemm){dtype, end - first, columns, size, .a = {patches, stride, false},
                                .b = {filter, outputs, false}, output, outputs, false});
        break;
    case FIND_INPUT:
        gemm_run(&(struct gemm){dtype, end - first, size, columns, .a = {output, outputs, false},
                                .b = {filter, outputs, true}, patches, stride, !copies});
        break;
    case FIND_FILTER:
        gemm_run(&(struct gemm){dtype, size, columns, end - first, .a = {patches, stride, true},
                                .b = {output, outputs, false}, filter, outputs, true});
    }
    if (copies && convolver->goal == FIND_INPUT)
        scatter(convolver, group, first, end, patches);
}

static void multiply_tiles(const struct convolver *convolver, int64_t first, int64_t end,
                           void *scratch) {
    const int64_t rows = divide_up(end - first, divide_up(end - first, tile_rows(convolver)));
    for (; first < end; first += rows) {
        for (int64_t group = 0; group < convolver->groups; group++)
            multiply_tile(convolver, group, first, MIN(first + rows, end), scratch);
    }
}

bool convolver_use_patches(struct op_call *call, struct convolver *convolver) {
    const int64_t size = convolver_patch_size(convolver);
    convolver->method = multiply_tiles;
    convolver->scratch_size = is_pointwise(&convolver->sliding) ? 0 : tile_rows(convolver) * size;
    return REQUIRE(call,
                   gemm_fits(&(struct gemm){.columns = convolver_outputs(convolver),
                                            .depth = size,
                                            .stride = convolver->sliding.channels}),
                   "the filter is too large");
}
