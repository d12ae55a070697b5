#include "engine/ops/pieces.h"

bool element_shape_merge(struct op_call *call, struct extents *shape, int rank,
                         const int64_t *dims) {
    if (rank == UNKNOWN)
        return true;
    const bool is_first = shape->rank == UNKNOWN;
    bool agrees = is_first || shape->rank == rank;
    for (int axis = 0; agrees && !is_first && axis < rank; axis++)
        agrees = shape->dims[axis] == dims[axis] || MIN(shape->dims[axis], dims[axis]) == UNKNOWN;
    if (!agrees)
        return REFUSE(call, "the elements' shapes %s and %s differ", SHAPE_TEXT(shape),
                      DIMS_TEXT(rank, dims));
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        shape->dims[axis] = is_first ? dims[axis] : MAX(shape->dims[axis], dims[axis]);
    return true;
}

bool element_shape_merge_row(struct op_call *call, struct extents *shape, int rank,
                             const int64_t *dims) {
    return rank == UNKNOWN || (REQUIRE(call, rank > 0, "the elements cannot be scalars") &&
                               element_shape_merge(call, shape, rank - 1, dims + 1));
}

bool element_shape_is_known(const struct extents *shape) {
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] == UNKNOWN)
            return false;
    }
    return shape->rank != UNKNOWN;
}

static bool check_known(struct op_call *call, const struct extents *shape) {
    return REQUIRE(call, element_shape_is_known(shape),
                   "no element is set, and their shape is not known");
}

struct ndarray *element_zeros(struct op_call *call, const struct dtype *dtype,
                              const struct extents *shape) {
    return REQUIRE(call, element_shape_is_known(shape),
                   "the element is not set, and its shape is not known")
               ? call_zeros(call, dtype, shape->rank, shape->dims)
               : NULL;
}

bool element_shape_store(struct op_call *call, const struct extents *shape, struct ndarray **kept) {
    struct ndarray *vector = NULL;
    if (shape->rank != UNKNOWN &&
        !(vector = call_from_integers(call, DTYPE(INT64), shape->dims, shape->rank)))
        return false;
    drop(*kept);
    *kept = hold(vector);
    return true;
}

void element_shape_load(const struct ndarray *kept, struct extents *shape) {
    shape->rank = kept ? (int)kept->size : UNKNOWN;
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = ((const int64_t *)kept->data)[axis];
}

bool element_check(struct op_call *call, const struct ndarray *element, const struct dtype *dtype,
                   const struct ndarray *kept) {
    struct extents shape;
    element_shape_load(kept, &shape);
    return element &&
           REQUIRE(call, element->dtype == dtype, "the elements are %s, not %s", dtype->name,
                   element->dtype->name) &&
           element_shape_merge(call, &shape, element->rank, element->dims);
}

bool pieces_reserve(struct op_call *call, int64_t count, struct pieces *pieces) {
    if (count > INT32_MAX)
        return REFUSE(call, "%" PRId64 " elements are too many", count);
    *pieces = (struct pieces){call_scratch(call, count, sizeof(struct ndarray *)), count};
    return pieces->items != NULL;
}

/* The pieces are views, so they must not be of a variable that is updated in place. */
static struct ndarray *to_be_cut(struct op_call *call, struct ndarray *array) {
    return REQUIRE(call, array->rank > 0, "a scalar cannot be cut into elements")
               ? call_writable(call, array)
               : NULL;
}

bool pieces_unstack(struct op_call *call, struct ndarray *array, struct pieces *pieces) {
    if (!(array = to_be_cut(call, array)) || !pieces_reserve(call, array->dims[0], pieces))
        return false;
    const int64_t row = ndarray_span(array, 1, array->rank);
    for (int64_t i = 0; i < pieces->count; i++) {
        if (!(pieces->items[i] = call_view(call, array, i * row, array->rank - 1, array->dims + 1)))
            return false;
    }
    return true;
}

bool pieces_split(struct op_call *call, struct ndarray *array, struct ndarray *lengths,
                  struct pieces *pieces) {
    const int64_t *length = call_integers(call, lengths, "the lengths");
    if (!length || !call_check_rank(call, lengths, 1, "the lengths") ||
        !(array = to_be_cut(call, array)) || !pieces_reserve(call, lengths->size, pieces))
        return false;
    const int64_t row = ndarray_span(array, 1, array->rank);
    struct extents shape;
    extents_copy(&shape, array);
    int64_t at = 0, i = 0;
    for (; i < pieces->count && length[i] >= 0 && length[i] <= array->dims[0] - at; i++) {
        shape.dims[0] = length[i];
        if (!(pieces->items[i] = call_view(call, array, at * row, shape.rank, shape.dims)))
            return false;
        at += length[i];
    }
    return REQUIRE(call, i == pieces->count && at == array->dims[0],
                   "the lengths must add up to %" PRId64 ", and none be negative", array->dims[0]);
}

static struct ndarray *new_whole(struct op_call *call, const struct dtype *dtype, int64_t length,
                                 const struct extents *row) {
    int64_t dims[MAX_RANK + 1] = {length};
    if (!check_known(call, row))
        return NULL;
    memcpy(dims + 1, row->dims, (size_t)row->rank * sizeof *dims);
    return call_array(call, dtype, row->rank + 1, dims);
}

/* Without `lengths`, each piece is one row. */
static void fill_whole(struct ndarray *whole, struct pieces pieces, const int64_t *lengths) {
    const size_t row = (size_t)ndarray_span(whole, 1, whole->rank) * whole->dtype->width;
    char *at = whole->data;
    for (int64_t i = 0; i < pieces.count; i++) {
        const size_t bytes = lengths ? (size_t)lengths[i] * row : row;
        if (pieces.items[i])
            memcpy(at, pieces.items[i]->data, bytes);
        else
            memset(at, 0, bytes);
        at += bytes;
    }
}

struct ndarray *pieces_stack(struct op_call *call, struct pieces pieces, const struct dtype *dtype,
                             struct extents *shape) {
    for (int64_t i = 0; i < pieces.count; i++) {
        const struct ndarray *piece = pieces.items[i];
        if (piece && !element_shape_merge(call, shape, piece->rank, piece->dims))
            return NULL;
    }
    struct ndarray *whole = new_whole(call, dtype, pieces.count, shape);
    if (whole)
        fill_whole(whole, pieces, NULL);
    return whole;
}

bool pieces_return_joined(struct op_call *call, struct pieces pieces, const struct dtype *dtype,
                          struct extents *row, struct ndarray *lengths) {
    int64_t *length = lengths->data, total = 0;
    for (int64_t i = 0; i < pieces.count; i++) {
        const struct ndarray *piece = pieces.items[i];
        if (piece && !element_shape_merge_row(call, row, piece->rank, piece->dims))
            return false;
        length[i] = piece ? piece->dims[0] : length[i];
        if (length[i] < 0)
            return REFUSE(call, "element %" PRId64 " is not set, and its length is not known", i);
        if (__builtin_add_overflow(total, length[i], &total))
            return REFUSE(call, "the elements are too long");
    }
    struct ndarray *whole = new_whole(call, dtype, total, row);
    if (whole)
        fill_whole(whole, pieces, length);
    return call_return(call, 0, whole) && call_return(call, 1, lengths);
}
