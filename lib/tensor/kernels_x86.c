/* The kernels for AVX2 and AVX-512. */
#include "tensor/kernel_loops.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2"))) static
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"))) static

AVX2 bool any_special_avx2(const struct dtype *dtype, const uint8_t *bytes, size_t size) {
    return any_special_loop(dtype, bytes, size);
}

AVX2 void widen_avx2(const struct dtype *dtype, const uint8_t *bytes, size_t count,
                     double *numbers) {
    widen_loop(dtype, bytes, count, numbers);
}

AVX2 void count_infinities_avx2(const double *numbers, size_t count, int64_t *positive,
                                int64_t *negative) {
    count_infinities_loop(numbers, count, positive, negative);
}

AVX2 __m256d magnitude_avx2(__m256d numbers) {
    return _mm256_andnot_pd(_mm256_set1_pd(-0.0), numbers);
}

AVX2 __m256d finite_avx2(__m256d numbers) {
    return _mm256_cmp_pd(magnitude_avx2(numbers), _mm256_set1_pd(HUGE_VAL), _CMP_LT_OQ);
}

AVX2 void total_avx2(const double *numbers, size_t count, struct lane_totals *totals) {
    const __m256d zero = _mm256_setzero_pd();
    __m256i finites = _mm256_setzero_si256(), zeros = finites;
    for (size_t lane = 0; lane < LANES; lane += 4) {
        __m256d min = _mm256_set1_pd(HUGE_VAL), max = -min, sum = zero, abs_sum = zero;
        for (size_t i = lane; i < count; i += LANES) {
            const __m256d number = _mm256_loadu_pd(numbers + i);
            const __m256d finite = finite_avx2(number);
            const __m256d or_zero = _mm256_and_pd(number, finite);
            /* Given a NaN first, min and max return their second operand. */
            const __m256d or_nan = _mm256_blendv_pd(_mm256_set1_pd(NAN), number, finite);
            min = _mm256_min_pd(or_nan, min);
            max = _mm256_max_pd(or_nan, max);
            sum += or_zero;
            abs_sum += magnitude_avx2(or_zero);
            finites -= _mm256_castpd_si256(finite);
            zeros -= _mm256_castpd_si256(_mm256_cmp_pd(number, zero, _CMP_EQ_OQ));
        }
        _mm256_storeu_pd(totals->min + lane, min);
        _mm256_storeu_pd(totals->max + lane, max);
        _mm256_storeu_pd(totals->sum + lane, sum);
        _mm256_storeu_pd(totals->abs_sum + lane, abs_sum);
    }
    totals->finite = finites[0] + finites[1] + finites[2] + finites[3];
    totals->zero = zeros[0] + zeros[1] + zeros[2] + zeros[3];
}

AVX2 void sum_squared_deviations_avx2(const double *numbers, size_t count, double mean,
                                      double *sums) {
    for (size_t lane = 0; lane < LANES; lane += 4) {
        __m256d sum = _mm256_setzero_pd();
        for (size_t i = lane; i < count; i += LANES) {
            const __m256d number = _mm256_loadu_pd(numbers + i);
            const __m256d deviation = _mm256_and_pd(number - mean, finite_avx2(number));
            sum += deviation * deviation;
        }
        _mm256_storeu_pd(sums + lane, sum);
    }
}

/* A pair that is not finite becomes two zeros, and 0/0 is a NaN, which max passes over. */
AVX2 void compare_avx2(const double *a, const double *b, size_t count, double rtol, double atol,
                       struct lane_differences *lanes) {
    const __m256d zero = _mm256_setzero_pd();
    __m256i finites = _mm256_setzero_si256(), misses = finites;
    for (size_t lane = 0; lane < LANES; lane += 4) {
        __m256d max_abs = _mm256_loadu_pd(lanes->max_abs + lane);
        __m256d max_rel = _mm256_loadu_pd(lanes->max_rel + lane);
        __m256d needed_rtol = _mm256_loadu_pd(lanes->needed_rtol + lane);
        __m256d needed_atol = _mm256_loadu_pd(lanes->needed_atol + lane);
        __m256d aa = _mm256_loadu_pd(lanes->aa + lane), bb = _mm256_loadu_pd(lanes->bb + lane);
        __m256d ab = _mm256_loadu_pd(lanes->ab + lane);
        for (size_t i = lane; i < count; i += LANES) {
            __m256d x = _mm256_loadu_pd(a + i), y = _mm256_loadu_pd(b + i);
            const __m256d finite = _mm256_and_pd(finite_avx2(x), finite_avx2(y));
            x = _mm256_and_pd(x, finite);
            y = _mm256_and_pd(y, finite);
            const __m256d gap = magnitude_avx2(x - y), scale = magnitude_avx2(y);
            const __m256d scaled = _mm256_cmp_pd(scale, zero, _CMP_GT_OQ);
            max_abs = _mm256_max_pd(gap, max_abs);
            max_rel = _mm256_max_pd(_mm256_and_pd(gap / scale, scaled), max_rel);
            needed_rtol = _mm256_max_pd((gap - atol) / scale, needed_rtol);
            needed_atol = _mm256_max_pd(gap - rtol * scale, needed_atol);
            aa += x * x;
            bb += y * y;
            ab += x * y;
            finites -= _mm256_castpd_si256(finite);
            misses -= _mm256_castpd_si256(_mm256_cmp_pd(gap, atol + rtol * scale, _CMP_GT_OQ));
        }
        _mm256_storeu_pd(lanes->max_abs + lane, max_abs);
        _mm256_storeu_pd(lanes->max_rel + lane, max_rel);
        _mm256_storeu_pd(lanes->needed_rtol + lane, needed_rtol);
        _mm256_storeu_pd(lanes->needed_atol + lane, needed_atol);
        _mm256_storeu_pd(lanes->aa + lane, aa);
        _mm256_storeu_pd(lanes->bb + lane, bb);
        _mm256_storeu_pd(lanes->ab + lane, ab);
    }
    lanes->finite += finites[0] + finites[1] + finites[2] + finites[3];
    lanes->mismatched += misses[0] + misses[1] + misses[2] + misses[3];
}

const struct kernels avx2_kernels = {
    any_special_avx2, widen_avx2, count_infinities_avx2, total_avx2, sum_squared_deviations_avx2,
    compare_avx2};

AVX512 bool any_special_avx512(const struct dtype *dtype, const uint8_t *bytes, size_t size) {
    return any_special_loop(dtype, bytes, size);
}

AVX512 void widen_avx512(const struct dtype *dtype, const uint8_t *bytes, size_t count,
                         double *numbers) {
    widen_loop(dtype, bytes, count, numbers);
}

AVX512 void count_infinities_avx512(const double *numbers, size_t count, int64_t *positive,
                                    int64_t *negative) {
    count_infinities_loop(numbers, count, positive, negative);
}

AVX512 __mmask8 finite_avx512(__m512d numbers) {
    return _mm512_cmp_pd_mask(_mm512_abs_pd(numbers), _mm512_set1_pd(HUGE_VAL), _CMP_LT_OQ);
}

AVX512 void total_avx512(const double *numbers, size_t count, struct lane_totals *totals) {
    const __m512d zero = _mm512_setzero_pd();
    __m512d min = _mm512_set1_pd(HUGE_VAL), max = -min, sum = zero, abs_sum = zero;
    int64_t finites = 0, zeros = 0;
    for (size_t i = 0; i < count; i += LANES) {
        const __m512d number = _mm512_loadu_pd(numbers + i);
        const __mmask8 finite = finite_avx512(number);
        min = _mm512_mask_min_pd(min, finite, number, min);
        max = _mm512_mask_max_pd(max, finite, number, max);
        sum = _mm512_mask_add_pd(sum, finite, sum, number);
        abs_sum = _mm512_mask_add_pd(abs_sum, finite, abs_sum, _mm512_abs_pd(number));
        finites += __builtin_popcount(finite);
        zeros += __builtin_popcount(_mm512_cmp_pd_mask(number, zero, _CMP_EQ_OQ));
    }
    _mm512_storeu_pd(totals->min, min);
    _mm512_storeu_pd(totals->max, max);
    _mm512_storeu_pd(totals->sum, sum);
    _mm512_storeu_pd(totals->abs_sum, abs_sum);
    totals->finite = finites;
    totals->zero = zeros;
}

AVX512 void sum_squared_deviations_avx512(const double *numbers, size_t count, double mean,
                                          double *sums) {
    __m512d sum = _mm512_setzero_pd();
    for (size_t i = 0; i < count; i += LANES) {
        const __m512d number = _mm512_loadu_pd(numbers + i);
        const __m512d deviation = _mm512_maskz_mov_pd(finite_avx512(number), number - mean);
        sum += deviation * deviation;
    }
    _mm512_storeu_pd(sums, sum);
}

AVX512 void compare_avx512(const double *a, const double *b, size_t count, double rtol, double atol,
                           struct lane_differences *lanes) {
    __m512d max_abs = _mm512_loadu_pd(lanes->max_abs), max_rel = _mm512_loadu_pd(lanes->max_rel);
    __m512d needed_rtol = _mm512_loadu_pd(lanes->needed_rtol);
    __m512d needed_atol = _mm512_loadu_pd(lanes->needed_atol);
    __m512d aa = _mm512_loadu_pd(lanes->aa), bb = _mm512_loadu_pd(lanes->bb);
    __m512d ab = _mm512_loadu_pd(lanes->ab);
    int64_t finites = 0, misses = 0;
    for (size_t i = 0; i < count; i += LANES) {
        __m512d x = _mm512_loadu_pd(a + i), y = _mm512_loadu_pd(b + i);
        const __mmask8 finite = finite_avx512(x) & finite_avx512(y);
        x = _mm512_maskz_mov_pd(finite, x);
        y = _mm512_maskz_mov_pd(finite, y);
        const __m512d gap = _mm512_abs_pd(x - y), scale = _mm512_abs_pd(y);
        const __mmask8 scaled = _mm512_cmp_pd_mask(scale, _mm512_setzero_pd(), _CMP_GT_OQ);
        max_abs = _mm512_max_pd(gap, max_abs);
        max_rel = _mm512_mask_max_pd(max_rel, scaled, gap / scale, max_rel);
        needed_rtol = _mm512_max_pd((gap - atol) / scale, needed_rtol);
        needed_atol = _mm512_max_pd(gap - rtol * scale, needed_atol);
        aa += x * x;
        bb += y * y;
        ab += x * y;
        finites += __builtin_popcount(finite);
        misses += __builtin_popcount(_mm512_cmp_pd_mask(gap, atol + rtol * scale, _CMP_GT_OQ));
    }
    _mm512_storeu_pd(lanes->max_abs, max_abs);
    _mm512_storeu_pd(lanes->max_rel, max_rel);
    _mm512_storeu_pd(lanes->needed_rtol, needed_rtol);
    _mm512_storeu_pd(lanes->needed_atol, needed_atol);
    _mm512_storeu_pd(lanes->aa, aa);
    _mm512_storeu_pd(lanes->bb, bb);
    _mm512_storeu_pd(lanes->ab, ab);
    lanes->finite += finites;
    lanes->mismatched += misses;
}

const struct kernels avx512_kernels = {any_special_avx512,
                                       widen_avx512,
                                       count_infinities_avx512,
                                       total_avx512,
                                       sum_squared_deviations_avx512,
                                       compare_avx512};
#endif
