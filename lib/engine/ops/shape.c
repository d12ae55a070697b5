/* Ops that tell a shape, change one, or compute on shapes. */
#include "engine/strided.h"

/* A scalar or a vector of int32 or int64. */
static bool return_numbers(struct op_call *call, size_t slot, const struct dtype *dtype, int rank,
                           const int64_t *numbers, int64_t count) {
    if (!dtype || !REQUIRE(call, dtype->number == DT_INT32 || dtype->number == DT_INT64,
                           "its result cannot be %s", dtype->name))
        return false;
    struct ndarray *result = call_output(call, slot, dtype, rank, &count);
    for (int64_t i = 0; result && i < count; i++) {
        if (dtype->number == DT_INT64)
            ((int64_t *)result->data)[i] = numbers[i];
        else if (numbers[i] <= INT32_MAX)
            ((int32_t *)result->data)[i] = (int32_t)numbers[i];
        else
            return REFUSE(call, "%" PRId64 " is too large for int32", numbers[i]);
    }
    return result != NULL;
}

static bool give_shapes(struct op_call *call) {
    const struct dtype *dtype = attr_dtype(call, "out_type", DT_INT32);
    for (size_t i = 0; i < call->input_count; i++) {
        if (!return_numbers(call, i, dtype, 1, call->inputs[i]->dims, call->inputs[i]->rank))
            return false;
    }
    return true;
}

static bool give_size(struct op_call *call) {
    return return_numbers(call, 0, attr_dtype(call, "out_type", DT_INT32), 0,
                          &call->inputs[0]->size, 1);
}

static bool give_rank(struct op_call *call) {
    return return_numbers(call, 0, DTYPE(INT32), 0, &(int64_t){call->inputs[0]->rank}, 1);
}

/* Where the new shape has zeros, those of both shapes are left out of the count. */
static bool infer_extent(struct op_call *call, const struct ndarray *array, struct extents *shape,
                         int unknown) {
    int64_t known = 1, all = 1;
    bool has_zero = false;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t extent = shape->dims[axis];
        has_zero |= !extent;
        if (!REQUIRE(call, extent != UNKNOWN || axis == unknown, "only one extent can be -1") ||
            !REQUIRE(call, !__builtin_mul_overflow(known, MAX(extent, 1), &known),
                     "the shape %s is too large", SHAPE_TEXT(shape)))
            return false;
    }
    for (int axis = 0; axis < array->rank; axis++)
        all *= MAX(array->dims[axis], has_zero);
    if (array->size && all % known)
        return REFUSE(call, "%s cannot take the shape %s", SHAPE_TEXT(array), SHAPE_TEXT(shape));
    shape->dims[unknown] = all / known;
    return true;
}

static bool return_reshaped(struct op_call *call, const struct extents *shape) {
    return call_return(call, 0, call_reshape(call, call->inputs[0], shape->rank, shape->dims));
}

static bool reshape(struct op_call *call) {
    struct extents shape;
    if (!call_extents(call, call->inputs[1], "the shape", &shape))
        return false;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == UNKNOWN && !infer_extent(call, call->inputs[0], &shape, axis))
            return false;
    }
    return return_reshaped(call, &shape);
}

static bool expand_dims(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    int64_t dims[MAX_RANK + 1];
    int added;
    if (!call_axis_in(call, call->inputs[1], array->rank + 1, &added))
        return false;
    for (int axis = 0; axis <= array->rank; axis++)
        dims[axis] = axis == added ? 1 : array->dims[axis - (axis > added)];
    return call_return(call, 0, call_reshape(call, call->inputs[0], array->rank + 1, dims));
}

static bool squeeze(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    const Pb__AttrList *listed = attr_list(call, "squeeze_dims");
    bool is_listed[MAX_RANK] = {0};
    struct extents shape;
    for (size_t i = 0; i < listed->n_i; i++) {
        int axis;
        if (!call_axis(call, listed->i[i], array->rank, &axis) ||
            !REQUIRE(call, array->dims[axis] == 1, "the extent of axis %d is not 1", axis))
            return false;
        is_listed[axis] = true;
    }
    shape.rank = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        if (listed->n_i ? !is_listed[axis] : array->dims[axis] != 1)
            shape.dims[shape.rank++] = array->dims[axis];
    }
    return return_reshaped(call, &shape);
}

static bool broadcast_to(struct op_call *call) {
    struct extents shape;
    return call_extents(call, call->inputs[1], "the shape", &shape) &&
           call_return(call, 0, call_broadcast(call, call->inputs[0], shape.rank, shape.dims));
}

static bool take_two_shapes(struct op_call *call, struct extents shapes[2], struct extents *both) {
    both->rank = 0;
    for (size_t i = 0; i < 2; i++) {
        if (!call_check_rank(call, call->inputs[i], 1, "a shape") ||
            !call_extents(call, call->inputs[i], "a shape", &shapes[i]) ||
            !call_broadcast_shape(call, both, shapes[i].rank, shapes[i].dims))
            return false;
    }
    return true;
}

static bool broadcast_shapes(struct op_call *call) {
    struct extents shapes[2], both;
    return take_two_shapes(call, shapes, &both) &&
           return_numbers(call, 0, call->inputs[0]->dtype, 1, both.dims, both.rank);
}

/* TensorFlow lists every axis of extent 1, stretched or not, unless the shapes are equal. */
static bool list_stretched_axes(struct op_call *call) {
    struct extents shapes[2], both;
    if (!take_two_shapes(call, shapes, &both))
        return false;
    const bool are_equal =
        shapes[0].rank == shapes[1].rank &&
        !memcmp(shapes[0].dims, shapes[1].dims, (size_t)both.rank * sizeof *both.dims);
    for (size_t i = 0; i < 2; i++) {
        const int added = both.rank - shapes[i].rank;
        int64_t axes[MAX_RANK], count = 0;
        for (int axis = 0; !are_equal && axis < both.rank; axis++) {
            if (axis < added || shapes[i].dims[axis - added] == 1)
                axes[count++] = axis;
        }
        if (!return_numbers(call, i, call->inputs[0]->dtype, 1, axes, count))
            return false;
    }
    return true;
}

static bool give_concat_offsets(struct op_call *call) {
    struct extents first, shape;
    int64_t given, corner[MAX_RANK];
    int joined;
    if (!call_integer(call, call->inputs[0], "the axis", &given) ||
        !call_extents(call, call->inputs[1], "a shape", &first) ||
        !call_axis(call, given, first.rank, &joined))
        return false;
    memset(corner, 0, (size_t)first.rank * sizeof *corner);
    for (size_t i = 1; i < call->input_count; i++) {
        if (!call_extents(call, call->inputs[i], "a shape", &shape))
            return false;
        bool fits = shape.rank == first.rank;
        for (int axis = 0; fits && axis < first.rank; axis++)
            fits = axis == joined || shape.dims[axis] == first.dims[axis];
        if (!REQUIRE(call, fits, "%s and %s cannot be joined along axis %d", SHAPE_TEXT(&first),
                     SHAPE_TEXT(&shape), joined) ||
            !return_numbers(call, i - 1, call->inputs[1]->dtype, 1, corner, first.rank))
            return false;
        corner[joined] += shape.dims[joined];
    }
    return true;
}

static bool invert_permutation(struct op_call *call) {
    struct ndarray *given = call->inputs[0];
    const int64_t *order = call_integers(call, given, "the permutation");
    int64_t *inverse = order ? call_scratch(call, given->size, sizeof *inverse) : NULL;
    if (!inverse || !call_check_rank(call, given, 1, "the permutation"))
        return false;
    for (int64_t i = 0; i < given->size; i++)
        inverse[i] = UNKNOWN;
    for (int64_t i = 0; i < given->size; i++) {
        if (order[i] < 0 || order[i] >= given->size || inverse[order[i]] != UNKNOWN)
            return REFUSE(call, "%" PRId64 " is out of range or repeated", order[i]);
        inverse[order[i]] = i;
    }
    return return_numbers(call, 0, given->dtype, 1, inverse, given->size);
}

static bool unravel_index(struct op_call *call) {
    struct ndarray *given = call->inputs[0];
    const int64_t *indices = call_integers(call, given, "the indices");
    struct extents shape;
    if (!indices || !REQUIRE(call, given->rank <= 1, "the indices must be a scalar or a vector") ||
        !call_extents(call, call->inputs[1], "the shape", &shape))
        return false;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] <= 0)
            return REFUSE(call, "the extents must be positive");
    }
    struct ndarray *result =
        call_array(call, DTYPE(INT64), given->rank + 1, (int64_t[]){shape.rank, given->size});
    for (int64_t i = 0; result && i < given->size; i++) {
        int64_t rest = indices[i];
        for (int axis = shape.rank; axis--; rest /= shape.dims[axis])
            ((int64_t *)result->data)[axis * given->size + i] = rest % shape.dims[axis];
        if (rest > 0)
            return REFUSE(call, "the index %" PRId64 " is outside %s", indices[i],
                          SHAPE_TEXT(&shape));
    }
    return call_return_as(call, 0, result, given->dtype);
}

enum { LONGEST_FORMAT = 5 };

struct formats {
    const char *source;
    int64_t count, places[LONGEST_FORMAT]; /* of each of its letters in the other format */
};

static bool take_formats(struct op_call *call, struct formats *formats) {
    const char *source = attr_text(call, "src_format", "NHWC");
    const char *target = attr_text(call, "dst_format", "NCHW");
    const size_t count = strlen(source);
    bool fits = (count == 4 || count == LONGEST_FORMAT) && strlen(target) == count;
    *formats = (struct formats){source, (int64_t)count, {0}};
    for (size_t i = 0; fits && i < count; i++) {
        const char *place = strchr(target, source[i]);
        fits = place && !strchr(source + i + 1, source[i]);
        formats->places[i] = place ? place - target : 0;
    }
    return REQUIRE(call, fits, "its formats must be two orders of the same 4 or 5 letters");
}

static bool map_format_axes(struct op_call *call) {
    struct ndarray *axes = call_writable(call, call_cast(call, call->inputs[0], DTYPE(INT64)));
    struct formats formats;
    if (!axes || !take_formats(call, &formats))
        return false;
    for (int64_t *each = axes->data, i = 0; i < axes->size; i++) {
        int axis;
        if (!call_axis(call, each[i], (int)formats.count, &axis))
            return false;
        each[i] = formats.places[axis];
    }
    return call_return_as(call, 0, axes, call->inputs[0]->dtype);
}

/* A vector that is two short of its format has no batch and no channels. */
static bool permute_by_format(struct op_call *call) {
    const struct ndarray *given = call->inputs[0];
    struct formats formats;
    if (!take_formats(call, &formats) ||
        !REQUIRE(call, given->rank == 1 || (given->rank == 2 && given->dims[1] == 2),
                 "its input must be a vector, or a matrix of 2 columns"))
        return false;
    int64_t places[LONGEST_FORMAT], count = 0;
    for (int64_t i = 0; i < formats.count; i++) {
        if (given->dims[0] == formats.count || !strchr("NC", formats.source[i]))
            places[count++] = formats.places[i];
    }
    if (!REQUIRE(call, count == given->dims[0], "its input does not fit the format"))
        return false;
    struct ndarray *result = call_output(call, 0, given->dtype, given->rank, given->dims);
    const int64_t bytes = ndarray_span(given, 1, given->rank) * given->dtype->width;
    for (int64_t i = 0; result && i < count; i++) {
        int64_t place = 0;
        for (int64_t other = 0; other < count; other++)
            place += places[other] < places[i];
        memcpy((char *)result->data + place * bytes, (char *)given->data + i * bytes,
               (size_t)bytes);
    }
    return result != NULL;
}

#define ON_INTEGERS .alike = ALL_INPUTS, .types = TYPES_SIGNED

const struct op_family shape_ops = {
    "Shapes",
    (const struct op[]){
        {"BroadcastArgs", broadcast_shapes, .inputs = 2, .outputs = 1, ON_INTEGERS},
        {"BroadcastGradientArgs", list_stretched_axes, .inputs = 2, .outputs = 2, ON_INTEGERS},
        {"BroadcastTo", broadcast_to, .inputs = 2, .outputs = 1},
        {"ConcatOffset", give_concat_offsets, .inputs = 2, .outputs = 1, .output_attr = "N",
         .is_variadic = true},
        {"DataFormatDimMap", map_format_axes, .inputs = 1, .outputs = 1, ON_INTEGERS},
        {"DataFormatVecPermute", permute_by_format, .inputs = 1, .outputs = 1, ON_INTEGERS},
        {"ExpandDims", expand_dims, .inputs = 2, .outputs = 1},
        {"InvertPermutation", invert_permutation, .inputs = 1, .outputs = 1, ON_INTEGERS},
        {"Rank", give_rank, .inputs = 1, .outputs = 1},
        {"Reshape", reshape, .inputs = 2, .outputs = 1},
        {"Shape", give_shapes, .inputs = 1, .outputs = 1},
        {"ShapeN", give_shapes, .inputs = 1, .outputs = 1, .output_attr = "N", .is_variadic = true},
        {"Size", give_size, .inputs = 1, .outputs = 1},
        {"Squeeze", squeeze, .inputs = 1, .outputs = 1},
        {"UnravelIndex", unravel_index, .inputs = 2, .outputs = 1, ON_INTEGERS},
        {0},
    },
};
