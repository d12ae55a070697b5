/* The portable kernels, which define what the others must compute. */
#include "tensor/kernel_loops.h"

static bool any_special(const struct dtype *dtype, const uint8_t *bytes, size_t size) {
    return any_special_loop(dtype, bytes, size);
}

static void widen(const struct dtype *dtype, const uint8_t *bytes, size_t count, double *numbers) {
    widen_loop(dtype, bytes, count, numbers);
}

static void count_infinities(const double *numbers, size_t count, int64_t *positive,
                             int64_t *negative) {
    count_infinities_loop(numbers, count, positive, negative);
}

static void total(const double *numbers, size_t count, struct lane_totals *totals) {
    *totals = (struct lane_totals){0};
    for (size_t lane = 0; lane < LANES; lane++) {
        totals->min[lane] = HUGE_VAL;
        totals->max[lane] = -HUGE_VAL;
    }
    for (size_t i = 0; i < count; i++) {
        const double number = numbers[i];
        const size_t lane = i % LANES;
        if (!isfinite(number))
            continue;
        totals->min[lane] = MIN(number, totals->min[lane]);
        totals->max[lane] = MAX(number, totals->max[lane]);
        totals->sum[lane] += number;
        totals->abs_sum[lane] += fabs(number);
        totals->finite++;
        totals->zero += number == 0;
    }
}

static void sum_squared_deviations(const double *numbers, size_t count, double mean, double *sums) {
    memset(sums, 0, LANES * sizeof *sums);
    for (size_t i = 0; i < count; i++) {
        if (isfinite(numbers[i]))
            sums[i % LANES] += (numbers[i] - mean) * (numbers[i] - mean);
    }
}

static void compare(const double *a, const double *b, size_t count, double rtol, double atol,
                    struct lane_differences *lanes) {
    for (size_t i = 0; i < count; i++) {
        const size_t lane = i % LANES;
        if (!isfinite(a[i]) || !isfinite(b[i]))
            continue;
        const double gap = fabs(a[i] - b[i]), scale = fabs(b[i]);
        lanes->max_abs[lane] = MAX(gap, lanes->max_abs[lane]);
        if (scale > 0)
            lanes->max_rel[lane] = MAX(gap / scale, lanes->max_rel[lane]);
        if (gap > atol)
            lanes->needed_rtol[lane] = MAX((gap - atol) / scale, lanes->needed_rtol[lane]);
        lanes->needed_atol[lane] = MAX(gap - rtol * scale, lanes->needed_atol[lane]);
        lanes->aa[lane] += a[i] * a[i];
        lanes->bb[lane] += b[i] * b[i];
        lanes->ab[lane] += a[i] * b[i];
        lanes->finite++;
        lanes->mismatched += gap > atol + rtol * scale;
    }
}

const struct kernels *kernels_for(enum cpu_level level) {
    static const struct kernels portable = {
        any_special, widen, count_infinities, total, sum_squared_deviations, compare};
    switch (level) {
#ifdef __x86_64__
    case CPU_AVX512: return &avx512_kernels;
    case CPU_AVX2: return &avx2_kernels;
#elif defined(__aarch64__)
    case CPU_PMULL:
    case CPU_CRC32:
    case CPU_NEON: return &neon_kernels;
#endif
    default: return &portable;
    }
}
