#include "engine/ops/binary_loops.h"

#include "engine/ops/elementwise_math.h"

/* ---- Arithmetic */

/* From a remainder with the dividend's sign to one with the divisor's. */
static inline double floor_remainder(double rest, double divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

#define FIELD_CASES                               \
    case ADD: EACH_XY(x + y);                     \
    case DIV: EACH_XY(x / y);                     \
    case DIV_NO_NAN: EACH_XY(y == 0 ? 0 : x / y); \
    case SUB: EACH_XY(x - y);                     \
    case XDIVY:                                   \
        EACH_XY(x == 0 ? x : x / y);

#define REAL_CASES                                           \
    FIELD_CASES;                                             \
    case ATAN2: EACH_XY(atan2(FLUSHED(x), FLUSHED(y)));      \
    case CLIP: EACH_XYZ(MAX(y, MIN(z, x)));                  \
    case FLOOR_DIV: EACH_XY(floor(x / y));                   \
    case FLOOR_MOD: EACH_XY(floor_remainder(fmod(x, y), y)); \
    case MAXIMUM: EACH_XY(LARGER(x, y));                     \
    case MINIMUM: EACH_XY(SMALLER(x, y));                    \
    case MUL: EACH_XY((x * y));                              \
    case MUL_NO_NAN: EACH_XY(y == 0 ? 0 : x * y);            \
    case NEXT_AFTER: EACH_XY(nextafter(x, y));               \
    case SQUARED_DIFFERENCE: EACH_XY((x - y) * (x - y));     \
    case TRUNCATE_DIV: EACH_XY(trunc(x / y));                \
    case TRUNCATE_MOD: EACH_XY(fmod(x, y));                  \
    case XLOG1PY: EACH_XY(x == 0 ? x : x * log1p(y));        \
    default: EACH_XY(x == 0 ? x : x * log(FLUSHED(y)));

/* libmvec takes a negative base one element at a time, so the sign is put back here. */
static inline float signed_power(float x, float y) {
    const float size = powf(fabsf(FLUSHED(x)), y);
    const bool is_whole = floorf(y) == y, is_odd = is_whole & (floorf(y / 2) != y / 2);
    const bool is_complex = (x < 0) & (x > -INFINITY) & !is_whole;
    return is_complex ? NAN : is_odd ? copysignf(size, x) : size;
}

VECTORIZED static void of_floats(const struct stretch *stretch) {
    typedef float element;
    switch (stretch->form) {
    case POW: EACH_XY(signed_power(x, y));
    case SMALL_POW: EACH_XY((y > 1 ? x : 1) * (y > 2 ? x : 1) * x); REAL_CASES;
    }
}

static void of_doubles(const struct stretch *stretch) {
    typedef double element;
    switch (stretch->form) {
    case POW: EACH_XY(pow(FLUSHED(x), FLUSHED(y))); REAL_CASES;
    }
}

/* The CPU would trap on the lowest number over -1. */
static inline int64_t quotient_of(int64_t x, int64_t y, bool is_signed) {
    return !is_signed ? (int64_t)((uint64_t)x / (uint64_t)y) : y == -1 ? -x : x / y;
}

static inline int64_t floor_quotient_of(int64_t x, int64_t y, bool is_signed) {
    const int64_t quotient = quotient_of(x, y, is_signed);
    return quotient - (is_signed && (x < 0) != (y < 0) && quotient * y != x);
}

static inline int64_t power_of(int64_t base, uint64_t exponent) {
    int64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

static inline int64_t larger_of(int64_t x, int64_t y, bool is_signed) {
    return (is_signed ? x > y : (uint64_t)x > (uint64_t)y) ? x : y;
}

static inline int64_t smaller_of(int64_t x, int64_t y, bool is_signed) {
    return x ^ y ^ larger_of(x, y, is_signed);
}

static inline uint64_t shift_within(int64_t shift, const struct dtype *dtype) {
    return dtype->class == CLASS_SIGNED && shift < 0 ? 0
                                                     : MIN((uint64_t)shift, 8u * dtype->width - 1);
}

static void of_integers(const struct stretch *stretch) {
    typedef int64_t element;
    const struct dtype *dtype = stretch->dtype;
    const bool is_signed = dtype->class == CLASS_SIGNED;
    switch (stretch->form) {
    case ADD: EACH_XY(x + y);
    case BIT_AND: EACH_XY(x & y);
    case BIT_OR: EACH_XY(x | y);
    case BIT_XOR: EACH_XY(x ^ y);
    case CLIP: EACH_XYZ(larger_of(smaller_of(x, z, is_signed), y, is_signed));
    case FLOOR_DIV: EACH_XY(floor_quotient_of(x, y, is_signed));
    case FLOOR_MOD: EACH_XY(x - y * floor_quotient_of(x, y, is_signed));
    case LEFT_SHIFT: EACH_XY((uint64_t)x << shift_within(y, dtype));
    case MAXIMUM: EACH_XY(larger_of(x, y, is_signed));
    case MINIMUM: EACH_XY(smaller_of(x, y, is_signed));
    case MUL: EACH_XY(x * y);
    case POW: EACH_XY(power_of(x, (uint64_t)y));
    case RIGHT_SHIFT:
        EACH_XY(is_signed ? x >> shift_within(y, dtype)
                          : (int64_t)((uint64_t)x >> shift_within(y, dtype)));
    case SQUARED_DIFFERENCE: EACH_XY((x - y) * (x - y));
    case SUB: EACH_XY(x - y);
    case TRUNCATE_MOD: EACH_XY(x - y * quotient_of(x, y, is_signed));
    default: EACH_XY(quotient_of(x, y, is_signed));
    }
}

static void of_complexes(const struct stretch *stretch) {
    typedef double complex element;
    switch (stretch->form) {
        FIELD_CASES;
    case MUL: EACH_XY(plain_product(x, y));
    case MUL_NO_NAN: EACH_XY(y == 0 ? 0 : plain_product(x, y));
    case POW: EACH_XY(pow(x, y));
    case SQUARED_DIFFERENCE: EACH_XY(plain_product(conj(x - y), x - y));
    case XLOG1PY: EACH_XY(x == 0 ? x : x * complex_log1p(y));
    default: EACH_XY(x == 0 ? x : x * log(y));
    }
}

const struct element_loops binary_arithmetic = {of_floats, of_doubles, of_integers, of_complexes,
                                                NULL};

/*
 * ---- Gradients. As in TensorFlow, a NaN passes a closed gate, and a gradient of zero stays zero
 * at the pole of a root or a reciprocal.
 */

#define GRADIENT_CASES                                                                    \
    case RECIPROCAL_GRAD: EACH_XY(y == 0 ? 0 : -y * (x * x));                             \
    case RSQRT_GRAD: EACH_XY(y == 0 ? 0 : (y * x) / -2 * (x * x));                        \
    case SIGMOID_GRAD: EACH_XY((1 - x) * x * y);                                          \
    case SQRT_GRAD: EACH_XY(y == 0 ? 0 : y / 2 / x);                                      \
    case TANH_GRAD: EACH_XY((1 - x * x) * y);                                             \
    case ELU_GRAD: EACH_XY(y < 0 ? (y + 1) * x : x);                                      \
    case SELU_GRAD: EACH_XY((y < 0 ? y + (element)SELU_DEPTH : (element)SELU_SCALE) * x); \
    case LEAKY_RELU_GRAD: EACH_XY(y > 0 ? x : x * slope);                                 \
    case RELU_GRAD: EACH_XY((element)(y > 0) * x);                                        \
    case RELU6_GRAD: EACH_XY((element)((y > 0) & (y < 6)) * x);                           \
    case SOFTPLUS_GRAD: EACH_XY(x / (exp(-y) + 1));                                       \
    default: EACH_XY(x / ((fabs(y) + 1) * (fabs(y) + 1)));

VECTORIZED static void float_gradients(const struct stretch *stretch) {
    typedef float element;
    const element slope = stretch->parameter;
    switch (stretch->form) { GRADIENT_CASES; }
}

static void double_gradients(const struct stretch *stretch) {
    typedef double element;
    const element slope = stretch->parameter;
    switch (stretch->form) { GRADIENT_CASES; }
}

static void integer_gradients(const struct stretch *stretch) {
    typedef int64_t element;
    const bool is_signed = stretch->dtype->class == CLASS_SIGNED;
    switch (stretch->form) {
    case RELU_GRAD: EACH_XY(larger_of(y, 0, is_signed) ? x : 0);
    default: EACH_XY(y > 0 && y < 6 ? x : 0);
    }
}

static void complex_gradients(const struct stretch *stretch) {
    typedef double complex element;
    switch (stretch->form) {
    case RECIPROCAL_GRAD: EACH_XY(y == 0 ? 0 : -y * conj(x * x));
    case RSQRT_GRAD: EACH_XY(y == 0 ? 0 : y / -2 * conj(x * x * x));
    case SIGMOID_GRAD: EACH_XY((1 - x) * x * y);
    case SQRT_GRAD: EACH_XY(y == 0 ? 0 : y / 2 / conj(x));
    default: EACH_XY((1 - x * x) * y);
    }
}

const struct element_loops binary_gradients = {float_gradients, double_gradients, integer_gradients,
                                               complex_gradients, NULL};
