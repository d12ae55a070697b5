#include "engine/ops/elementwise_special.h"

#include <float.h>
#include <math.h>

enum { MOST_STEPS = 2000 };

/* B(2), B(4) and so on, which serve an asymptotic series from this argument up. */
static const double bernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                   5. / 66, -691. / 2730, 7. / 6,  -3617. / 510};
enum { BERNOULLI_COUNT = sizeof bernoulli / sizeof *bernoulli, ASYMPTOTIC = 16 };

/* lgamma would set a global. */
static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double positive_digamma(double x) {
    double sum = 0, power = 1;
    while (x < ASYMPTOTIC)
        sum -= 1 / x++;
    for (int k = 0; k < BERNOULLI_COUNT; k++) {
        power /= x * x;
        sum -= bernoulli[k] * power / (2 * k + 2);
    }
    return sum + log(x) - 0.5 / x;
}

static double digamma(double x) {
    if (x > 0)
        return positive_digamma(x);
    return x == floor(x) ? NAN : positive_digamma(1 - x) - M_PI / tan(M_PI * (x - rint(x)));
}

/* By Euler and Maclaurin. */
static double positive_zeta(double s, double q) {
    double sum = 0;
    for (int k = 0; k < ASYMPTOTIC; k++)
        sum += pow(q++, -s);
    const double last = pow(q, -s);
    double factor = last * s / (2 * q);
    sum += pow(q, 1 - s) / (s - 1) + last / 2;
    for (int k = 1; k <= BERNOULLI_COUNT && last > 0; k++) {
        sum += bernoulli[k - 1] * factor;
        factor *= (s + 2 * k - 1) / ((2 * k + 1) * q) * ((s + 2 * k) / ((2 * k + 2) * q));
    }
    return sum;
}

static double zeta(double s, double q) {
    if (!(s > 1))
        return s == 1 ? INFINITY : NAN;
    if (q > 0)
        return positive_zeta(s, q);
    const bool is_even = fmod(s, 2) == 0;
    const double fraction = q - floor(q);
    if (s != floor(s) || fraction == 0)
        return is_even ? INFINITY : NAN;
    const double below_zero = positive_zeta(s, ceil(q) - q) - positive_zeta(s, 1 - q);
    return positive_zeta(s, fraction) + (is_even ? below_zero : -below_zero);
}

static double polygamma(double n, double x) {
    if (n < 0 || n != floor(n))
        return NAN;
    return n == 0 ? digamma(x) : (fmod(n, 2) == 0 ? -1 : 1) * tgamma(n + 1) * zeta(n + 1, x);
}

/* The x of at least 0 whose erf is `inside` and whose erfc is `outside`; the smaller is exact. */
static double solve_erf(double inside, double outside) {
    if (!(outside > 0))
        return outside == 0 ? INFINITY : NAN;
    const double tail = -log(outside);
    double x = outside > 0.25 ? inside / M_2_SQRTPI : sqrt(tail - log(M_PI * tail) / 2);
    for (int k = 0; k < 4; k++) { /* Halley's method triples the digits each time */
        const double ratio = inside < outside ? erf(x) / inside - 1 : 1 - erfc(x) / outside;
        const double step =
            inside > 0 ? ratio * (fmin(inside, outside) * exp(x * x)) / M_2_SQRTPI : 0;
        x -= step / (1 + x * step);
    }
    return x;
}

static double normal_quantile(double p) {
    return copysign(M_SQRT2 * solve_erf(fabs(2 * p - 1), 2 * (p < 0.5 ? p : 1 - p)), p - 0.5);
}

/* The modified Bessel function of order 0 or 1, over exp(|x|). */
static double scaled_bessel(int order, double x) {
    const double size = fabs(x);
    const bool is_near = size < 2 * ASYMPTOTIC;
    double term = is_near ? exp(-size) * (order ? size / 2 : 1) : 1 / sqrt(2 * M_PI) / sqrt(size);
    double sum = 0;
    for (int k = 1; sum + term != sum && !isnan(sum); k++) {
        sum += term;
        term *= is_near ? size * size / (4 * k * (k + order))
                        : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    }
    return order ? copysign(sum, x) : sum;
}

/* A continued fraction, by Lentz's method. */
struct fraction {
    double value, upper, lower;
};

static struct fraction fraction_from(double first) {
    return (struct fraction){first, first, 0};
}

static double nonzero(double x) {
    return x == 0 ? 1e-300 : x;
}

/* Whether the value still moves. */
static bool fraction_extend(struct fraction *fraction, double numerator, double denominator) {
    fraction->upper = nonzero(denominator + numerator / fraction->upper);
    fraction->lower = 1 / nonzero(denominator + numerator * fraction->lower);
    fraction->value *= fraction->upper * fraction->lower;
    return fabs(fraction->upper * fraction->lower - 1) > DBL_EPSILON;
}

/* The regularized integral up to x, or from it. */
static double incomplete_gamma(double a, double x, bool is_upper) {
    if (!(a > 0 && x >= 0))
        return x == 0 && !is_upper ? 0 : NAN;
    if (x == 0 || isinf(x))
        return (x == 0) == is_upper;
    if (a > 5e4) { /* the sums would be long, and the cube root is by then all but normal */
        const double deviations = (cbrt(x / a) - 1 + 1 / (9 * a)) * 3 * sqrt(a);
        return erfc((is_upper ? deviations : -deviations) * M_SQRT1_2) / 2;
    }
    const double scale = exp(a * log(x) - x - log_gamma(a));
    if (x < a + 1) {
        double sum = 0, term = 1 / a;
        for (int k = 1; k < MOST_STEPS && sum + term != sum; k++) {
            sum += term;
            term *= x / (a + k);
        }
        return is_upper ? fdim(1, scale * sum) : fmin(scale * sum, 1);
    }
    struct fraction fraction = fraction_from(x + 1 - a);
    for (int k = 1; k < MOST_STEPS; k++) {
        if (!fraction_extend(&fraction, k * (a - k), x + 2 * k + 1 - a))
            break;
    }
    return is_upper ? scale / fraction.value : 1 - scale / fraction.value;
}

/* It converges fast for an x below the mean. */
static double lower_beta(double a, double b, double x) {
    struct fraction fraction = fraction_from(1);
    for (int k = 0; k < MOST_STEPS; k++) {
        const double n = a + 2 * k;
        fraction_extend(&fraction, -(a + k) / n * (a + b + k) / (n + 1) * x, 1);
        if (!fraction_extend(&fraction, (k + 1) / (n + 1) * (b - k - 1) / (n + 2) * x, 1))
            break;
    }
    const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * fraction.value);
}

static double incomplete_beta(double a, double b, double x) {
    if (!(a > 0 && b > 0 && x >= 0 && x <= 1))
        return NAN;
    if (x == 0 || x == 1)
        return x;
    return x < (a + 1) / (a + b + 2) ? lower_beta(a, b, x) : 1 - lower_beta(b, a, 1 - x);
}

static void of_doubles(const struct stretch *stretch) {
    typedef double element;
    switch (stretch->form) {
    case BESSEL_I0: EACH_X(scaled_bessel(0, x) * exp(fabs(x)));
    case BESSEL_I0E: EACH_X(scaled_bessel(0, x));
    case BESSEL_I1: EACH_X(scaled_bessel(1, x) * exp(fabs(x)));
    case BESSEL_I1E: EACH_X(scaled_bessel(1, x));
    case BESSEL_J0: EACH_X(j0(x));
    case BESSEL_J1: EACH_X(j1(x));
    case BESSEL_Y0: EACH_X(x < 0 ? -HUGE_VAL : y0(x));
    case BESSEL_Y1: EACH_X(x < 0 ? -HUGE_VAL : y1(x));
    case DIGAMMA: EACH_X(digamma(x));
    case ERFINV: EACH_X(copysign(solve_erf(fabs(x), 1 - fabs(x)), x));
    case LGAMMA: EACH_X(log_gamma(x));
    case NDTRI: EACH_X(normal_quantile(x));
    case IGAMMA: EACH_XY(incomplete_gamma(x, y, false));
    case IGAMMAC: EACH_XY(incomplete_gamma(x, y, true));
    case POLYGAMMA: EACH_XY(polygamma(x, y));
    case ZETA: EACH_XY(zeta(x, y));
    default: EACH_XYZ(incomplete_beta(x, y, z));
    }
}

const struct element_loops elementwise_special = {.doubles = of_doubles};
