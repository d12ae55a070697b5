/* Chooses the method for a convolution, and shares its pixels among threads. */
#include "engine/ops/convolver.h"

#include <math.h>

#include "engine/strided.h"

struct division {
    const struct convolver *convolver;
    int64_t pixels, part_size;
    char *scratch, *sums; /* the filter's gradient from each part but the first */
    size_t scratch_bytes, filter_bytes;
};

static void run_part(void *context, int64_t part, unsigned thread) {
    const struct division *division = context;
    struct convolver convolver = *division->convolver;
    const struct sliding *sliding = &convolver.sliding;
    const int64_t first = part * division->part_size;
    const int64_t end = MIN(first + division->part_size, division->pixels);
    if (convolver.goal == FIND_FILTER) {
        if (part)
            convolver.filter = division->sums + (size_t)(part - 1) * division->filter_bytes;
        memset(convolver.filter, 0, division->filter_bytes);
    } else if (convolver.goal == FIND_INPUT) {
        const int64_t bytes = volume_of(sliding->in) * sliding->channels * convolver.dtype->width;
        const int64_t image = volume_of(sliding->out);
        memset(convolver.input + first / image * bytes, 0, (size_t)((end - first) / image * bytes));
    }
    convolver.method(&convolver, first, end, division->scratch + thread * division->scratch_bytes);
}

/* With strides of 1, the input's gradient is a convolution of the output's, by a mirrored filter.
 */
static struct convolver mirror_of(const struct convolver *convolver) {
    const struct sliding *sliding = &convolver->sliding;
    struct convolver mirror = *convolver;
    mirror.goal = FIND_OUTPUT;
    mirror.input = convolver->output;
    mirror.output = convolver->input;
    mirror.group_inputs = convolver->group_outputs;
    mirror.group_outputs = convolver->group_inputs;
    mirror.sliding.channels = convolver_outputs(convolver);
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        mirror.sliding.in[axis] = sliding->out[axis];
        mirror.sliding.out[axis] = sliding->in[axis];
        mirror.sliding.before[axis] =
            (sliding->taps[axis] - 1) * sliding->dilations[axis] - sliding->before[axis];
    }
    return mirror;
}

static bool can_mirror(const struct convolver *convolver, const struct convolver *mirror) {
    const struct sliding *sliding = &convolver->sliding;
    const int64_t size = convolver_patch_size(convolver) * convolver_outputs(convolver);
    /* With few channels in the input and many in the output, most of each block would be wasted. */
    bool can = volume_of(sliding->in) <= 2 * volume_of(sliding->out) &&
               convolver->group_outputs <= 8 * convolver->group_inputs;
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        can &= sliding->strides[axis] == 1;
    can = can && convolver_suits_direct(mirror);
    /* The mirror has padding, whose zeros would make NaN of an infinity. */
    for (int64_t i = 0; can && i < size; i++)
        can = isfinite(((const float *)convolver->filter)[i]);
    return can;
}

static bool mirror_filter(struct op_call *call, struct convolver *mirror) {
    const int64_t rows = mirror->group_inputs, columns = mirror->group_outputs;
    const int64_t dims[] = {volume_of(mirror->sliding.taps), rows, columns};
    const struct strides from = {(dims[0] - 1) * rows * columns, {-rows * columns, 1, rows}};
    const struct ndarray *filter = call_array(call, mirror->dtype, 3, dims);
    struct strides to;
    if (!filter)
        return false;
    strides_of(&to, 3, dims);
    copy_strided(filter->data, &to, mirror->filter, &from, 3, dims, mirror->dtype->width);
    mirror->filter = filter->data;
    return true;
}

static bool choose_method(struct op_call *call, struct convolver *convolver) {
    if (convolver->groups > 1 && convolver->group_inputs == 1) {
        convolver_use_depthwise(convolver);
        return true;
    }
    if (convolver->goal != FIND_INPUT)
        return convolver_suits_direct(convolver) ? convolver_use_direct(call, convolver)
                                                 : convolver_use_patches(call, convolver);
    const struct convolver mirror = mirror_of(convolver);
    if (!can_mirror(convolver, &mirror))
        return convolver_use_patches(call, convolver);
    *convolver = mirror;
    return mirror_filter(call, convolver) && convolver_use_direct(call, convolver);
}

bool convolver_run(struct op_call *call, struct convolver *convolver) {
    enum { CACHE_LINE = 64, MOST_SUMS = 16, MOST_SUM_ELEMENTS = 1 << 22 };
    if (!choose_method(call, convolver))
        return false;
    const struct sliding *sliding = &convolver->sliding;
    const int64_t width = convolver->dtype->width;
    const int64_t filter_size = convolver_patch_size(convolver) * convolver_outputs(convolver);
    struct division division = {
        .convolver = convolver,
        .pixels = sliding->batch * volume_of(sliding->out),
        .part_size = sliding_part_size(sliding, filter_size, convolver->goal == FIND_INPUT),
        .scratch_bytes =
            (size_t)divide_up(convolver->scratch_size * width, CACHE_LINE) * CACHE_LINE,
        .filter_bytes = (size_t)(filter_size * width)};
    int64_t sums = 0;
    if (convolver->goal == FIND_FILTER) {
        const int64_t most = MIN(MOST_SUM_ELEMENTS / filter_size + 1, MOST_SUMS);
        division.part_size *= divide_up(divide_up(division.pixels, division.part_size), most);
        sums = divide_up(division.pixels, division.part_size) - 1;
    }
    const int64_t parts = divide_up(division.pixels, division.part_size);
    division.scratch = call_scratch(call, call->runtime->threads, division.scratch_bytes);
    division.sums = division.scratch ? call_scratch(call, sums, division.filter_bytes) : NULL;
    if (!division.sums)
        return false;
    call_parallel(call, parts, run_part, &division);
    WITH_FLOAT(convolver->dtype, {
        number *total = (number *)convolver->filter;
        const number *sum = (const number *)division.sums;
        for (; sums--; sum += filter_size) {
            for (int64_t i = 0; i < filter_size; i++)
                total[i] += sum[i];
        }
    });
    return true;
}
