#include "tensor/stats.h"

#include <float.h>
#include <math.h>

/* Long doubles, so that sums of the largest float64 values do not overflow. */
struct tally {
    int64_t nan, pos_inf, neg_inf, zero, finite;
    double min, max;
    long double sum, abs_sum, squared_deviations;
};

static const struct tally empty_tally = {.min = HUGE_VAL, .max = -HUGE_VAL};

/* Adds `part`, `times` over. */
static void merge(struct tally *tally, const struct tally *part, int64_t times) {
    const int64_t finite = part->finite * times;
    if (finite && tally->finite) {
        const long double gap = part->sum / part->finite - tally->sum / tally->finite;
        tally->squared_deviations += gap * gap * tally->finite * finite / (tally->finite + finite);
    }
    tally->squared_deviations += part->squared_deviations * times;
    tally->sum += part->sum * times;
    tally->abs_sum += part->abs_sum * times;
    tally->min = MIN(part->min, tally->min);
    tally->max = MAX(part->max, tally->max);
    tally->nan += part->nan * times;
    tally->pos_inf += part->pos_inf * times;
    tally->neg_inf += part->neg_inf * times;
    tally->zero += part->zero * times;
    tally->finite += finite;
}

static long double sum_lanes(const double *lanes) {
    long double sum = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* `numbers` has room to be padded to a multiple of LANES, and is spoiled. */
static void tally_numbers(const struct kernels *kernels, double *numbers, size_t count,
                          struct tally *tally) {
    size_t padded = count;
    while (padded % LANES)
        numbers[padded++] = NAN;
    struct lane_totals totals;
    kernels->total(numbers, padded, &totals);
    *tally = empty_tally;
    tally->finite = totals.finite;
    tally->zero = totals.zero;
    if (tally->finite < (int64_t)count)
        kernels->count_infinities(numbers, count, &tally->pos_inf, &tally->neg_inf);
    tally->nan = (int64_t)count - tally->finite - tally->pos_inf - tally->neg_inf;
    if (!tally->finite)
        return;
    for (size_t lane = 0; lane < LANES; lane++) {
        tally->min = MIN(totals.min[lane], tally->min);
        tally->max = MAX(totals.max[lane], tally->max);
    }
    if (tally->min == tally->max) { /* exact, so that a constant tensor has no deviation */
        tally->sum = (long double)tally->min * tally->finite;
        tally->abs_sum = fabsl(tally->sum);
        return;
    }

    /* Where squares would overflow or vanish, the sums are taken on a scale where they do not. */
    const double largest = MAX(-tally->min, tally->max);
    const double scale = largest > 0x1p450 ? 0x1p-600 : largest < 0x1p-450 ? 0x1p600 : 1;
    if (scale != 1) {
        for (size_t i = 0; i < count; i++)
            numbers[i] *= scale;
        kernels->total(numbers, padded, &totals);
    }
    const long double sum = sum_lanes(totals.sum);
    double squares[LANES];
    kernels->sum_squared_deviations(numbers, padded, (double)(sum / tally->finite), squares);
    tally->sum = sum / scale;
    tally->abs_sum = sum_lanes(totals.abs_sum) / scale;
    tally->squared_deviations = sum_lanes(squares) / scale / scale;
}

/* An element counts as NaN or as an infinity if either part is; the sums are of magnitudes. */
static void tally_complex(const struct kernels *kernels, double *numbers, size_t count,
                          struct tally *tally) {
    int64_t nan = 0, pos_inf = 0, neg_inf = 0;
    for (size_t i = 0; i < count; i++) {
        const double real = numbers[2 * i], imaginary = numbers[2 * i + 1];
        nan += isnan(real) || isnan(imaginary);
        pos_inf += real == HUGE_VAL || imaginary == HUGE_VAL;
        neg_inf += real == -HUGE_VAL || imaginary == -HUGE_VAL;
        const double magnitude = hypot(real, imaginary); /* may overflow though both are finite */
        numbers[i] = isfinite(real) && isfinite(imaginary) ? MIN(magnitude, DBL_MAX) : magnitude;
    }
    tally_numbers(kernels, numbers, count, tally);
    tally->nan = nan;
    tally->pos_inf = pos_inf;
    tally->neg_inf = neg_inf;
}

void elements_widen(const struct kernels *kernels, const struct dtype *dtype,
                    struct elements elements, double *numbers) {
    const size_t parts = dtype->class == CLASS_COMPLEX ? 2 : 1;
    kernels->widen(dtype_from_number(dtype->part), elements.bytes, elements.count * parts, numbers);
}

static void tally_elements(const struct kernels *kernels, const struct dtype *dtype,
                           struct elements elements, int64_t times, struct tally *tally) {
    _Alignas(64) double numbers[2 * BLOCK_ELEMENTS];
    for (size_t done = 0; done < elements.count; done += BLOCK_ELEMENTS) {
        const struct elements block = {elements.bytes + done * dtype->width,
                                       MIN(elements.count - done, BLOCK_ELEMENTS)};
        struct tally part;
        elements_widen(kernels, dtype, block, numbers);
        if (dtype->class == CLASS_COMPLEX)
            tally_complex(kernels, numbers, block.count, &part);
        else
            tally_numbers(kernels, numbers, block.count, &part);
        merge(tally, &part, times);
    }
}

static void conclude(const struct tally *tally, const struct dtype *dtype, struct stats *stats) {
    stats_set_counts(stats, tally->nan, tally->pos_inf, tally->neg_inf);
    stats->zero = tally->zero;
    stats->has_moments = tally->finite > 0;
    if (!stats->has_moments)
        return;
    const long double mean = tally->sum / tally->finite;
    struct moments *moments = &stats->moments;
    *moments = (struct moments){
        .min = tally->min,
        .max = tally->max,
        .mean = (double)mean,
        .std =
            tally->min == tally->max ? 0 : (double)sqrtl(tally->squared_deviations / tally->finite),
        .absmax = MAX(fabs(tally->min), fabs(tally->max)),
        .absmean = (double)(tally->abs_sum / tally->finite),
        .l2 = (double)sqrtl(tally->squared_deviations + mean * tally->sum),
    };
    if (dtype->class == CLASS_COMPLEX)
        moments->min = moments->max = moments->mean = moments->std = NAN;
}

static bool measure_fully(const struct kernels *kernels, struct values *values, struct stats *stats,
                          struct error *error) {
    const struct tensor *tensor = &values->tensor;
    struct tally tally = empty_tally;
    struct elements elements;
    int64_t at = 0;
    for (; at < values->listed; at += (int64_t)elements.count) {
        if (!values_get(values, at, tensor->size, &elements, error))
            return false;
        tally_elements(kernels, tensor->dtype, elements, 1, &tally);
    }
    if (at < tensor->size)
        tally_elements(kernels, tensor->dtype, (struct elements){values->last, 1},
                       tensor->size - at, &tally);
    conclude(&tally, tensor->dtype, stats);
    return true;
}

/* Reads until a NaN or an infinity shows. Other types are read only to see that they decode. */
static bool search(const struct kernels *kernels, struct values *values, bool *found,
                   struct error *error) {
    const struct dtype *dtype = values->tensor.dtype;
    *found = false;
    if (values->tensor.encoding == ENCODING_CONTENT && dtype_is_numeric(dtype) &&
        !dtype_is_floating(dtype))
        return true;
    struct elements elements;
    for (int64_t at = 0; at < values->listed && !*found; at += (int64_t)elements.count) {
        if (!values_get(values, at, values->tensor.size, &elements, error))
            return false;
        *found = dtype->special_bits &&
                 kernels->any_special(dtype, elements.bytes, elements.count * dtype->width);
    }
    return true;
}

bool stats_measure(const struct kernels *kernels, struct window *window,
                   const struct tensor *tensor, enum depth depth, struct stats *stats,
                   struct error *error) {
    const struct dtype *dtype = tensor->dtype;
    struct values values;
    values_open(&values, window, tensor);
    stats_set_unknown(stats);
    stats_set_counts(stats, 0, 0, 0);
    bool fully = dtype_is_numeric(dtype) &&
                 (depth == DEPTH_FULL || (dtype_is_floating(dtype) && !dtype->special_bits));
    const bool ok = (fully || search(kernels, &values, &fully, error)) &&
                    (!fully || measure_fully(kernels, &values, stats, error));
    values_close(&values);
    return ok;
}

static double distance(double before, double after) {
    if (before == after || (isnan(before) && isnan(after)))
        return 0;
    return isfinite(before) && isfinite(after) ? fabs(after - before) : HUGE_VAL;
}

/* Exact also where 64-bit integers differ by less than a double can tell apart. */
static double largest_integer_distance(const struct dtype *dtype, const uint8_t *before,
                                       const uint8_t *after, size_t count) {
    const uint64_t bias = dtype->class == CLASS_SIGNED ? UINT64_C(1) << 63 : 0;
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t a = dtype_load_integer(dtype, before + i * dtype->width) ^ bias;
        const uint64_t b = dtype_load_integer(dtype, after + i * dtype->width) ^ bias;
        largest = MAX(largest, a > b ? a - b : b - a);
    }
    return (double)largest;
}

static double largest_distance(const struct kernels *kernels, const struct dtype *dtype,
                               struct elements before, struct elements after) {
    if (!dtype_is_floating(dtype))
        return largest_integer_distance(dtype, before.bytes, after.bytes, after.count);
    double a[2 * BLOCK_ELEMENTS], b[2 * BLOCK_ELEMENTS], largest = 0;
    elements_widen(kernels, dtype, before, a);
    elements_widen(kernels, dtype, after, b);
    for (size_t i = 0; i < after.count; i++) {
        const double moved =
            dtype->class == CLASS_COMPLEX
                ? hypot(distance(a[2 * i], b[2 * i]), distance(a[2 * i + 1], b[2 * i + 1]))
                : distance(a[i], b[i]);
        largest = MAX(largest, moved);
    }
    return largest;
}

bool stats_largest_change(const struct kernels *kernels, struct values *before,
                          struct values *after, double *change, struct error *error) {
    const struct tensor *tensor = &after->tensor;
    *change = tensor->size ? 0 : NAN;
    for (int64_t at = 0; at < MAX(before->listed, after->listed); at += BLOCK_ELEMENTS) {
        struct elements old, new;
        if (!values_get(before, at, BLOCK_ELEMENTS, &old, error) ||
            !values_get(after, at, BLOCK_ELEMENTS, &new, error))
            return false;
        *change = fmax(*change, largest_distance(kernels, tensor->dtype, old, new));
    }
    return true;
}
