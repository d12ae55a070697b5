/* Ops that put elements in order, or look them up among ordered ones. */
#include <math.h>

#include "engine/ops/fold.h"
#include "engine/ops/sets.h"

/* ---- The greatest elements of each row */

/* Keys are in the order of their values, with NaN below all. Of equal keys the first wins. */
struct entry {
    uint64_t key;
    int64_t place;
};

static uint64_t key_of(const struct ndarray *array, int64_t place) {
    const uint64_t sign = UINT64_C(1) << 63;
    if (!dtype_is_floating(array->dtype))
        return ((const uint64_t *)array->data)[place] ^ (ndarray_is(array, DT_INT64) ? sign : 0);
    const double value = ndarray_is(array, DT_FLOAT32) ? ((const float *)array->data)[place]
                                                       : ((const double *)array->data)[place];
    const uint64_t bits = bits_of_double(value);
    return isnan(value) ? 0 : value == 0 ? sign : bits & sign ? ~bits : bits | sign;
}

static bool loses(struct entry a, struct entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.place > b.place));
}

/* The heap has its worst entry on top. */
static void sink(struct entry *heap, int64_t size, int64_t at, struct entry entry) {
    for (int64_t child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && loses(heap[child + 1], heap[child]);
        if (!loses(heap[child], entry))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

struct ranking {
    const struct ndarray *input; /* in a working dtype */
    int64_t rows, length, k, rows_per_part;
    int64_t kept;  /* how many of the best k are wanted, from the worst of them */
    uint64_t flip; /* all ones to make the least the best */
    struct entry *heaps;
    int64_t *places;
};

static void rank_row(const struct ranking *job, int64_t row, struct entry *heap) {
    const int64_t k = job->k, first = row * job->length;
    for (int64_t i = k - 1; i >= 0; i--)
        sink(heap, k, i, (struct entry){key_of(job->input, first + i) ^ job->flip, i});
    for (int64_t i = k; i < job->length; i++) {
        const uint64_t key = key_of(job->input, first + i) ^ job->flip;
        if (key > heap->key)
            sink(heap, k, 0, (struct entry){key, i});
    }
    for (int64_t i = 1; i <= job->kept; i++) {
        job->places[(row + 1) * job->kept - i] = heap->place;
        sink(heap, k - i, 0, heap[k - i]);
    }
}

static void rank_part(void *context, int64_t part, unsigned thread) {
    const struct ranking *job = context;
    const int64_t end = MIN((part + 1) * job->rows_per_part, job->rows);
    for (int64_t row = part * job->rows_per_part; row < end; row++)
        rank_row(job, row, job->heaps + thread * job->k);
}

/* Returns the chosen values as output 0, in that shape, and gives their places. */
static struct ndarray *rank_rows(struct op_call *call, struct ranking job,
                                 const struct extents *shape) {
    const struct ndarray *input = call->inputs[0];
    const struct ndarray *values = call_output(call, 0, input->dtype, shape->rank, shape->dims);
    struct ndarray *places = call_array(call, DTYPE(INT64), shape->rank, shape->dims);
    if (!values || !places || !places->size)
        return values ? places : NULL;
    job.input = fold_widen(call, call->inputs[0]);
    job.places = places->data;
    job.rows = input->size / job.length;
    job.rows_per_part = FOLD_PART_SIZE / 4 / job.length + 1;
    const int64_t parts = (job.rows - 1) / job.rows_per_part + 1;
    job.heaps = call_scratch(call, MIN(call->runtime->threads, parts) * job.k, sizeof *job.heaps);
    if (!job.input || !job.heaps)
        return NULL;
    call_parallel(call, parts, rank_part, &job);
    for (int64_t i = 0; i < places->size; i++)
        memcpy(ndarray_at(values, i), ndarray_at(input, i / job.kept * job.length + job.places[i]),
               input->dtype->width);
    return places;
}

/* `k` is the last input, or in the first version of an op an attribute. */
static bool read_k(struct op_call *call, size_t input, int64_t *k) {
    if (input < call->op->inputs)
        return call_integer(call, call->inputs[input], "k", k);
    *k = attr_int(call, "k", INT64_MIN);
    return REQUIRE(call, *k != INT64_MIN, "it needs the attribute 'k'");
}

static bool take_top(struct op_call *call) {
    struct extents shape;
    extents_copy(&shape, call->inputs[0]);
    const struct dtype *dtype = attr_dtype(call, "index_type", DT_INT32);
    int64_t k;
    if (!dtype || !read_k(call, 1, &k) || !REQUIRE(call, shape.rank, "its input must have an axis"))
        return false;
    const int64_t length = shape.dims[shape.rank - 1];
    if (k < 0 || k > length)
        return REFUSE(call, "it cannot take %" PRId64 " of %" PRId64 " elements", k, length);
    if (dtype->class != CLASS_SIGNED || length - 1 > INT64_MAX >> (64 - 8 * dtype->width))
        return REFUSE(call, "its indices do not fit %s", dtype->name);
    shape.dims[shape.rank - 1] = k;
    return call_return_as(
        call, 1, rank_rows(call, (struct ranking){.length = length, .k = k, .kept = k}, &shape),
        dtype);
}

static bool take_nth(struct op_call *call) {
    struct extents shape;
    extents_copy(&shape, call->inputs[0]);
    int64_t n;
    if (!call_integer(call, call->inputs[1], "n", &n) ||
        !REQUIRE(call, shape.rank, "its input must have an axis"))
        return false;
    const int64_t length = shape.dims[--shape.rank];
    if (n < 0 || n >= length)
        return REFUSE(call, "there is no element %" PRId64 " among %" PRId64, n, length);
    const int64_t above = attr_bool(call, "reverse", false) ? n : length - 1 - n;
    const int64_t below = length - 1 - above;
    const struct ranking job = {.length = length,
                                .k = MIN(above, below) + 1,
                                .kept = 1,
                                .flip = below < above ? UINT64_MAX : 0};
    return rank_rows(call, job, &shape);
}

/* A row with a NaN or an infinity has no top. */
static bool is_among_top(const float *row, int64_t classes, int64_t target, int64_t k) {
    if (target < 0 || target >= classes)
        return false;
    int64_t better = 0, finite = 0;
    for (int64_t i = 0; i < classes; i++) {
        better += row[i] > row[target];
        finite += fabsf(row[i]) < HUGE_VALF;
    }
    return finite == classes && better < k;
}

static bool test_top(struct op_call *call) {
    const struct ndarray *scores = call->inputs[0];
    const int64_t *targets = call_integers(call, call->inputs[1], "the targets");
    int64_t k;
    if (!targets || !read_k(call, 2, &k) ||
        !REQUIRE(call, ndarray_is(scores, DT_FLOAT32), "the predictions must be float32") ||
        !call_check_rank(call, scores, 2, "the predictions") ||
        !call_check_rank(call, call->inputs[1], 1, "the targets") ||
        !REQUIRE(call, call->inputs[1]->size == scores->dims[0], "each row needs one target"))
        return false;
    const struct ndarray *result = call_output(call, 0, DTYPE(BOOL), 1, scores->dims);
    for (int64_t i = 0; result && i < result->size; i++)
        ((bool *)result->data)[i] =
            is_among_top(ndarray_at(scores, i * scores->dims[1]), scores->dims[1], targets[i], k);
    return result;
}

/* ---- Bisection */

enum side { BEFORE_EQUALS, AFTER_EQUALS };

#define BISECT                                                                           \
    const number *row = ndarray_at(sorted, i / per_row * length);                        \
    const number value = ((const number *)values->data)[i];                              \
    for (int64_t left = length; left;) {                                                 \
        const int64_t half = left / 2;                                                   \
        const number middle = row[place + half];                                         \
        const bool is_after = side == AFTER_EQUALS ? !(value < middle) : middle < value; \
        place += is_after ? half + 1 : 0;                                                \
        left = is_after ? left - half - 1 : half;                                        \
    }

/* Both have the same working dtype. Each row of `sorted` serves the next `per_row` values. */
static struct ndarray *bisect(struct op_call *call, enum side side, const struct ndarray *sorted,
                              const struct ndarray *values, int64_t per_row) {
    struct ndarray *places =
        sorted && values ? call_array(call, DTYPE(INT64), values->rank, values->dims) : NULL;
    for (int64_t i = 0; places && i < places->size; i++) {
        const int64_t length = sorted->dims[sorted->rank - 1];
        int64_t place = 0;
        WITH_REAL(sorted->dtype, BISECT);
        ((int64_t *)places->data)[i] = place;
    }
    return places;
}

static bool search_rows(struct op_call *call) {
    struct ndarray *sorted = call->inputs[0], *values = call->inputs[1];
    return call_check_rank(call, sorted, 2, "the sorted rows") &&
           call_check_rank(call, values, 2, "the values") &&
           REQUIRE(call, sorted->dims[0] == values->dims[0], "their numbers of rows differ") &&
           call_return_as(call, 0,
                          bisect(call, call->op->form, fold_widen(call, sorted),
                                 fold_widen(call, values), values->dims[1]),
                          attr_dtype(call, "out_type", DT_INT32));
}

/* Integers are compared as float32, which the boundaries are. */
static bool find_buckets(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    const Pb__AttrList *list = attr_list(call, "boundaries");
    struct ndarray *boundaries =
        call_array(call, DTYPE(FLOAT32), 1, &(int64_t){(int64_t)list->n_f});
    for (size_t i = 0; boundaries && i < list->n_f; i++) {
        if (i && list->f[i] < list->f[i - 1])
            return REFUSE(call, "the boundaries are not sorted");
        ((float *)boundaries->data)[i] = list->f[i];
    }
    const struct dtype *dtype = ndarray_is(input, DT_FLOAT64) ? input->dtype : DTYPE(FLOAT32);
    return call_return_as(call, 0,
                          bisect(call, AFTER_EQUALS, call_cast(call, boundaries, dtype),
                                 call_cast(call, input, dtype), input->size),
                          DTYPE(INT32));
}

#define REALS(count) .alike = FIRST_INPUTS(count), .types = TYPES_REAL
#define COMPARABLE(count) \
    .alike = FIRST_INPUTS(count), .types = TYPES_NUMBER | TYPES_BOOL | TYPES_STRING

const struct op_family sorting_ops = {
    "Sorting, searching and sets",
    (const struct op[]){
        {"Bucketize", find_buckets, .inputs = 1, .outputs = 1, REALS(1)},
        {"InTopK", test_top, .inputs = 2, .outputs = 1},
        {"InTopKV2", test_top, .inputs = 3, .outputs = 1},
        {"ListDiff", sets_difference, .inputs = 2, .outputs = 2, COMPARABLE(2)},
        {"LowerBound", search_rows, .inputs = 2, .outputs = 1, REALS(2), .form = BEFORE_EQUALS},
        {"NthElement", take_nth, .inputs = 2, .outputs = 1, REALS(1)},
        {"TopK", take_top, .inputs = 1, .outputs = 2, REALS(1)},
        {"TopKV2", take_top, .inputs = 2, .outputs = 2, REALS(1)},
        {"Unique", sets_unique, .inputs = 1, .outputs = 2, COMPARABLE(1)},
        {"UniqueV2", sets_unique, .inputs = 2, .outputs = 2, COMPARABLE(1)},
        {"UniqueWithCounts", sets_unique, .inputs = 1, .outputs = 3, COMPARABLE(1)},
        {"UniqueWithCountsV2", sets_unique, .inputs = 2, .outputs = 3, COMPARABLE(1)},
        {"UpperBound", search_rows, .inputs = 2, .outputs = 1, REALS(2), .form = AFTER_EQUALS},
        {0},
    },
};
