/*
 * Sums, products and extremes: what reductions, scans, segments and normalizations are made of.
 * The order of the operations depends only on the shapes.
 */
#pragma once

#include "engine/ops/numbers.h"

enum fold { FOLD_SUM, FOLD_SQUARES, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN };

/* Enough work, in elements, to be worth handing to a thread. */
enum { FOLD_PART_SIZE = 1 << 16 };

/* The array in a working dtype: float32, float64, int64, uint64 or complex128. */
struct ndarray *fold_widen(struct op_call *call, struct ndarray *array);

/* The least or greatest finite value of a real dtype, as a scalar of its working dtype. */
struct ndarray *fold_limit(struct op_call *call, const struct dtype *dtype, bool is_greatest);

/* ---- The rest take working dtypes. Extremes carry NaN, and are not of complex numbers. */

/* Fills `target` with the fold of nothing. */
void fold_start(enum fold fold, const struct dtype *dtype, void *target, int64_t count);

/* Folds rows of `width` elements, which start `stride` apart, into what `target` holds. */
void fold_rows(enum fold fold, const struct dtype *dtype, void *target, const void *source,
               int64_t rows, int64_t width, int64_t stride);

/* Sets each element of `target` to the fold of the next `length` of the source. */
void fold_runs(enum fold fold, const struct dtype *dtype, void *target, const void *source,
               int64_t runs, int64_t length);

/* A new array, without the axes that are marked. */
struct ndarray *fold_axes(struct op_call *call, enum fold fold, struct ndarray *array,
                          const bool *is_folded);

/* A new vector: all axes but this one are folded. */
struct ndarray *fold_other_axes(struct op_call *call, enum fold fold, struct ndarray *array,
                                int axis);

/* In place. Integers are truncated, and stay as they are for a divisor of 0. */
void fold_divide(const struct dtype *dtype, void *data, int64_t count, int64_t divisor);
