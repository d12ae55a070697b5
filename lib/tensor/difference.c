#include "tensor/difference.h"

#include <math.h>

struct comparison {
    const struct kernels *kernels;
    struct tolerance tolerance;
    struct difference *difference;
    struct lane_differences lanes;
    _Alignas(64) double a[2 * BLOCK_ELEMENTS];
    _Alignas(64) double b[2 * BLOCK_ELEMENTS];
};

/* The same elements of both: as many as fit each window, so that neither is read twice. */
static bool get_both(struct values *a, struct values *b, int64_t at, struct elements *of_a,
                     struct elements *of_b, struct error *error) {
    const bool in_place = a->tensor.encoding == ENCODING_CONTENT &&
                          b->tensor.encoding == ENCODING_CONTENT &&
                          dtype_is_numeric(a->tensor.dtype);
    const int64_t most = in_place
                             ? WINDOW_SIZE / MAX(a->tensor.dtype->width, b->tensor.dtype->width)
                             : BLOCK_ELEMENTS;
    if (!values_get(a, at, most, of_a, error) || !values_get(b, at, most, of_b, error))
        return false;
    of_a->count = of_b->count = MIN(of_a->count, of_b->count);
    return true;
}

bool values_are_identical(struct values *a, struct values *b, bool *identical,
                          struct error *error) {
    *identical = a->tensor.dtype == b->tensor.dtype;
    struct elements x, y;
    for (int64_t at = 0; *identical && at < a->tensor.size && at <= MAX(a->listed, b->listed);
         at += (int64_t)x.count) {
        if (!get_both(a, b, at, &x, &y, error))
            return false;
        *identical = memcmp(x.bytes, y.bytes, x.count * a->tensor.dtype->width) == 0;
    }
    return true;
}

void difference_add(struct difference *difference, double gap, double scale,
                    struct tolerance tolerance) {
    difference->max_abs = MAX(gap, difference->max_abs);
    if (scale > 0)
        difference->max_rel = MAX(gap / scale, difference->max_rel);
    if (gap > tolerance.atol)
        difference->needed_rtol = MAX((gap - tolerance.atol) / scale, difference->needed_rtol);
    difference->needed_atol = MAX(gap - tolerance.rtol * scale, difference->needed_atol);
    difference->mismatched += gap > tolerance.atol + tolerance.rtol * scale;
}

/* A pair in which one or both are not finite. */
static void add_special(struct comparison *comparison, bool are_equal, bool are_both_nan) {
    struct difference *difference = comparison->difference;
    if (are_equal || (are_both_nan && comparison->tolerance.equal_nan))
        return;
    difference->mismatched++;
    difference->needed_rtol = difference->needed_atol = HUGE_VAL;
    if (!are_both_nan)
        difference->max_abs = difference->max_rel = HUGE_VAL;
}

static void compare_reals(struct comparison *comparison, size_t count) {
    double *a = comparison->a, *b = comparison->b;
    size_t padded = count;
    for (; padded % LANES; padded++)
        a[padded] = b[padded] = NAN;
    const int64_t all_finite = comparison->lanes.finite + (int64_t)count;
    comparison->kernels->compare(a, b, padded, comparison->tolerance.rtol,
                                 comparison->tolerance.atol, &comparison->lanes);
    for (size_t i = 0; comparison->lanes.finite != all_finite && i < count; i++) {
        if (!isfinite(a[i]) || !isfinite(b[i]))
            add_special(comparison, a[i] == b[i], isnan(a[i]) && isnan(b[i]));
    }
}

/* Gives real numbers an imaginary part. */
static void make_complex(const struct dtype *dtype, double *numbers, size_t count) {
    for (size_t i = count; dtype->class != CLASS_COMPLEX && i--;) {
        numbers[2 * i] = numbers[i];
        numbers[2 * i + 1] = 0;
    }
}

static void compare_complex(struct comparison *comparison, size_t count) {
    struct difference *difference = comparison->difference;
    for (size_t i = 0; i < count; i++) {
        const double *a = comparison->a + 2 * i, *b = comparison->b + 2 * i;
        if (!isfinite(a[0]) || !isfinite(a[1]) || !isfinite(b[0]) || !isfinite(b[1])) {
            add_special(comparison, a[0] == b[0] && a[1] == b[1],
                        (isnan(a[0]) || isnan(a[1])) && (isnan(b[0]) || isnan(b[1])));
            continue;
        }
        difference_add(difference, hypot(a[0] - b[0], a[1] - b[1]), hypot(b[0], b[1]),
                       comparison->tolerance);
        difference->aa += a[0] * a[0] + a[1] * a[1];
        difference->bb += b[0] * b[0] + b[1] * b[1];
        difference->ab += a[0] * b[0] + a[1] * b[1];
    }
}

/* A long double holds every 64-bit integer. */
static long double exact_integer(const struct dtype *dtype, const uint8_t *element) {
    const uint64_t bits = dtype_load_integer(dtype, element);
    return dtype->class == CLASS_SIGNED ? (long double)(int64_t)bits : (long double)bits;
}

/* Ids and hashes that differ can be one double. */
static void compare_wide_integers(struct comparison *comparison, const struct dtype *const *dtypes,
                                  struct elements x, struct elements y) {
    struct difference *difference = comparison->difference;
    for (size_t i = 0; i < x.count; i++) {
        const long double a = exact_integer(dtypes[0], x.bytes + i * dtypes[0]->width);
        const long double b = exact_integer(dtypes[1], y.bytes + i * dtypes[1]->width);
        difference_add(difference, (double)fabsl(a - b), (double)fabsl(b), comparison->tolerance);
        difference->aa += (double)(a * a);
        difference->bb += (double)(b * b);
        difference->ab += (double)(a * b);
    }
}

static void compare_block(struct comparison *comparison, const struct dtype *const *dtypes,
                          struct elements x, struct elements y) {
    if (!dtype_is_floating(dtypes[0]) && !dtype_is_floating(dtypes[1]) &&
        MAX(dtypes[0]->width, dtypes[1]->width) == sizeof(int64_t)) {
        compare_wide_integers(comparison, dtypes, x, y);
        return;
    }
    elements_widen(comparison->kernels, dtypes[0], x, comparison->a);
    elements_widen(comparison->kernels, dtypes[1], y, comparison->b);
    if (dtypes[0]->class != CLASS_COMPLEX && dtypes[1]->class != CLASS_COMPLEX) {
        compare_reals(comparison, x.count);
        return;
    }
    make_complex(dtypes[0], comparison->a, x.count);
    make_complex(dtypes[1], comparison->b, x.count);
    compare_complex(comparison, x.count);
}

static bool compare_strings(struct values *a, struct values *b, struct elements x,
                            struct elements y, struct difference *difference, struct error *error) {
    for (size_t i = 0; i < x.count; i++) {
        const struct span left = load_span(x.bytes + i * sizeof left);
        const struct span right = load_span(y.bytes + i * sizeof right);
        bool same = left.size == right.size;
        for (uint64_t done = 0; same && done < left.size; done += WINDOW_SIZE) {
            const size_t size = MIN(left.size - done, WINDOW_SIZE);
            const uint8_t *first = window_at(a->window, left.offset + done, size, error);
            const uint8_t *second =
                first ? window_at(b->window, right.offset + done, size, error) : NULL;
            if (!second)
                return false;
            same = memcmp(first, second, size) == 0;
        }
        difference->mismatched += !same;
    }
    return true;
}

static void merge_lanes(const struct lane_differences *lanes, struct difference *difference) {
    difference->mismatched += lanes->mismatched;
    for (size_t lane = 0; lane < LANES; lane++) {
        difference->max_abs = MAX(lanes->max_abs[lane], difference->max_abs);
        difference->max_rel = MAX(lanes->max_rel[lane], difference->max_rel);
        difference->needed_rtol = MAX(lanes->needed_rtol[lane], difference->needed_rtol);
        difference->needed_atol = MAX(lanes->needed_atol[lane], difference->needed_atol);
        difference->aa += lanes->aa[lane];
        difference->bb += lanes->bb[lane];
        difference->ab += lanes->ab[lane];
    }
}

/* Past the ends of two short lists, one pair stands for all the rest. */
static bool compare_repeats(struct comparison *comparison, struct values *a, struct values *b,
                            int64_t count, struct error *error) {
    const struct dtype *const dtypes[] = {a->tensor.dtype, b->tensor.dtype};
    const struct elements x = {a->last, 1}, y = {b->last, 1};
    struct difference *difference = comparison->difference;
    const struct difference before = *difference;
    difference->mismatched = 0;
    difference->aa = difference->bb = difference->ab = 0;
    comparison->lanes = (struct lane_differences){0};
    if (dtype_is_numeric(dtypes[0]))
        compare_block(comparison, dtypes, x, y);
    else if (!compare_strings(a, b, x, y, difference, error))
        return false;
    merge_lanes(&comparison->lanes, difference);
    difference->mismatched = before.mismatched + count * difference->mismatched;
    difference->aa = before.aa + (double)count * difference->aa;
    difference->bb = before.bb + (double)count * difference->bb;
    difference->ab = before.ab + (double)count * difference->ab;
    return true;
}

bool difference_measure(const struct kernels *kernels, struct values *a, struct values *b,
                        struct tolerance tolerance, struct difference *difference,
                        struct error *error) {
    const struct dtype *const dtypes[] = {a->tensor.dtype, b->tensor.dtype};
    struct comparison comparison; /* not zeroed: most tensors are far smaller than its buffers */
    comparison.kernels = kernels;
    comparison.tolerance = tolerance;
    comparison.difference = difference;
    comparison.lanes = (struct lane_differences){0};
    *difference = (struct difference){0};
    struct elements x, y;
    int64_t at = 0;
    for (; at < MAX(a->listed, b->listed); at += (int64_t)x.count) {
        if (!get_both(a, b, at, &x, &y, error))
            return false;
        if (!dtype_is_numeric(dtypes[0])) {
            if (!compare_strings(a, b, x, y, difference, error))
                return false;
            continue;
        }
        for (size_t done = 0; done < x.count; done += BLOCK_ELEMENTS) {
            const size_t count = MIN(x.count - done, BLOCK_ELEMENTS);
            compare_block(&comparison, dtypes,
                          (struct elements){x.bytes + done * dtypes[0]->width, count},
                          (struct elements){y.bytes + done * dtypes[1]->width, count});
        }
    }
    merge_lanes(&comparison.lanes, difference);
    if (at < a->tensor.size && !compare_repeats(&comparison, a, b, a->tensor.size - at, error))
        return false;
    /* They differ only where b is 0. */
    if (difference->max_abs > 0 && difference->max_rel == 0)
        difference->max_rel = HUGE_VAL;
    return true;
}
