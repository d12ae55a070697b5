#include "engine/ops/ctc.h"

#include <math.h>

/* Scores of the shape [times, batch, classes], and the number of times that each sequence uses. */
struct sequences {
    int64_t batch, classes, longest;
    const int64_t *lengths;
};

static bool read_sequences(struct op_call *call, struct ndarray *lengths, struct sequences *all) {
    const struct ndarray *scores = call->inputs[0];
    if (!call_check_rank(call, scores, 3, "the scores") ||
        !call_check_rank(call, lengths, 1, "the lengths") ||
        !REQUIRE(call, scores->size, "there are no scores") ||
        !REQUIRE(call, lengths->size == scores->dims[1], "each sequence needs one length"))
        return false;
    *all = (struct sequences){scores->dims[1], scores->dims[2], 0,
                              call_integers(call, lengths, "the lengths")};
    for (int64_t i = 0; all->lengths && i < all->batch; i++) {
        if (all->lengths[i] < 0 || all->lengths[i] > scores->dims[0])
            return REFUSE(call, "a length cannot be %" PRId64, all->lengths[i]);
        all->longest = MAX(all->longest, all->lengths[i]);
    }
    return all->lengths;
}

static int64_t best_class(const double *scores, int64_t classes) {
    int64_t best = 0;
    for (int64_t i = 1; i < classes; i++)
        best = scores[i] > scores[best] ? i : best;
    return best;
}

/* ---- The loss */

/* One sequence. Its states are its labels, with a blank before, between and after them. */
struct trellis {
    int64_t *states, count, times, blank;
    bool merges_repeats;
    double *scores; /* probabilities, which become the gradient; a time is `stride` from the next */
    int64_t stride;
    double *forward;  /* [times, count]: the log probability of the paths up to a state */
    double *backward; /* [count]: that of the paths on from it */
};

static double log_add(double a, double b) {
    if (a == -HUGE_VAL || b == -HUGE_VAL)
        return a == -HUGE_VAL ? b : a;
    return MAX(a, b) + log1p(exp(-fabs(a - b)));
}

/* Whether a path may come to a state from the one that is 0, 1 or 2 before it. */
static bool can_enter(const struct trellis *trellis, int64_t state, int64_t leap) {
    if (state < leap || state >= trellis->count)
        return false;
    const int64_t label = trellis->states[state];
    if (leap == 2)
        return label != trellis->blank &&
               !(trellis->merges_repeats && label == trellis->states[state - 2]);
    return leap || trellis->merges_repeats || label == trellis->blank;
}

/* Gives the log probability of the labels. */
static double walk_forward(const struct trellis *trellis) {
    const int64_t count = trellis->count;
    double total = -HUGE_VAL;
    for (int64_t time = 0; time < trellis->times; time++) {
        double *now = trellis->forward + time * count;
        for (int64_t state = 0; state < count; state++) {
            double sum = !time && state < 2 ? 0 : -HUGE_VAL;
            for (int64_t leap = 0; time && leap <= 2; leap++) {
                if (can_enter(trellis, state, leap))
                    sum = log_add(sum, now[state - leap - count]);
            }
            now[state] =
                sum + log(trellis->scores[time * trellis->stride + trellis->states[state]]);
            if (time == trellis->times - 1 && state >= count - 2)
                total = log_add(total, now[state]);
        }
    }
    return total;
}

/* Takes from each probability the share of the paths through it. A NaN total spoils them all. */
static void walk_backward(const struct trellis *trellis, double total) {
    const int64_t count = trellis->count;
    double *backward = trellis->backward;
    for (int64_t state = 0; state < count; state++)
        backward[state] = state >= count - 2 ? 0 : -HUGE_VAL;
    for (int64_t time = trellis->times - 1; time >= 0; time--) {
        double *scores = trellis->scores + time * trellis->stride;
        double *shares = trellis->forward + time * count;
        for (int64_t state = 0; state < count; state++) {
            shares[state] = exp(shares[state] + backward[state] - total);
            backward[state] += log(scores[trellis->states[state]]);
        }
        for (int64_t state = 0; state < count; state++) {
            double sum = -HUGE_VAL;
            for (int64_t leap = 0; leap <= 2; leap++) {
                if (can_enter(trellis, state + leap, leap))
                    sum = log_add(sum, backward[state + leap]);
            }
            backward[state] = sum;
            scores[trellis->states[state]] -= shares[state];
        }
        for (int64_t i = 0; isnan(total) && i <= trellis->blank; i++)
            scores[i] = total;
    }
}

/* One that underflows in the input's dtype is zero and closes its paths, as in TensorFlow. */
static struct ndarray *probabilities_of(struct op_call *call, struct ndarray *logits) {
    const struct dtype *dtype = logits->dtype;
    struct ndarray *result = call_writable(call, call_cast(call, logits, DTYPE(FLOAT64)));
    for (int64_t first = 0; result && first < result->size; first += result->dims[2]) {
        double *row = ndarray_at(result, first), sum = 0;
        const double peak = row[best_class(row, result->dims[2])];
        for (int64_t i = 0; i < result->dims[2]; i++)
            sum += row[i] = exp(row[i] - peak);
        for (int64_t i = 0; i < result->dims[2]; i++)
            row[i] /= sum;
    }
    return call_cast(call, call_cast(call, result, dtype), DTYPE(FLOAT64));
}

/* Labels that are not below the blank are padding, and may only come last. */
static bool lay_states(struct op_call *call, struct trellis *trellis, const int64_t *labels,
                       int64_t count) {
    const bool collapses = attr_bool(call, "preprocess_collapse_repeated", false);
    trellis->states[0] = trellis->blank;
    trellis->count = 1;
    for (int64_t i = 0; i < count; i++) {
        if (labels[i] >= trellis->blank || (collapses && i && labels[i] == labels[i - 1]))
            continue;
        if (labels[i] < 0 || (i && labels[i - 1] >= trellis->blank))
            return REFUSE(call, "the label %" PRId64 " is negative or follows a blank", labels[i]);
        trellis->states[trellis->count++] = labels[i];
        trellis->states[trellis->count++] = trellis->blank;
    }
    return REQUIRE(call, count, "a sequence has no labels");
}

/* Where each sequence's labels start, and where the last one's end. */
static const int64_t *split_labels(struct op_call *call, int64_t batch, int64_t *most) {
    const struct ndarray *places = call->inputs[1], *labels = call->inputs[2];
    const int64_t *pairs = call_integers(call, call->inputs[1], "the labels' indices");
    if (!pairs || !REQUIRE(call,
                           labels->rank == 1 && places->rank == 2 &&
                               places->dims[0] == labels->size && places->dims[1] == 2,
                           "each label needs a pair of indices"))
        return NULL;
    const struct ndarray *array = call_zeros(call, DTYPE(INT64), 1, &(int64_t){batch + 1});
    if (!array)
        return NULL;
    int64_t *starts = array->data;
    for (int64_t i = 0; i < labels->size; i++) {
        const int64_t *pair = pairs + 2 * i;
        const bool is_in_order =
            !i || pair[0] > pair[-2] || (pair[0] == pair[-2] && pair[1] > pair[-1]);
        if (!REQUIRE(call, is_in_order && pair[0] >= 0 && pair[0] < batch && pair[1] >= 0,
                     "the labels' indices are out of order or range"))
            return NULL;
        starts[pair[0] + 1]++;
    }
    for (int64_t i = 0; i < batch; i++) {
        *most = MAX(*most, starts[i + 1]);
        starts[i + 1] += starts[i];
    }
    return starts;
}

bool ctc_loss(struct op_call *call) {
    const bool skips_long = attr_bool(call, "ignore_longer_outputs_than_inputs", false);
    const int64_t *labels = call_integers(call, call->inputs[2], "the labels");
    struct sequences all;
    int64_t most = 0;
    if (!labels || !read_sequences(call, call->inputs[3], &all))
        return false;
    const int64_t *starts = split_labels(call, all.batch, &most);
    struct ndarray *gradient = starts ? probabilities_of(call, call->inputs[0]) : NULL;
    struct ndarray *losses = call_zeros(call, DTYPE(FLOAT64), 1, &all.batch);
    const int64_t dims[] = {all.longest + 1, 2 * MIN(most, all.longest) + 1};
    const struct ndarray *paths = call_array(call, DTYPE(FLOAT64), 2, dims);
    struct trellis trellis = {call_scratch(call, 2 * most + 1, sizeof(int64_t)),
                              .blank = all.classes - 1,
                              .merges_repeats = attr_bool(call, "ctc_merge_repeated", true),
                              .stride = all.batch * all.classes};
    if (!gradient || !losses || !paths || !trellis.states)
        return false;
    trellis.backward = paths->data;
    trellis.forward = trellis.backward + dims[1];
    for (int64_t i = 0; i < all.batch; i++) {
        const int64_t count = starts[i + 1] - starts[i];
        if (!lay_states(call, &trellis, labels + starts[i], count) ||
            !REQUIRE(call, skips_long || count <= all.lengths[i],
                     "%" PRId64 " labels do not fit %" PRId64 " times", count, all.lengths[i]))
            return false;
        trellis.times = count <= all.lengths[i] ? all.lengths[i] : 0;
        trellis.scores = ndarray_at(gradient, i * all.classes);
        const double total = trellis.times ? walk_forward(&trellis) : 0;
        if (total != -HUGE_VAL && trellis.times)
            walk_backward(&trellis, total);
        ((double *)losses->data)[i] -= total;
        for (int64_t time = trellis.times; time < gradient->dims[0]; time++)
            memset(trellis.scores + time * trellis.stride, 0, (size_t)all.classes * sizeof(double));
    }
    const struct dtype *dtype = call->inputs[0]->dtype;
    return call_return_as(call, 0, losses, dtype) && call_return_as(call, 1, gradient, dtype);
}

/* ---- Decoding */

bool ctc_decode_greedily(struct op_call *call) {
    const bool merges_repeats = attr_bool(call, "merge_repeated", false);
    const int64_t given = attr_int(call, "blank_index", -1);
    struct sequences all;
    if (!read_sequences(call, call->inputs[1], &all) ||
        !REQUIRE(call, given >= -all.classes && given < all.classes, "the blank is not a class"))
        return false;
    const int64_t blank = given < 0 ? given + all.classes : given, room = all.batch * all.longest;
    const struct ndarray *scores = call_cast(call, call->inputs[0], DTYPE(FLOAT64));
    struct ndarray *costs = call_zeros(call, DTYPE(FLOAT64), 2, (int64_t[]){all.batch, 1});
    int64_t *pairs = call_scratch(call, room, 2 * sizeof *pairs);
    int64_t *labels = call_scratch(call, room, sizeof *labels), count = 0, shape[] = {all.batch, 0};
    if (!scores || !costs || !pairs || !labels)
        return false;
    for (int64_t i = 0; i < all.batch; i++) {
        for (int64_t time = 0, previous = blank, length = 0; time < all.lengths[i]; time++) {
            const double *row = ndarray_at(scores, (time * all.batch + i) * all.classes);
            const int64_t best = best_class(row, all.classes);
            ((double *)costs->data)[i] -= row[best];
            if (best != blank && !(merges_repeats && best == previous)) {
                pairs[2 * count] = i;
                pairs[2 * count + 1] = length++;
                labels[count++] = best;
                shape[1] = MAX(shape[1], length);
            }
            previous = best;
        }
    }
    struct ndarray *indices = call_from_integers(call, DTYPE(INT64), pairs, 2 * count);
    return call_return(call, 0, call_reshape(call, indices, 2, (int64_t[]){count, 2})) &&
           call_return(call, 1, call_from_integers(call, DTYPE(INT64), labels, count)) &&
           call_return(call, 2, call_from_integers(call, DTYPE(INT64), shape, 2)) &&
           call_return_as(call, 3, costs, call->inputs[0]->dtype);
}
