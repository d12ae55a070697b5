#include "engine/ops/ragged.h"

#include <math.h>

#include "engine/ops/draft.h"
#include "engine/ops/fold.h"
#include "engine/ops/gather.h"
#include "engine/ops/indexing.h"

static const int64_t *take_splits(struct op_call *call, struct ndarray *vector) {
    const int64_t *splits = call_integers(call, vector, "the splits");
    if (!splits || !call_check_rank(call, vector, 1, "the splits"))
        return NULL;
    bool rises = vector->size && !splits[0];
    for (int64_t i = 1; i < vector->size; i++)
        rises &= splits[i - 1] <= splits[i];
    return REQUIRE(call, rises, "the splits must start at 0 and never fall") ? splits : NULL;
}

static bool check_divided(struct op_call *call, int64_t divided, int64_t present) {
    return REQUIRE(call, divided == present, "a level divides %" PRId64 " rows, not %" PRId64,
                   divided, present);
}

const int64_t *ragged_splits(struct op_call *call, struct ndarray *vector, int64_t count) {
    const int64_t *splits = take_splits(call, vector);
    return splits && check_divided(call, splits[vector->size - 1], count) ? splits : NULL;
}

bool ragged_take(struct op_call *call, struct ndarray *const *parts, size_t count,
                 struct ragged *ragged) {
    ragged->values = parts[count - 1];
    if (!ragged->values->rank && count > 1)
        return REFUSE(call, "the values cannot be a scalar");
    if (count - 1 + (size_t)ragged->values->rank > MAX_RANK)
        return REFUSE(call, "a tensor cannot have more than %d axes", MAX_RANK);
    ragged->levels = (int)count - 1;
    for (int i = ragged->levels; i-- > 0;) {
        const int64_t below =
            i + 1 < ragged->levels ? ragged->level[i + 1].rows : ragged->values->dims[0];
        ragged->level[i].splits = ragged_splits(call, parts[i], below);
        ragged->level[i].rows = parts[i]->size - 1;
        if (!ragged->level[i].splits)
            return false;
    }
    return true;
}

bool ragged_return_splits(struct op_call *call, size_t slot, struct ndarray *splits) {
    const struct dtype *dtype = splits ? attr_dtype(call, "Tsplits", DT_INT64) : NULL;
    return dtype &&
           REQUIRE(call,
                   dtype == DTYPE(INT64) ||
                       (dtype == DTYPE(INT32) &&
                        ((const int64_t *)splits->data)[splits->size - 1] <= INT32_MAX),
                   "the splits do not fit %s", dtype->name) &&
           call_return_as(call, slot, splits, dtype);
}

bool ragged_return_uniform(struct op_call *call, const struct ndarray *array) {
    for (int axis = 1; axis < array->rank; axis++) {
        const int64_t count = ndarray_span(array, 0, axis) + 1;
        struct ndarray *splits = call_array(call, DTYPE(INT64), 1, &count);
        for (int64_t i = 0; splits && i < count; i++)
            ((int64_t *)splits->data)[i] = i * array->dims[axis];
        if (!ragged_return_splits(call, (size_t)axis - 1, splits))
            return false;
    }
    return true;
}

/* Returns the splits of these rows, and gives the numbers and the count of all that they hold. */
static const int64_t *descend(struct op_call *call, size_t slot, const int64_t *splits,
                              const int64_t *rows, int64_t *count) {
    struct ndarray *made = call_zeros(call, DTYPE(INT64), 1, (int64_t[]){*count + 1});
    if (!made)
        return NULL;
    int64_t *ends = (int64_t *)made->data + 1, total = 0;
    for (int64_t i = 0; i < *count; i++) {
        if (!REQUIRE(call,
                     !__builtin_add_overflow(total, splits[rows[i] + 1] - splits[rows[i]], &total),
                     "the result is too large"))
            return NULL;
        ends[i] = total;
    }
    int64_t *below = call_scratch(call, total, sizeof *below), *next = below;
    if (!below || !ragged_return_splits(call, slot, made))
        return NULL;
    for (int64_t i = 0; i < *count; i++) {
        for (int64_t item = splits[rows[i]]; item < splits[rows[i] + 1]; item++)
            *next++ = item;
    }
    *count = total;
    return below;
}

bool ragged_gather(struct op_call *call) {
    struct ndarray *indices = call->inputs[call->input_count - 1];
    struct ragged ragged;
    if (!ragged_take(call, call->inputs, call->input_count - 1, &ragged) ||
        !REQUIRE(call, ragged.levels > 0 && indices->rank > 0, "the indices cannot be a scalar") ||
        !REQUIRE(call, call->output_count == (size_t)(indices->rank + ragged.levels),
                 "the result has %d ragged axes", indices->rank - 1 + ragged.levels) ||
        !ragged_return_uniform(call, indices))
        return false;
    const int64_t *rows = indexing_below(call, indices, ragged.level[0].rows);
    int64_t count = indices->size;
    for (int i = 0; rows && i < ragged.levels; i++)
        rows = descend(call, (size_t)indices->rank - 1 + (size_t)i, ragged.level[i].splits, rows,
                       &count);
    return call_return(call, call->output_count - 1, call_gather(call, ragged.values, rows, count));
}

/* A range that leads away from its limit is empty. One with too many steps is INT64_MAX long. */
static int64_t range_length(const struct dtype *dtype, const void *starts, const void *limits,
                            const void *steps) {
    if (dtype == DTYPE(INT64))
        return count_steps(*(const int64_t *)starts, *(const int64_t *)limits,
                           *(const int64_t *)steps);
    double length;
    WITH_FLOAT(dtype, length = (*(const number *)limits - *(const number *)starts) /
                               *(const number *)steps;);
    return length <= 0 ? 0 : length < 0x1p62 ? (int64_t)ceil(length) : INT64_MAX;
}

/* The starts, limits and steps, as vectors of one length in their working dtype. */
static bool take_ranges(struct op_call *call, const struct ndarray *ends[3]) {
    int64_t rows = 1;
    if (call->inputs[0]->dtype->width < sizeof(float))
        return REFUSE(call, "it does not support %s", call->inputs[0]->dtype->name);
    for (int i = 0; i < 3; i++)
        rows = call->inputs[i]->rank ? call->inputs[i]->dims[0] : rows;
    for (int i = 0; i < 3; i++) {
        ends[i] = call_broadcast(call, fold_widen(call, call->inputs[i]), 1, &rows);
        if (!ends[i])
            return false;
    }
    return true;
}

/* Unlike Range, it adds the step again and again. */
bool ragged_range(struct op_call *call) {
    const struct ndarray *ends[3];
    if (!take_ranges(call, ends))
        return false;
    const struct ndarray *starts = ends[0], *limits = ends[1], *steps = ends[2];
    struct ndarray *made = call_zeros(call, DTYPE(INT64), 1, (int64_t[]){starts->size + 1});
    if (!made)
        return false;
    int64_t *splits = made->data;
    for (int64_t row = 0; row < starts->size; row++) {
        WITH_REAL(steps->dtype, {
            if (((const number *)steps->data)[row] == 0)
                return REFUSE(call, "a step cannot be 0");
        });
        const int64_t length = range_length(starts->dtype, ndarray_at(starts, row),
                                            ndarray_at(limits, row), ndarray_at(steps, row));
        if (length >= INT64_MAX - splits[row])
            return REFUSE(call, "it has too many steps");
        splits[row + 1] = splits[row] + length;
    }
    struct ndarray *values = call_array(call, starts->dtype, 1, &splits[starts->size]);
    for (int64_t row = 0; values && row < starts->size; row++) {
        WITH_REAL(values->dtype, {
            number value = ((const number *)starts->data)[row];
            for (int64_t i = splits[row]; i < splits[row + 1]; i++) {
                ((number *)values->data)[i] = value;
                value += ((const number *)steps->data)[row];
            }
        });
    }
    return call_return_as(call, 1, values, call->inputs[0]->dtype) &&
           ragged_return_splits(call, 0, made);
}

static int64_t longest_row(const int64_t *splits, int64_t rows) {
    int64_t longest = 0;
    for (int64_t row = 0; row < rows; row++)
        longest = MAX(longest, splits[row + 1] - splits[row]);
    return longest;
}

/* Writes the index of each element of the values, whose own axes are those of `shape` too. */
static void list_indices(const struct ragged *ragged, const struct extents *shape, int64_t *next) {
    const int64_t length = ragged->values->size / ragged->values->dims[0];
    int64_t rows[MAX_RANK] = {0}, index[MAX_RANK] = {0};
    for (int64_t value = 0; value < ragged->values->dims[0]; value++) {
        int64_t item = value;
        for (int i = ragged->levels; i-- > 0; item = rows[i]) {
            while (ragged->level[i].splits[rows[i] + 1] <= item)
                rows[i]++;
            index[i + 1] = item - ragged->level[i].splits[rows[i]];
        }
        index[0] = item;
        for (int64_t i = 0; i < length; i++, next += shape->rank) {
            memcpy(next, index, (size_t)shape->rank * sizeof *index);
            for (int axis = shape->rank - 1;
                 axis > ragged->levels && ++index[axis] == shape->dims[axis]; axis--)
                index[axis] = 0;
        }
    }
}

bool ragged_to_sparse(struct op_call *call) {
    struct ragged ragged;
    struct extents shape;
    if (!ragged_take(call, call->inputs, call->input_count, &ragged))
        return false;
    struct ndarray *values = ragged.values;
    shape.rank = 1;
    shape.dims[0] = call->inputs[0]->size - 1;
    for (int i = 0; i < ragged.levels; i++)
        shape.dims[shape.rank++] = longest_row(ragged.level[i].splits, ragged.level[i].rows);
    if (!indexing_append(call, &shape, values, 1, values->rank))
        return false;
    struct ndarray *indices =
        call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){values->size, shape.rank});
    if (indices && indices->size)
        list_indices(&ragged, &shape, indices->data);
    return indices && call_return(call, 1, call_reshape(call, values, 1, &values->size)) &&
           call_return(call, 2, call_from_integers(call, DTYPE(INT64), shape.dims, shape.rank));
}

/* Where the rows of one level go in a dense tensor, as rows of the axes so far. */
struct placement {
    int64_t count;
    int64_t *places; /* UNKNOWN for one that is cut off; NULL on the first axis */
    int64_t first_extent;
};

static int64_t place_below(const struct placement *above, int64_t row, int64_t column,
                           int64_t extent) {
    const int64_t place = above->places               ? above->places[row]
                          : row < above->first_extent ? row
                                                      : UNKNOWN;
    return place == UNKNOWN || column >= extent ? UNKNOWN : place * extent + column;
}

/* An extent that is negative becomes that of the longest row. */
static bool place_by_splits(struct op_call *call, struct ndarray *vector, int64_t *extent,
                            struct placement *placement) {
    const int64_t *splits = take_splits(call, vector), rows = vector->size - 1;
    if (!splits || !check_divided(call, placement->count, rows))
        return false;
    int64_t *places = call_scratch(call, splits[rows], sizeof *places);
    *extent = *extent < 0 ? longest_row(splits, rows) : *extent;
    for (int64_t row = 0; places && row < rows; row++) {
        for (int64_t i = splits[row]; i < splits[row + 1]; i++)
            places[i] = place_below(placement, row, i - splits[row], *extent);
    }
    *placement = (struct placement){splits[rows], places, 0};
    return places != NULL;
}

static bool place_by_rows(struct op_call *call, struct ndarray *vector, int64_t *extent,
                          struct placement *placement) {
    const int64_t *rows = indexing_below(call, vector, placement->count);
    int64_t *places = rows ? call_scratch(call, vector->size, sizeof *places) : NULL, longest = 0;
    if (!places)
        return false;
    for (int64_t i = 0; i < vector->size; i++) {
        places[i] = i && rows[i] == rows[i - 1] ? places[i - 1] + 1 : 0;
        longest = MAX(longest, places[i] + 1);
    }
    *extent = *extent < 0 ? longest : *extent;
    for (int64_t i = 0; i < vector->size; i++)
        places[i] = place_below(placement, rows[i], places[i], *extent);
    *placement = (struct placement){vector->size, places, 0};
    return true;
}

enum { FIRST_PARTITION = 3 };

static bool is_partition(struct op_call *call, size_t input, const char *kind) {
    const Pb__AttrList *kinds = attr_list(call, "row_partition_types");
    const size_t i = input - FIRST_PARTITION;
    return i < kinds->n_s && chars_are(chars_of_bytes(kinds->s[i]), kind);
}

/* The shape that is asked for, in which the ragged extents may still be negative. */
static bool take_dense_shape(struct op_call *call, size_t levels, struct extents *shape) {
    const struct ndarray *values = call->inputs[1];
    const size_t rank = levels + (size_t)values->rank;
    if (!levels || !values->rank || rank > MAX_RANK)
        return REFUSE(call, "%zu levels cannot divide %s", levels, SHAPE_TEXT(values));
    if (!call->inputs[0]->rank) {
        shape->rank = (int)rank;
        for (int axis = 0; axis < MAX_RANK; axis++)
            shape->dims[axis] = UNKNOWN;
    } else if (!call_extents(call, call->inputs[0], "the shape", shape) ||
               !REQUIRE(call, shape->rank == (int)rank, "the shape must have %zu axes", rank)) {
        return false;
    }
    for (int axis = 1; axis < values->rank; axis++) {
        int64_t *extent = &shape->dims[levels + (size_t)axis];
        if (*extent >= 0 && *extent != values->dims[axis])
            return REFUSE(call, "the shape %s does not end like the values", SHAPE_TEXT(shape));
        *extent = values->dims[axis];
    }
    return true;
}

static bool place_values(struct op_call *call, struct extents *shape, struct placement *placement) {
    const bool has_count = is_partition(call, FIRST_PARTITION, "FIRST_DIM_SIZE");
    const size_t first = FIRST_PARTITION + (size_t)has_count;
    struct ndarray *outermost = call->inputs[FIRST_PARTITION];
    int64_t rows = outermost->size - 1;
    if (!take_dense_shape(call, call->input_count - first, shape) ||
        (has_count && !call_integer(call, outermost, "the number of rows", &rows)) ||
        !REQUIRE(call, rows >= 0 && (has_count || is_partition(call, first, "ROW_SPLITS")),
                 "the number of rows is not given"))
        return false;
    shape->dims[0] = shape->dims[0] < 0 ? rows : shape->dims[0];
    *placement = (struct placement){rows, NULL, shape->dims[0]};
    for (size_t input = first; input < call->input_count; input++) {
        const bool has_splits = is_partition(call, input, "ROW_SPLITS");
        if (!REQUIRE(call, has_splits || is_partition(call, input, "VALUE_ROWIDS"),
                     "a level must be ROW_SPLITS or VALUE_ROWIDS") ||
            !(has_splits ? place_by_splits : place_by_rows)(
                call, call->inputs[input], &shape->dims[input - first + 1], placement))
            return false;
    }
    return check_divided(call, placement->count, call->inputs[1]->dims[0]);
}

bool ragged_to_dense(struct op_call *call) {
    const struct ndarray *values = call->inputs[1];
    struct placement placement;
    struct extents shape;
    if (!place_values(call, &shape, &placement) ||
        !REQUIRE(call, call->inputs[2]->rank < values->rank,
                 "the default value has more axes than a value"))
        return false;
    /* It has more axes than the default, so it is a new array. */
    struct ndarray *dense = call_broadcast(call, call->inputs[2], shape.rank, shape.dims);
    const int64_t length = ndarray_span(values, 1, values->rank);
    for (int64_t i = 0; dense && placement.places && i < placement.count; i++) {
        if (placement.places[i] != UNKNOWN)
            copy_one_row(ndarray_at(dense, placement.places[i] * length),
                         ndarray_at(values, i * length), length * values->dtype->width);
    }
    return call_return(call, 0, dense);
}
