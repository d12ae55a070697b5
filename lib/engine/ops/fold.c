#include "engine/ops/fold.h"

#include <complex.h>
#include <math.h>

enum {
    LANES = 32,
    FEW_LANES = 8,
    WIDE_ROW = 128, /* narrower ones are laid side by side, to fill vectors */
    TILE = 2048,    /* the columns whose totals stay in the cache */
    /* Long axes are folded in blocks and the blocks' results again, which keeps errors small. */
    RUN_BLOCK = 2048,
    ROW_BLOCK = 256,
};

struct ndarray *fold_widen(struct op_call *call, struct ndarray *array) {
    if (!array || ndarray_is(array, DT_FLOAT64) || ndarray_is(array, DT_UINT64))
        return array;
    const enum dtype_class class = array->dtype->class;
    return call_cast(call, array,
                     class == CLASS_FLOAT     ? DTYPE(FLOAT32)
                     : class == CLASS_COMPLEX ? DTYPE(COMPLEX128)
                                              : DTYPE(INT64));
}

struct ndarray *fold_limit(struct op_call *call, const struct dtype *dtype, bool is_greatest) {
    if (dtype->class == CLASS_FLOAT) {
        const double greatest = greatest_float(dtype);
        return fold_widen(call, call_from_real(call, dtype, is_greatest ? greatest : -greatest));
    }
    const int64_t greatest =
        dtype->class == CLASS_SIGNED ? INT64_MAX >> (64 - 8 * dtype->width) : -1;
    return fold_widen(call, call_from_integer(call, dtype, is_greatest ? greatest : ~greatest));
}

void fold_start(enum fold fold, const struct dtype *dtype, void *target, int64_t count) {
#define START(type, least, greatest)                                                          \
    for (int64_t i = 0; i < count; i++)                                                       \
        ((type *)target)[i] = fold == FOLD_MAX ? (least) : fold == FOLD_MIN ? (greatest) : 1; \
    break
    if (fold == FOLD_SUM || fold == FOLD_SQUARES) {
        memset(target, 0, (size_t)count * dtype->width);
        return;
    }
    switch (dtype->number) {
    case DT_FLOAT32: START(float, -HUGE_VALF, HUGE_VALF);
    case DT_FLOAT64: START(double, -HUGE_VAL, HUGE_VAL);
    case DT_INT64: START(int64_t, INT64_MIN, INT64_MAX);
    case DT_UINT64: START(uint64_t, 0, UINT64_MAX);
    default: START(double complex, -HUGE_VAL, HUGE_VAL);
    }
#undef START
}

/* ---- float32. Each loop is compiled once for each fold. */

#define SPECIALIZED static inline __attribute__((always_inline))
#define SPECIALIZE(function, fold, ...)                            \
    switch (fold) {                                                \
    case FOLD_SUM: function(FOLD_SUM, __VA_ARGS__); break;         \
    case FOLD_SQUARES: function(FOLD_SQUARES, __VA_ARGS__); break; \
    case FOLD_PRODUCT: function(FOLD_PRODUCT, __VA_ARGS__); break; \
    case FOLD_MAX: function(FOLD_MAX, __VA_ARGS__); break;         \
    case FOLD_MIN: function(FOLD_MIN, __VA_ARGS__); break;         \
    }

SPECIALIZED float term(enum fold fold, float x) {
    return fold == FOLD_SQUARES ? x * x : x;
}

SPECIALIZED float join(enum fold fold, float a, float b) {
    switch (fold) {
    case FOLD_PRODUCT: return a * b;
    case FOLD_MAX: return isnan(b) ? b : b > a ? b : a;
    case FOLD_MIN: return isnan(b) ? b : b < a ? b : a;
    default: return a + b;
    }
}

SPECIALIZED float neutral(enum fold fold) {
    return fold == FOLD_MAX ? -HUGE_VALF : fold == FOLD_MIN ? HUGE_VALF : fold == FOLD_PRODUCT;
}

SPECIALIZED void join_rows(enum fold fold, float *restrict totals, const float *restrict x,
                           int64_t rows, int64_t width, int64_t stride) {
    for (; rows >= 4; rows -= 4, x += 4 * stride) {
        for (int64_t i = 0; i < width; i++) {
            float total = join(fold, totals[i], term(fold, x[i]));
            total = join(fold, total, term(fold, x[i + stride]));
            total = join(fold, total, term(fold, x[i + 2 * stride]));
            totals[i] = join(fold, total, term(fold, x[i + 3 * stride]));
        }
    }
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < width; i++)
            totals[i] = join(fold, totals[i], term(fold, x[row * stride + i]));
    }
}

/* `length` is a multiple of FEW_LANES. */
SPECIALIZED float join_in_lanes(enum fold fold, const float *x, int64_t length) {
    float few[FEW_LANES];
    int64_t done = 0;
    for (int i = 0; i < FEW_LANES; i++)
        few[i] = neutral(fold);
    if (length >= 2 * LANES) {
        float lanes[LANES];
        for (int i = 0; i < LANES; i++)
            lanes[i] = neutral(fold);
        for (; done + LANES <= length; done += LANES) {
            for (int i = 0; i < LANES; i++)
                lanes[i] = join(fold, lanes[i], term(fold, x[done + i]));
        }
#pragma GCC unroll 1
        for (int i = 0; i < FEW_LANES; i++)
            few[i] = join(fold, join(fold, lanes[i], lanes[i + FEW_LANES]),
                          join(fold, lanes[i + 2 * FEW_LANES], lanes[i + 3 * FEW_LANES]));
    }
    for (; done < length; done += FEW_LANES) {
#pragma GCC unroll 1
        for (int i = 0; i < FEW_LANES; i++)
            few[i] = join(fold, few[i], term(fold, x[done + i]));
    }
    return join(fold, join(fold, join(fold, few[0], few[4]), join(fold, few[2], few[6])),
                join(fold, join(fold, few[1], few[5]), join(fold, few[3], few[7])));
}

SPECIALIZED void join_runs(enum fold fold, float *restrict totals, const float *restrict x,
                           int64_t runs, int64_t length) {
    const int64_t in_lanes = length - length % FEW_LANES;
    for (int64_t run = 0; run < runs; run++, x += length) {
        float total = in_lanes ? join_in_lanes(fold, x, in_lanes) : neutral(fold);
        for (int64_t i = in_lanes; i < length; i++)
            total = join(fold, total, term(fold, x[i]));
        totals[run] = total;
    }
}

VECTORIZED static void float_rows(enum fold fold, float *totals, const float *x, int64_t rows,
                                  int64_t width, int64_t stride){
    SPECIALIZE(join_rows, fold, totals, x, rows, width, stride)}

VECTORIZED static void float_runs(enum fold fold, float *totals, const float *x, int64_t runs,
                                  int64_t length) {
    SPECIALIZE(join_runs, fold, totals, x, runs, length)
}

static enum fold fold_of_results(enum fold fold) {
    return fold == FOLD_SQUARES ? FOLD_SUM : fold;
}

static void narrow_float_rows(enum fold fold, float *totals, const float *x, int64_t rows,
                              int64_t width) {
    float wide[WIDE_ROW];
    const int64_t abreast = WIDE_ROW / width, span = abreast * width, wide_rows = rows / abreast;
    for (int64_t i = 0; i < WIDE_ROW; i++)
        wide[i] = neutral(fold);
    float_rows(fold, wide, x, wide_rows, span, span);
    float_rows(fold_of_results(fold), totals, wide, abreast, width, width);
    float_rows(fold, totals, x + wide_rows * span, rows % abreast, width, width);
}

/* ---- Any working dtype */

#define JOIN(expression)                                                 \
    for (int64_t row = 0; row < rows; row++) {                           \
        for (int64_t i = 0; i < width; i++) {                            \
            const number a = ((number *)target)[i];                      \
            const number b = ((const number *)source)[row * stride + i]; \
            ((number *)target)[i] = (expression);                        \
        }                                                                \
    }

static void complex_rows(enum fold fold, void *restrict target, const void *restrict source,
                         int64_t rows, int64_t width, int64_t stride) {
    typedef double complex number;
    JOIN(fold == FOLD_SUM ? a + b : fold == FOLD_SQUARES ? a + b * conj(b) : a * b)
}

static void real_rows(enum fold fold, const struct dtype *dtype, void *restrict target,
                      const void *restrict source, int64_t rows, int64_t width, int64_t stride) {
    switch (fold) {
    case FOLD_SUM: WITH_REAL(dtype, JOIN(a + b)); break;
    case FOLD_SQUARES: WITH_REAL(dtype, JOIN(a + b * b)); break;
    case FOLD_PRODUCT: WITH_REAL(dtype, JOIN(b * a)); break;
    case FOLD_MAX: WITH_REAL(dtype, JOIN(b > a || isnan((double)b) ? b : a)); break;
    case FOLD_MIN: WITH_REAL(dtype, JOIN(b < a || isnan((double)b) ? b : a)); break;
    }
}

void fold_rows(enum fold fold, const struct dtype *dtype, void *target, const void *source,
               int64_t rows, int64_t width, int64_t stride) {
    if (!width)
        return;
    if (dtype->class == CLASS_COMPLEX)
        complex_rows(fold, target, source, rows, width, stride);
    else if (dtype->number != DT_FLOAT32)
        real_rows(fold, dtype, target, source, rows, width, stride);
    else if (width == stride && width <= WIDE_ROW / 2 && rows * width >= 4 * WIDE_ROW)
        narrow_float_rows(fold, target, source, rows, width);
    else
        float_rows(fold, target, source, rows, width, stride);
}

void fold_runs(enum fold fold, const struct dtype *dtype, void *target, const void *source,
               int64_t runs, int64_t length) {
    if (dtype->number == DT_FLOAT32) {
        float_runs(fold, target, source, runs, length);
        return;
    }
    fold_start(fold, dtype, target, runs);
    for (int64_t run = 0; run < runs; run++)
        fold_rows(fold, dtype, (char *)target + run * dtype->width,
                  (const char *)source + run * length * dtype->width, length, 1, 1);
}

void fold_divide(const struct dtype *dtype, void *data, int64_t count, int64_t divisor) {
    count *= 1 + (dtype->class == CLASS_COMPLEX);
    if (divisor)
        WITH_REAL(dtype,
                  for (int64_t i = 0; i < count; i++)((number *)data)[i] /= (number)divisor;);
    else if (dtype_is_floating(dtype))
        WITH_FLOAT(dtype, for (int64_t i = 0; i < count; i++)((number *)data)[i] *= INFINITY;);
}

/* ---- Arrays */

/* It folds [outer, length, inner] to [outer, blocks, inner]. A piece is one tile of one block. */
struct pass {
    enum fold fold;
    const struct ndarray *source, *target;
    int64_t length, inner, block, blocks, tiles, pieces, pieces_per_part;
};

static void fold_part(void *context, int64_t part, unsigned thread) {
    (void)thread;
    const struct pass *pass = context;
    const struct dtype *dtype = pass->source->dtype;
    const int64_t first = part * pass->pieces_per_part;
    const int64_t end = MIN(first + pass->pieces_per_part, pass->pieces);
    if (pass->inner == 1 && pass->blocks == 1) {
        fold_runs(pass->fold, dtype, ndarray_at(pass->target, first),
                  ndarray_at(pass->source, first * pass->length), end - first, pass->length);
        return;
    }
    for (int64_t piece = first; piece < end; piece++) {
        const int64_t block = piece / pass->tiles, column = piece % pass->tiles * TILE;
        const int64_t row = block % pass->blocks * pass->block;
        const int64_t rows = MIN(pass->block, pass->length - row);
        const int64_t width = MIN(TILE, pass->inner - column);
        void *target = ndarray_at(pass->target, block * pass->inner + column);
        const void *source = ndarray_at(
            pass->source, (block / pass->blocks * pass->length + row) * pass->inner + column);
        if (pass->inner == 1) {
            fold_runs(pass->fold, dtype, target, source, 1, rows);
        } else {
            fold_start(pass->fold, dtype, target, width);
            fold_rows(pass->fold, dtype, target, source, rows, width, pass->inner);
        }
    }
}

/* The array has elements, and is read as [outer, length, inner]. */
static struct ndarray *fold_middle(struct op_call *call, enum fold fold, struct ndarray *array,
                                   int64_t length, int64_t inner) {
    const int64_t outer = array->size / length / inner;
    do {
        struct pass pass = {fold, array, .length = length, .inner = inner};
        pass.block = MIN(length, MAX(ROW_BLOCK, (inner == 1 ? 1 : 4) * RUN_BLOCK / inner));
        pass.blocks = (length - 1) / pass.block + 1;
        pass.tiles = (inner - 1) / TILE + 1;
        pass.pieces = outer * pass.blocks * pass.tiles;
        pass.pieces_per_part = FOLD_PART_SIZE / (pass.block * MIN(inner, TILE)) + 1;
        pass.target = array =
            call_array(call, array->dtype, 3, (int64_t[]){outer, pass.blocks, inner});
        if (array)
            call_parallel(call, (pass.pieces - 1) / pass.pieces_per_part + 1, fold_part, &pass);
        fold = fold_of_results(fold);
        length = pass.blocks;
    } while (array && length > 1);
    return array;
}

struct ndarray *fold_axes(struct op_call *call, enum fold fold, struct ndarray *array,
                          const bool *is_folded) {
    if (!array)
        return NULL;
    int64_t kept[MAX_RANK], inner = 1;
    int rank = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        if (!is_folded[axis])
            kept[rank++] = array->dims[axis];
    }
    if (!array->size) {
        struct ndarray *result = call_array(call, array->dtype, rank, kept);
        if (result)
            fold_start(fold, result->dtype, result->data, result->size);
        return result;
    }
    struct ndarray *result = array;
    for (int axis = array->rank - 1; result && axis >= 0;) {
        int64_t length = 1;
        for (; axis >= 0 && !is_folded[axis]; axis--)
            inner *= array->dims[axis];
        for (; axis >= 0 && (is_folded[axis] || array->dims[axis] == 1); axis--)
            length *= array->dims[axis];
        if (length > 1) {
            result = fold_middle(call, fold, result, length, inner);
            fold = fold_of_results(fold);
        }
    }
    if (result == array)
        result = fold_middle(call, fold, array, 1, array->size);
    return call_reshape(call, result, rank, kept);
}

struct ndarray *fold_other_axes(struct op_call *call, enum fold fold, struct ndarray *array,
                                int axis) {
    bool is_folded[MAX_RANK];
    memset(is_folded, true, sizeof is_folded);
    is_folded[axis] = false;
    return fold_axes(call, fold, array, is_folded);
}
