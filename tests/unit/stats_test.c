#include <float.h>

#include "build.h"
#include "tensor/stats.h"

enum specials {
    IEEE,
    ONES_IS_NAN,       /* no infinity */
    MINUS_ZERO_IS_NAN, /* no infinity or -0 */
};

static const struct float_format {
    int exponent_bits, fraction_bits, bias;
    enum specials specials;
} formats[DT_UINT4 + 1] = {
    [DT_FLOAT64] = {11, 52, 1023, IEEE},
    [DT_FLOAT32] = {8, 23, 127, IEEE},
    [DT_BFLOAT16] = {8, 7, 127, IEEE},
    [DT_FLOAT16] = {5, 10, 15, IEEE},
    [DT_FLOAT8_E5M2] = {5, 2, 15, IEEE},
    [DT_FLOAT8_E4M3FN] = {4, 3, 7, ONES_IS_NAN},
    [DT_FLOAT8_E4M3FNUZ] = {4, 3, 8, MINUS_ZERO_IS_NAN},
    [DT_FLOAT8_E4M3B11FNUZ] = {4, 3, 11, MINUS_ZERO_IS_NAN},
    [DT_FLOAT8_E5M2FNUZ] = {5, 2, 16, MINUS_ZERO_IS_NAN},
};

static uint64_t ones(int bits) {
    return (UINT64_C(1) << bits) - 1;
}

static double decode_float(const struct float_format *format, uint64_t bits) {
    const uint64_t fraction = bits & ones(format->fraction_bits);
    const uint64_t exponent = bits >> format->fraction_bits & ones(format->exponent_bits);
    const double sign = bits >> (format->fraction_bits + format->exponent_bits) ? -1 : 1;
    const bool is_top = exponent == ones(format->exponent_bits);
    if (format->specials == IEEE && is_top)
        return fraction ? NAN : sign * HUGE_VAL;
    if ((format->specials == ONES_IS_NAN && is_top && fraction == ones(format->fraction_bits)) ||
        (format->specials == MINUS_ZERO_IS_NAN && sign < 0 && !exponent && !fraction))
        return NAN;
    const double significand = ldexp((double)fraction, -format->fraction_bits) + (exponent != 0);
    return sign * ldexp(significand, (int)MAX(exponent, 1) - format->bias);
}

static double decode_number(const struct dtype *part, const uint8_t *bytes) {
    uint64_t bits = 0;
    memcpy(&bits, bytes, part->width);
    if (part->class == CLASS_FLOAT)
        return decode_float(&formats[part->number], bits);
    if (part->class == CLASS_BOOL)
        return bits != 0;
    const int unused = part->number >= DT_INT4 ? 60 : 64 - 8 * part->width;
    bits <<= unused;
    return part->class == CLASS_SIGNED ? (double)((int64_t)bits >> unused)
                                       : (double)(bits >> unused);
}

enum mix { MIX_ORDINARY, MIX_TINY, MIX_HUGE, MIX_ZEROS, MIX_FINITE, MIX_SPECIAL, MIX_COUNT };

static uint64_t random_float(const struct dtype *dtype, enum mix mix) {
    const struct float_format *format = &formats[dtype->part];
    const int64_t top = (int64_t)ones(format->exponent_bits);
    /* The magnitude of a complex number must not overflow; that has a test of its own. */
    const int64_t highest = top - (dtype->class == CLASS_COMPLEX ? 2 : 1);
    uint64_t fraction = random_bits() & ones(format->fraction_bits);
    int64_t exponent = random_between(0, highest);
    if (mix == MIX_ORDINARY)
        exponent = format->bias + random_between(-2, 2);
    else if (mix == MIX_TINY)
        exponent = 0;
    else if (mix == MIX_HUGE)
        exponent = highest;
    if (mix == MIX_ZEROS || (mix == MIX_SPECIAL && random_below(4) == 0)) {
        exponent = mix == MIX_SPECIAL && random_below(2) ? top : 0;
        fraction = exponent && random_below(2) ? ones(format->fraction_bits) : 0;
    }
    const uint64_t sign = random_below(2);
    return (sign << format->exponent_bits | (uint64_t)exponent) << format->fraction_bits | fraction;
}

static struct bytes random_elements(const struct dtype *dtype, size_t count, enum mix mix) {
    const struct bytes bytes = random_bytes(count * dtype->width);
    const size_t width = dtype_from_number(dtype->part)->width;
    for (size_t at = 0; at < bytes.size; at += width) {
        if (dtype_is_floating(dtype)) {
            const uint64_t bits = random_float(dtype, mix);
            memcpy(bytes.data + at, &bits, width);
        } else if (mix <= MIX_ZEROS && random_below(2)) {
            memset(bytes.data + at, 0, width);
        }
    }
    return bytes;
}

static struct stats measure_at(enum cpu_level level, const struct dtype *dtype,
                               const void *elements, size_t count, enum depth depth) {
    const size_t size = count * dtype->width;
    const struct tensor tensor = {dtype, (int64_t)count, {0, size}, ENCODING_CONTENT};
    struct window window = {.bytes = elements, .size = size};
    struct stats stats;
    CHECK_OK(stats_measure(kernels_for(level), &window, &tensor, depth, &stats, &last_error));
    return stats;
}

static struct stats measure(enum dtype_number dtype, const void *elements, size_t count) {
    return measure_at(cpu_level(), dtype_from_number(dtype), elements, count, DEPTH_FULL);
}

/* Puts the finite elements, or the magnitudes of complex ones, in `finite`. */
static size_t count_naively(const struct dtype *dtype, struct bytes bytes, struct stats *stats,
                            long double *finite) {
    const struct dtype *part = dtype_from_number(dtype->part);
    const bool is_complex = dtype->class == CLASS_COMPLEX;
    size_t count = 0;
    for (size_t at = 0; at < bytes.size; at += dtype->width) {
        const double real = decode_number(part, bytes.data + at);
        const double imaginary =
            is_complex ? decode_number(part, bytes.data + at + part->width) : 0;
        stats->nan += isnan(real) || isnan(imaginary);
        stats->pos_inf += real == HUGE_VAL || imaginary == HUGE_VAL;
        stats->neg_inf += real == -HUGE_VAL || imaginary == -HUGE_VAL;
        stats->zero += real == 0 && imaginary == 0;
        if (isfinite(real) && isfinite(imaginary))
            finite[count++] = is_complex ? hypotl(real, imaginary) : real;
    }
    stats->bad = truth_of(count < bytes.size / dtype->width);
    return count;
}

static struct stats measure_naively(const struct dtype *dtype, struct bytes bytes) {
    struct stats stats = {0};
    long double *finite = scratch(bytes.size / dtype->width * sizeof *finite);
    const size_t count = count_naively(dtype, bytes, &stats, finite);
    stats.has_moments = count > 0;
    if (!count)
        return stats;
    long double min = finite[0], max = min, sum = 0, abs_sum = 0, squares = 0, deviations = 0;
    for (size_t i = 0; i < count; i++) {
        min = MIN(min, finite[i]);
        max = MAX(max, finite[i]);
        sum += finite[i];
        abs_sum += fabsl(finite[i]);
        squares += finite[i] * finite[i];
    }
    const long double mean = sum / count;
    for (size_t i = 0; i < count; i++)
        deviations += (finite[i] - mean) * (finite[i] - mean);
    stats.moments = (struct moments){.min = (double)min,
                                     .max = (double)max,
                                     .mean = (double)mean,
                                     .std = (double)sqrtl(deviations / count),
                                     .absmax = (double)MAX(fabsl(min), fabsl(max)),
                                     .absmean = (double)(abs_sum / count),
                                     .l2 = (double)sqrtl(squares)};
    if (dtype->class == CLASS_COMPLEX)
        stats.moments.min = stats.moments.max = stats.moments.mean = stats.moments.std = NAN;
    return stats;
}

static void check_health(const struct stats *got, const struct stats *wanted) {
    CHECK_INT(got->bad, wanted->bad);
    CHECK_INT(got->nan, wanted->nan);
    CHECK_INT(got->pos_inf, wanted->pos_inf);
    CHECK_INT(got->neg_inf, wanted->neg_inf);
}

/* With a tolerance of 0, the bits must be equal. */
static void check_stats(const struct stats *got, const struct stats *wanted, double tolerance) {
    check_health(got, wanted);
    CHECK_INT(got->zero, wanted->zero);
    CHECK_INT(got->has_moments, wanted->has_moments);
    if (!wanted->has_moments)
        return;
    const struct moments *a = &got->moments, *b = &wanted->moments;
    const double least = tolerance ? 2 * DBL_TRUE_MIN : 0;
    const double sign_of_zero = tolerance ? 0.0 : -0.0; /* adding 0 makes -0 into 0 */
    CHECK_REAL(a->min + sign_of_zero, b->min + sign_of_zero);
    CHECK_REAL(a->max + sign_of_zero, b->max + sign_of_zero);
    CHECK_NEAR(a->absmax, b->absmax, tolerance * b->absmax + least);
    CHECK_NEAR(a->mean, b->mean, tolerance * b->absmean + least);
    CHECK_NEAR(a->std, b->std, tolerance * b->absmean + tolerance * b->std + least);
    CHECK_NEAR(a->absmean, b->absmean, tolerance * b->absmean + least);
    CHECK_NEAR(a->l2, b->l2, tolerance * b->l2 + 64 * least);
}

static void check_every_level(const struct dtype *dtype, size_t count, enum mix mix) {
    const struct bytes bytes = random_elements(dtype, count, mix);
    const struct stats portable = measure_at(CPU_PORTABLE, dtype, bytes.data, count, DEPTH_FULL);
    const struct stats naive = measure_naively(dtype, bytes);
    note("%zu of %s, mix %d, against the reference", count, dtype->name, mix);
    check_stats(&portable, &naive, 1e-13);
    for (enum cpu_level level = CPU_PORTABLE; level <= cpu_level(); level++) {
        note("%zu of %s, mix %d, level %d", count, dtype->name, mix, level);
        uint8_t *unaligned = memcpy((uint8_t *)scratch(bytes.size + 1) + 1, bytes.data, bytes.size);
        const struct stats full = measure_at(level, dtype, unaligned, count, DEPTH_FULL);
        const struct stats health = measure_at(level, dtype, unaligned, count, DEPTH_HEALTH);
        check_stats(&full, &portable, 0);
        check_health(&health, &portable);
        if (health.bad == TRUTH_TRUE)
            check_stats(&health, &portable, 0);
    }
}

TEST(stats_match_the_reference_and_have_the_same_bits_at_every_level) {
    static const size_t counts[] = {0, 1, 2, 7, 8, 9, 17, 63, 65, 1023, 1025, 2059};
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct dtype *dtype = dtype_from_number(number);
        const enum mix first = dtype_is_floating(dtype) ? MIX_ORDINARY : MIX_ZEROS;
        for (enum mix mix = first; dtype_is_numeric(dtype) && mix < MIX_COUNT; mix++) {
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                check_every_level(dtype, counts[i], mix);
        }
    }
}

TEST(stats_span_several_windows) {
    check_every_level(dtype_from_number(DT_FLOAT32), WINDOW_SIZE / 2 + 3, MIX_ORDINARY);
    check_every_level(dtype_from_number(DT_COMPLEX128), WINDOW_SIZE / 8 + 3, MIX_SPECIAL);
}

static void check_pattern(enum cpu_level level, const struct dtype *dtype, const void *element,
                          double wanted) {
    for (enum depth depth = DEPTH_HEALTH; depth <= DEPTH_FULL; depth++) {
        const struct stats stats = measure_at(level, dtype, element, 1, depth);
        CHECK_INT(stats.bad, truth_of(!isfinite(wanted)));
        CHECK_INT(stats.nan, isnan(wanted) != 0);
        CHECK_INT(stats.pos_inf, wanted == HUGE_VAL);
        CHECK_INT(stats.neg_inf, wanted == -HUGE_VAL);
        if (depth == DEPTH_FULL && isfinite(wanted))
            CHECK_REAL(stats.moments.max, wanted);
    }
}

TEST(every_pattern_of_the_small_floats_is_classed_alike_at_both_depths) {
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct dtype *dtype = dtype_from_number(number);
        if (dtype->class != CLASS_FLOAT || dtype->width > 2)
            continue;
        for (uint32_t bits = 0; bits >> (8 * dtype->width) == 0; bits++) {
            note("%s 0x%x", dtype->name, bits);
            check_pattern(cpu_level(), dtype, &bits, decode_float(&formats[number], bits));
        }
    }
}

/* One element at a time reaches only the kernels' tails. */
TEST(every_16_bit_float_is_widened_exactly_in_bulk) {
    static const enum dtype_number numbers[] = {DT_FLOAT16, DT_BFLOAT16};
    uint16_t patterns[BLOCK_ELEMENTS];
    double widened[BLOCK_ELEMENTS];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        for (size_t first = 0; first <= UINT16_MAX; first += BLOCK_ELEMENTS) {
            for (size_t at = 0; at < BLOCK_ELEMENTS; at++)
                patterns[at] = (uint16_t)(first + at);
            for (enum cpu_level level = CPU_PORTABLE; level <= cpu_level(); level++) {
                note("dtype %d from 0x%zx, level %d", numbers[i], first, level);
                elements_widen(kernels_for(level), dtype_from_number(numbers[i]),
                               (struct elements){(uint8_t *)patterns, BLOCK_ELEMENTS}, widened);
                for (size_t at = 0; at < BLOCK_ELEMENTS; at++)
                    CHECK_REAL(widened[at], decode_float(&formats[numbers[i]], patterns[at]));
            }
        }
    }
}

static void check_lone_nans(const struct dtype *dtype, size_t count) {
    const size_t width = dtype_from_number(dtype->part)->width;
    const struct bytes bytes = random_elements(dtype, count, MIX_HUGE);
    const uint8_t *healthy = scratch_copy(bytes.data, bytes.size);
    for (size_t at = 0; at < bytes.size; at += width) {
        memset(bytes.data + at, 0xff, width);
        for (enum cpu_level level = CPU_PORTABLE; level <= cpu_level(); level++) {
            note("%s, byte %zu, level %d", dtype->name, at, level);
            CHECK_INT(measure_at(level, dtype, bytes.data, count, DEPTH_HEALTH).nan, 1);
        }
        memcpy(bytes.data + at, healthy + at, width);
    }
}

TEST(a_lone_nan_is_found_wherever_it_lies) {
    for (enum dtype_number number = DT_FLOAT32; number <= DT_UINT4; number++) {
        const struct dtype *dtype = dtype_from_number(number);
        if (dtype->special_bits)
            check_lone_nans(dtype, 575 / dtype->width);
    }
}

TEST(a_constant_tensor_has_exact_moments) {
    static const double constants[] = {0.1, -1e-300, DBL_TRUE_MIN, DBL_MAX};
    double numbers[2500];
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        for (size_t at = 0; at < COUNT_OF(numbers); at++)
            numbers[at] = constants[i];
        const struct stats stats = measure(DT_FLOAT64, numbers, COUNT_OF(numbers));
        CHECK_REAL(stats.moments.mean, constants[i]);
        CHECK_REAL(stats.moments.std, 0);
    }
}

TEST(a_small_spread_survives_a_large_mean) {
    double numbers[3000];
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        numbers[i] = i % 2 ? 1e12 + 1 : 1e12 - 1;
    const struct stats stats = measure(DT_FLOAT64, numbers, COUNT_OF(numbers));
    CHECK_REAL(stats.moments.mean, 1e12);
    CHECK_REAL(stats.moments.std, 1);
}

TEST(a_finite_complex_number_counts_though_its_magnitude_overflows) {
    const struct stats stats = measure(DT_COMPLEX128, (double[]){3, 4, DBL_MAX, DBL_MAX}, 2);
    CHECK_INT(stats.bad, TRUTH_FALSE);
    CHECK(stats.has_moments);
    CHECK_REAL(fmin(stats.moments.absmax, DBL_MAX), DBL_MAX);
}

static double largest_change(enum dtype_number dtype, const void *before, const void *after,
                             size_t count) {
    struct values *sides = scratch(2 * sizeof *sides);
    const size_t size = count * dtype_from_number(dtype)->width;
    const struct tensor tensor = {
        dtype_from_number(dtype), (int64_t)count, {0, size}, ENCODING_CONTENT};
    values_open(&sides[0], awkward_window(bytes_of(before, size)), &tensor);
    values_open(&sides[1], awkward_window(bytes_of(after, size)), &tensor);
    double change;
    CHECK_OK(
        stats_largest_change(kernels_for(cpu_level()), &sides[0], &sides[1], &change, &last_error));
    values_close(&sides[0]);
    values_close(&sides[1]);
    return change;
}

TEST(the_largest_change_is_exact) {
    static const float still[2500], moved[2500] = {[3] = 1, [2499] = -2.5f};
    static const float odd[] = {NAN, INFINITY, 1};
    CHECK_REAL(largest_change(DT_FLOAT32, still, moved, COUNT_OF(moved)), 2.5);
    CHECK_REAL(largest_change(DT_FLOAT32, odd, odd, 3), 0);
    CHECK_REAL(largest_change(DT_FLOAT32, odd, still, 1), HUGE_VAL);
    CHECK_REAL(largest_change(DT_FLOAT32, odd, odd, 0), NAN);
    CHECK_REAL(largest_change(DT_COMPLEX64, still, (float[]){3, -4}, 1), 5);
    CHECK_REAL(largest_change(DT_INT64, &(int64_t){INT64_MAX}, &(int64_t){INT64_MAX - 1}, 1), 1);
    CHECK_REAL(largest_change(DT_INT8, &(int8_t){-128}, &(int8_t){127}, 1), 255);
}
