/* Maths for elementwise loops: generic over types, and vectorized for float32. */
#pragma once

#include <tgmath.h>

#include "base/bytes.h"

/* glibc declares libmvec's functions only under -ffast-math, which would lose NaN and Inf. */
#if defined(__x86_64__) && !defined(__clang__) && defined(__GLIBC__)
#define IN_LIBMVEC __attribute__((simd("notinbranch")))
IN_LIBMVEC float cosf(float), expf(float), logf(float), powf(float, float), sinf(float);
#if __GLIBC_PREREQ(2, 35)
IN_LIBMVEC float acosf(float), acoshf(float), asinf(float), asinhf(float), atanf(float),
    atan2f(float, float), atanhf(float), coshf(float), erff(float), erfcf(float), expm1f(float),
    log1pf(float), sinhf(float), tanf(float), tanhf(float);
#endif
#endif

#define SELU_SCALE 1.0507009873554804934
#define SELU_DEPTH 1.7580993408473768599

/* These carry a NaN from either side. */
#define LARGER(a, b) (isnan(a) ? (a) : MAX(a, b))
#define SMALLER(a, b) (isnan(a) ? (a) : MIN(a, b))

/* libm reads a subnormal by its bits, and goes astray when its arithmetic then sees a zero. */
#define FLUSHED(x) ((x) == 0 ? (x)*0 : (x))

/* libmvec takes an exponent that underflows one element at a time, and masks make many. */
static inline float quick_expf(float x) {
    const uint32_t kept = x <= -87.33655f ? 0 : UINT32_MAX;
    const float power = expf(float_from_bits(load_u32((const uint8_t *)&x) & kept));
    return float_from_bits(load_u32((const uint8_t *)&power) & kept);
}

#define EXP_OF(x) _Generic((x), float : quick_expf, double : exp, default : cexp)(x)

/* C's own product turns some NaNs back into infinities. */
static inline double complex plain_product(double complex a, double complex b) {
    return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                             creal(a) * cimag(b) + cimag(a) * creal(b));
}

/* Near 0, the sum would lose the real part. */
static inline double complex complex_log1p(double complex z) {
    const double x = creal(z), y = cimag(z);
    return fabs(z) < 0.5 ? __builtin_complex(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x))
                         : log(1 + z);
}
