/* Softmax, and the losses that are built on it. */
#include "engine/ops/ctc.h"
#include "engine/ops/edit_distance.h"
#include "engine/ops/elementwise_math.h"
#include "engine/ops/fold.h"
#include "engine/strided.h"

enum form { PROBABILITIES, LOGARITHMS, DENSE_LOSS, SPARSE_LOSS };

/* Rows are taken in batches, so that short ones fill vectors too and all stay in the cache. */
enum { BATCH_SIZE = 4096, MOST_BATCH_ROWS = 256, BATCHES_PER_PART = 4 };

struct softmax {
    enum form form;
    const struct ndarray *logits, *labels, *losses;
    const struct ndarray *result;  /* it may be the logits */
    const struct ndarray *scratch; /* a batch for each thread */
    int64_t rows, classes, batch_rows;
};

#define EACH_CLASS(assignment)                                        \
    for (int64_t row = 0; row < rows; row++) {                        \
        for (int64_t i = row * classes; i < (row + 1) * classes; i++) \
            (assignment);                                             \
    }

#define FINISH_LOSS                                                                   \
    if (job->form == DENSE_LOSS) {                                                    \
        const number *labels = ndarray_at(job->labels, first * classes);              \
        EACH_CLASS(y[i] = labels[i] * (per_row[row] - y[i]))                          \
        fold_runs(FOLD_SUM, dtype, ndarray_at(job->losses, first), y, rows, classes); \
        EACH_CLASS(y[i] = powers[i] / sums[row] - labels[i])                          \
    } else {                                                                          \
        const int64_t *labels = ndarray_at(job->labels, first);                       \
        number *losses = ndarray_at(job->losses, first);                              \
        for (int64_t row = 0; row < rows; row++)                                      \
            losses[row] = per_row[row] - y[row * classes + labels[row]];              \
        EACH_CLASS(y[i] = powers[i] / sums[row])                                      \
        for (int64_t row = 0; row < rows; row++)                                      \
            y[row * classes + labels[row]] -= 1;                                      \
    }

VECTORIZED static void run_batch(const struct softmax *job, int64_t first, int64_t rows,
                                 void *scratch) {
    const struct dtype *dtype = job->logits->dtype;
    const int64_t classes = job->classes;
    WITH_FLOAT(dtype, {
        const number *x = ndarray_at(job->logits, first * classes);
        number *y = ndarray_at(job->result, first * classes);
        number *powers = scratch;
        number per_row[MOST_BATCH_ROWS];
        number sums[MOST_BATCH_ROWS];
        fold_runs(FOLD_MAX, dtype, per_row, x, rows, classes);
        EACH_CLASS(y[i] = x[i] - per_row[row])
        for (int64_t i = 0; i < rows * classes; i++)
            powers[i] = EXP_OF(y[i]);
        fold_runs(FOLD_SUM, dtype, sums, powers, rows, classes);
        for (int64_t row = 0; row < rows; row++)
            per_row[row] = job->form == PROBABILITIES ? 1 / sums[row] : log(sums[row]);
        if (job->form == PROBABILITIES) {
            EACH_CLASS(y[i] = powers[i] * per_row[row])
        } else if (job->form == LOGARITHMS) {
            EACH_CLASS(y[i] -= per_row[row])
        } else {
            FINISH_LOSS
        }
    });
}

static void run_part(void *context, int64_t part, unsigned thread) {
    const struct softmax *job = context;
    const int64_t step = job->batch_rows,
                  end = MIN((part + 1) * BATCHES_PER_PART * step, job->rows);
    for (int64_t first = part * BATCHES_PER_PART * step; first < end; first += step)
        run_batch(job, first, MIN(step, end - first),
                  ndarray_at(job->scratch, thread * step * job->classes));
}

/* The logits have a working dtype and an axis. With labels, they have two axes. */
static bool run_softmax(struct op_call *call, struct ndarray *logits,
                        const struct ndarray *labels) {
    const struct dtype *dtype = call->inputs[0]->dtype;
    struct softmax job = {call->op->form, logits, labels,
                          .classes = logits->dims[logits->rank - 1]};
    struct ndarray *losses = labels ? call_zeros(call, logits->dtype, 1, logits->dims) : NULL;
    const size_t slot = labels != NULL;
    struct ndarray *result = call_output_over(call, slot, logits);
    if (!result || (labels && !losses))
        return false;
    if (logits->size) {
        job.losses = losses;
        job.result = result;
        job.rows = logits->size / job.classes;
        job.batch_rows = MIN(MIN(job.rows, MOST_BATCH_ROWS), BATCH_SIZE / job.classes + 1);
        const int64_t parts = (job.rows - 1) / (BATCHES_PER_PART * job.batch_rows) + 1;
        job.scratch = call_array(
            call, logits->dtype, 3,
            (int64_t[]){MIN(call->runtime->threads, parts), job.batch_rows, job.classes});
        if (!job.scratch)
            return false;
        call_parallel(call, parts, run_part, &job);
    }
    return call_return_as(call, slot, result, dtype) &&
           (!labels || call_return_as(call, 0, losses, dtype));
}

static bool softmax(struct op_call *call) {
    struct ndarray *logits = fold_widen(call, call->inputs[0]);
    return logits && REQUIRE(call, logits->rank, "the logits must have an axis") &&
           run_softmax(call, logits, NULL);
}

static bool cross_entropy(struct op_call *call) {
    struct ndarray *logits = call->inputs[0], *labels = call->inputs[1];
    struct extents shape;
    extents_copy(&shape, logits);
    if (!call_broadcast_shape(call, &shape, labels->rank, labels->dims))
        return false;
    logits = call_broadcast(call, fold_widen(call, logits), shape.rank, shape.dims);
    labels = call_broadcast(call, fold_widen(call, labels), shape.rank, shape.dims);
    return labels && call_check_rank(call, logits, 2, "the logits") &&
           run_softmax(call, logits, labels);
}

static bool sparse_cross_entropy(struct op_call *call) {
    struct ndarray *logits = fold_widen(call, call->inputs[0]), *labels = call->inputs[1];
    if (!call_check_rank(call, logits, 2, "the logits") ||
        !call_check_rank(call, labels, 1, "the labels") ||
        !call_check_dtype(call, labels, TYPES_INTEGER, "the labels") ||
        !REQUIRE(call, labels->size == logits->dims[0], "each row needs one label") ||
        !REQUIRE(call, logits->dims[1], "there are no classes"))
        return false;
    labels = call_cast(call, labels, DTYPE(INT64));
    for (int64_t i = 0; labels && i < labels->size; i++) {
        const int64_t label = ((const int64_t *)labels->data)[i];
        if (label < 0 || label >= logits->dims[1])
            return REFUSE(call, "the label %" PRId64 " is not among %" PRId64 " classes", label,
                          logits->dims[1]);
    }
    return labels && run_softmax(call, logits, labels);
}

#define FLOATS(count) .alike = FIRST_INPUTS(count), .types = TYPES_FLOAT

const struct op_family loss_ops = {
    "Softmax and losses",
    (const struct op[]){
        {"CTCGreedyDecoder", ctc_decode_greedily, .inputs = 2, .outputs = 4, FLOATS(1)},
        {"CTCLoss", ctc_loss, .inputs = 4, .outputs = 2, FLOATS(1)},
        {"EditDistance", edit_distance, .inputs = 6, .outputs = 1, .alike = INPUT(1) | INPUT(4),
         .types = TYPES_REAL | TYPES_STRING},
        {"LogSoftmax", softmax, .inputs = 1, .outputs = 1, FLOATS(1), .form = LOGARITHMS},
        {"Softmax", softmax, .inputs = 1, .outputs = 1, FLOATS(1), .form = PROBABILITIES},
        {"SoftmaxCrossEntropyWithLogits", cross_entropy, .inputs = 2, .outputs = 2, FLOATS(2),
         .form = DENSE_LOSS},
        {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy, .inputs = 2, .outputs = 2,
         FLOATS(1), .form = SPARSE_LOSS},
        {0},
    },
};
