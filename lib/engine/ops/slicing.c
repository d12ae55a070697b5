/* Reading and writing slices. */
#include "engine/ops/slicing.h"

#include "engine/ops/indexing.h"

/* The elements of an array that a slice names. */
struct slice {
    struct strides strides;
    struct extents shape;
};

static bool may_share(const struct ndarray *array, int64_t first, int64_t count) {
    if (count == array->size || ndarray_is_sole(array))
        return true;
    if (array->rank == 1)
        return slicing_is_aligned(array, first) && slicing_is_aligned(array, count);
    const int64_t row = ndarray_span(array, 1, array->rank);
    return slicing_is_aligned(array, row) && first % row == 0 && count % row == 0;
}

static bool return_slice(struct op_call *call, const struct slice *slice) {
    struct ndarray *array = call->inputs[0];
    const struct extents *shape = &slice->shape;
    const int64_t first = slice->strides.first;
    int64_t size = 1;
    bool is_dense = true;
    for (int axis = shape->rank; axis--; size *= shape->dims[axis])
        is_dense &= shape->dims[axis] == 1 || slice->strides.steps[axis] == size;
    return call_return(call, 0,
                       size && is_dense && may_share(array, first, size)
                           ? call_view(call, array, first, shape->rank, shape->dims)
                           : call_pick(call, array, &slice->strides, shape->rank, shape->dims));
}

static bool take_box(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    struct extents corner;
    struct slice slice;
    if (!call_extents(call, call->inputs[1], "the start", &corner) ||
        !call_extents(call, call->inputs[2], "the size", &slice.shape) ||
        !REQUIRE(call, corner.rank == array->rank && slice.shape.rank == array->rank,
                 "the start and the size must be vectors of %d", array->rank))
        return false;
    strides_of(&slice.strides, array->rank, array->dims);
    for (int axis = 0; axis < array->rank; axis++) {
        const int64_t start = corner.dims[axis], left = array->dims[axis] - start;
        const int64_t size = slice.shape.dims[axis] == UNKNOWN ? left : slice.shape.dims[axis];
        if (start < 0 || size < 0 || size > left)
            return REFUSE(call, "%" PRId64 " elements from %" PRId64 " do not fit in axis %d",
                          slice.shape.dims[axis], start, axis);
        slice.shape.dims[axis] = size;
        slice.strides.first += start * slice.strides.steps[axis];
    }
    return return_slice(call, &slice);
}

/* What stands between the brackets in Python. A mask has a bit for each entry. */
struct subscript {
    struct extents begin, end, step;
    uint64_t open_begins, open_ends, ellipses, new_axes, indices;
};

static bool has_bit(uint64_t mask, int entry) {
    return entry < 64 && mask >> entry & 1;
}

static bool take_subscript(struct op_call *call, struct subscript *subscript) {
    subscript->open_begins = (uint64_t)attr_int(call, "begin_mask", 0);
    subscript->open_ends = (uint64_t)attr_int(call, "end_mask", 0);
    subscript->ellipses = (uint64_t)attr_int(call, "ellipsis_mask", 0);
    subscript->new_axes = (uint64_t)attr_int(call, "new_axis_mask", 0) & ~subscript->ellipses;
    subscript->indices = (uint64_t)attr_int(call, "shrink_axis_mask", 0);
    return call_extents(call, call->inputs[1], "the start", &subscript->begin) &&
           call_extents(call, call->inputs[2], "the end", &subscript->end) &&
           call_extents(call, call->inputs[3], "the strides", &subscript->step) &&
           REQUIRE(call,
                   subscript->begin.rank == subscript->step.rank &&
                       subscript->end.rank == subscript->step.rank,
                   "the start, the end and the strides must have one length") &&
           REQUIRE(call, !(subscript->ellipses & (subscript->ellipses - 1)),
                   "a slice can have only one ellipsis");
}

static bool add_axis(struct op_call *call, struct slice *slice, int64_t extent, int64_t step) {
    if (slice->shape.rank == MAX_RANK)
        return REFUSE(call, "a tensor cannot have more than %d axes", MAX_RANK);
    slice->strides.steps[slice->shape.rank] = step;
    slice->shape.dims[slice->shape.rank++] = extent;
    return true;
}

/* A slice that runs backwards may end before the first element, and starts at most at the last. */
static int64_t clip_bound(int64_t bound, int64_t extent, bool is_backwards) {
    bound += bound < 0 ? extent : 0;
    return MAX(MIN(bound, extent - is_backwards), -is_backwards);
}

static bool apply_entry(struct op_call *call, const struct subscript *subscript, int entry,
                        int64_t extent, int64_t pitch, struct slice *slice) {
    const int64_t step = subscript->step.dims[entry];
    int64_t begin = subscript->begin.dims[entry], end = subscript->end.dims[entry];
    if (!REQUIRE(call, step, "a stride cannot be 0"))
        return false;
    if (has_bit(subscript->indices, entry)) {
        slice->strides.first += (begin < 0 ? begin + extent : begin) * pitch;
        return REQUIRE(call, step > 0, "an index cannot have a negative stride") &&
               REQUIRE(call, begin >= -extent && begin < extent,
                       "the index %" PRId64 " is outside an axis of %" PRId64, begin, extent);
    }
    if (has_bit(subscript->open_begins, entry))
        begin = step > 0 ? 0 : INT64_MAX;
    if (has_bit(subscript->open_ends, entry))
        end = step > 0 ? INT64_MAX : INT64_MIN;
    begin = clip_bound(begin, extent, step < 0);
    end = clip_bound(end, extent, step < 0);
    const bool is_empty = step > 0 ? end <= begin : end >= begin;
    const int64_t count = is_empty ? 0 : (end - begin + (step > 0 ? -1 : 1)) / step + 1;
    slice->strides.first += begin * pitch;
    return add_axis(call, slice, count, count > 1 ? step * pitch : 0);
}

static bool find_slice(struct op_call *call, const struct ndarray *array, struct slice *slice) {
    struct subscript subscript;
    struct strides own;
    if (!array || !take_subscript(call, &subscript))
        return false;
    int unnamed = array->rank, axis = 0;
    for (int entry = 0; entry < subscript.step.rank; entry++)
        unnamed -= !has_bit(subscript.ellipses | subscript.new_axes, entry);
    bool ok = REQUIRE(call, unnamed >= 0, "the slice has more axes than %s", SHAPE_TEXT(array));
    strides_of(&own, array->rank, array->dims);
    slice->strides.first = 0;
    slice->shape.rank = 0;
    /* One more round takes the axes that are left, if there was no ellipsis. */
    for (int entry = 0; ok && entry <= subscript.step.rank; entry++) {
        if (entry == subscript.step.rank || has_bit(subscript.ellipses, entry)) {
            for (; ok && unnamed; unnamed--, axis++)
                ok = add_axis(call, slice, array->dims[axis], own.steps[axis]);
        } else if (has_bit(subscript.new_axes, entry)) {
            ok = add_axis(call, slice, 1, 0);
        } else {
            ok = apply_entry(call, &subscript, entry, array->dims[axis], own.steps[axis], slice);
            axis++;
        }
    }
    return ok;
}

static bool take_slice(struct op_call *call) {
    struct slice slice;
    return find_slice(call, call->inputs[0], &slice) && return_slice(call, &slice);
}

static void write_slice(struct op_call *call, struct ndarray *target, const struct slice *slice,
                        const struct ndarray *value) {
    struct strides from;
    strides_of(&from, value->rank, value->dims);
    call_copy_strided(call, target, &slice->strides, value, &from, value->rank, value->dims);
}

static bool spread_gradient(struct op_call *call) {
    const struct ndarray *gradient = call->inputs[4];
    struct extents shape;
    struct slice slice;
    if (!call_extents(call, call->inputs[0], "the shape", &shape))
        return false;
    struct ndarray *result = call_zeros(call, gradient->dtype, shape.rank, shape.dims);
    if (!find_slice(call, result, &slice) ||
        !REQUIRE(call, extents_allow(&slice.shape, gradient), "the gradient must have the shape %s",
                 SHAPE_TEXT(&slice.shape)))
        return false;
    write_slice(call, result, &slice, gradient);
    return call_return(call, 0, result);
}

/* The target holds the value's cells in place of the slice's, which last until the kernel ends. */
static bool exchange_cells(struct op_call *call, const struct ndarray *target,
                           const struct slice *slice, const struct ndarray *value) {
    struct ndarray *old = call_pick(call, target, &slice->strides, value->rank, value->dims);
    if (!old)
        return false;
    ndarray_seal(old);
    for (int64_t i = 0; i < old->size; i++) {
        hold(((struct cell *)value->data)[i].object);
        drop(((struct cell *)old->data)[i].object);
    }
    return true;
}

static bool assign_slice(struct op_call *call) {
    struct ndarray *subject = indexing_subject(call), *value = call->inputs[4];
    struct slice slice;
    if (!find_slice(call, subject, &slice) || !call_check_same_dtype(call, subject, value))
        return false;
    int spare = 0;
    while (value->rank - spare > slice.shape.rank && value->dims[spare] == 1)
        spare++;
    value =
        call_broadcast(call, call_reshape(call, value, value->rank - spare, value->dims + spare),
                       slice.shape.rank, slice.shape.dims);
    struct ndarray *target = value ? indexing_target(call, &value) : NULL;
    if (!target || (indexing_holds_cells(target) && !exchange_cells(call, target, &slice, value)))
        return false;
    write_slice(call, target, &slice, value);
    return true;
}

#define ON_VARIABLE .references = INPUT(0), .has_effect = true
#define ON_LIST .outputs = 1, .is_variadic = true

const struct op_family slicing_ops = {
    "Slicing and joining",
    (const struct op[]){
        {"Concat", slicing_concat, .inputs = 2, ON_LIST, .form = AXIS_FIRST},
        {"ConcatV2", slicing_concat, .inputs = 2, ON_LIST, .form = AXIS_LAST},
        {"Pack", slicing_pack, .inputs = 1, ON_LIST, .alike = ALL_INPUTS},
        {"ResourceStridedSliceAssign", assign_slice, .inputs = 5, ON_VARIABLE},
        {"Slice", take_box, .inputs = 3, .outputs = 1},
        {"Split", slicing_split_evenly, .inputs = 2, .outputs = 1, .output_attr = "num_split"},
        {"SplitV", slicing_split_by_sizes, .inputs = 3, .outputs = 1, .output_attr = "num_split"},
        {"StridedSlice", take_slice, .inputs = 4, .outputs = 1},
        {"StridedSliceAssign", assign_slice, .inputs = 5, .outputs = 1, ON_VARIABLE},
        {"StridedSliceGrad", spread_gradient, .inputs = 5, .outputs = 1},
        {"TensorStridedSliceUpdate", assign_slice, .inputs = 5, .outputs = 1},
        {"Unpack", slicing_unpack, .inputs = 1, .outputs = 1, .output_attr = "num"},
        {0},
    },
};
