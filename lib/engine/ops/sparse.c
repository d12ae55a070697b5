/* Ops that move the entries of a SparseTensor, and the table of the whole family. */
#include "engine/ops/fold.h"
#include "engine/ops/indexing.h"
#include "engine/ops/ragged.h"
#include "engine/ops/sparse_cross.h"
#include "engine/ops/sparse_math.h"
#include "engine/ops/sparse_sets.h"
#include "engine/ops/sparse_tensor.h"

/* The indices may also be a vector or a scalar, for one axis, and the values a scalar. */
static bool to_dense(struct op_call *call) {
    struct ndarray *indices = call->inputs[0];
    const struct ndarray *values = call->inputs[2], *filler = call->inputs[3];
    struct index_list list;
    struct extents shape;
    if (indices->rank < 2)
        indices = call_reshape(call, indices, 2, (int64_t[]){indices->size, 1});
    if (!indices || !sparse_take_indices(call, indices, &list) ||
        !sparse_take_shape(call, call->inputs[1], list.rank, &shape) ||
        !call_check_rank(call, filler, 0, "the default value") ||
        !REQUIRE(call, !values->rank || (values->rank == 1 && values->size == list.count),
                 "it needs a scalar, or a vector with a value for each index"))
        return false;
    struct ndarray *dense = call_filled(call, filler, shape.rank, shape.dims);
    const int64_t *places = dense ? sparse_places(call, list, shape.dims) : NULL;
    if (!places || !sparse_check_order(call, places, list.count))
        return false;
    for (int64_t i = 0; i < list.count; i++)
        copy_one_row(ndarray_at(dense, places[i]), ndarray_at(values, values->rank ? i : 0),
                     values->dtype->width);
    return call_return(call, 0, dense);
}

static bool complete_shape(struct op_call *call, const struct extents *old, struct extents *shape) {
    struct extents rest = *shape;
    int64_t size, known;
    int open = UNKNOWN;
    for (int axis = 0; axis < shape->rank; axis++)
        open = shape->dims[axis] == UNKNOWN ? axis : open;
    if (open != UNKNOWN)
        rest.dims[open] = 1;
    if (!count_elements(old->dims, old->rank, &size, call->error) ||
        !count_elements(rest.dims, rest.rank, &known, call->error))
        return false;
    if (open == UNKNOWN ? known != size : !known || size % known)
        return REFUSE(call, "%s cannot take the shape %s", SHAPE_TEXT(old), SHAPE_TEXT(shape));
    if (open != UNKNOWN)
        shape->dims[open] = size / known;
    return true;
}

static bool reshape(struct op_call *call) {
    struct index_list list;
    struct extents old, shape;
    if (!sparse_take_indices(call, call->inputs[0], &list) ||
        !sparse_take_shape(call, call->inputs[1], list.rank, &old) ||
        !call_extents(call, call->inputs[2], "the new shape", &shape) ||
        !complete_shape(call, &old, &shape) || !sparse_return_shape(call, 1, &shape))
        return false;
    if (old.rank == shape.rank && !index_compare(old.dims, shape.dims, old.rank))
        return call_return(call, 0, call->inputs[0]);
    const int64_t *places = sparse_places(call, list, old.dims);
    struct ndarray *indices =
        places ? call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){list.count, shape.rank}) : NULL;
    for (int64_t entry = 0; indices && entry < list.count; entry++) {
        int64_t *index = (int64_t *)indices->data + entry * shape.rank, rest = places[entry];
        for (int axis = shape.rank; axis--; rest /= shape.dims[axis])
            index[axis] = rest % shape.dims[axis];
    }
    return indices != NULL;
}

/* The indices go to that slot, and the values `step` slots later. */
static bool return_entries(struct op_call *call, size_t slot, size_t step,
                           const struct sparse *sparse, const int64_t *entries, int64_t count,
                           const int64_t *shift) {
    return call_return(call, slot, sparse_pick(call, sparse->indices, entries, count, shift)) &&
           call_return(call, slot + step, call_gather(call, sparse->values, entries, count));
}

static bool return_sorted(struct op_call *call, const struct sparse *sparse) {
    return return_entries(call, 0, 1, sparse, sparse_order(call, sparse->indices),
                          sparse->indices.count, NULL);
}

static bool reorder(struct op_call *call) {
    struct sparse sparse;
    return sparse_take(call, 0, 1, &sparse) && return_sorted(call, &sparse);
}

static bool check_joinable(struct op_call *call, const struct sparse *whole,
                           const struct sparse *piece, int joined) {
    bool fits = piece->shape.rank == whole->shape.rank &&
                piece->shape.dims[joined] <= INT64_MAX - whole->shape.dims[joined];
    for (int axis = 0; fits && axis < whole->shape.rank; axis++)
        fits = axis == joined || piece->shape.dims[axis] == whole->shape.dims[axis];
    return REQUIRE(call, fits, "%s cannot be joined to the others", SHAPE_TEXT(&piece->shape)) &&
           call_check_same_dtype(call, piece->values, whole->values);
}

static bool concat(struct op_call *call) {
    const size_t pieces = call->input_count / 3;
    struct sparse whole, piece;
    int64_t count = 0;
    int joined;
    if (!REQUIRE(call, call->input_count % 3 == 0, "its inputs must come in threes") ||
        !sparse_take(call, 0, pieces, &whole) ||
        !call_axis(call, attr_int(call, "concat_dim", 0), whole.shape.rank, &joined))
        return false;
    const int rank = whole.shape.rank;
    for (size_t i = 0; i < pieces; i++)
        count += call->inputs[pieces + i]->size;
    int64_t *next = call_scratch(call, count, (size_t)rank * sizeof *next);
    whole.values = call_array(call, whole.values->dtype, 1, &count);
    whole.indices = (struct index_list){next, 0, rank};
    whole.shape.dims[joined] = 0;
    if (!next || !whole.values)
        return false;
    for (size_t i = 0; i < pieces; i++) {
        if (!sparse_take(call, i, pieces, &piece) || !check_joinable(call, &whole, &piece, joined))
            return false;
        memcpy(ndarray_at(whole.values, whole.indices.count), piece.values->data,
               ndarray_bytes(piece.values));
        memcpy(next, piece.indices.items, (size_t)(piece.indices.count * rank) * sizeof *next);
        for (int64_t entry = 0; entry < piece.indices.count; entry++, next += rank)
            next[joined] += whole.shape.dims[joined];
        whole.indices.count += piece.indices.count;
        whole.shape.dims[joined] += piece.shape.dims[joined];
    }
    return return_sorted(call, &whole) && sparse_return_shape(call, 2, &whole.shape);
}

static bool take_corner(struct op_call *call, size_t input, int rank, const char *what,
                        struct extents *corner) {
    bool ok = call_extents(call, call->inputs[input], what, corner) &&
              REQUIRE(call, corner->rank == rank, "%s must be a vector of %d", what, rank);
    for (int axis = 0; ok && axis < rank; axis++)
        ok = REQUIRE(call, corner->dims[axis] >= 0, "%s cannot be negative", what);
    return ok;
}

static bool slice(struct op_call *call) {
    struct sparse sparse;
    struct extents start, size;
    int64_t shift[MAX_RANK], count = 0;
    if (!sparse_take(call, 0, 1, &sparse) ||
        !take_corner(call, 3, sparse.shape.rank, "the start", &start) ||
        !take_corner(call, 4, sparse.shape.rank, "the size", &size))
        return false;
    int64_t *kept = call_scratch(call, sparse.indices.count, sizeof *kept);
    for (int64_t entry = 0; kept && entry < sparse.indices.count; entry++) {
        const int64_t *index = index_at(sparse.indices, entry);
        bool is_inside = true;
        for (int axis = 0; axis < size.rank; axis++)
            is_inside &=
                index[axis] >= start.dims[axis] && index[axis] - start.dims[axis] < size.dims[axis];
        kept[count] = entry;
        count += is_inside;
    }
    for (int axis = 0; axis < size.rank; axis++) {
        shift[axis] = -start.dims[axis];
        size.dims[axis] = MIN(size.dims[axis], MAX(sparse.shape.dims[axis] + shift[axis], 0));
    }
    return return_entries(call, 0, 1, &sparse, kept, count, shift) &&
           sparse_return_shape(call, 2, &size);
}

static bool slice_gradient(struct op_call *call) {
    const struct ndarray *gradient = call->inputs[0];
    struct index_list whole, part;
    struct extents start;
    if (!sparse_take_indices(call, call->inputs[1], &whole) ||
        !sparse_take_indices(call, call->inputs[3], &part) ||
        !take_corner(call, 2, whole.rank, "the start", &start) ||
        !REQUIRE(call, whole.rank == part.rank, "the indices differ in length") ||
        !REQUIRE(call, gradient->rank == 1 && gradient->size == part.count,
                 "it needs a vector with a gradient for each index"))
        return false;
    int64_t *sources = call_scratch(call, whole.count, sizeof *sources), found = 0;
    for (int64_t entry = 0; sources && entry < whole.count; entry++) {
        bool is_next = found < part.count;
        for (int axis = 0; is_next && axis < whole.rank; axis++)
            is_next =
                index_at(whole, entry)[axis] == index_at(part, found)[axis] + start.dims[axis];
        sources[entry] = is_next ? found++ : UNKNOWN;
    }
    return sources && REQUIRE(call, found == part.count, "the slice has an index of its own") &&
           call_return(call, 0, call_gather(call, gradient, sources, whole.count));
}

/* The first pieces are longer by one, if they cannot all be equal. */
static bool split(struct op_call *call) {
    const size_t pieces = call->output_count / 3;
    struct sparse sparse;
    int64_t shift[MAX_RANK] = {0};
    int axis;
    if (!sparse_take(call, 1, 1, &sparse) ||
        !call_axis_in(call, call->inputs[0], sparse.shape.rank, &axis) ||
        !sparse_check_range(call, sparse.indices, sparse.shape.dims))
        return false;
    const int64_t extent = sparse.shape.dims[axis], count = sparse.indices.count;
    if (!pieces || (int64_t)pieces > extent)
        return REFUSE(call, "an extent of %" PRId64 " cannot make %zu pieces", extent, pieces);
    const int64_t length = extent / (int64_t)pieces, longer = extent % (int64_t)pieces;
    int64_t *piece_of = call_scratch(call, count, sizeof *piece_of);
    if (!piece_of)
        return false;
    for (int64_t entry = 0; entry < count; entry++) {
        const int64_t at = index_at(sparse.indices, entry)[axis];
        piece_of[entry] = at < longer * (length + 1) ? at / (length + 1) : (at - longer) / length;
    }
    const int64_t *order = sparse_order(call, (struct index_list){piece_of, count, 1});
    for (int64_t piece = 0, first = 0, end = 0; order && piece < (int64_t)pieces; piece++) {
        for (first = end; end < count && piece_of[order[end]] == piece;)
            end++;
        sparse.shape.dims[axis] = length + (piece < longer);
        if (!return_entries(call, (size_t)piece, pieces, &sparse, order + first, end - first,
                            shift) ||
            !sparse_return_shape(call, 2 * pieces + (size_t)piece, &sparse.shape))
            return false;
        shift[axis] -= sparse.shape.dims[axis];
    }
    return order != NULL;
}

/* Where each row will start, and lastly the total. Output 2 tells which rows are empty. */
static int64_t *lay_out_rows(struct op_call *call, struct index_list list, int64_t rows) {
    struct ndarray *is_empty = call_output(call, 2, DTYPE(BOOL), 1, &rows);
    struct ndarray *tally =
        is_empty ? call_zeros(call, DTYPE(INT64), 1, (int64_t[]){rows + 1}) : NULL;
    if (!tally)
        return NULL;
    int64_t *starts = tally->data;
    for (int64_t entry = 0; entry < list.count; entry++) {
        const int64_t row = *index_at(list, entry);
        if (!REQUIRE(call, row >= 0 && row < rows, "row %" PRId64 " is not in [0,%" PRId64 ")", row,
                     rows))
            return NULL;
        starts[row + 1]++;
    }
    for (int64_t row = 0; row < rows; row++) {
        ((bool *)is_empty->data)[row] = !starts[row + 1];
        starts[row + 1] = starts[row] + MAX(starts[row + 1], 1);
    }
    return starts;
}

/* The new indices have `rank` axes: one if they are the row numbers of a ragged tensor. */
static bool fill_rows(struct op_call *call, struct index_list list, int64_t rows, int rank) {
    const struct ndarray *values = call->inputs[1], *filler = call->inputs[3];
    int64_t *starts = lay_out_rows(call, list, rows);
    if (!starts || !call_check_rank(call, filler, 0, "the default value"))
        return false;
    const int64_t dims[] = {starts[rows], list.rank};
    struct ndarray *indices = call_zeros(call, DTYPE(INT64), rank, dims);
    struct ndarray *filled = call_filled(call, filler, 1, dims);
    struct ndarray *places = call_output(call, 3, DTYPE(INT64), 1, &list.count);
    if (!indices || !filled || !places)
        return false;
    for (int64_t row = 0; row < rows; row++)
        ((int64_t *)indices->data)[starts[row] * list.rank] = row;
    for (int64_t entry = 0; entry < list.count; entry++) {
        const int64_t *index = index_at(list, entry), place = starts[*index]++;
        ((int64_t *)places->data)[entry] = place;
        memcpy(ndarray_at(indices, place * list.rank), index, (size_t)list.rank * sizeof *index);
        copy_one_row(ndarray_at(filled, place), ndarray_at(values, entry), values->dtype->width);
    }
    return call_return(call, 0, indices) && call_return(call, 1, filled);
}

static bool fill_sparse_rows(struct op_call *call) {
    struct sparse sparse;
    return sparse_take(call, 0, 1, &sparse) &&
           REQUIRE(call, sparse.shape.rank > 0, "a scalar has no rows") &&
           fill_rows(call, sparse.indices, sparse.shape.dims[0], 2);
}

static bool fill_ragged_rows(struct op_call *call) {
    const int64_t *row_of = call_integers(call, call->inputs[0], "the rows");
    int64_t rows;
    return row_of && call_check_rank(call, call->inputs[0], 1, "the rows") &&
           call_check_same_shape(call, call->inputs[0], call->inputs[1]) &&
           call_integer(call, call->inputs[2], "the number of rows", &rows) &&
           fill_rows(call, (struct index_list){row_of, call->inputs[0]->size, 1}, rows, 1);
}

static bool fill_rows_gradient(struct op_call *call) {
    struct ndarray *map = call->inputs[0], *gradient = call->inputs[1];
    if (!call_check_rank(call, map, 1, "the places") ||
        !call_check_rank(call, gradient, 1, "the gradient"))
        return false;
    const int64_t *places = indexing_below(call, map, gradient->size);
    struct ndarray *rest = places ? call_duplicate(call, fold_widen(call, gradient)) : NULL;
    struct ndarray *sum = rest ? call_array(call, rest->dtype, 0, NULL) : NULL;
    if (!sum)
        return false;
    for (int64_t i = 0; i < map->size; i++)
        memset(ndarray_at(rest, places[i]), 0, rest->dtype->width);
    fold_runs(FOLD_SUM, rest->dtype, sum->data, rest->data, 1, rest->size);
    return call_return(call, 0, call_gather(call, gradient, places, map->size)) &&
           call_return_as(call, 1, sum, gradient->dtype);
}

#define VALUES(set) .alike = INPUT(1), .types = (set)
#define AND_DENSE .inputs = 4, .outputs = 1, .alike = INPUT(1) | INPUT(3), .types = TYPES_NUMBER
#define AND_SPARSE(set) .alike = INPUT(1) | INPUT(4), .types = (set)
#define FILLS_ROWS .inputs = 4, .outputs = 4, .alike = INPUT(1) | INPUT(3)
#define SUMS .inputs = 4, VALUES(TYPES_NUMBER), .form = FOLD_SUM
#define MAXIMA .inputs = 4, VALUES(TYPES_REAL), .form = FOLD_MAX
#define SPLITS_AND_VALUES(attr) .outputs = 1, .output_attr = (attr), .more_outputs = 1

const struct op_family sparse_ops = {
    "Sparse and ragged tensors",
    (const struct op[]){
        {"DenseToDenseSetOperation", sparse_set_operation, .inputs = 2, .outputs = 3},
        {"DenseToSparseSetOperation", sparse_set_operation, .inputs = 4, .outputs = 3},
        {"RaggedFillEmptyRows", fill_ragged_rows, FILLS_ROWS},
        {"RaggedFillEmptyRowsGrad", fill_rows_gradient, .inputs = 2, .outputs = 2,
         VALUES(TYPES_NUMBER)},
        {"RaggedGather", ragged_gather, .inputs = 3, .is_variadic = true,
         SPLITS_AND_VALUES("OUTPUT_RAGGED_RANK")},
        {"RaggedRange", ragged_range, .inputs = 3, .outputs = 2, .alike = ALL_INPUTS,
         .types = TYPES_FLOAT | TYPES_SIGNED},
        {"RaggedTensorFromVariant", ragged_from_variant, .inputs = 1, .alike = INPUT(0),
         .types = TYPES_VARIANT, SPLITS_AND_VALUES("output_ragged_rank")},
        {"RaggedTensorToSparse", ragged_to_sparse, .inputs = 2, .outputs = 3, .is_variadic = true},
        {"RaggedTensorToTensor", ragged_to_dense, .inputs = 4, .outputs = 1, .is_variadic = true,
         .alike = INPUT(1) | INPUT(2)},
        {"RaggedTensorToVariant", ragged_to_variant, .inputs = 1, .outputs = 1,
         .is_variadic = true},
        {"RaggedTensorToVariantGradient", ragged_variant_gradient, .inputs = 3, .outputs = 1,
         .alike = INPUT(0), .types = TYPES_VARIANT},
        {"SetSize", sparse_set_size, .inputs = 3, .outputs = 1},
        {"SparseAdd", sparse_with_sparse, .inputs = 7, .outputs = 3, AND_SPARSE(TYPES_NUMBER),
         .form = FOLD_SUM},
        {"SparseAddGrad", sparse_add_gradient, .inputs = 4, .outputs = 2},
        {"SparseConcat", concat, .inputs = 3, .outputs = 3, .is_variadic = true},
        {"SparseCross", sparse_cross, .inputs = 1, .outputs = 3, .is_variadic = true},
        {"SparseCrossV2", sparse_cross, .inputs = 2, .outputs = 3, .is_variadic = true,
         .form = CROSS_WITH_SEPARATOR},
        {"SparseDenseCwiseAdd", sparse_with_dense, AND_DENSE, .form = UPDATE_ADD},
        {"SparseDenseCwiseDiv", sparse_with_dense, AND_DENSE, .form = UPDATE_DIV},
        {"SparseDenseCwiseMul", sparse_with_dense, AND_DENSE, .form = UPDATE_MUL},
        {"SparseFillEmptyRows", fill_sparse_rows, FILLS_ROWS},
        {"SparseFillEmptyRowsGrad", fill_rows_gradient, .inputs = 2, .outputs = 2,
         VALUES(TYPES_NUMBER)},
        {"SparseReduceMax", sparse_reduce, MAXIMA, .outputs = 1},
        {"SparseReduceMaxSparse", sparse_reduce, MAXIMA, .outputs = 3},
        {"SparseReduceSum", sparse_reduce, SUMS, .outputs = 1},
        {"SparseReduceSumSparse", sparse_reduce, SUMS, .outputs = 3},
        {"SparseReorder", reorder, .inputs = 3, .outputs = 2},
        {"SparseReshape", reshape, .inputs = 3, .outputs = 2},
        {"SparseSlice", slice, .inputs = 5, .outputs = 3},
        {"SparseSliceGrad", slice_gradient, .inputs = 4, .outputs = 1},
        {"SparseSoftmax", sparse_softmax, .inputs = 3, .outputs = 1, VALUES(TYPES_FLOAT)},
        {"SparseSparseMaximum", sparse_with_sparse, .inputs = 6, .outputs = 2,
         AND_SPARSE(TYPES_REAL), .form = FOLD_MAX},
        {"SparseSparseMinimum", sparse_with_sparse, .inputs = 6, .outputs = 2,
         AND_SPARSE(TYPES_REAL), .form = FOLD_MIN},
        {"SparseSplit", split, .inputs = 4, .outputs = 3, .output_attr = "num_split"},
        {"SparseTensorDenseAdd", sparse_add_to_dense, AND_DENSE},
        {"SparseTensorDenseMatMul", sparse_times_dense, AND_DENSE},
        {"SparseToDense", to_dense, .inputs = 4, .outputs = 1, .alike = INPUT(2) | INPUT(3)},
        {"SparseToSparseSetOperation", sparse_set_operation, .inputs = 6, .outputs = 3},
        {0},
    },
};
