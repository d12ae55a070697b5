#include "engine/ops/sparse_tensor.h"

bool sparse_take_indices(struct op_call *call, struct ndarray *matrix, struct index_list *list) {
    const int64_t *items = call_integers(call, matrix, "the indices");
    if (!items || !call_check_rank(call, matrix, 2, "the indices"))
        return false;
    if (matrix->dims[1] > MAX_RANK)
        return REFUSE(call, "a tensor cannot have more than %d axes", MAX_RANK);
    *list = (struct index_list){items, matrix->dims[0], (int)matrix->dims[1]};
    return true;
}

bool sparse_take_shape(struct op_call *call, struct ndarray *vector, int rank,
                       struct extents *shape) {
    if (!call_extents(call, vector, "the shape", shape))
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 0)
            return REFUSE(call, "the shape %s has a negative extent", SHAPE_TEXT(shape));
    }
    return REQUIRE(call, shape->rank == rank, "the shape %s does not have the %d axes of an index",
                   SHAPE_TEXT(shape), rank);
}

bool sparse_take(struct op_call *call, size_t first, size_t step, struct sparse *sparse) {
    sparse->values = call->inputs[first + step];
    return sparse_take_indices(call, call->inputs[first], &sparse->indices) &&
           REQUIRE(call, sparse->values->rank == 1 && sparse->values->size == sparse->indices.count,
                   "it needs a vector with a value for each index") &&
           sparse_take_shape(call, call->inputs[first + 2 * step], sparse->indices.rank,
                             &sparse->shape);
}

bool sparse_check_range(struct op_call *call, struct index_list list, const int64_t *dims) {
    for (int64_t entry = 0; entry < list.count; entry++) {
        const int64_t *index = index_at(list, entry);
        for (int axis = 0; axis < list.rank; axis++) {
            if (index[axis] < 0 || index[axis] >= dims[axis])
                return REFUSE(call, "the index of entry %" PRId64 " is outside %s", entry,
                              DIMS_TEXT(list.rank, dims));
        }
    }
    return true;
}

struct sorted_entry {
    const struct index_list *list;
    int64_t number;
};

static int compare_entries(const void *first, const void *second) {
    const struct sorted_entry *a = first, *b = second;
    const struct index_list list = *a->list;
    const int order =
        index_compare(index_at(list, a->number), index_at(list, b->number), list.rank);
    return order ? order : COMPARE(a->number, b->number);
}

const int64_t *sparse_order(struct op_call *call, struct index_list list) {
    int64_t *order = call_scratch(call, list.count, sizeof *order);
    bool is_sorted = true;
    if (!order)
        return NULL;
    for (int64_t i = 0; i < list.count; i++) {
        order[i] = i;
        is_sorted &= !i || index_compare(index_at(list, i - 1), index_at(list, i), list.rank) <= 0;
    }
    if (is_sorted)
        return order;
    struct sorted_entry *entries = call_scratch(call, list.count, sizeof *entries);
    if (!entries)
        return NULL;
    for (int64_t i = 0; i < list.count; i++)
        entries[i] = (struct sorted_entry){&list, i};
    qsort(entries, (size_t)list.count, sizeof *entries, compare_entries);
    for (int64_t i = 0; i < list.count; i++)
        order[i] = entries[i].number;
    return order;
}

const int64_t *sparse_places(struct op_call *call, struct index_list list, const int64_t *dims) {
    int64_t *places = call_scratch(call, list.count, sizeof *places);
    if (!places || !sparse_check_range(call, list, dims))
        return NULL;
    for (int64_t entry = 0; entry < list.count; entry++) {
        places[entry] = 0;
        for (int axis = 0; axis < list.rank; axis++)
            places[entry] = places[entry] * dims[axis] + index_at(list, entry)[axis];
    }
    return places;
}

bool sparse_check_order(struct op_call *call, const int64_t *places, int64_t count) {
    if (!attr_bool(call, "validate_indices", true))
        return true;
    for (int64_t i = 1; i < count; i++) {
        if (places[i] <= places[i - 1])
            return REFUSE(call, "the index of entry %" PRId64 " is %s", i,
                          places[i] == places[i - 1] ? "repeated" : "out of order");
    }
    return true;
}

struct ndarray *sparse_pick(struct op_call *call, struct index_list list, const int64_t *entries,
                            int64_t count, const int64_t *shift) {
    struct ndarray *matrix =
        entries ? call_array(call, DTYPE(INT64), 2, (int64_t[]){count, list.rank}) : NULL;
    for (int64_t i = 0; matrix && i < count; i++) {
        int64_t *index = (int64_t *)matrix->data + i * list.rank;
        for (int axis = 0; axis < list.rank; axis++)
            index[axis] = index_at(list, entries[i])[axis] + (shift ? shift[axis] : 0);
    }
    return matrix;
}

bool sparse_return_shape(struct op_call *call, size_t slot, const struct extents *shape) {
    return call_return(call, slot,
                       call_from_integers(call, DTYPE(INT64), shape->dims, shape->rank));
}
