/* Distributions that are sampled by trial, from the numbers that TensorFlow would try. */
#include <math.h>

#include "engine/ops/philox.h"

/* Only a parameter that is out of range needs more, and gives NaN. */
enum { MOST_TRIALS = 200 };

enum { LEAST_LARGE_RATE = 10 };

/* A block of numbers, which are taken from its end. */
struct supply {
    enum distribution distribution;
    double numbers[2];
    int left;
};

static double take(struct supply *supply, struct philox *stream) {
    if (!supply->left) {
        philox_draw_pair(*stream, supply->distribution, supply->numbers);
        supply->left = 2;
        *stream = philox_skip(*stream, 1);
    }
    return supply->numbers[--supply->left];
}

/* Marsaglia and Tsang's method. */
double philox_gamma(struct philox stream, double alpha) {
    struct supply uniforms = {.distribution = UNIFORM};
    struct supply normals = {.distribution = NORMAL};
    const double scale = alpha + (alpha < 1 ? 2.0 : -1.0) / 3;
    if (alpha == 1)
        return -log(1 - take(&uniforms, &stream));
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        const double x = take(&normals, &stream), square = x * x, root = 1 + x / (3 * sqrt(scale));
        if (root <= 0)
            continue;
        const double cube = root * root * root, u = take(&uniforms, &stream);
        if (u < 1 - 0.0331 * square * square ||
            log(u) < square / 2 + scale * (1 - cube + log(cube)))
            return scale * cube * (alpha < 1 ? pow(take(&uniforms, &stream), 1 / alpha) : 1);
    }
    return (double)NAN;
}

/* Hörmann's transformed rejection. */
static double sample_large_rate(struct supply *uniforms, struct philox stream, double rate) {
    const double b = 0.931 + 2.53 * sqrt(rate), a = 0.02483 * b - 0.059;
    int sign;
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        const double u = take(uniforms, &stream) - 0.5, v = take(uniforms, &stream);
        const double margin = 0.5 - fabs(u), count = floor((2 * a / margin + b) * u + rate + 0.43);
        if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return count;
        if (count < 0 || (margin < 0.013 && v > margin))
            continue;
        const double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
        if (log(height) <= count * log(rate) - rate - lgamma_r(count + 1, &sign))
            return count;
    }
    return (double)NAN;
}

double philox_poisson(struct philox stream, double rate) {
    struct supply uniforms = {.distribution = UNIFORM};
    if (!(rate < LEAST_LARGE_RATE))
        return isfinite(rate) ? sample_large_rate(&uniforms, stream, rate) : rate;
    const double limit = exp(-rate);
    double product = take(&uniforms, &stream);
    int count = 0;
    for (; product > limit; count++)
        product *= take(&uniforms, &stream);
    return count;
}
