/* A SparseTensor as kernels see it: entries, each an index and a value, and a shape. */
#pragma once

#include "engine/ops/gather.h"

struct index_list {
    const int64_t *items;
    int64_t count;
    int rank;
};

struct sparse {
    struct index_list indices;
    struct ndarray *values;
    struct extents shape;
};

static inline const int64_t *index_at(struct index_list list, int64_t entry) {
    return list.items + entry * list.rank;
}

/* In row-major order, by the first `rank` coordinates. */
static inline int index_compare(const int64_t *a, const int64_t *b, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        if (a[axis] != b[axis])
            return a[axis] < b[axis] ? -1 : 1;
    }
    return 0;
}

bool sparse_take_indices(struct op_call *call, struct ndarray *matrix, struct index_list *list);

/* It has `rank` extents, none of them negative. */
bool sparse_take_shape(struct op_call *call, struct ndarray *vector, int rank,
                       struct extents *shape);

/* From the inputs `first`, `first + step` and `first + 2 * step`. An index may be out of range. */
bool sparse_take(struct op_call *call, size_t first, size_t step, struct sparse *sparse);

bool sparse_check_range(struct op_call *call, struct index_list list, const int64_t *dims);

/* The numbers of the entries, in the order of their indices. Equal ones keep their order. */
const int64_t *sparse_order(struct op_call *call, struct index_list list);

/* Each entry's element in a dense array of that shape, which must exist. It checks the range. */
const int64_t *sparse_places(struct op_call *call, struct index_list list, const int64_t *dims);

/* Unless the attribute `validate_indices` is false, each place must be after the one before. */
bool sparse_check_order(struct op_call *call, const int64_t *places, int64_t count);

/* A new matrix of the indices of these entries, each plus `shift` unless that is NULL. */
struct ndarray *sparse_pick(struct op_call *call, struct index_list list, const int64_t *entries,
                            int64_t count, const int64_t *shift);

bool sparse_return_shape(struct op_call *call, size_t slot, const struct extents *shape);
