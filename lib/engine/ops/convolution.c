/* The convolutions and their gradients, from their attributes to a convolver. */
#include "engine/ops/convolver.h"
#include "engine/ops/morphology.h"

/* A form is a goal and some of these. */
enum {
    GOAL_BITS = 3,
    OF_VOLUMES = 1 << 2,
    DEPTHWISE = 1 << 3,
    TAKES_SHAPE = 1 << 4, /* in place of the tensor whose gradient it finds */
};

static bool take_geometry(struct op_call *call, struct sliding *sliding,
                          const struct extents *input, const struct extents *filter) {
    if (!sliding_begin(call, sliding, filter->rank, input))
        return false;
    for (int axis = 0; axis < filter->rank - 2; axis++)
        sliding->taps[SPATIAL_AXES + 2 - filter->rank + axis] = filter->dims[axis];
    return sliding_take_attr(call, sliding, "strides", sliding->strides) &&
           (!attr_list(call, "dilations")->n_i ||
            sliding_take_attr(call, sliding, "dilations", sliding->dilations)) &&
           sliding_finish(call, sliding);
}

static bool take_groups(struct op_call *call, struct convolver *convolver,
                        const struct extents *filter) {
    const int64_t channels = convolver->sliding.channels;
    const int64_t inputs = filter->dims[filter->rank - 2], outputs = filter->dims[filter->rank - 1];
    const bool is_depthwise = call->op->form & DEPTHWISE;
    if (is_depthwise ? channels != inputs : !inputs || !channels || channels % inputs)
        return REFUSE(call, "the input has %" PRId64 " channels, and the filter is for %" PRId64,
                      channels, inputs);
    convolver->group_inputs = is_depthwise ? 1 : inputs;
    convolver->groups = channels / convolver->group_inputs;
    convolver->group_outputs = is_depthwise ? outputs : outputs / convolver->groups;
    return REQUIRE(call, is_depthwise || outputs % convolver->groups == 0,
                   "%" PRId64 " filters cannot be shared among %" PRId64 " groups", outputs,
                   convolver->groups);
}

/* No element of the result has more terms than the smaller factor has elements. */
static bool check_integers(struct op_call *call, const struct ndarray *a, const struct ndarray *b) {
    return sliding_check_exact(call, sliding_magnitude(a) * sliding_magnitude(b) *
                                         (double)MIN(a->size, b->size));
}

/* `input` is the first input, perhaps reshaped. Only its shape counts if it is the goal. */
static struct ndarray *convolve(struct op_call *call, struct ndarray *input,
                                const struct extents *input_shape,
                                const struct extents *filter_shape) {
    const enum convolver_goal goal = call->op->form & GOAL_BITS;
    struct ndarray *filter = call->inputs[1],
                   *output = goal == FIND_OUTPUT ? NULL : call->inputs[2];
    const struct dtype *given = (output ? output : filter)->dtype, *dtype = sliding_dtype(given);
    struct convolver convolver = {.goal = goal, .dtype = dtype};
    const struct sliding *sliding = &convolver.sliding;
    if (!take_geometry(call, &convolver.sliding, input_shape, filter_shape) ||
        !take_groups(call, &convolver, filter_shape))
        return NULL;
    const int64_t outputs = convolver_outputs(&convolver);
    output = output ? sliding_import(call, sliding, output, sliding->out, outputs)
                    : sliding_array(call, sliding, dtype, sliding->out, outputs);
    input = goal == FIND_INPUT
                ? sliding_array(call, sliding, dtype, sliding->in, sliding->channels)
                : sliding_import(call, sliding, input, sliding->in, sliding->channels);
    filter = goal == FIND_FILTER ? call_array(call, dtype, filter_shape->rank, filter_shape->dims)
                                 : call_cast(call, filter, dtype);
    if (!output || !input || !filter ||
        (given->class != CLASS_FLOAT && !check_integers(call, goal == FIND_INPUT ? output : input,
                                                        goal == FIND_FILTER ? output : filter)))
        return NULL;
    struct ndarray *result = goal == FIND_OUTPUT ? output : goal == FIND_INPUT ? input : filter;
    convolver.input = input->data;
    convolver.filter = filter->data;
    convolver.output = output->data;
    if (!input->size || !filter->size || !output->size)
        memset(result->data, 0, ndarray_bytes(result));
    else if (!convolver_run(call, &convolver))
        return NULL;
    return goal == FIND_FILTER ? call_cast(call, result, given)
                               : sliding_export(call, sliding, result, given);
}

/* The shape of a batch of images may be given as just their height and width. */
static void complete_shape(struct op_call *call, struct extents *shape) {
    const struct ndarray *filter = call->inputs[1], *output = call->inputs[2];
    if (shape->rank != 2 || filter->rank != 4 || output->rank != 4)
        return;
    const bool is_first = !strcmp(attr_text(call, "data_format", ""), "NCHW");
    memmove(shape->dims + 1 + is_first, shape->dims, 2 * sizeof *shape->dims);
    shape->dims[0] = output->dims[0];
    shape->dims[is_first ? 1 : 3] = filter->dims[2];
    shape->rank = 4;
}

static bool convolve_fixed_rank(struct op_call *call) {
    const int form = call->op->form, rank = form & OF_VOLUMES ? 5 : 4;
    const bool lists_input = form & TAKES_SHAPE && (form & GOAL_BITS) == FIND_INPUT;
    struct extents input, filter;
    if (!sliding_shape(call, 0, lists_input, &input) ||
        !sliding_shape(call, 1, form & TAKES_SHAPE && !lists_input, &filter))
        return false;
    if (lists_input)
        complete_shape(call, &input);
    return REQUIRE(call, filter.rank == rank, "the filter must have %d axes, not the shape %s",
                   rank, SHAPE_TEXT(&filter)) &&
           call_return(call, 0, convolve(call, call->inputs[0], &input, &filter));
}

/* Conv has one to three spatial axes, and any number for the batch. */
static bool convolve_any_rank(struct op_call *call) {
    struct ndarray *input = call->inputs[0], *filter = call->inputs[1];
    const int64_t batch_dims = attr_int(call, "batch_dims", 1);
    const int inner = filter->rank - 1, outer = input->rank - inner;
    if (!REQUIRE(call, inner >= 2 && inner <= SPATIAL_AXES + 1,
                 "the filter must have 3 to 5 axes") ||
        !REQUIRE(call, outer >= 0 && outer == batch_dims,
                 "the input must have %" PRId64 " axes for the batch and %d more", batch_dims,
                 inner))
        return false;
    struct extents shape = {filter->rank, {ndarray_span(input, 0, outer)}}, filter_shape;
    extents_copy(&filter_shape, filter);
    memcpy(shape.dims + 1, input->dims + outer, (size_t)inner * sizeof *shape.dims);
    struct ndarray *flat = call_reshape(call, input, shape.rank, shape.dims);
    struct ndarray *output = flat ? convolve(call, flat, &shape, &filter_shape) : NULL;
    if (!output)
        return false;
    extents_copy(&shape, input);
    memcpy(shape.dims + outer, output->dims + 1, (size_t)inner * sizeof *shape.dims);
    return call_return(call, 0, call_reshape(call, output, shape.rank, shape.dims));
}

static bool extract_patches(struct op_call *call) {
    const struct ndarray *input = call->inputs[0];
    const bool has_volumes = call->op->form & OF_VOLUMES;
    struct convolver convolver = {.dtype = input->dtype, .groups = 1, .input = input->data};
    struct sliding *sliding = &convolver.sliding;
    struct extents shape;
    extents_copy(&shape, input);
    if (!sliding_begin(call, sliding, has_volumes ? 5 : 4, &shape) ||
        !sliding_take_attr(call, sliding, "ksizes", sliding->taps) ||
        !sliding_take_attr(call, sliding, "strides", sliding->strides) ||
        !(has_volumes || sliding_take_attr(call, sliding, "rates", sliding->dilations)) ||
        !sliding_finish(call, sliding))
        return false;
    int64_t size = convolver.group_inputs = sliding->channels;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        if (__builtin_mul_overflow(size, sliding->taps[axis], &size))
            return REFUSE(call, "the patches are too large");
    }
    struct ndarray *output = sliding_array(call, sliding, input->dtype, sliding->out, size);
    if (output && output->size)
        convolver_gather(&convolver, 0, 0, output->size / size, output->data);
    return call_return(call, 0, output);
}

#define ON(count, which) .inputs = (count), .outputs = 1, .alike = (which), .types = TYPES_REAL
#define ALIKE(count) ON(count, ALL_INPUTS)
#define TO_INPUT(flags) ON(3, ~INPUT(0)), .form = FIND_INPUT | TAKES_SHAPE | (flags)
#define TO_FILTER(flags) ON(3, ~INPUT(1)), .form = FIND_FILTER | TAKES_SHAPE | (flags)

const struct op_family convolution_ops = {
    "Convolution",
    (const struct op[]){
        {"Conv", convolve_any_rank, ALIKE(2)},
        {"Conv2D", convolve_fixed_rank, ALIKE(2)},
        {"Conv2DBackpropFilter", convolve_fixed_rank, TO_FILTER(0)},
        {"Conv2DBackpropFilterV2", convolve_fixed_rank, ALIKE(3), .form = FIND_FILTER},
        {"Conv2DBackpropInput", convolve_fixed_rank, TO_INPUT(0)},
        {"Conv2DBackpropInputV2", convolve_fixed_rank, ALIKE(3), .form = FIND_INPUT},
        {"Conv3D", convolve_fixed_rank, ALIKE(2), .form = OF_VOLUMES},
        {"Conv3DBackpropFilterV2", convolve_fixed_rank, TO_FILTER(OF_VOLUMES)},
        {"Conv3DBackpropInputV2", convolve_fixed_rank, TO_INPUT(OF_VOLUMES)},
        {"DepthwiseConv2dNative", convolve_fixed_rank, ALIKE(2), .form = DEPTHWISE},
        {"DepthwiseConv2dNativeBackpropFilter", convolve_fixed_rank, TO_FILTER(DEPTHWISE)},
        {"DepthwiseConv2dNativeBackpropInput", convolve_fixed_rank, TO_INPUT(DEPTHWISE)},
        {"Dilation2D", morphology_dilate, ALIKE(2), .form = FIND_OUTPUT},
        {"Dilation2DBackpropFilter", morphology_dilate, ALIKE(3), .form = FIND_FILTER},
        {"Dilation2DBackpropInput", morphology_dilate, ALIKE(3), .form = FIND_INPUT},
        {"ExtractImagePatches", extract_patches, .inputs = 1, .outputs = 1},
        {"ExtractVolumePatches", extract_patches, .inputs = 1, .outputs = 1, .form = OF_VOLUMES},
        {0},
    },
};
