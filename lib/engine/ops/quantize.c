/* Weights that were stored as integers, and training that rounds as if they were. */
#include <float.h>
#include <math.h>

#include "engine/call.h"

/* The bounds of the whole tensor, or of each slice along the attribute `axis`. */
struct bounds {
    float *lows, *highs; /* copies */
    int64_t count, run;  /* `run` elements in a row share theirs */
};

static int64_t slice_of(const struct bounds *bounds, int64_t element) {
    return bounds->count == 1 ? 0 : element / bounds->run % bounds->count;
}

static bool lay_out(struct op_call *call, struct bounds *bounds) {
    const struct ndarray *input = call->inputs[0];
    const int64_t axis = attr_int(call, "axis", -1);
    if (!REQUIRE(call, axis >= -1 && axis < input->rank, "the axis cannot be %" PRId64, axis))
        return false;
    bounds->count = axis < 0 ? 1 : input->dims[axis];
    bounds->run = ndarray_span(input, (int)axis + 1, input->rank);
    bounds->lows = call_scratch(call, bounds->count, 2 * sizeof(float));
    bounds->highs = bounds->lows ? bounds->lows + bounds->count : NULL;
    return bounds->lows != NULL;
}

static bool read_bounds(struct op_call *call, size_t first, struct bounds *bounds) {
    bool ok = lay_out(call, bounds);
    for (size_t i = 0; ok && i < 2; i++) {
        const struct ndarray *given = call_cast(call, call->inputs[first + i], DTYPE(FLOAT32));
        ok = given && REQUIRE(call, given->size == bounds->count,
                              "there are %" PRId64 " bounds for %" PRId64 " slices", given->size,
                              bounds->count);
        if (ok)
            memcpy(i ? bounds->highs : bounds->lows, given->data, ndarray_bytes(given));
    }
    return ok;
}

static bool measure_bounds(struct op_call *call, struct bounds *bounds) {
    const float *values = call->inputs[0]->data;
    if (!lay_out(call, bounds))
        return false;
    for (int64_t slice = 0; slice < bounds->count; slice++) {
        bounds->lows[slice] = INFINITY;
        bounds->highs[slice] = -INFINITY;
    }
    for (int64_t i = 0; i < call->inputs[0]->size; i++) {
        const int64_t slice = slice_of(bounds, i);
        bounds->lows[slice] = fminf(bounds->lows[slice], values[i]);
        bounds->highs[slice] = fmaxf(bounds->highs[slice], values[i]);
    }
    return true;
}

/* The least and the greatest integer. */
struct grid {
    float first, last;
};

static struct grid grid_of(int bits, bool is_signed, bool is_narrow) {
    const float count = ldexpf(1, bits);
    return is_signed ? (struct grid){is_narrow - count / 2, count / 2 - 1}
                     : (struct grid){0, count - 1};
}

enum mode { MIN_COMBINED, MIN_FIRST, SCALED };

static float dequantized(float level, enum mode mode, struct grid grid, float low, float high) {
    if (mode == SCALED)
        return level *
               (grid.first < 0 ? MAX(low / grid.first, high / grid.last) : high / grid.last);
    const float step = (high - low) / (grid.last - grid.first);
    const bool has_zero = mode == MIN_FIRST && low != high;
    return (level - grid.first) * step + (has_zero ? roundf(low / step) * step : low);
}

static bool dequantize(struct op_call *call) {
    const struct ndarray *input = call->inputs[0];
    const enum mode mode = (enum mode)attr_choice(
        call, "mode", (const char *[]){"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL});
    const struct grid grid =
        grid_of((int)input->dtype->width * 8, input->dtype->class == CLASS_SIGNED,
                mode == SCALED && attr_bool(call, "narrow_range", false));
    struct ndarray *result = call_array(call, DTYPE(FLOAT32), input->rank, input->dims);
    struct bounds bounds;
    if (!result ||
        !REQUIRE(call,
                 (input->dtype->class == CLASS_SIGNED || input->dtype->class == CLASS_UNSIGNED) &&
                     input->dtype->part != input->dtype->number,
                 "its input cannot be %s", input->dtype->name) ||
        !read_bounds(call, 1, &bounds))
        return false;
    float *values = result->data;
    convert_elements(result->dtype, values, dtype_from_number(input->dtype->part), input->data,
                     input->size);
    for (int64_t i = 0; i < result->size; i++) {
        const int64_t slice = slice_of(&bounds, i);
        values[i] = dequantized(values[i], mode, grid, bounds.lows[slice], bounds.highs[slice]);
    }
    return call_return_as(call, 0, result, attr_dtype(call, "dtype", DT_FLOAT32));
}

/* The scale is the largest that keeps both bounds on the grid, and the other bound moves out. */
static float rounded(float x, struct grid grid, float low, float high, bool clamps, bool goes_up) {
    const float by_low = grid.first * low > 0 ? grid.first / low : FLT_MAX;
    const float by_high = grid.last * high > 0 ? grid.last / high : FLT_MAX;
    const float step = by_low < by_high ? low / grid.first : high / grid.last;
    const float least = by_low < by_high ? low : grid.first * step;
    const float most = by_low < by_high ? grid.last * step : high;
    const float within = clamps && x > most ? most : clamps && x < least ? least : x;
    const float level = within * MIN(by_low, by_high);
    return (goes_up ? floorf(level + 0.5f) : rintf(level)) * step;
}

static bool require_float32(struct op_call *call) {
    return REQUIRE(call, ndarray_is(call->inputs[0], DT_FLOAT32), "its input must be float32");
}

static bool round_trip(struct op_call *call) {
    enum { MOST_BITS = 62 };
    const bool takes_bits = call->input_count > 3;
    const bool has_range = attr_bool(call, "range_given", takes_bits);
    const bool goes_up =
        attr_choice(call, "round_mode", (const char *[]){"HALF_TO_EVEN", "HALF_UP", NULL});
    int64_t bits = attr_int(call, "num_bits", 8);
    struct bounds bounds;
    if (!require_float32(call) ||
        (takes_bits && !call_integer(call, call->inputs[3], "num_bits", &bits)) ||
        !REQUIRE(call, bits > 0 && bits <= MOST_BITS, "num_bits cannot be %" PRId64, bits) ||
        !(has_range ? read_bounds(call, 1, &bounds) : measure_bounds(call, &bounds)))
        return false;
    for (int64_t slice = 0; has_range && slice < bounds.count; slice++) {
        if (bounds.lows[slice] > bounds.highs[slice])
            return REFUSE(call, "min must not be above max");
    }
    const struct grid grid = grid_of((int)bits, attr_bool(call, "signed_input", true),
                                     attr_bool(call, "narrow_range", false));
    const float *values = call->inputs[0]->data;
    struct ndarray *result = call_output_over(call, 0, call->inputs[0]);
    for (int64_t i = 0; result && i < result->size; i++) {
        const int64_t slice = slice_of(&bounds, i);
        ((float *)result->data)[i] =
            rounded(values[i], grid, bounds.lows[slice], bounds.highs[slice], has_range, goes_up);
    }
    return result != NULL;
}

static bool differentiate_round_trip(struct op_call *call) {
    struct bounds bounds;
    if (!require_float32(call) || !call_check_same_shape(call, call->inputs[0], call->inputs[1]) ||
        !read_bounds(call, 2, &bounds))
        return false;
    const float *slopes = call->inputs[0]->data, *values = call->inputs[1]->data;
    struct ndarray *result = call_output_over(call, 0, call->inputs[0]);
    for (int64_t i = 0; result && i < result->size; i++) {
        const int64_t slice = slice_of(&bounds, i);
        ((float *)result->data)[i] = slopes[i] * (float)(values[i] >= bounds.lows[slice] &&
                                                         values[i] <= bounds.highs[slice]);
    }
    struct ndarray *zeros =
        call_zeros(call, DTYPE(FLOAT32), call->inputs[2]->rank, call->inputs[2]->dims);
    return result && call_return(call, 1, zeros) && call_return(call, 2, zeros);
}

#define ROUND_TRIP(count) \
    round_trip, .inputs = (count), .outputs = 1, .alike = FIRST_INPUTS(3), .types = TYPES_FLOAT

const struct op_family quantize_ops = {
    "Quantization",
    (const struct op[]){
        {"Dequantize", dequantize, .inputs = 3, .outputs = 1},
        {"QuantizeAndDequantizeV2", ROUND_TRIP(3)},
        {"QuantizeAndDequantizeV3", ROUND_TRIP(4)},
        {"QuantizeAndDequantizeV4", ROUND_TRIP(3)},
        {"QuantizeAndDequantizeV4Grad", differentiate_round_trip, .inputs = 4, .outputs = 3,
         .alike = ALL_INPUTS, .types = TYPES_FLOAT},
        {0},
    },
};
