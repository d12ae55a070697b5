#include "engine/ops/morphology.h"

#include <math.h>

#include "engine/ops/convolver.h"

/* A window's largest sum in one channel, and the elements that make it. */
struct peak {
    double sum;
    int64_t in_input, in_filter;
};

static struct peak find_peak(const struct sliding *sliding, const struct footprint *at,
                             int64_t channel, const double *input, const double *filter) {
    struct peak peak = {-HUGE_VAL, UNKNOWN, channel};
    EACH_TAP_ROW(at, z, y) {
        for (int64_t x = at->first[WIDTH_AXIS]; x < at->end[WIDTH_AXIS]; x++) {
            const int64_t i = footprint_source(at, sliding, z, y, x) * sliding->channels + channel;
            const int64_t j = tap_number(sliding, z, y, x) * sliding->channels + channel;
            if (input[i] + filter[j] > peak.sum)
                peak = (struct peak){input[i] + filter[j], i, j};
            else if (peak.in_input == UNKNOWN)
                peak.in_input = i;
        }
    }
    return peak;
}

static bool take_geometry(struct op_call *call, struct sliding *sliding) {
    const struct ndarray *filter = call->inputs[1];
    struct extents shape;
    extents_copy(&shape, call->inputs[0]);
    if (!sliding_begin(call, sliding, 4, &shape) ||
        !REQUIRE(call, filter->rank == 3 && filter->dims[2] == sliding->channels,
                 "the filter must have a height, a width and %" PRId64 " channels",
                 sliding->channels))
        return false;
    sliding->taps[HEIGHT_AXIS] = filter->dims[0];
    sliding->taps[WIDTH_AXIS] = filter->dims[1];
    return sliding_take_attr(call, sliding, "strides", sliding->strides) &&
           sliding_take_attr(call, sliding, "rates", sliding->dilations) &&
           sliding_finish(call, sliding);
}

bool morphology_dilate(struct op_call *call) {
    const enum convolver_goal goal = (enum convolver_goal)call->op->form;
    const struct dtype *given = call->inputs[0]->dtype, *dtype = DTYPE(FLOAT64);
    struct sliding sliding;
    if (!take_geometry(call, &sliding))
        return false;
    const int64_t channels = sliding.channels;
    const struct ndarray *input = call_cast(call, sliding_widen(call, call->inputs[0]), dtype);
    const struct ndarray *filter = call_cast(call, sliding_widen(call, call->inputs[1]), dtype);
    struct ndarray *output =
        goal == FIND_OUTPUT
            ? sliding_array(call, &sliding, dtype, sliding.out, channels)
            : call_cast(call,
                        sliding_import(call, &sliding, call->inputs[2], sliding.out, channels),
                        dtype);
    if (!input || !filter || !output)
        return false;
    const struct ndarray *like = goal == FIND_INPUT ? input : filter;
    struct ndarray *result =
        goal == FIND_OUTPUT ? output : call_zeros(call, dtype, like->rank, like->dims);
    const double lowest = sliding_lowest(given), *gradient = output->data;
    for (int64_t first = 0; result && first < output->size; first += channels) {
        const struct footprint at = footprint_at(&sliding, first / channels);
        double *values = result->data;
        for (int64_t c = 0; c < channels; c++) {
            const struct peak peak = find_peak(&sliding, &at, c, input->data, filter->data);
            if (goal == FIND_OUTPUT)
                values[first + c] = fmax(peak.sum, lowest);
            else if (peak.in_input != UNKNOWN)
                values[goal == FIND_INPUT ? peak.in_input : peak.in_filter] += gradient[first + c];
        }
    }
    return call_return_as(call, 0, result, given);
}
