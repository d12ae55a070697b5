/* The kernels for NEON. */
#include "tensor/kernel_loops.h"

#ifdef __aarch64__
#include <arm_neon.h>

enum { PAIRS = LANES / 2 };

static bool any_special_neon(const struct dtype *dtype, const uint8_t *bytes, size_t size) {
    return any_special_loop(dtype, bytes, size);
}

static void widen_neon(const struct dtype *dtype, const uint8_t *bytes, size_t count,
                       double *numbers) {
    widen_loop(dtype, bytes, count, numbers);
}

static void count_infinities_neon(const double *numbers, size_t count, int64_t *positive,
                                  int64_t *negative) {
    count_infinities_loop(numbers, count, positive, negative);
}

static uint64x2_t are_finite(float64x2_t numbers) {
    return vcaltq_f64(numbers, vdupq_n_f64(HUGE_VAL));
}

static float64x2_t or_zero(uint64x2_t kept, float64x2_t numbers) {
    return vreinterpretq_f64_u64(kept & vreinterpretq_u64_f64(numbers));
}

/* As MAX: `b` if `a` is a NaN or equal to it. NEON's own maximum puts 0 above -0. */
static float64x2_t larger(float64x2_t a, float64x2_t b) {
    return vbslq_f64(vcgtq_f64(a, b), a, b);
}

static void total_neon(const double *numbers, size_t count, struct lane_totals *totals) {
    float64x2_t min[PAIRS], max[PAIRS], sum[PAIRS], abs_sum[PAIRS];
    uint64x2_t finites = vdupq_n_u64(0), zeros = finites;
    for (size_t pair = 0; pair < PAIRS; pair++) {
        min[pair] = vdupq_n_f64(HUGE_VAL);
        max[pair] = vdupq_n_f64(-HUGE_VAL);
        sum[pair] = abs_sum[pair] = vdupq_n_f64(0);
    }
    for (size_t i = 0; i < count; i += LANES) {
        for (size_t pair = 0; pair < PAIRS; pair++) {
            const float64x2_t number = vld1q_f64(numbers + i + 2 * pair);
            const uint64x2_t finite = are_finite(number);
            min[pair] = vbslq_f64(finite & vcltq_f64(number, min[pair]), number, min[pair]);
            max[pair] = vbslq_f64(finite & vcgtq_f64(number, max[pair]), number, max[pair]);
            sum[pair] += or_zero(finite, number);
            abs_sum[pair] += vabsq_f64(or_zero(finite, number));
            finites -= finite;
            zeros -= vceqzq_f64(number);
        }
    }
    for (size_t pair = 0; pair < PAIRS; pair++) {
        vst1q_f64(totals->min + 2 * pair, min[pair]);
        vst1q_f64(totals->max + 2 * pair, max[pair]);
        vst1q_f64(totals->sum + 2 * pair, sum[pair]);
        vst1q_f64(totals->abs_sum + 2 * pair, abs_sum[pair]);
    }
    totals->finite = (int64_t)vaddvq_u64(finites);
    totals->zero = (int64_t)vaddvq_u64(zeros);
}

static void sum_squared_deviations_neon(const double *numbers, size_t count, double mean,
                                        double *sums) {
    float64x2_t sum[PAIRS] = {0};
    for (size_t i = 0; i < count; i += LANES) {
        for (size_t pair = 0; pair < PAIRS; pair++) {
            const float64x2_t number = vld1q_f64(numbers + i + 2 * pair);
            const float64x2_t deviation = or_zero(are_finite(number), number - mean);
            sum[pair] += deviation * deviation;
        }
    }
    for (size_t pair = 0; pair < PAIRS; pair++)
        vst1q_f64(sums + 2 * pair, sum[pair]);
}

/* A pair that is not finite becomes two zeros, and 0/0 is a NaN, which `larger` passes over. */
static void compare_neon(const double *a, const double *b, size_t count, double rtol, double atol,
                         struct lane_differences *lanes) {
    uint64x2_t finites = vdupq_n_u64(0), misses = finites;
    for (size_t lane = 0; lane < LANES; lane += 2) {
        float64x2_t max_abs = vld1q_f64(lanes->max_abs + lane);
        float64x2_t max_rel = vld1q_f64(lanes->max_rel + lane);
        float64x2_t needed_rtol = vld1q_f64(lanes->needed_rtol + lane);
        float64x2_t needed_atol = vld1q_f64(lanes->needed_atol + lane);
        float64x2_t aa = vld1q_f64(lanes->aa + lane), bb = vld1q_f64(lanes->bb + lane);
        float64x2_t ab = vld1q_f64(lanes->ab + lane);
        for (size_t i = lane; i < count; i += LANES) {
            float64x2_t x = vld1q_f64(a + i), y = vld1q_f64(b + i);
            const uint64x2_t finite = are_finite(x) & are_finite(y);
            x = or_zero(finite, x);
            y = or_zero(finite, y);
            const float64x2_t gap = vabdq_f64(x, y), scale = vabsq_f64(y);
            max_abs = larger(gap, max_abs);
            max_rel = larger(or_zero(vcgtzq_f64(scale), gap / scale), max_rel);
            needed_rtol = larger((gap - atol) / scale, needed_rtol);
            needed_atol = larger(gap - rtol * scale, needed_atol);
            aa += x * x;
            bb += y * y;
            ab += x * y;
            finites -= finite;
            misses -= vcgtq_f64(gap, atol + rtol * scale);
        }
        vst1q_f64(lanes->max_abs + lane, max_abs);
        vst1q_f64(lanes->max_rel + lane, max_rel);
        vst1q_f64(lanes->needed_rtol + lane, needed_rtol);
        vst1q_f64(lanes->needed_atol + lane, needed_atol);
        vst1q_f64(lanes->aa + lane, aa);
        vst1q_f64(lanes->bb + lane, bb);
        vst1q_f64(lanes->ab + lane, ab);
    }
    lanes->finite += (int64_t)vaddvq_u64(finites);
    lanes->mismatched += (int64_t)vaddvq_u64(misses);
}

const struct kernels neon_kernels = {
    any_special_neon, widen_neon, count_infinities_neon, total_neon, sum_squared_deviations_neon,
    compare_neon};
#endif
