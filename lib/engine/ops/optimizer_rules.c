/*
 * A rule is written once, for an element of any type `number`: `g` is its gradient, `s` its slots
 * and `k` the settings. Each rule names the places in those two, and SLOTS counts the former.
 */
#include "engine/ops/optimizer_rules.h"

#include <tgmath.h>

#include "engine/ops/numbers.h"

#define EACH_OF(type, ...)                                      \
    do {                                                        \
        typedef type number;                                    \
        const struct stretch own = *stretch;                    \
        number k[MOST_SETTINGS], s[SLOTS];                      \
        memcpy(k, own.settings, sizeof k);                      \
        for (int64_t i = 0; i < own.count; i++) {               \
            const number g = ((const number *)own.gradient)[i]; \
            for (int slot = 0; slot < SLOTS; slot++)            \
                s[slot] = ((number *)own.slots[slot])[i];       \
            __VA_ARGS__                                         \
            for (int slot = 0; slot < SLOTS; slot++)            \
                ((number *)own.slots[slot])[i] = s[slot];       \
        }                                                       \
    } while (0)

#define EACH_REAL(...)                        \
    if (stretch->dtype->number == DT_FLOAT32) \
        EACH_OF(float, __VA_ARGS__);          \
    else                                      \
        EACH_OF(double, __VA_ARGS__)

#define EACH_NUMBER(...)                         \
    if (stretch->dtype->number == DT_COMPLEX128) \
        EACH_OF(double complex, __VA_ARGS__);    \
    else                                         \
        EACH_REAL(__VA_ARGS__)

static inline double as_stored(const struct dtype *dtype, double value) {
    return dtype->width == sizeof(uint16_t) ? nearest_narrow(dtype, value) : value;
}

/* Squares and their means overflow and vanish in 16 bits, which is where such training fails. */
#define STORED(x) _Generic((x), double : as_stored(own.stored, (double)(x)), default : (x))
#define SQUARE(x) STORED((x) * (x))
#define MOVED(mean, towards, decay) STORED((mean) + ((towards) - (mean)) * (1 - (decay)))
#define MIXED(mean, with, decay) STORED((mean) * (decay) + (with) * (1 - (decay)))
#define AVERAGED(...) (own.is_sparse ? MIXED(__VA_ARGS__) : MOVED(__VA_ARGS__))

/* These keep a NaN in their first argument. */
#define SIGN(x) ((x) > 0 ? 1 : (x) < 0 ? -1 : (x))
#define AT_LEAST(x, floor) ((x) < (floor) ? (floor) : (x))
#define SHRUNK(x, by) ((by) > 0 ? SIGN(x) * AT_LEAST(fabs(x) - (by), 0) : (x))

VECTORIZED static void descent(const struct stretch *stretch) {
    enum { VAR, SLOTS, RATE = 0 };
    EACH_NUMBER({ s[VAR] -= g * k[RATE]; });
}

const struct optimizer_rule descent_rule = {descent, 1, 2, .types = TYPES_INEXACT};

VECTORIZED static void proximal_descent(const struct stretch *stretch) {
    enum { VAR, SLOTS, RATE = 0, L1, L2 };
    EACH_REAL({
        const number moved = s[VAR] - g * k[RATE];
        s[VAR] = SHRUNK(moved, k[RATE] * k[L1]) / (1 + k[L2] * k[RATE]);
    });
}

const struct optimizer_rule proximal_descent_rule = {proximal_descent, 1, 4, .types = TYPES_FLOAT};

VECTORIZED static void momentum(const struct stretch *stretch) {
    enum { VAR, SPEED, SLOTS, RATE = 0, MOMENTUM };
    EACH_NUMBER({
        s[SPEED] = s[SPEED] * k[MOMENTUM] + g;
        s[VAR] -= own.option ? g * k[RATE] + s[SPEED] * k[MOMENTUM] * k[RATE] : s[SPEED] * k[RATE];
    });
}

const struct optimizer_rule momentum_rule = {momentum, 2, 3, TYPES_INEXACT,
                                             .option = "use_nesterov"};

VECTORIZED static void keras_momentum(const struct stretch *stretch) {
    enum { VAR, SPEED, SLOTS, RATE = 0, MOMENTUM };
    EACH_NUMBER({
        s[SPEED] = s[SPEED] * k[MOMENTUM] - g * k[RATE];
        s[VAR] += own.option ? s[SPEED] * k[MOMENTUM] - g * k[RATE] : s[SPEED];
    });
}

const struct optimizer_rule keras_momentum_rule = {keras_momentum, 2, 3, TYPES_INEXACT,
                                                   .option = "use_nesterov"};

#define ADAM_RATE (k[RATE] * sqrt(1 - k[POWER2]) / (1 - k[POWER1]))

VECTORIZED static void adam(const struct stretch *stretch) {
    enum { VAR, M, V, SLOTS, POWER1 = 0, POWER2, RATE, BETA1, BETA2, EPSILON };
    EACH_NUMBER({
        s[M] = MOVED(s[M], g, k[BETA1]);
        s[V] = MOVED(s[V], SQUARE(g), k[BETA2]);
        const number direction = own.option ? g * (1 - k[BETA1]) + k[BETA1] * s[M] : s[M];
        s[VAR] -= STORED(direction * ADAM_RATE) / (sqrt(s[V]) + k[EPSILON]);
    });
}

const struct optimizer_rule adam_rule = {adam, 3, 9, TYPES_INEXACT, .option = "use_nesterov"};

VECTORIZED static void amsgrad(const struct stretch *stretch) {
    enum { VAR, M, V, PEAK, SLOTS, POWER1 = 0, POWER2, RATE, BETA1, BETA2, EPSILON };
    EACH_REAL({
        s[M] = MOVED(s[M], g, k[BETA1]);
        s[V] = MOVED(s[V], SQUARE(g), k[BETA2]);
        s[PEAK] = AT_LEAST(s[PEAK], s[V]);
        s[VAR] -= STORED(s[M] * ADAM_RATE) / (sqrt(s[PEAK]) + k[EPSILON]);
    });
}

const struct optimizer_rule amsgrad_rule = {amsgrad, 4, 10, .types = TYPES_FLOAT};

VECTORIZED static void ada_max(const struct stretch *stretch) {
    enum { VAR, M, V, SLOTS, POWER1 = 0, RATE, BETA1, BETA2, EPSILON };
    EACH_REAL({
        s[M] = MOVED(s[M], g, k[BETA1]);
        s[V] = AT_LEAST(k[BETA2] * s[V], fabs(g));
        s[VAR] -= k[RATE] / (1 - k[POWER1]) * (s[M] / (s[V] + k[EPSILON]));
    });
}

const struct optimizer_rule ada_max_rule = {ada_max, 3, 8, .types = TYPES_FLOAT};

/* The first version has no epsilon, and a setting that is not given is 0. */
VECTORIZED static void adagrad(const struct stretch *stretch) {
    enum { VAR, SQUARES, SLOTS, RATE = 0, EPSILON };
    EACH_NUMBER({
        s[SQUARES] = own.option ? s[SQUARES] + SQUARE(g) : s[SQUARES];
        s[VAR] -= g * k[RATE] / (sqrt(s[SQUARES]) + k[EPSILON]);
    });
}

const struct optimizer_rule adagrad_rule = {
    adagrad, 2, 3, TYPES_INEXACT, "update_slots", .option_default = true};
const struct optimizer_rule adagrad_v2_rule = {
    adagrad, 2, 4, TYPES_INEXACT, "update_slots", .option_default = true};

VECTORIZED static void proximal_adagrad(const struct stretch *stretch) {
    enum { VAR, SQUARES, SLOTS, RATE = 0, L1, L2 };
    EACH_REAL({
        s[SQUARES] += g * g;
        const number rate = k[RATE] / sqrt(s[SQUARES]), moved = s[VAR] - g * rate;
        s[VAR] = SHRUNK(moved, rate * k[L1]) / (1 + k[L2] * rate);
    });
}

static const char *find_penalty_fault(const double *settings, const struct stretch *stretch) {
    enum { RATE, L1, L2 };
    if (!(settings[RATE] > 0 || (stretch->option && settings[RATE] == 0)))
        return "the learning rate must be positive";
    return settings[L1] >= 0 && settings[L2] >= 0 ? NULL : "l1 and l2 must be at least 0";
}

const struct optimizer_rule proximal_adagrad_rule = {proximal_adagrad, 2, 5, TYPES_FLOAT,
                                                     .find_fault = find_penalty_fault};

VECTORIZED static void adagrad_da(const struct stretch *stretch) {
    enum { VAR, SUM, SQUARES, SLOTS, RATE = 0, L1, L2, STEP };
    EACH_REAL({
        s[SUM] += g;
        s[SQUARES] += g * g;
        s[VAR] = -k[RATE] * SHRUNK(s[SUM], k[STEP] * k[L1]) /
                 (k[L2] * k[STEP] * k[RATE] + sqrt(s[SQUARES]));
    });
}

const struct optimizer_rule adagrad_da_rule = {adagrad_da, 3, 3, TYPES_FLOAT, .counts_steps = true};

VECTORIZED static void adadelta(const struct stretch *stretch) {
    enum { VAR, SQUARES, UPDATES, SLOTS, RATE = 0, RHO, EPSILON };
    EACH_NUMBER({
        s[SQUARES] = MIXED(s[SQUARES], SQUARE(g), k[RHO]);
        const number update = sqrt(s[UPDATES] + k[EPSILON]) / sqrt(s[SQUARES] + k[EPSILON]) * g;
        s[VAR] -= update * k[RATE];
        s[UPDATES] = MIXED(s[UPDATES], SQUARE(update), k[RHO]);
    });
}

const struct optimizer_rule adadelta_rule = {adadelta, 3, 6, .types = TYPES_INEXACT};

VECTORIZED static void rms_prop(const struct stretch *stretch) {
    enum { VAR, SQUARES, SPEED, SLOTS, RATE = 0, RHO, MOMENTUM, EPSILON };
    EACH_NUMBER({
        s[SQUARES] = AVERAGED(s[SQUARES], SQUARE(g), k[RHO]);
        s[SPEED] = s[SPEED] * k[MOMENTUM] + g * k[RATE] / sqrt(s[SQUARES] + k[EPSILON]);
        s[VAR] -= s[SPEED];
    });
}

const struct optimizer_rule rms_prop_rule = {rms_prop, 3, 7, .types = TYPES_INEXACT};

VECTORIZED static void centered_rms_prop(const struct stretch *stretch) {
    enum { VAR, MEAN, SQUARES, SPEED, SLOTS, RATE = 0, RHO, MOMENTUM, EPSILON };
    EACH_NUMBER({
        s[SQUARES] = AVERAGED(s[SQUARES], SQUARE(g), k[RHO]);
        s[MEAN] = AVERAGED(s[MEAN], g, k[RHO]);
        s[SPEED] =
            s[SPEED] * k[MOMENTUM] + g * k[RATE] / sqrt(s[SQUARES] - SQUARE(s[MEAN]) + k[EPSILON]);
        s[VAR] -= s[SPEED];
    });
}

const struct optimizer_rule centered_rms_prop_rule = {centered_rms_prop, 4, 8,
                                                      .types = TYPES_INEXACT};

/* The second version has a shrinkage before its power. */
enum { FTRL_POWER = 3, SHRINKAGE = 3 };

static inline void ftrl(const struct stretch *stretch, bool shrinks) {
    enum { VAR, SQUARES, LINEAR, SLOTS, RATE = 0, L1, L2 };
    EACH_REAL({
        const number power = -k[FTRL_POWER + shrinks], squares = s[SQUARES] + SQUARE(g);
        const number before = 2 * power == 1 ? sqrt(s[SQUARES]) : pow(s[SQUARES], power);
        const number after = 2 * power == 1 ? sqrt(squares) : pow(squares, power);
        const number scale = own.option ? k[RATE] : 1, divisor = own.option ? 1 : k[RATE];
        const number pull = shrinks ? g + 2 * k[SHRINKAGE] * s[VAR] : g, l1 = k[L1] * scale;
        s[LINEAR] += pull * scale - (after - before) / divisor * s[VAR];
        const number excess = fabs(s[LINEAR]) <= l1 ? 0 : s[LINEAR] - l1 * SIGN(s[LINEAR]);
        s[VAR] = own.is_sparse || fabs(s[LINEAR]) > l1
                     ? -excess / (after / divisor + 2 * k[L2] * scale)
                     : 0;
        s[SQUARES] = squares;
    });
}

static void ftrl_v1(const struct stretch *stretch) {
    ftrl(stretch, false);
}

static void ftrl_v2(const struct stretch *stretch) {
    ftrl(stretch, true);
}

/* TensorFlow checks the settings of only the sparse ops. */
static const char *find_ftrl_fault(const double *settings, const struct stretch *stretch) {
    if (!stretch->is_sparse)
        return NULL;
    return settings[FTRL_POWER] <= 0 ? find_penalty_fault(settings, stretch)
                                     : "lr_power must be at most 0";
}

static const char *find_ftrl_v2_fault(const double *settings, const struct stretch *stretch) {
    if (stretch->is_sparse && !(settings[SHRINKAGE] >= 0))
        return "l2_shrinkage must be at least 0";
    return find_ftrl_fault(
        (double[]){settings[0], settings[1], settings[2], settings[FTRL_POWER + 1]}, stretch);
}

const struct optimizer_rule ftrl_rule = {
    ftrl_v1, 3, 3, TYPES_FLOAT, "multiply_linear_by_lr", .find_fault = find_ftrl_fault};
const struct optimizer_rule ftrl_v2_rule = {
    ftrl_v2, 3, 3, TYPES_FLOAT, "multiply_linear_by_lr", .find_fault = find_ftrl_v2_fault};

VECTORIZED static void add_sign(const struct stretch *stretch) {
    enum { VAR, M, SLOTS, RATE = 0, ALPHA, DECAY, BETA };
    EACH_REAL({
        s[M] = MIXED(s[M], g, k[BETA]);
        s[VAR] -= k[RATE] * (k[ALPHA] + k[DECAY] * SIGN(g) * SIGN(s[M])) * g;
    });
}

const struct optimizer_rule add_sign_rule = {add_sign, 2, 6, .types = TYPES_FLOAT};

static void power_sign(const struct stretch *stretch) {
    enum { VAR, M, SLOTS, RATE = 0, LOG_BASE, DECAY, BETA };
    EACH_REAL({
        s[M] = MIXED(s[M], g, k[BETA]);
        s[VAR] -= k[RATE] * exp(k[LOG_BASE] * k[DECAY] * SIGN(g) * SIGN(s[M])) * g;
    });
}

const struct optimizer_rule power_sign_rule = {power_sign, 2, 6, .types = TYPES_FLOAT};
