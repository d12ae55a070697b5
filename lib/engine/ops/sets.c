#include "engine/ops/sets.h"

#include <math.h>

#include "engine/ops/fold.h"
#include "engine/strided.h"

enum { ABSENT = -1 };

/* Some of the rows of `keys`, no two of them equal. */
struct row_set {
    const struct ndarray *keys;
    int64_t width;
    int64_t *slots; /* the number of a row, or ABSENT */
    uint64_t mask;
};

/* Equal numbers get equal bytes. */
static const struct ndarray *keys_of(struct op_call *call, struct ndarray *array) {
    if (!array || !dtype_is_floating(array->dtype))
        return array;
    const struct ndarray *keys = call_duplicate(call, fold_widen(call, array));
    const int64_t parts = array->size * (1 + (array->dtype->class == CLASS_COMPLEX));
    if (keys)
        WITH_FLOAT(keys->dtype, for (int64_t i = 0; i < parts; i++)((number *)keys->data)[i] += 0;);
    return keys;
}

static bool start_set(struct op_call *call, struct row_set *set, const struct ndarray *keys,
                      int64_t rows) {
    if (!keys)
        return false;
    int64_t capacity = 2;
    while (capacity < 2 * rows)
        capacity *= 2;
    *set = (struct row_set){keys, rows ? keys->size / rows : 1,
                            call_scratch(call, capacity, sizeof(int64_t)), (uint64_t)capacity - 1};
    for (int64_t i = 0; set->slots && i < capacity; i++)
        set->slots[i] = ABSENT;
    return set->slots;
}

static bool has_nan(const struct row_set *set, const void *row) {
    const struct dtype *dtype = set->keys->dtype;
    const int64_t parts = set->width * (1 + (dtype->class == CLASS_COMPLEX));
    bool found = false;
    for (int64_t i = 0; dtype_is_floating(dtype) && i < parts; i++)
        WITH_FLOAT(dtype, found |= isnan(((const number *)row)[i]););
    return found;
}

/* Seeded by an address, so that no graph can be made whose keys all collide. */
static uint64_t hash_row(const struct row_set *set, const void *row) {
    uint64_t hash = (uintptr_t)set->slots;
    if (dtype_is_numeric(set->keys->dtype))
        return hash_bytes(row, (size_t)set->width * set->keys->dtype->width, hash);
    const struct cell *cells = row;
    for (int64_t i = 0; i < set->width; i++)
        hash = hash_bytes(cell_bytes(cells[i]), cells[i].size, hash);
    return hash;
}

static bool are_equal(const struct row_set *set, const void *row, const void *other) {
    if (dtype_is_numeric(set->keys->dtype))
        return !memcmp(row, other, (size_t)set->width * set->keys->dtype->width);
    const struct cell *a = row, *b = other;
    for (int64_t i = 0; i < set->width; i++) {
        if (!same_string(a[i], b[i]))
            return false;
    }
    return true;
}

/* Where the row is or would be. NULL if it has a NaN, and so is equal to none. */
static int64_t *find_slot(const struct row_set *set, const void *row) {
    if (has_nan(set, row))
        return NULL;
    for (uint64_t place = hash_row(set, row);; place++) {
        int64_t *slot = &set->slots[place & set->mask];
        if (*slot == ABSENT || are_equal(set, row, ndarray_at(set->keys, *slot * set->width)))
            return slot;
    }
}

/* Gives the number of the first row that is equal to it. */
static int64_t add_row(const struct row_set *set, int64_t row) {
    int64_t *slot = find_slot(set, ndarray_at(set->keys, row * set->width));
    if (slot && *slot == ABSENT)
        *slot = row;
    return slot ? *slot : row;
}

static bool return_slices(struct op_call *call, int axis, const int64_t *places, int64_t count) {
    const struct ndarray *input = call->inputs[0];
    struct extents shape;
    extents_copy(&shape, input);
    shape.dims[axis] = count;
    const struct ndarray *result = call_output(call, 0, input->dtype, shape.rank, shape.dims);
    const int64_t inner = ndarray_span(input, axis + 1, input->rank);
    const int64_t outer = result && result->size ? ndarray_span(input, 0, axis) : 0;
    for (int64_t slab = 0; slab < outer; slab++) {
        for (int64_t i = 0; i < count; i++)
            copy_one_row(ndarray_at(result, (slab * count + i) * inner),
                         ndarray_at(input, (slab * input->dims[axis] + places[i]) * inner),
                         inner * input->dtype->width);
    }
    return result;
}

static bool choose_axis(struct op_call *call, int *axis) {
    *axis = 0;
    if (call->input_count == 1 || !call->inputs[1]->size)
        return call_check_rank(call, call->inputs[0], 1, "its input");
    return call_axis_in(call, call->inputs[1], call->inputs[0]->rank, axis);
}

bool sets_unique(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    int axis;
    if (!choose_axis(call, &axis))
        return false;
    int64_t order[MAX_RANK] = {axis}, rows = input->dims[axis], count = 0;
    for (int i = 1; i < input->rank; i++)
        order[i] = i - (i <= axis);
    struct row_set set;
    int64_t *firsts = call_scratch(call, rows, sizeof *firsts);
    int64_t *ids = call_scratch(call, rows, sizeof *ids);
    int64_t *tallies = call_scratch(call, rows, sizeof *tallies);
    if (!firsts || !ids || !tallies ||
        !start_set(call, &set, keys_of(call, call_transpose(call, input, order)), rows))
        return false;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t first = add_row(&set, row);
        if (first == row) {
            firsts[count] = row;
            tallies[count] = 0;
            ids[row] = count++;
        }
        ids[row] = ids[first];
        tallies[ids[row]]++;
    }
    const struct dtype *dtype = attr_dtype(call, "out_idx", DT_INT32);
    return return_slices(call, axis, firsts, count) &&
           call_return(call, 1, call_from_integers(call, dtype, ids, rows)) &&
           (call->op->outputs == 2 ||
            call_return(call, 2, call_from_integers(call, dtype, tallies, count)));
}

bool sets_difference(struct op_call *call) {
    struct ndarray *x = call->inputs[0], *y = call->inputs[1];
    struct row_set set;
    if (!call_check_rank(call, x, 1, "x") || !call_check_rank(call, y, 1, "y") ||
        !start_set(call, &set, keys_of(call, y), y->size))
        return false;
    const struct ndarray *keys = keys_of(call, x);
    int64_t *places = call_scratch(call, x->size, sizeof *places), count = 0;
    if (!keys || !places)
        return false;
    for (int64_t row = 0; row < y->size; row++)
        add_row(&set, row);
    for (int64_t row = 0; row < x->size; row++) {
        const int64_t *slot = find_slot(&set, ndarray_at(keys, row));
        if (!slot || *slot == ABSENT)
            places[count++] = row;
    }
    return return_slices(call, 0, places, count) &&
           call_return(
               call, 1,
               call_from_integers(call, attr_dtype(call, "out_idx", DT_INT32), places, count));
}
