/* Joining tensors along an axis, and cutting them apart. */
#include "engine/ops/slicing.h"

enum { CACHED_BYTES = 1 << 14, PART_BYTES = 1 << 18 };

/* Each row of the whole is a row of every piece, side by side. */
struct joint {
    struct ndarray *whole, **pieces;
    size_t count;
    int64_t rows;
    bool is_cut;
};

static int64_t row_bytes(const struct joint *joint, const struct ndarray *array) {
    return (int64_t)ndarray_bytes(array) / joint->rows;
}

/* A few rows at a time, so that those of the whole stay in the cache from one piece to the next. */
static void move_rows(const struct joint *joint, int64_t first, int64_t end) {
    const int64_t pitch = row_bytes(joint, joint->whole), step = MAX(CACHED_BYTES / pitch, 16);
    for (int64_t row = first; row < end; row += step) {
        const int64_t rows = MIN(step, end - row);
        char *whole = (char *)joint->whole->data + row * pitch;
        for (size_t i = 0; i < joint->count; i++) {
            const int64_t bytes = row_bytes(joint, joint->pieces[i]);
            char *piece = (char *)joint->pieces[i]->data + row * bytes;
            if (joint->is_cut)
                copy_spaced_rows(piece, bytes, whole, pitch, rows, bytes);
            else
                copy_spaced_rows(whole, pitch, piece, bytes, rows, bytes);
            whole += bytes;
        }
    }
}

static int64_t rows_in_part(const struct joint *joint) {
    return PART_BYTES / row_bytes(joint, joint->whole) + 1;
}

static void move_part(void *context, int64_t part, unsigned thread) {
    const struct joint *joint = context;
    const int64_t rows = rows_in_part(joint);
    (void)thread;
    move_rows(joint, part * rows, MIN((part + 1) * rows, joint->rows));
}

static void move_pieces(struct op_call *call, struct joint joint, int axis) {
    joint.rows = ndarray_span(joint.whole, 0, axis);
    if (ndarray_bytes(joint.whole) > PART_BYTES)
        call_parallel(call, (joint.rows - 1) / rows_in_part(&joint) + 1, move_part, &joint);
    else if (joint.whole->size)
        move_rows(&joint, 0, joint.rows);
}

static bool join(struct op_call *call, struct ndarray **pieces, size_t count, int axis, int rank,
                 const int64_t *dims) {
    struct ndarray *whole = call_output(call, 0, pieces[0]->dtype, rank, dims);
    if (whole)
        move_pieces(call, (struct joint){.whole = whole, .pieces = pieces, .count = count}, axis);
    return whole != NULL;
}

bool slicing_concat(struct op_call *call) {
    const size_t count = call->input_count - 1;
    const bool is_axis_first = call->op->form == AXIS_FIRST;
    struct ndarray **pieces = call->inputs + is_axis_first;
    struct extents shape;
    int joined;
    extents_copy(&shape, pieces[0]);
    if (!call_axis_in(call, call->inputs[is_axis_first ? 0 : count], shape.rank, &joined))
        return false;
    for (size_t i = 1; i < count; i++) {
        bool fits = pieces[i]->rank == shape.rank && pieces[i]->dtype == pieces[0]->dtype;
        for (int axis = 0; fits && axis < shape.rank; axis++)
            fits = axis == joined || pieces[i]->dims[axis] == shape.dims[axis];
        if (!fits || __builtin_add_overflow(shape.dims[joined], pieces[i]->dims[joined],
                                            &shape.dims[joined]))
            return REFUSE(call, "%s %s and %s %s cannot be joined along axis %d",
                          pieces[0]->dtype->name, SHAPE_TEXT(pieces[0]), pieces[i]->dtype->name,
                          SHAPE_TEXT(pieces[i]), joined);
    }
    return join(call, pieces, count, joined, shape.rank, shape.dims);
}

bool slicing_pack(struct op_call *call) {
    struct ndarray *first = call->inputs[0];
    int64_t dims[MAX_RANK + 1];
    int added;
    if (!call_axis(call, attr_int(call, "axis", 0), first->rank + 1, &added))
        return false;
    for (size_t i = 1; i < call->input_count; i++) {
        if (!call_check_same_shape(call, first, call->inputs[i]))
            return false;
    }
    for (int axis = 0; axis <= first->rank; axis++)
        dims[axis] =
            axis == added ? (int64_t)call->input_count : first->dims[axis - (axis > added)];
    return call->input_count == 1
               ? call_return(call, 0, call_reshape(call, first, first->rank + 1, dims))
               : join(call, call->inputs, call->input_count, added, first->rank + 1, dims);
}

/* With NULL for `sizes` the pieces are equal. */
static bool cut(struct op_call *call, struct ndarray *whole, int axis, const int64_t *sizes,
                bool keeps_axis) {
    const bool shares = (keeps_axis && call->output_count == 1) ||
                        (ndarray_is_sole(whole) && ndarray_span(whole, 0, axis) == 1) ||
                        (!axis && slicing_is_aligned(whole, ndarray_span(whole, 1, whole->rank)));
    const int rank = whole->rank - !keeps_axis;
    int64_t dims[MAX_RANK], first = 0;
    for (int i = 0; i < rank; i++)
        dims[i] = whole->dims[i + (!keeps_axis && i >= axis)];
    for (size_t slot = 0; slot < call->output_count; slot++) {
        const int64_t extent =
            sizes ? sizes[slot] : whole->dims[axis] / (int64_t)call->output_count;
        const int64_t size = extent ? whole->size / whole->dims[axis] * extent : 0;
        if (keeps_axis)
            dims[axis] = extent;
        if (!call_return(call, slot,
                         shares ? call_view(call, whole, first, rank, dims)
                                : call_array(call, whole->dtype, rank, dims)))
            return false;
        first += size;
    }
    if (!shares)
        move_pieces(call, (struct joint){whole, call->outputs, call->output_count, .is_cut = true},
                    axis);
    return true;
}

bool slicing_unpack(struct op_call *call) {
    struct ndarray *whole = call->inputs[0];
    int axis;
    return call_axis(call, attr_int(call, "axis", 0), whole->rank, &axis) &&
           REQUIRE(call, whole->dims[axis] == (int64_t)call->output_count,
                   "the extent of axis %d must be %zu", axis, call->output_count) &&
           cut(call, whole, axis, NULL, false);
}

bool slicing_split_evenly(struct op_call *call) {
    struct ndarray *whole = call->inputs[1];
    int axis;
    return call_axis_in(call, call->inputs[0], whole->rank, &axis) &&
           REQUIRE(call, call->output_count && whole->dims[axis] % (int64_t)call->output_count == 0,
                   "axis %d cannot be cut into %zu equal pieces", axis, call->output_count) &&
           cut(call, whole, axis, NULL, true);
}

/* One size may be -1, for all that the others leave. */
static bool complete_sizes(struct op_call *call, int64_t *sizes, int64_t extent) {
    int64_t *unknown = NULL, left = extent;
    bool fits = true;
    for (size_t i = 0; fits && i < call->output_count; i++) {
        if (sizes[i] == UNKNOWN && !unknown) {
            unknown = &sizes[i];
        } else {
            fits = sizes[i] >= 0 && sizes[i] <= left;
            left -= sizes[i];
        }
    }
    if (unknown)
        *unknown = left;
    return REQUIRE(call, fits && (unknown || !left), "the sizes must add up to %" PRId64, extent);
}

bool slicing_split_by_sizes(struct op_call *call) {
    struct ndarray *whole = call->inputs[0], *sizes = call->inputs[1];
    int axis;
    if (!call_axis_in(call, call->inputs[2], whole->rank, &axis) ||
        !call_check_dtype(call, sizes, TYPES_INTEGER, "the sizes") ||
        !REQUIRE(call, sizes->rank == 1 && sizes->size == (int64_t)call->output_count,
                 "the sizes must be a vector of %zu", call->output_count))
        return false;
    sizes = call_writable(call, call_cast(call, sizes, DTYPE(INT64)));
    return sizes && complete_sizes(call, sizes->data, whole->dims[axis]) &&
           cut(call, whole, axis, sizes->data, true);
}
