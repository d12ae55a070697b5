#include "engine/ops/fake_quant.h"

#include <math.h>

/* The bounds are moved so that zero is one of the levels. */
struct levels {
    float lowest, highest, step, below_zero;
    bool is_unset; /* both bounds are zero, as before they are first trained */
};

static struct levels levels_between(float low, float high, float intervals) {
    const float step = (high - low) / intervals;
    const float below_zero = roundf(fminf(fmaxf(-low / step, 0), intervals));
    return (struct levels){-below_zero * step, (intervals - below_zero) * step, step, below_zero,
                           low == 0 && high == 0};
}

static bool check_bound(struct op_call *call, const struct ndarray *bound, int64_t channels) {
    return call_check_rank(call, bound, call->op->form == BOUNDS_BY_CHANNEL, "a bound") &&
           REQUIRE(call, bound->size == channels,
                   "there are %" PRId64 " bounds for %" PRId64 " channels", bound->size, channels);
}

static const struct levels *find_levels(struct op_call *call, int64_t *channels) {
    const struct ndarray *input = call->inputs[0];
    const int64_t bits = attr_int(call, "num_bits", 8);
    const float own_low = attr_float(call, "min", -6), own_high = attr_float(call, "max", 6);
    const float *lows = &own_low, *highs = &own_high;
    *channels =
        call->op->form == BOUNDS_BY_CHANNEL && input->rank ? input->dims[input->rank - 1] : 1;
    if (!REQUIRE(call, ndarray_is(input, DT_FLOAT32), "its input cannot be %s",
                 input->dtype->name) ||
        !REQUIRE(call, bits >= 2 && bits <= 16, "num_bits must be from 2 to 16"))
        return NULL;
    if (call->op->form != BOUNDS_IN_ATTRS) {
        struct ndarray **bounds = call->inputs + call->input_count - 2;
        if (!check_bound(call, bounds[0], *channels) || !check_bound(call, bounds[1], *channels))
            return NULL;
        lows = bounds[0]->data;
        highs = bounds[1]->data;
    } else if (!REQUIRE(call, own_low < own_high, "min must be below max")) {
        return NULL;
    }
    const float intervals = (float)((1 << bits) - 1 - attr_bool(call, "narrow_range", false));
    struct levels *levels = call_scratch(call, *channels, sizeof *levels);
    for (int64_t i = 0; levels && i < *channels; i++)
        levels[i] = levels_between(lows[i], highs[i], intervals);
    return levels;
}

static float nearest_level(float x, const struct levels *levels) {
    const float within = MAX(levels->lowest, MIN(levels->highest, x));
    return floorf((within - levels->lowest) / levels->step - levels->below_zero + 0.5f) *
           levels->step;
}

bool fake_quant_round(struct op_call *call) {
    int64_t channels;
    const struct levels *levels = find_levels(call, &channels);
    struct ndarray *output = levels ? call_output_over(call, 0, call->inputs[0]) : NULL;
    if (!output)
        return false;
    const float *inputs = call->inputs[0]->data;
    float *outputs = output->data;
    for (int64_t row = 0; row < output->size; row += channels) {
        for (int64_t i = 0; i < channels; i++)
            outputs[row + i] = levels[i].is_unset ? 0 : nearest_level(inputs[row + i], &levels[i]);
    }
    return true;
}

/* The gradient of a value beyond a bound goes to that bound. */
bool fake_quant_backpropagate(struct op_call *call) {
    int64_t channels;
    const struct levels *levels = find_levels(call, &channels);
    if (!levels || !call_check_same_shape(call, call->inputs[0], call->inputs[1]))
        return false;
    const int rank = call->op->form == BOUNDS_BY_CHANNEL;
    struct ndarray *below = call_zeros(call, DTYPE(FLOAT64), rank, &channels);
    struct ndarray *above = call_zeros(call, DTYPE(FLOAT64), rank, &channels);
    struct ndarray *within = call_output_over(call, 0, call->inputs[0]);
    if (!below || !above || !within)
        return false;
    const float *gradients = call->inputs[0]->data, *inputs = call->inputs[1]->data;
    for (int64_t row = 0; row < within->size; row += channels) {
        for (int64_t i = 0; i < channels; i++) {
            const float gradient = gradients[row + i], x = inputs[row + i];
            const bool passes =
                levels[i].is_unset || (x >= levels[i].lowest && x <= levels[i].highest);
            ((float *)within->data)[row + i] = (float)passes * gradient;
            if (levels[i].is_unset)
                continue;
            ((double *)below->data)[i] += (float)(x < levels[i].lowest) * gradient;
            ((double *)above->data)[i] += (float)(x > levels[i].highest) * gradient;
        }
    }
    return call->output_count == 1 || (call_return_as(call, 1, below, DTYPE(FLOAT32)) &&
                                       call_return_as(call, 2, above, DTYPE(FLOAT32)));
}
