/* Ops that fold the rows that have the same id. */
#include <math.h>
#include <stdlib.h>

#include "engine/ops/counting.h"
#include "engine/ops/fold.h"
#include "engine/ops/indexing.h"

/* Forms beside those of `enum fold`: a sum divided by the number of rows, or by its root. */
enum { MEAN = FOLD_MIN + 1, ROOT_MEAN };

/* `count` rows like those that lie below the first `skipped` axes of the array. */
static struct ndarray *new_rows(struct op_call *call, const struct ndarray *array, int skipped,
                                int64_t count, const struct ndarray *value) {
    struct extents shape = {1, {count}};
    return array && value && indexing_append(call, &shape, array, skipped, array->rank)
               ? call_filled(call, value, shape.rank, shape.dims)
               : NULL;
}

static struct ndarray *neutral_of(struct op_call *call, const struct ndarray *array) {
    return array ? call_from_integer(call, array->dtype, call->op->form == FOLD_PRODUCT) : NULL;
}

/*
 * It rounds to the dtype each time, as TensorFlow does. An extreme is the new row's unless the old
 * one beats it, so a NaN lasts only until the next row. `spare` has room for a row.
 */
static void join_row(int form, const struct dtype *dtype, void *total, const void *row,
                     int64_t width, void *spare) {
    if (form != FOLD_MAX && form != FOLD_MIN) {
        indexing_combine(form == FOLD_PRODUCT ? UPDATE_MUL : UPDATE_ADD, dtype, total, row, width);
        return;
    }
    const int64_t bytes = width * dtype->width;
    copy_one_row(spare, row, bytes);
    indexing_combine(form == FOLD_MAX ? UPDATE_MAX : UPDATE_MIN, dtype, spare, total, width);
    copy_one_row(total, spare, bytes);
}

static int64_t row_width(const struct ndarray *array) {
    return array->size ? array->size / array->dims[0] : 0;
}

/* ---- Ids in any order */

static bool fold_unsorted(struct op_call *call) {
    const struct ndarray *data = call->inputs[0], *labels = call->inputs[1];
    const int form = call->op->form;
    const int64_t *ids = call_integers(call, call->inputs[1], "the segment ids");
    int64_t count;
    if (!ids || !call_integer(call, call->inputs[2], "the number of segments", &count) ||
        !REQUIRE(call,
                 labels->rank <= data->rank &&
                     !memcmp(labels->dims, data->dims, (size_t)labels->rank * sizeof *data->dims),
                 "the data's shape must start with that of the segment ids"))
        return false;
    const struct ndarray *start =
        form == FOLD_MAX || form == FOLD_MIN
            ? call_cast(call, fold_limit(call, data->dtype, form == FOLD_MIN), data->dtype)
            : neutral_of(call, data);
    struct ndarray *result = new_rows(call, data, labels->rank, count, start);
    const int64_t width = result ? row_width(result) : 0;
    void *spare = result ? call_scratch(call, width, data->dtype->width) : NULL;
    for (int64_t i = 0; spare && i < labels->size; i++) {
        if (ids[i] >= count)
            return REFUSE(call, "the segment id %" PRId64 " is not below %" PRId64, ids[i], count);
        if (ids[i] >= 0)
            join_row(form, data->dtype, ndarray_at(result, ids[i] * width),
                     ndarray_at(data, i * width), width, spare);
    }
    return spare && call_return(call, 0, result);
}

/* ---- Ids that never fall */

struct segments {
    const int64_t *ids;
    int64_t rows, count;
};

static bool read_segments(struct op_call *call, struct ndarray *ids, int64_t rows,
                          struct segments *segments) {
    *segments = (struct segments){call_integers(call, ids, "the segment ids"), .rows = rows};
    if (!segments->ids || !call_check_rank(call, ids, 1, "the segment ids") ||
        !REQUIRE(call, ids->size == rows, "it has %" PRId64 " segment ids for %" PRId64 " rows",
                 ids->size, rows))
        return false;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t id = segments->ids[i];
        if (id < 0 || id == INT64_MAX)
            return REFUSE(call, "a segment id cannot be %" PRId64, id);
        if (id + 1 < segments->count)
            return REFUSE(call, "the segment ids are not sorted");
        segments->count = id + 1;
    }
    return true;
}

static int64_t segment_end(const struct segments *segments, int64_t first) {
    int64_t end = first + 1;
    while (end < segments->rows && segments->ids[end] == segments->ids[first])
        end++;
    return end;
}

/* From sums to what the op's form asks for. */
static struct ndarray *average(struct op_call *call, struct ndarray *sums,
                               const struct segments *segments) {
    const int form = call->op->form;
    struct ndarray *means = form < MEAN ? sums : fold_widen(call, sums);
    for (int64_t first = 0, end; means && form >= MEAN && first < segments->rows; first = end) {
        const int64_t width = row_width(means);
        void *row = ndarray_at(means, segments->ids[first] * width);
        end = segment_end(segments, first);
        if (form == MEAN)
            fold_divide(means->dtype, row, width, end - first);
        else
            WITH_FLOAT(means->dtype, {
                const number root = (number)sqrt((double)(end - first));
                for (int64_t i = 0; i < width; i++)
                    ((number *)row)[i] /= root;
            });
    }
    return means;
}

static bool has_rows(struct op_call *call) {
    return REQUIRE(call, call->inputs[0]->rank, "its first input cannot be a scalar");
}

static bool fold_sorted(struct op_call *call) {
    const struct ndarray *data = call->inputs[0];
    struct segments segments;
    if (!has_rows(call) || !read_segments(call, call->inputs[1], data->dims[0], &segments))
        return false;
    const int64_t width = row_width(data);
    struct ndarray *result = new_rows(call, data, 1, segments.count, neutral_of(call, data));
    void *spare = result ? call_scratch(call, width, data->dtype->width) : NULL;
    if (!spare)
        return false;
    for (int64_t i = 0; i < segments.rows; i++) {
        void *total = ndarray_at(result, segments.ids[i] * width);
        const void *row = ndarray_at(data, i * width);
        if (i && segments.ids[i] == segments.ids[i - 1])
            join_row(call->op->form, data->dtype, total, row, width, spare);
        else
            copy_one_row(total, row, width * data->dtype->width);
    }
    return call_return_as(call, 0, average(call, result, &segments), data->dtype);
}

/* ---- The same, of rows that indices pick */

static bool fold_picked(struct op_call *call) {
    const struct ndarray *data = fold_widen(call, call->inputs[0]);
    struct ndarray *indices = call->inputs[1];
    struct segments segments;
    if (!data || !has_rows(call) || !call_check_rank(call, indices, 1, "the indices") ||
        !read_segments(call, call->inputs[2], indices->size, &segments))
        return false;
    int64_t count = segments.count;
    if (call->op->inputs == 4 &&
        !(call_integer(call, call->inputs[3], "the number of segments", &count) &&
          REQUIRE(call, count >= segments.count, "the segment ids are not below %" PRId64, count)))
        return false;
    const int64_t *picks = indexing_below(call, indices, data->dims[0]), width = row_width(data);
    struct ndarray *sums = picks ? new_rows(call, data, 1, count, neutral_of(call, data)) : NULL;
    for (int64_t i = 0; sums && i < segments.rows; i++)
        indexing_combine(UPDATE_ADD, data->dtype, ndarray_at(sums, segments.ids[i] * width),
                         ndarray_at(data, picks[i] * width), width);
    return call_return_as(call, 0, average(call, sums, &segments), call->inputs[0]->dtype);
}

static int compare_integers(const void *first, const void *second) {
    return COMPARE(*(const int64_t *)first, *(const int64_t *)second);
}

/* Returns the distinct indices in order as output 1, and gives each index's place among them. */
static const int64_t *renumber(struct op_call *call, const int64_t *picks, int64_t *count) {
    const struct ndarray *indices = call->inputs[1];
    int64_t *distinct = call_scratch(call, indices->size, sizeof *distinct);
    int64_t *places = call_scratch(call, indices->size, sizeof *places);
    if (!distinct || !places)
        return NULL;
    memcpy(distinct, picks, (size_t)indices->size * sizeof *picks);
    qsort(distinct, (size_t)indices->size, sizeof *distinct, compare_integers);
    *count = 0;
    for (int64_t i = 0; i < indices->size; i++) {
        if (!*count || distinct[i] != distinct[*count - 1])
            distinct[(*count)++] = distinct[i];
    }
    for (int64_t i = 0; i < indices->size; i++)
        places[i] = (int64_t *)bsearch(&picks[i], distinct, (size_t)*count, sizeof *distinct,
                                       compare_integers) -
                    distinct;
    return call_return(call, 1, call_from_integers(call, indices->dtype, distinct, *count)) ? places
                                                                                            : NULL;
}

/* Each segment's gradient, times the weight that its rows had. The ids may be in any order. */
static struct ndarray *weigh_gradient(struct op_call *call, const int64_t *ids, int64_t rows) {
    struct ndarray *gradient = fold_widen(call, call->inputs[0]);
    if (!gradient || !gradient->size || call->op->form == FOLD_SUM)
        return gradient;
    const struct ndarray *sizes = call_zeros(call, DTYPE(FLOAT64), 1, gradient->dims);
    gradient = sizes ? call_writable(call, gradient) : NULL;
    if (!gradient)
        return NULL;
    double *size = sizes->data;
    for (int64_t i = 0; i < rows; i++)
        size[ids[i]]++;
    const int64_t width = row_width(gradient);
    for (int64_t id = 0; id < sizes->size; id++) {
        const double weight = 1 / MAX(call->op->form == MEAN ? size[id] : sqrt(size[id]), 1);
        WITH_FLOAT(gradient->dtype, {
            number *row = ndarray_at(gradient, id * width);
            for (int64_t i = 0; i < width; i++)
                row[i] *= (number)weight;
        });
    }
    return gradient;
}

static bool differentiate_picked(struct op_call *call) {
    struct ndarray *indices = call->inputs[1];
    int64_t count;
    if (!has_rows(call) || !call_check_rank(call, indices, 1, "the indices") ||
        !call_check_same_shape(call, indices, call->inputs[2]) ||
        !call_integer(call, call->inputs[3], "the number of rows", &count) ||
        !REQUIRE(call, count >= 0, "the number of rows is negative"))
        return false;
    const int64_t *ids = indexing_below(call, call->inputs[2], call->inputs[0]->dims[0]);
    const int64_t *picks = ids ? indexing_below(call, indices, count) : NULL;
    if (picks && call->op->outputs == 2)
        picks = renumber(call, picks, &count);
    const struct ndarray *gradient = picks ? weigh_gradient(call, ids, indices->size) : NULL;
    struct ndarray *result = new_rows(call, gradient, 1, count, neutral_of(call, gradient));
    if (!gradient || !result)
        return false;
    const int64_t width = row_width(gradient);
    for (int64_t i = 0; i < indices->size; i++)
        indexing_combine(UPDATE_ADD, result->dtype, ndarray_at(result, picks[i] * width),
                         ndarray_at(gradient, ids[i] * width), width);
    return call_return_as(call, 0, result, call->inputs[0]->dtype);
}

#define ROWS(count, dtypes, fold) \
    .inputs = (count), .outputs = 1, .alike = INPUT(0), .types = (dtypes), .form = (fold)
#define GRADIENT(count, fold) \
    .inputs = 4, .outputs = (count), .alike = INPUT(0), .types = TYPES_FLOAT, .form = (fold)
#define WEIGHTS_LAST(count) \
    .inputs = (count), .outputs = 1, .alike = INPUT((count)-1), .types = TYPES_NUMBER

const struct op_family segment_ops = {
    "Segments and counting",
    (const struct op[]){
        {"Bincount", counting_flat, WEIGHTS_LAST(3)},
        {"DenseBincount", counting_dense, WEIGHTS_LAST(3)},
        {"HistogramFixedWidth", counting_histogram, .inputs = 3, .outputs = 1,
         .alike = FIRST_INPUTS(2), .types = TYPES_REAL},
        {"RaggedBincount", counting_ragged, WEIGHTS_LAST(4)},
        {"SegmentMax", fold_sorted, ROWS(2, TYPES_REAL, FOLD_MAX)},
        {"SegmentMaxV2", fold_unsorted, ROWS(3, TYPES_REAL, FOLD_MAX)},
        {"SegmentMean", fold_sorted, ROWS(2, TYPES_NUMBER, MEAN)},
        {"SegmentMin", fold_sorted, ROWS(2, TYPES_REAL, FOLD_MIN)},
        {"SegmentMinV2", fold_unsorted, ROWS(3, TYPES_REAL, FOLD_MIN)},
        {"SegmentProd", fold_sorted, ROWS(2, TYPES_NUMBER, FOLD_PRODUCT)},
        {"SegmentProdV2", fold_unsorted, ROWS(3, TYPES_NUMBER, FOLD_PRODUCT)},
        {"SegmentSum", fold_sorted, ROWS(2, TYPES_NUMBER, FOLD_SUM)},
        {"SegmentSumV2", fold_unsorted, ROWS(3, TYPES_NUMBER, FOLD_SUM)},
        {"SparseBincount", counting_sparse, WEIGHTS_LAST(5)},
        {"SparseSegmentMean", fold_picked, ROWS(3, TYPES_FLOAT, MEAN)},
        {"SparseSegmentMeanGrad", differentiate_picked, GRADIENT(1, MEAN)},
        {"SparseSegmentMeanGradV2", differentiate_picked, GRADIENT(2, MEAN)},
        {"SparseSegmentMeanWithNumSegments", fold_picked, ROWS(4, TYPES_FLOAT, MEAN)},
        {"SparseSegmentSqrtN", fold_picked, ROWS(3, TYPES_FLOAT, ROOT_MEAN)},
        {"SparseSegmentSqrtNGrad", differentiate_picked, GRADIENT(1, ROOT_MEAN)},
        {"SparseSegmentSqrtNGradV2", differentiate_picked, GRADIENT(2, ROOT_MEAN)},
        {"SparseSegmentSqrtNWithNumSegments", fold_picked, ROWS(4, TYPES_FLOAT, ROOT_MEAN)},
        {"SparseSegmentSum", fold_picked, ROWS(3, TYPES_REAL, FOLD_SUM)},
        {"SparseSegmentSumGrad", differentiate_picked, GRADIENT(1, FOLD_SUM)},
        {"SparseSegmentSumGradV2", differentiate_picked, GRADIENT(2, FOLD_SUM)},
        {"SparseSegmentSumWithNumSegments", fold_picked, ROWS(4, TYPES_REAL, FOLD_SUM)},
        {"UnsortedSegmentMax", fold_unsorted, ROWS(3, TYPES_REAL, FOLD_MAX)},
        {"UnsortedSegmentMin", fold_unsorted, ROWS(3, TYPES_REAL, FOLD_MIN)},
        {"UnsortedSegmentProd", fold_unsorted, ROWS(3, TYPES_NUMBER, FOLD_PRODUCT)},
        {"UnsortedSegmentSum", fold_unsorted, ROWS(3, TYPES_NUMBER, FOLD_SUM)},
        {0},
    },
};
