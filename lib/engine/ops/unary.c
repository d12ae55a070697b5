/* Elementwise functions of one input, activations included. */
#include "engine/ops/elementwise_math.h"
#include "engine/ops/elementwise_special.h"

enum form {
    ABS,
    ACOS,
    ACOSH,
    ASIN,
    ASINH,
    ATAN,
    ATANH,
    CEIL,
    COS,
    COSH,
    ELU,
    ERF,
    ERFC,
    EXP,
    EXPM1,
    FLOOR,
    INVERT,
    IS_FINITE,
    IS_INF,
    IS_NAN,
    LEAKY_RELU,
    LOG,
    LOG1P,
    NEG,
    POPULATION,
    RECIPROCAL,
    RELU,
    RELU6,
    ROUND,
    RSQRT,
    SELU,
    SIGMOID,
    SIGN,
    SIN,
    SINH,
    SOFTPLUS,
    SOFTSIGN,
    SQRT,
    SQUARE,
    TAN,
    TANH,
};

#define ANALYTIC_CASES               \
    case ACOS: EACH_X(acos(x));      \
    case ACOSH: EACH_X(acosh(x));    \
    case ASIN: EACH_X(asin(x));      \
    case ASINH: EACH_X(asinh(x));    \
    case ATAN: EACH_X(atan(x));      \
    case ATANH: EACH_X(atanh(x));    \
    case COS: EACH_X(cos(x));        \
    case COSH: EACH_X(cosh(x));      \
    case EXP: EACH_X(EXP_OF(x));     \
    case NEG: EACH_X(-x);            \
    case RECIPROCAL: EACH_X(1 / x);  \
    case RSQRT: EACH_X(1 / sqrt(x)); \
    case SIN: EACH_X(sin(x));        \
    case SINH: EACH_X(sinh(x));      \
    case SQRT: EACH_X(sqrt(x));      \
    case TAN:                        \
        EACH_X(tan(x))

#define REAL_CASES                                                                              \
    ANALYTIC_CASES;                                                                             \
    case ABS: EACH_X(fabs(x));                                                                  \
    case CEIL: EACH_X(ceil(x));                                                                 \
    case ELU: EACH_X(x < 0 ? EXP_OF(x) - 1 : x);                                                \
    case ERFC: EACH_X(erfc(x));                                                                 \
    case EXPM1: EACH_X(expm1(x));                                                               \
    case FLOOR: EACH_X(floor(x));                                                               \
    case IS_FINITE: EACH_OF(1, uint8_t, fabs(x) < INFINITY);                                    \
    case IS_INF: EACH_OF(1, uint8_t, fabs(x) == INFINITY);                                      \
    case IS_NAN: EACH_OF(1, uint8_t, isnan(x) != 0);                                            \
    case LEAKY_RELU: EACH_X(x > 0 ? x : x * slope);                                             \
    case LOG: EACH_X(log(FLUSHED(x)));                                                          \
    case LOG1P: EACH_X(log1p(x));                                                               \
    case RELU: EACH_X(x <= 0 ? 0 : x);                                                          \
    case RELU6: EACH_X(x <= 0 ? 0 : x > 6 ? 6 : x);                                             \
    case ROUND: EACH_X(rint(x));                                                                \
    case SELU: EACH_X(x < 0 ? (element)SELU_DEPTH * (EXP_OF(x) - 1) : (element)SELU_SCALE * x); \
    case SIGN: EACH_X(x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x);                                 \
    case SOFTPLUS: EACH_X(MAX(x, 0) + log1p(EXP_OF(-fabs(x))));                                 \
    case SOFTSIGN: EACH_X(x / (fabs(x) + 1));                                                   \
    default: EACH_X((x * x));

/* TensorFlow reaches 1 sooner than libm, and that decides when log(1 - y) is infinite. */
static inline float saturated(float y, float x, float limit) {
    return fabsf(x) >= limit ? copysignf(1, x) : y;
}

static inline float logistic(float x) {
    const float small = quick_expf(-fabsf(x));
    return (x < 0 ? small : 1) / (1 + small);
}

VECTORIZED static void of_floats(const struct stretch *stretch) {
    typedef float element;
    const element slope = stretch->parameter;
    switch (stretch->form) {
    case ERF: EACH_X(saturated(erf(x), x, 3.8325069f));
    case SIGMOID: EACH_X(logistic(x));
    case TANH: EACH_X(saturated(tanh(x), x, 7.9988117f)); REAL_CASES;
    }
}

static void of_doubles(const struct stretch *stretch) {
    typedef double element;
    const element slope = stretch->parameter;
    switch (stretch->form) {
    case ERF: EACH_X(erf(x));
    case SIGMOID: EACH_X(1 / (1 + exp(-x)));
    case TANH: EACH_X(tanh(x)); REAL_CASES;
    }
}

static void of_integers(const struct stretch *stretch) {
    typedef int64_t element;
    const bool is_signed = stretch->dtype->class == CLASS_SIGNED;
    const uint64_t own_bits = UINT64_MAX >> (64 - 8 * stretch->dtype->width);
    switch (stretch->form) {
    case ABS: EACH_X(is_signed && x < 0 ? -x : x);
    case INVERT: EACH_X(~x);
    case NEG: EACH_X(-x);
    case POPULATION: EACH_OF(1, uint8_t, __builtin_popcountll((uint64_t)x & own_bits));
    case RELU: EACH_X(is_signed && x < 0 ? 0 : x);
    case RELU6: EACH_X(is_signed && x < 0 ? 0 : MIN((uint64_t)x, 6));
    case SIGN: EACH_X(is_signed && x < 0 ? -1 : x != 0);
    case SQUARE: EACH_X(x * x);
    default: EACH_X(x);
    }
}

static void of_complexes(const struct stretch *stretch) {
    typedef double complex element;
    switch (stretch->form) {
        ANALYTIC_CASES;
    case EXPM1: EACH_X(creal(x) < -1 ? exp(x) - 1 : 2 * exp(x / 2) * sinh(x / 2));
    case LOG: EACH_X(log(x));
    case LOG1P: EACH_X(complex_log1p(x));
    case SIGMOID: EACH_X(1 / (1 + exp(-x)));
    case SIGN: EACH_X(x == 0 ? 0 : x / fabs(x));
    case SQUARE: EACH_X(plain_product(x, x));
    default: EACH_X(tanh(x));
    }
}

static const struct element_loops loops = {of_floats, of_doubles, of_integers, of_complexes, NULL};

static bool count_bits(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    mapping.gives = DTYPE(UINT8);
    return call_return(call, 0, elementwise_map(call, &mapping));
}

#define ROW(kinds, function, table)                                                       \
    .inputs = 1, .outputs = 1, .alike = ALL_INPUTS, .types = (kinds), .form = (function), \
    .aid = &(table)
#define OF(kinds, function) ROW(kinds, function, loops)
#define SPECIAL(function) ROW(TYPES_FLOAT, function, elementwise_special)

const struct op_family unary_ops = {
    "Elementwise, of one input",
    (const struct op[]){
        {"Abs", elementwise_compute, OF(TYPES_REAL, ABS)},
        {"Acos", elementwise_compute, OF(TYPES_INEXACT, ACOS)},
        {"Acosh", elementwise_compute, OF(TYPES_INEXACT, ACOSH)},
        {"Asin", elementwise_compute, OF(TYPES_INEXACT, ASIN)},
        {"Asinh", elementwise_compute, OF(TYPES_INEXACT, ASINH)},
        {"Atan", elementwise_compute, OF(TYPES_INEXACT, ATAN)},
        {"Atanh", elementwise_compute, OF(TYPES_INEXACT, ATANH)},
        {"BesselI0", elementwise_compute, SPECIAL(BESSEL_I0)},
        {"BesselI0e", elementwise_compute, SPECIAL(BESSEL_I0E)},
        {"BesselI1", elementwise_compute, SPECIAL(BESSEL_I1)},
        {"BesselI1e", elementwise_compute, SPECIAL(BESSEL_I1E)},
        {"BesselJ0", elementwise_compute, SPECIAL(BESSEL_J0)},
        {"BesselJ1", elementwise_compute, SPECIAL(BESSEL_J1)},
        {"BesselY0", elementwise_compute, SPECIAL(BESSEL_Y0)},
        {"BesselY1", elementwise_compute, SPECIAL(BESSEL_Y1)},
        {"Ceil", elementwise_compute, OF(TYPES_FLOAT, CEIL)},
        {"Cos", elementwise_compute, OF(TYPES_INEXACT, COS)},
        {"Cosh", elementwise_compute, OF(TYPES_INEXACT, COSH)},
        {"Digamma", elementwise_compute, SPECIAL(DIGAMMA)},
        {"Elu", elementwise_compute, OF(TYPES_FLOAT, ELU)},
        {"Erf", elementwise_compute, OF(TYPES_FLOAT, ERF)},
        {"Erfc", elementwise_compute, OF(TYPES_FLOAT, ERFC)},
        {"Erfinv", elementwise_compute, SPECIAL(ERFINV)},
        {"Exp", elementwise_compute, OF(TYPES_INEXACT, EXP)},
        {"Expm1", elementwise_compute, OF(TYPES_INEXACT, EXPM1)},
        {"Floor", elementwise_compute, OF(TYPES_FLOAT, FLOOR)},
        {"Inv", elementwise_compute, OF(TYPES_INEXACT, RECIPROCAL)},
        {"Invert", elementwise_compute, OF(TYPES_INTEGER, INVERT)},
        {"IsFinite", elementwise_test, OF(TYPES_FLOAT, IS_FINITE)},
        {"IsInf", elementwise_test, OF(TYPES_FLOAT, IS_INF)},
        {"IsNan", elementwise_test, OF(TYPES_FLOAT, IS_NAN)},
        {"LeakyRelu", elementwise_leak, OF(TYPES_FLOAT, LEAKY_RELU)},
        {"Lgamma", elementwise_compute, SPECIAL(LGAMMA)},
        {"Log", elementwise_compute, OF(TYPES_INEXACT, LOG)},
        {"Log1p", elementwise_compute, OF(TYPES_INEXACT, LOG1P)},
        {"Ndtri", elementwise_compute, SPECIAL(NDTRI)},
        {"Neg", elementwise_compute, OF(TYPES_NUMBER, NEG)},
        {"PopulationCount", count_bits, OF(TYPES_INTEGER, POPULATION)},
        {"Reciprocal", elementwise_compute, OF(TYPES_INEXACT, RECIPROCAL)},
        {"Relu", elementwise_compute, OF(TYPES_REAL, RELU)},
        {"Relu6", elementwise_compute, OF(TYPES_REAL, RELU6)},
        {"Rint", elementwise_compute, OF(TYPES_FLOAT, ROUND)},
        {"Round", elementwise_compute, OF(TYPES_REAL, ROUND)},
        {"Rsqrt", elementwise_compute, OF(TYPES_INEXACT, RSQRT)},
        {"Selu", elementwise_compute, OF(TYPES_FLOAT, SELU)},
        {"Sigmoid", elementwise_compute, OF(TYPES_INEXACT, SIGMOID)},
        {"Sign", elementwise_compute, OF(TYPES_NUMBER, SIGN)},
        {"Sin", elementwise_compute, OF(TYPES_INEXACT, SIN)},
        {"Sinh", elementwise_compute, OF(TYPES_INEXACT, SINH)},
        {"Softplus", elementwise_compute, OF(TYPES_FLOAT, SOFTPLUS)},
        {"Softsign", elementwise_compute, OF(TYPES_FLOAT, SOFTSIGN)},
        {"Sqrt", elementwise_compute, OF(TYPES_INEXACT, SQRT)},
        {"Square", elementwise_compute, OF(TYPES_NUMBER, SQUARE)},
        {"Tan", elementwise_compute, OF(TYPES_INEXACT, TAN)},
        {"Tanh", elementwise_compute, OF(TYPES_INEXACT, TANH)},
        {0},
    },
};
