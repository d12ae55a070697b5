/*
 * Convolution in float32 for few channels, where making patches and BLAS's repacking of them cost
 * as much as the product. The product reads a padded piece of the input through tables of offsets.
 */
#include "base/cpu.h"
#include "engine/ops/convolver.h"

/* As in BLAS, whose results also differ in the last bits from one kind of CPU to another. */
#ifdef __clang__
#define FUSING
#else
#define FUSING __attribute__((optimize("fp-contract=fast")))
#endif

/* A block of sums fills 12 of the 16 registers of AVX2. */
enum { LANES = 8, BLOCK_ROWS = 6, BLOCK_COLUMNS = 2 * LANES };

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

/* product[i, j] is the sum over k of box[rows[i] + steps[k]] * factor[k, j]. */
struct product {
    const float *box, *panels; /* the factor, as `pack` leaves it */
    const int32_t *rows, *steps;
    int64_t row_count, depth, columns;
    float *sums;
    bool accumulates;
};

/* A piece is a rectangle of the output. Its box is the input under it, with the padding. */
struct plan_of_pieces {
    int64_t height, width;
    int64_t box[SPATIAL_AXES];
    int32_t *pixels, *taps; /* offsets in the box: of each window, and of each element of one */
    float *filter;          /* packed */
};

static inline void store_row(const struct product *product, float *to, const lanes *sums,
                             int64_t count) {
    if (count >= BLOCK_COLUMNS) {
        for (int half = 0; half < 2; half++) {
            if (product->accumulates)
                ((lanes *)to)[half] += sums[half];
            else
                ((lanes *)to)[half] = sums[half];
        }
        return;
    }
    for (int64_t j = 0; j < count; j++)
        to[j] = (product->accumulates ? to[j] : 0) + ((const float *)sums)[j];
}

VECTORIZED FUSING static void multiply_block(const struct product *product, int64_t row,
                                             int64_t column) {
    const lanes *factor = (const lanes *)(product->panels + column * product->depth);
    const int64_t rows = MIN(product->row_count - row, BLOCK_ROWS);
    const float *starts[BLOCK_ROWS];
    lanes sums[BLOCK_ROWS][2];
    for (int i = 0; i < BLOCK_ROWS; i++) {
        starts[i] = product->box + product->rows[row + (i < rows ? i : 0)];
        sums[i][0] = sums[i][1] = (lanes){0};
    }
    for (int64_t k = 0; k < product->depth; k++, factor += 2) {
        const int64_t step = product->steps[k];
        for (int i = 0; i < BLOCK_ROWS; i++) {
            sums[i][0] += starts[i][step] * factor[0];
            sums[i][1] += starts[i][step] * factor[1];
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < BLOCK_ROWS; i++) {
        const lanes pair[] = {sums[i][0], sums[i][1]}; /* a copy, to leave the sums in registers */
        if (i < rows)
            store_row(product, product->sums + (row + i) * product->columns + column, pair,
                      product->columns - column);
    }
}

#ifdef __x86_64__
/* With AVX-512 a row of the block is one register, and eight of them keep both adders busy. */
enum { WIDE_ROWS = 8 };

typedef float wide_lanes __attribute__((vector_size(2 * sizeof(lanes)), aligned(4), may_alias));

__attribute__((target("avx512f"))) FUSING static void
multiply_wide_block(const struct product *product, int64_t row, int64_t column) {
    const wide_lanes *factor = (const wide_lanes *)(product->panels + column * product->depth);
    const float *starts[WIDE_ROWS];
    wide_lanes sums[WIDE_ROWS];
    for (int i = 0; i < WIDE_ROWS; i++) {
        starts[i] = product->box + product->rows[row + i];
        sums[i] = (wide_lanes){0};
    }
    for (int64_t k = 0; k < product->depth; k++) {
        const int64_t step = product->steps[k];
        for (int i = 0; i < WIDE_ROWS; i++)
            sums[i] += starts[i][step] * factor[k];
    }
#pragma GCC unroll 8
    for (int i = 0; i < WIDE_ROWS; i++) {
        wide_lanes *to = (wide_lanes *)(product->sums + (row + i) * product->columns + column);
        if (product->accumulates)
            *to += sums[i];
        else
            *to = sums[i];
    }
}
#endif

static void multiply(const struct product *product) {
    for (int64_t column = 0; column < product->columns; column += BLOCK_COLUMNS) {
        int64_t row = 0;
#ifdef __x86_64__
        if (cpu_level() == CPU_AVX512 && product->columns - column >= BLOCK_COLUMNS) {
            for (; row + WIDE_ROWS <= product->row_count; row += WIDE_ROWS)
                multiply_wide_block(product, row, column);
        }
#endif
        for (; row < product->row_count; row += BLOCK_ROWS)
            multiply_block(product, row, column);
    }
}

static int64_t packed_size(int64_t depth, int64_t columns) {
    return depth * divide_up(columns, BLOCK_COLUMNS) * BLOCK_COLUMNS;
}

/* Cuts a matrix into panels that are as wide as a block. */
VECTORIZED static void pack(float *panels, const float *matrix, int64_t depth, int64_t columns) {
    for (int64_t column = 0; column < columns; column += BLOCK_COLUMNS) {
        const int64_t count = columns - column;
        for (int64_t k = 0; k < depth; k++, panels += BLOCK_COLUMNS) {
            for (int64_t j = 0; j < BLOCK_COLUMNS; j++)
                panels[j] = j < count ? matrix[k * columns + column + j] : 0;
        }
    }
}

static void fill_box(const struct convolver *convolver, const struct footprint *corner,
                     float *box) {
    const struct plan_of_pieces *plan = convolver->plan;
    const struct sliding *sliding = &convolver->sliding;
    const int64_t *in = sliding->in, width = plan->box[WIDTH_AXIS], channels = sliding->channels;
    const int64_t left = corner->origin[WIDTH_AXIS];
    const int64_t first = MAX(-left, 0), end = MIN(in[WIDTH_AXIS] - left, width);
    const size_t bytes = (size_t)channels * sizeof *box;
    for (int64_t plane = 0; plane < plan->box[DEPTH_AXIS]; plane++) {
        const int64_t z = corner->origin[DEPTH_AXIS] + plane * sliding->dilations[DEPTH_AXIS];
        for (int64_t row = 0; row < plan->box[HEIGHT_AXIS]; row++, box += width * channels) {
            const int64_t y = corner->origin[HEIGHT_AXIS] + row;
            if (z < 0 || z >= in[DEPTH_AXIS] || y < 0 || y >= in[HEIGHT_AXIS] || first >= end) {
                memset(box, 0, (size_t)width * bytes);
                continue;
            }
            const int64_t line = (corner->image * in[DEPTH_AXIS] + z) * in[HEIGHT_AXIS] + y;
            memset(box, 0, (size_t)first * bytes);
            memcpy(box + first * channels,
                   convolver->input + (size_t)(line * in[WIDTH_AXIS] + left + first) * bytes,
                   (size_t)(end - first) * bytes);
            memset(box + end * channels, 0, (size_t)(width - end) * bytes);
        }
    }
}

/* A piece's pixels are consecutive: some whole rows of the output, or a part of one. */
static int64_t piece_size(const struct convolver *convolver, const struct footprint *corner) {
    const struct plan_of_pieces *plan = convolver->plan;
    const int64_t *out = convolver->sliding.out, *at = corner->at;
    return at[WIDTH_AXIS] || plan->width < out[WIDTH_AXIS]
               ? MIN(plan->width, out[WIDTH_AXIS] - at[WIDTH_AXIS])
               : MIN(plan->height, out[HEIGHT_AXIS] - at[HEIGHT_AXIS]) * plan->width;
}

static void multiply_pieces(const struct convolver *convolver, int64_t first, int64_t end,
                            void *scratch) {
    const struct plan_of_pieces *plan = convolver->plan;
    const int64_t size = convolver_patch_size(convolver), columns = convolver->group_outputs;
    float *panels = scratch, *box = panels + packed_size(plan->height * plan->width, columns);
    for (int64_t count; first < end; first += count) {
        const struct footprint corner = footprint_at(&convolver->sliding, first);
        float *output = (float *)convolver->output + first * columns;
        count = MIN(piece_size(convolver, &corner), end - first);
        fill_box(convolver, &corner, box);
        if (convolver->goal == FIND_OUTPUT) {
            multiply(&(struct product){box, plan->filter, plan->pixels, plan->taps, count, size,
                                       columns, output, false});
        } else {
            pack(panels, output, count, columns);
            multiply(&(struct product){box, panels, plan->taps, plan->pixels, size, count, columns,
                                       (float *)convolver->filter, true});
        }
    }
}

static struct plan_of_pieces measure_pieces(const struct sliding *sliding) {
    enum { PIECE_PIXELS = 256 };
    const int64_t *out = sliding->out;
    struct plan_of_pieces plan = {.width = MIN(out[WIDTH_AXIS], PIECE_PIXELS),
                                  .box = {sliding->taps[DEPTH_AXIS]}};
    plan.height = MIN(out[HEIGHT_AXIS], PIECE_PIXELS / plan.width);
    for (int axis = HEIGHT_AXIS; axis < SPATIAL_AXES; axis++)
        plan.box[axis] =
            ((axis == HEIGHT_AXIS ? plan.height : plan.width) - 1) * sliding->strides[axis] +
            (sliding->taps[axis] - 1) * sliding->dilations[axis] + 1;
    return plan;
}

bool convolver_suits_direct(const struct convolver *convolver) {
    enum { MOST_OUTPUTS = 64, LARGEST_BOX = 1 << 20 };
    const struct plan_of_pieces plan = measure_pieces(&convolver->sliding);
    const double patches =
        (double)convolver_patch_size(convolver) * (double)(plan.height * plan.width);
    double box = (double)convolver->sliding.channels;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        box *= (double)plan.box[axis];
    return convolver->dtype->number == DT_FLOAT32 && convolver->groups == 1 &&
           convolver->group_outputs <= MOST_OUTPUTS && box < MIN(patches, LARGEST_BOX);
}

static void list_offsets(const struct sliding *sliding, const struct plan_of_pieces *plan) {
    const int64_t across = sliding->channels, down = across * plan->box[WIDTH_AXIS];
    int32_t *pixel = plan->pixels, *element = plan->taps;
    for (int64_t y = 0; y < plan->height; y++) {
        for (int64_t x = 0; x < plan->width; x++)
            *pixel++ = (int32_t)(y * sliding->strides[HEIGHT_AXIS] * down +
                                 x * sliding->strides[WIDTH_AXIS] * across);
    }
    for (int64_t tap = 0; tap < volume_of(sliding->taps); tap++) {
        const int64_t x = tap % sliding->taps[WIDTH_AXIS], row = tap / sliding->taps[WIDTH_AXIS];
        const int64_t y = row % sliding->taps[HEIGHT_AXIS], z = row / sliding->taps[HEIGHT_AXIS];
        const int64_t line = z * plan->box[HEIGHT_AXIS] + y * sliding->dilations[HEIGHT_AXIS];
        for (int64_t c = 0; c < sliding->channels; c++)
            *element++ = (int32_t)(line * down + x * sliding->dilations[WIDTH_AXIS] * across + c);
    }
}

bool convolver_use_direct(struct op_call *call, struct convolver *convolver) {
    const int64_t size = convolver_patch_size(convolver), columns = convolver->group_outputs;
    struct plan_of_pieces *plan = call_scratch(call, 1, sizeof *plan);
    if (!plan)
        return false;
    *plan = measure_pieces(&convolver->sliding);
    const int64_t pixels = plan->height * plan->width;
    plan->pixels = call_scratch(call, pixels, sizeof *plan->pixels);
    plan->taps = call_scratch(call, size, sizeof *plan->taps);
    if (!plan->pixels || !plan->taps)
        return false;
    list_offsets(&convolver->sliding, plan);
    if (convolver->goal == FIND_OUTPUT) {
        plan->filter = call_scratch(call, packed_size(size, columns), sizeof *plan->filter);
        if (!plan->filter)
            return false;
        pack(plan->filter, (const float *)convolver->filter, size, columns);
    }
    convolver->plan = plan;
    convolver->method = multiply_pieces;
    convolver->scratch_size =
        packed_size(pixels, columns) + volume_of(plan->box) * convolver->sliding.channels;
    return true;
}
