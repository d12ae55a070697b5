#include "engine/ops/edit_distance.h"

#include "engine/ops/dictionary.h"
#include "engine/ops/sparse_tensor.h"

/* Entries that differ only in their last coordinate. */
struct sequence {
    const struct sparse *tensor;
    int64_t first, length;
};

static const void *item_of(struct sequence sequence, int64_t i) {
    return ndarray_at(sequence.tensor->values, sequence.first + i);
}

/* `row` has room for one more than `b` has items. */
static int64_t count_edits(struct sequence a, struct sequence b, int64_t *row) {
    for (int64_t k = 0; k <= b.length; k++)
        row[k] = k;
    for (int64_t i = 0; i < a.length; i++) {
        int64_t diagonal = row[0]++;
        for (int64_t k = 0; k < b.length; k++) {
            const int64_t replacing =
                diagonal + !elements_match(a.tensor->values->dtype, item_of(a, i), item_of(b, k));
            diagonal = row[k + 1];
            row[k + 1] = MIN(replacing, MIN(row[k], diagonal) + 1);
        }
    }
    return row[b.length];
}

/* Moves on to the entries with these leading coordinates, of which there may be none. */
static void advance(struct sequence *sequence, const int64_t *coordinates, int rank) {
    const struct index_list list = sequence->tensor->indices;
    int64_t end = sequence->first += sequence->length;
    while (end < list.count && !index_compare(index_at(list, end), coordinates, rank))
        end++;
    sequence->length = end - sequence->first;
}

static bool take_sequences(struct op_call *call, size_t first, struct sparse *tensor) {
    return sparse_take(call, first, 1, tensor) &&
           REQUIRE(call, tensor->shape.rank >= 2, "its tensors need two axes or more") &&
           sparse_check_range(call, tensor->indices, tensor->shape.dims);
}

bool edit_distance(struct op_call *call) {
    const bool normalizes = attr_bool(call, "normalize", true);
    struct sparse guesses, truths;
    if (!take_sequences(call, 0, &guesses) || !take_sequences(call, 3, &truths) ||
        !REQUIRE(call, guesses.shape.rank == truths.shape.rank, "its tensors differ in rank"))
        return false;
    const int rank = truths.shape.rank - 1;
    int64_t dims[MAX_RANK], at[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = MAX(guesses.shape.dims[axis], truths.shape.dims[axis]);
    struct ndarray *result = call_output(call, 0, DTYPE(FLOAT32), rank, dims);
    int64_t *row = call_scratch(call, truths.indices.count + 1, sizeof *row);
    if (!result || !row)
        return false;
    struct sequence guess = {.tensor = &guesses}, truth = {.tensor = &truths};
    for (int64_t i = 0; i < result->size; i++) {
        advance(&guess, at, rank);
        advance(&truth, at, rank);
        const int64_t edits = count_edits(guess, truth, row);
        ((float *)result->data)[i] = (float)edits / (normalizes && edits ? (float)truth.length : 1);
        for (int axis = rank - 1; axis >= 0 && ++at[axis] == dims[axis]; axis--)
            at[axis] = 0;
    }
    return REQUIRE(call,
                   guess.first + guess.length == guesses.indices.count &&
                       truth.first + truth.length == truths.indices.count,
                   "the indices are out of order");
}
