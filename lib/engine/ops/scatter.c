/* Changing the rows that indices name, in a variable or in a copy of a tensor. */
#include "engine/ops/draft.h"
#include "engine/ops/indexing.h"

/* Everything is checked before the first row changes. */
static bool check_updates(struct op_call *call, const struct ndarray *array,
                          const struct indexed_rows *rows, struct ndarray *updates) {
    static const unsigned types[] = {
        [UPDATE_SET] = TYPES_ANY,
        [UPDATE_ADD] = TYPES_NUMBER | TYPES_BOOL | TYPES_STRING,
        [UPDATE_SUB] = TYPES_NUMBER | TYPES_BOOL,
        [UPDATE_MUL] = TYPES_NUMBER,
        [UPDATE_DIV] = TYPES_NUMBER,
        [UPDATE_MIN] = TYPES_REAL | TYPES_BOOL,
        [UPDATE_MAX] = TYPES_REAL | TYPES_BOOL,
    };
    return call_check_same_dtype(call, array, updates) &&
           call_check_dtype(call, updates, types[call->op->form], "the updates") &&
           REQUIRE(call, extents_allow(&rows->shape, updates), "the updates must have the shape %s",
                   SHAPE_TEXT(&rows->shape)) &&
           (call->op->form != UPDATE_DIV || dtype_is_floating(updates->dtype) ||
            indexing_check_divisors(call, updates));
}

static bool update_cells(struct op_call *call, bool are_held, struct cell *row,
                         const struct cell *updates, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        struct cell cell = updates[i];
        if (call->op->form == UPDATE_ADD && row[i].size &&
            !call_join_strings(call, row[i], cell, &cell))
            return false;
        if (are_held) {
            hold(cell.object);
            drop(row[i].object);
        }
        row[i] = cell;
    }
    return true;
}

static bool update_rows(struct op_call *call, struct ndarray *target,
                        const struct indexed_rows *rows, const struct ndarray *updates) {
    const enum update update = (enum update)call->op->form;
    const int64_t bytes = rows->length * updates->dtype->width;
    const bool is_numeric = dtype_is_numeric(updates->dtype);
    for (int64_t i = 0; i < rows->count; i++) {
        if (rows->numbers[i] == UNKNOWN)
            continue;
        void *row = (char *)target->data + rows->numbers[i] * bytes;
        const void *source = (char *)updates->data + i * bytes;
        if (is_numeric && update == UPDATE_SET)
            copy_one_row(row, source, bytes);
        else if (is_numeric)
            indexing_combine(update, updates->dtype, row, source, rows->length);
        else if (!update_cells(call, indexing_holds_cells(target), row, source, rows->length))
            return false;
    }
    return true;
}

static bool update_subject(struct op_call *call, const struct ndarray *subject,
                           const struct indexed_rows *rows, struct ndarray *updates) {
    struct ndarray *target = updates && check_updates(call, subject, rows, updates)
                                 ? indexing_target(call, &updates)
                                 : NULL;
    return target && update_rows(call, target, rows, updates);
}

/* A scalar updates every element of the rows. */
static bool scatter_rows(struct op_call *call) {
    struct ndarray *subject = indexing_subject(call), *updates = call->inputs[2];
    struct indexed_rows rows;
    if (!indexing_rows(call, subject, call->inputs[1], false, &rows))
        return false;
    if (!updates->rank)
        updates = call_filled(call, updates, rows.shape.rank, rows.shape.dims);
    return update_subject(call, subject, &rows, updates);
}

/* A vector names rows of the first axis. Of several, TensorFlow would change only the first. */
static bool find_rows(struct op_call *call, const struct ndarray *array, struct ndarray *indices,
                      struct indexed_rows *rows) {
    return array &&
           REQUIRE(call, indices->rank != 1 || indices->size <= 1,
                   "several indices must have two axes or more") &&
           indexing_rows(call, array, indices, indices->rank != 1, rows);
}

static bool scatter_nd(struct op_call *call) {
    const struct ndarray *subject = indexing_subject(call);
    struct indexed_rows rows;
    return find_rows(call, subject, call->inputs[1], &rows) &&
           update_subject(call, subject, &rows, call->inputs[2]);
}

static bool scatter_into_zeros(struct op_call *call) {
    struct ndarray *updates = call->inputs[1];
    struct indexed_rows rows;
    struct extents shape;
    if (!call_extents(call, call->inputs[2], "the shape", &shape))
        return false;
    struct ndarray *result = call_zeros(call, updates->dtype, shape.rank, shape.dims);
    return find_rows(call, result, call->inputs[0], &rows) &&
           check_updates(call, result, &rows, updates) &&
           update_rows(call, result, &rows, updates) && call_return(call, 0, result);
}

/* An index is taken modulo the number of rows. */
static bool scatter_wrapping(struct op_call *call) {
    const struct ndarray *subject = call->inputs[0];
    struct indexed_rows rows;
    if (!call_check_dtype(call, call->inputs[1], TYPES_SIGNED, "the indices") ||
        !call_check_rank(call, call->inputs[1], 1, "the indices"))
        return false;
    struct ndarray *indices = call_writable(call, call_cast(call, call->inputs[1], DTYPE(INT64)));
    if (!indices)
        return false;
    const int64_t count = subject->rank ? subject->dims[0] : 0;
    for (int64_t *each = indices->data, i = 0; count && i < indices->size; i++)
        each[i] = (each[i] % count + count) % count;
    return indexing_rows(call, subject, indices, false, &rows) &&
           update_subject(call, subject, &rows, call->inputs[2]);
}

#define ON_TENSOR .inputs = 3, .outputs = 1
#define ON_RESOURCE .inputs = 3, .references = INPUT(0), .has_effect = true
#define ON_REFERENCE ON_RESOURCE, .outputs = 1

const struct op_family scatter_ops = {
    "Scattering",
    (const struct op[]){
        {"InplaceAdd", scatter_wrapping, ON_TENSOR, .form = UPDATE_ADD},
        {"InplaceSub", scatter_wrapping, ON_TENSOR, .form = UPDATE_SUB},
        {"InplaceUpdate", scatter_wrapping, ON_TENSOR, .form = UPDATE_SET},
        {"ResourceScatterAdd", scatter_rows, ON_RESOURCE, .form = UPDATE_ADD},
        {"ResourceScatterDiv", scatter_rows, ON_RESOURCE, .form = UPDATE_DIV},
        {"ResourceScatterMax", scatter_rows, ON_RESOURCE, .form = UPDATE_MAX},
        {"ResourceScatterMin", scatter_rows, ON_RESOURCE, .form = UPDATE_MIN},
        {"ResourceScatterMul", scatter_rows, ON_RESOURCE, .form = UPDATE_MUL},
        {"ResourceScatterNdAdd", scatter_nd, ON_RESOURCE, .form = UPDATE_ADD},
        {"ResourceScatterNdMax", scatter_nd, ON_RESOURCE, .form = UPDATE_MAX},
        {"ResourceScatterNdMin", scatter_nd, ON_RESOURCE, .form = UPDATE_MIN},
        {"ResourceScatterNdSub", scatter_nd, ON_RESOURCE, .form = UPDATE_SUB},
        {"ResourceScatterNdUpdate", scatter_nd, ON_RESOURCE, .form = UPDATE_SET},
        {"ResourceScatterSub", scatter_rows, ON_RESOURCE, .form = UPDATE_SUB},
        {"ResourceScatterUpdate", scatter_rows, ON_RESOURCE, .form = UPDATE_SET},
        {"ScatterAdd", scatter_rows, ON_REFERENCE, .form = UPDATE_ADD},
        {"ScatterDiv", scatter_rows, ON_REFERENCE, .form = UPDATE_DIV},
        {"ScatterMax", scatter_rows, ON_REFERENCE, .form = UPDATE_MAX},
        {"ScatterMin", scatter_rows, ON_REFERENCE, .form = UPDATE_MIN},
        {"ScatterMul", scatter_rows, ON_REFERENCE, .form = UPDATE_MUL},
        {"ScatterNd", scatter_into_zeros, ON_TENSOR, .form = UPDATE_ADD},
        {"ScatterNdAdd", scatter_nd, ON_REFERENCE, .form = UPDATE_ADD},
        {"ScatterNdMax", scatter_nd, ON_REFERENCE, .form = UPDATE_MAX},
        {"ScatterNdMin", scatter_nd, ON_REFERENCE, .form = UPDATE_MIN},
        {"ScatterNdNonAliasingAdd", scatter_nd, ON_TENSOR, .form = UPDATE_ADD},
        {"ScatterNdSub", scatter_nd, ON_REFERENCE, .form = UPDATE_SUB},
        {"ScatterNdUpdate", scatter_nd, ON_REFERENCE, .form = UPDATE_SET},
        {"ScatterSub", scatter_rows, ON_REFERENCE, .form = UPDATE_SUB},
        {"ScatterUpdate", scatter_rows, ON_REFERENCE, .form = UPDATE_SET},
        {"TensorScatterAdd", scatter_nd, ON_TENSOR, .form = UPDATE_ADD},
        {"TensorScatterMax", scatter_nd, ON_TENSOR, .form = UPDATE_MAX},
        {"TensorScatterMin", scatter_nd, ON_TENSOR, .form = UPDATE_MIN},
        {"TensorScatterSub", scatter_nd, ON_TENSOR, .form = UPDATE_SUB},
        {"TensorScatterUpdate", scatter_nd, ON_TENSOR, .form = UPDATE_SET},
        {0},
    },
};
