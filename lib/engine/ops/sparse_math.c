#include "engine/ops/sparse_math.h"

#include <complex.h>
#include <math.h>

#include "engine/ops/fold.h"
#include "engine/ops/indexing.h"
#include "engine/ops/matmul.h"
#include "engine/ops/sparse_tensor.h"

/* The elements of the dense array, as if broadcast, that lie at the entries. */
static struct ndarray *sample(struct op_call *call, const struct sparse *sparse,
                              struct ndarray *dense) {
    const int added = sparse->shape.rank - dense->rank;
    bool fits = added >= 0;
    for (int axis = 0; fits && axis < dense->rank; axis++)
        fits = dense->dims[axis] == 1 || dense->dims[axis] == sparse->shape.dims[added + axis];
    int64_t *places = call_scratch(call, sparse->indices.count, sizeof *places);
    if (!places ||
        !REQUIRE(call, fits, "%s cannot be broadcast to %s", SHAPE_TEXT(dense),
                 SHAPE_TEXT(&sparse->shape)) ||
        !sparse_check_range(call, sparse->indices, sparse->shape.dims))
        return NULL;
    for (int64_t entry = 0; entry < sparse->indices.count; entry++) {
        const int64_t *index = index_at(sparse->indices, entry) + added;
        places[entry] = 0;
        for (int axis = 0; axis < dense->rank; axis++) {
            if (dense->dims[axis] != 1)
                places[entry] = places[entry] * dense->dims[axis] + index[axis];
        }
    }
    return call_gather(call, call_reshape(call, dense, 1, &dense->size), places,
                       sparse->indices.count);
}

/* As in TensorFlow, no divisor of an entry may be 0, even if it is a float. */
bool sparse_with_dense(struct op_call *call) {
    const enum update update = (enum update)call->op->form;
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse))
        return false;
    struct ndarray *others = sample(call, &sparse, call->inputs[3]);
    if (!others || (update == UPDATE_DIV && !indexing_check_divisors(call, others)))
        return false;
    struct ndarray *result = call_writable(call, sparse.values);
    if (result)
        indexing_combine(update, result->dtype, result->data, others->data, result->size);
    return call_return(call, 0, result);
}

/* The indices of two sorted lists together. Each is an entry of a list, or UNKNOWN in it. */
struct merger {
    struct ndarray *indices;
    int64_t *in_a, *in_b;
    int64_t count;
};

static bool merge(struct op_call *call, struct index_list a, struct index_list b,
                  struct merger *merger) {
    const int64_t most = a.count + b.count;
    merger->in_a = call_scratch(call, most, 2 * sizeof(int64_t));
    merger->indices = call_array(call, DTYPE(INT64), 2, (int64_t[]){most, a.rank});
    if (!merger->in_a || !merger->indices)
        return false;
    merger->in_b = merger->in_a + most;
    int64_t count = 0;
    for (int64_t i = 0, j = 0; i < a.count || j < b.count; count++) {
        const int order = i == a.count   ? 1
                          : j == b.count ? -1
                                         : index_compare(index_at(a, i), index_at(b, j), a.rank);
        memcpy((int64_t *)merger->indices->data + count * a.rank,
               order <= 0 ? index_at(a, i) : index_at(b, j), (size_t)a.rank * sizeof(int64_t));
        merger->in_a[count] = order <= 0 ? i++ : UNKNOWN;
        merger->in_b[count] = order >= 0 ? j++ : UNKNOWN;
    }
    merger->count = count;
    merger->indices = call_view(call, merger->indices, 0, 2, (int64_t[]){count, a.rank});
    return merger->indices != NULL;
}

/* A sum of two entries stays only if it reaches the threshold, which a NaN does not. */
static bool return_large_sums(struct op_call *call, const struct merger *merger,
                              struct ndarray *sums) {
    const struct ndarray *wide = call_cast(call, sums, DTYPE(COMPLEX128));
    int64_t *kept = call_scratch(call, merger->count, sizeof *kept), count = 0;
    double threshold;
    if (!wide || !kept || !call_real(call, call->inputs[6], "the threshold", &threshold))
        return false;
    for (int64_t i = 0; i < merger->count; i++) {
        if (merger->in_a[i] == UNKNOWN || merger->in_b[i] == UNKNOWN ||
            cabs(((const double complex *)wide->data)[i]) >= threshold)
            kept[count++] = i;
    }
    return call_return(call, 0, call_gather(call, merger->indices, kept, count)) &&
           call_return(call, 1, call_gather(call, sums, kept, count)) &&
           call_return(call, 2, call->inputs[2]);
}

bool sparse_with_sparse(struct op_call *call) {
    const enum fold fold = (enum fold)call->op->form;
    struct sparse a, b;
    struct merger merger;
    if (!sparse_take(call, 0, 1, &a) || !sparse_take(call, 3, 1, &b) ||
        !REQUIRE(call,
                 a.shape.rank == b.shape.rank &&
                     !index_compare(a.shape.dims, b.shape.dims, a.shape.rank),
                 "the shapes %s and %s differ", SHAPE_TEXT(&a.shape), SHAPE_TEXT(&b.shape)) ||
        !merge(call, a.indices, b.indices, &merger))
        return false;
    struct ndarray *result = call_gather(call, a.values, merger.in_a, merger.count);
    struct ndarray *others = call_gather(call, b.values, merger.in_b, merger.count);
    result = result ? fold_widen(call, result) : NULL;
    others = others ? fold_widen(call, others) : NULL;
    if (!result || !others)
        return false;
    fold_rows(fold, result->dtype, result->data, others->data, 1, merger.count, merger.count);
    result = call_cast(call, result, a.values->dtype);
    return fold == FOLD_SUM ? return_large_sums(call, &merger, result)
                            : call_return(call, 0, merger.indices) && call_return(call, 1, result);
}

static bool return_gradient_of_term(struct op_call *call, size_t slot, struct index_list sum) {
    struct index_list term;
    struct merger merger;
    if (!sparse_take_indices(call, call->inputs[1 + slot], &term) ||
        !REQUIRE(call, term.rank == sum.rank, "the indices differ in length") ||
        !merge(call, term, sum, &merger))
        return false;
    for (int64_t i = 0; i < merger.count; i++) {
        if (merger.in_a[i] != UNKNOWN)
            merger.in_b[merger.in_a[i]] = merger.in_b[i];
    }
    return call_return(call, slot, call_gather(call, call->inputs[0], merger.in_b, term.count));
}

bool sparse_add_gradient(struct op_call *call) {
    const struct ndarray *gradient = call->inputs[0];
    struct index_list sum;
    return sparse_take_indices(call, call->inputs[3], &sum) &&
           REQUIRE(call, gradient->rank == 1 && gradient->size == sum.count,
                   "it needs a vector with a gradient for each index") &&
           return_gradient_of_term(call, 0, sum) && return_gradient_of_term(call, 1, sum);
}

bool sparse_add_to_dense(struct op_call *call) {
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse) ||
        !REQUIRE(call, extents_allow(&sparse.shape, call->inputs[3]), "the shapes %s and %s differ",
                 SHAPE_TEXT(&sparse.shape), SHAPE_TEXT(call->inputs[3])))
        return false;
    const int64_t *places = sparse_places(call, sparse.indices, sparse.shape.dims);
    struct ndarray *sum = places ? call_writable(call, call->inputs[3]) : NULL;
    for (int64_t entry = 0; sum && entry < sparse.indices.count; entry++)
        indexing_combine(UPDATE_ADD, sum->dtype, ndarray_at(sum, places[entry]),
                         ndarray_at(sparse.values, entry), 1);
    return call_return(call, 0, sum);
}

#define ADD_MULTIPLE                              \
    const number scale = *(const number *)factor; \
    for (int64_t i = 0; i < count; i++)           \
        ((number *)target)[i] += scale * ((const number *)row)[i];

VECTORIZED static void add_multiple(const struct dtype *dtype, void *restrict target,
                                    const void *factor, const void *restrict row, int64_t count) {
    if (dtype->class == CLASS_COMPLEX)
        WITH_NUMBER(double complex, ADD_MULTIPLE)
    else
        WITH_REAL(dtype, ADD_MULTIPLE);
}

bool sparse_times_dense(struct op_call *call) {
    const bool is_adjoint = attr_bool(call, "adjoint_a", false);
    struct ndarray *dense = call->inputs[3];
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse) || !call_check_rank(call, dense, 2, "the dense factor") ||
        !REQUIRE(call, sparse.shape.rank == 2, "the sparse factor must be a matrix") ||
        !sparse_check_range(call, sparse.indices, sparse.shape.dims))
        return false;
    if (attr_bool(call, "adjoint_b", false))
        dense = call_transpose(call, matmul_conjugate(call, dense), (int64_t[]){1, 0});
    dense = dense ? fold_widen(call, dense) : NULL;
    struct ndarray *values = is_adjoint ? matmul_conjugate(call, sparse.values) : sparse.values;
    values = values ? fold_widen(call, values) : NULL;
    if (!dense || !values ||
        !REQUIRE(call, sparse.shape.dims[!is_adjoint] == dense->dims[0],
                 "the inner extents %" PRId64 " and %" PRId64 " differ",
                 sparse.shape.dims[!is_adjoint], dense->dims[0]))
        return false;
    const int64_t columns = dense->dims[1];
    struct ndarray *product =
        call_zeros(call, dense->dtype, 2, (int64_t[]){sparse.shape.dims[is_adjoint], columns});
    for (int64_t entry = 0; product && entry < sparse.indices.count; entry++) {
        const int64_t *index = index_at(sparse.indices, entry);
        add_multiple(dense->dtype, ndarray_at(product, index[is_adjoint] * columns),
                     ndarray_at(values, entry), ndarray_at(dense, index[!is_adjoint] * columns),
                     columns);
    }
    return call_return_as(call, 0, product, sparse.values->dtype);
}

/* Where the run of sorted entries ends that have the `rank` first coordinates of number `first`. */
static int64_t end_of_run(struct index_list list, const int64_t *order, int64_t first, int rank) {
    int64_t end = first + 1;
    while (end < list.count &&
           !index_compare(index_at(list, order[first]), index_at(list, order[end]), rank))
        end++;
    return end;
}

/* A new vector of the values in that order, in their working dtype. */
static struct ndarray *sorted_values(struct op_call *call, const struct sparse *sparse,
                                     const int64_t *order) {
    struct ndarray *values = call_gather(call, sparse->values, order, sparse->indices.count);
    return values ? fold_widen(call, values) : NULL;
}

static void softmax_of_run(const struct dtype *dtype, void *run, int64_t count) {
    WITH_FLOAT(dtype, {
        number *values = run;
        number largest, sum;
        fold_runs(FOLD_MAX, dtype, &largest, values, 1, count);
        for (int64_t i = 0; i < count; i++)
            values[i] = (number)exp((double)(values[i] - largest));
        fold_runs(FOLD_SUM, dtype, &sum, values, 1, count);
        for (int64_t i = 0; i < count; i++)
            values[i] *= 1 / sum;
    });
}

/* As in TensorFlow, the results are in the order of the sorted indices. */
bool sparse_softmax(struct op_call *call) {
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse) ||
        !REQUIRE(call, sparse.shape.rank >= 2, "it needs two axes or more"))
        return false;
    const int64_t *order = sparse_order(call, sparse.indices);
    struct ndarray *values = sorted_values(call, &sparse, order);
    for (int64_t first = 0, end; values && first < values->size; first = end) {
        end = end_of_run(sparse.indices, order, first, sparse.shape.rank - 1);
        softmax_of_run(values->dtype, ndarray_at(values, first), end - first);
    }
    return call_return_as(call, 0, values, sparse.values->dtype);
}

/* Gives each entry the index of the result that it is folded into. */
static bool project(struct op_call *call, struct sparse *sparse) {
    const struct index_list whole = sparse->indices;
    const int64_t *axes = call_integers(call, call->inputs[3], "the axes");
    const bool keeps_axes = attr_bool(call, "keep_dims", false);
    bool is_folded[MAX_RANK] = {0};
    int64_t *next = call_scratch(call, whole.count * whole.rank, sizeof *next);
    if (!axes || !next)
        return false;
    for (int64_t i = 0; i < call->inputs[3]->size; i++) {
        int axis;
        if (!call_axis(call, axes[i], whole.rank, &axis))
            return false;
        is_folded[axis] = true;
    }
    int rank = 0;
    for (int axis = 0; axis < whole.rank; axis++) {
        if (keeps_axes || !is_folded[axis])
            sparse->shape.dims[rank++] = is_folded[axis] ? 1 : sparse->shape.dims[axis];
    }
    sparse->shape.rank = rank;
    sparse->indices = (struct index_list){next, whole.count, rank};
    for (int64_t entry = 0; entry < whole.count; entry++) {
        for (int axis = 0; axis < whole.rank; axis++) {
            if (keeps_axes || !is_folded[axis])
                *next++ = is_folded[axis] ? 0 : index_at(whole, entry)[axis];
        }
    }
    return true;
}

/* Only entries are folded: where there is none, even a maximum is 0. */
bool sparse_reduce(struct op_call *call) {
    struct sparse sparse;
    if (!sparse_take(call, 0, 1, &sparse) || !project(call, &sparse))
        return false;
    const struct index_list list = sparse.indices;
    const int64_t *order = sparse_order(call, list);
    const struct ndarray *values = sorted_values(call, &sparse, order);
    struct ndarray *folds = call_duplicate(call, values);
    int64_t *leaders = call_scratch(call, list.count, sizeof *leaders), count = 0;
    if (!folds || !leaders)
        return false;
    for (int64_t first = 0, end; first < list.count; first = end) {
        end = end_of_run(list, order, first, list.rank);
        fold_runs((enum fold)call->op->form, folds->dtype, ndarray_at(folds, count),
                  ndarray_at(values, first), 1, end - first);
        leaders[count++] = order[first];
    }
    folds = call_cast(call, call_view(call, folds, 0, 1, &count), sparse.values->dtype);
    if (call->output_count > 1)
        return call_return(call, 1, folds) && sparse_return_shape(call, 2, &sparse.shape) &&
               call_return(call, 0, sparse_pick(call, list, leaders, count, NULL));
    struct ndarray *dense =
        folds ? call_zeros(call, folds->dtype, list.rank, sparse.shape.dims) : NULL;
    const int64_t *places = dense ? sparse_places(call, list, dense->dims) : NULL;
    for (int64_t i = 0; places && i < count; i++)
        copy_one_row(ndarray_at(dense, places[leaders[i]]), ndarray_at(folds, i),
                     dense->dtype->width);
    return places && call_return(call, 0, dense);
}
