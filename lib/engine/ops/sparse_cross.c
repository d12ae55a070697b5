#include "engine/ops/sparse_cross.h"

#include "engine/ops/sparse_tensor.h"
#include "engine/ops/string_hash.h"

struct column {
    const struct ndarray *values; /* strings or int64; a matrix if the column is dense */
    struct index_list indices;
    int64_t first, end, chosen; /* among the values, for one row */
};

struct crossing {
    struct column *columns;
    size_t count;
    int64_t rows;
    bool is_hashed;
    uint64_t key, buckets;
    struct chars separator;
};

static bool take_column(struct op_call *call, struct crossing *crossing, size_t number,
                        size_t sparse_count) {
    struct column *column = &crossing->columns[number];
    struct sparse sparse = {0};
    if (number >= sparse_count) {
        sparse.values = call->inputs[2 * sparse_count + number];
        extents_copy(&sparse.shape, sparse.values);
    } else if (!sparse_take(call, number, sparse_count, &sparse)) {
        return false;
    }
    *column = (struct column){.values = sparse.values, .indices = sparse.indices};
    crossing->rows = number ? crossing->rows : sparse.shape.dims[0];
    return REQUIRE(call, sparse.shape.rank == 2 && sparse.shape.dims[0] == crossing->rows,
                   "the columns must be matrices with the same number of rows") &&
           REQUIRE(call,
                   ndarray_is(sparse.values, DT_STRING) || ndarray_is(sparse.values, DT_INT64),
                   "a column cannot be %s", sparse.values->dtype->name);
}

static bool take_crossing(struct op_call *call, struct crossing *crossing) {
    const bool has_separator = call->op->form == CROSS_WITH_SEPARATOR;
    const size_t inputs = call->input_count - has_separator;
    const int64_t sparse_count = attr_int(call, "N", 0), buckets = attr_int(call, "num_buckets", 0);
    if (sparse_count < 0 || (size_t)sparse_count > inputs / 3)
        return REFUSE(call, "it cannot have %" PRId64 " sparse columns", sparse_count);
    *crossing = (struct crossing){
        .count = inputs - 2 * (size_t)sparse_count,
        .is_hashed = !has_separator && attr_bool(call, "hashed_output", false),
        .key = (uint64_t)attr_int(call, "hash_key", 0),
        .buckets = (uint64_t)(buckets > 0 ? buckets : INT64_MAX),
        .separator = {"_X_", 3},
    };
    crossing->columns = call_scratch(call, (int64_t)crossing->count, sizeof(struct column));
    bool ok = crossing->columns &&
              (!has_separator ||
               call_chars(call, call->inputs[inputs], "the separator", &crossing->separator));
    for (size_t i = 0; ok && i < crossing->count; i++)
        ok = take_column(call, crossing, i, (size_t)sparse_count);
    return ok;
}

/* Rows are entered in order, from 0. It gives the row's number of choices, or INT64_MAX. */
static int64_t enter_row(const struct crossing *crossing, int64_t row) {
    int64_t choices = 1;
    for (size_t i = 0; i < crossing->count; i++) {
        struct column *column = &crossing->columns[i];
        column->end = column->chosen = column->first = row ? column->end : 0;
        if (column->values->rank == 2)
            column->end += column->values->dims[1];
        while (column->end < column->indices.count &&
               *index_at(column->indices, column->end) == row)
            column->end++;
        if (__builtin_mul_overflow(choices, column->end - column->first, &choices))
            choices = INT64_MAX;
    }
    return choices;
}

static void choose_next(const struct crossing *crossing) {
    for (size_t i = crossing->count; i--;) {
        struct column *column = &crossing->columns[i];
        if (++column->chosen < column->end)
            return;
        column->chosen = column->first;
    }
}

static int64_t bucket_of_choice(const struct crossing *crossing) {
    uint64_t hash = crossing->key;
    for (size_t i = 0; i < crossing->count; i++) {
        const struct column *column = &crossing->columns[i];
        const uint64_t word = ndarray_is(column->values, DT_STRING)
                                  ? string_fingerprint(chars_at(column->values, column->chosen))
                                  : ((const uint64_t *)column->values->data)[column->chosen];
        hash = string_chain(hash, word);
    }
    return (int64_t)(hash % crossing->buckets);
}

static void write_choice(const struct crossing *crossing, struct draft *draft) {
    for (size_t i = 0; i < crossing->count; i++) {
        const struct column *column = &crossing->columns[i];
        if (i)
            draft_add(draft, crossing->separator);
        if (ndarray_is(column->values, DT_STRING))
            draft_add(draft, chars_at(column->values, column->chosen));
        else
            draft_format(draft, "%" PRId64,
                         ((const int64_t *)column->values->data)[column->chosen]);
    }
}

/* The number of choices of each row. It adds them to `total`, and widens `shape` for them. */
static const int64_t *count_choices(struct op_call *call, const struct crossing *crossing,
                                    struct extents *shape, int64_t *total) {
    int64_t *counts = call_scratch(call, crossing->rows, sizeof *counts);
    for (int64_t row = 0; counts && row < crossing->rows; row++) {
        counts[row] = enter_row(crossing, row);
        if (!REQUIRE(call, counts[row] < INT64_MAX - *total, "the result is too large"))
            return NULL;
        *total += counts[row];
        shape->dims[1] = MAX(shape->dims[1], counts[row]);
    }
    for (size_t i = 0; counts && i < crossing->count; i++) {
        if (!REQUIRE(call, crossing->columns[i].end == crossing->columns[i].values->size,
                     "the rows of column %zu are out of order or of range", i))
            return NULL;
    }
    return counts;
}

bool sparse_cross(struct op_call *call) {
    struct crossing crossing;
    if (!take_crossing(call, &crossing))
        return false;
    struct extents shape = {2, {crossing.rows, 0}};
    struct draft draft = {.call = call};
    int64_t total = 0;
    const int64_t *counts = count_choices(call, &crossing, &shape, &total);
    if (!counts || !call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){total, 2}) ||
        !call_output(call, 1, crossing.is_hashed ? DTYPE(INT64) : DTYPE(STRING), 1, &total))
        return false;
    int64_t *indices = call->outputs[0]->data;
    for (int64_t row = 0, entry = 0; row < crossing.rows; row++) {
        enter_row(&crossing, row);
        for (int64_t choice = 0; choice < counts[row]; choice++, entry++) {
            indices[2 * entry] = row;
            indices[2 * entry + 1] = choice;
            if (crossing.is_hashed) {
                ((int64_t *)call->outputs[1]->data)[entry] = bucket_of_choice(&crossing);
            } else {
                write_choice(&crossing, &draft);
                if (!draft_finish(&draft, call->outputs[1], entry))
                    return false;
            }
            choose_next(&crossing);
        }
    }
    return sparse_return_shape(call, 2, &shape);
}
