#include "engine/ops/local_response.h"

#include "engine/ops/elementwise_math.h"
#include "engine/ops/fold.h"

/* A thread's scratch, in rows: padded terms, the tails of their blocks, and the windows' sums. */
enum { PADDED_ROWS = 3, SCRATCH_ROWS = 2 * PADDED_ROWS + 1 };

struct response {
    const float *x, *y, *dy; /* the last two only for a gradient */
    float *result, *scratch;
    int64_t rows, depth, radius, rows_per_part;
    float bias, alpha, beta;
};

/*
 * `terms` has `radius` zeros at each end. Cut into blocks as long as a window, each window is the
 * tail of one and the head of the next: the time does not grow with the radius, and nothing
 * cancels.
 */
static void sum_windows(const struct response *job, const float *terms, float *tails, float *sums) {
    const int64_t span = 2 * job->radius + 1;
    for (int64_t first = 0; first < job->depth; first += span) {
        float tail = 0, head = 0;
        for (int64_t i = span - 1; i >= 0; i--)
            tails[i] = tail += terms[first + i];
        sums[first] = tail;
        for (int64_t i = 1; i < MIN(span, job->depth - first); i++) {
            head += terms[first + span + i - 1];
            sums[first + i] = tails[i] + head;
        }
    }
}

/* TensorFlow multiplies by a band matrix, whose zeros turn a NaN or Inf outside a window to NaN. */
static void spread_faults(const struct response *job, const float *squares, float *sums) {
    int64_t first = 0, last = job->depth - 1;
    while (first < job->depth && isfinite(squares[first]))
        first++;
    while (last > first && isfinite(squares[last]))
        last--;
    for (int64_t i = 0; first < job->depth && i < job->depth; i++) {
        if (first < i - job->radius || last > i + job->radius)
            sums[i] = NAN;
    }
}

VECTORIZED static void scale_row(const struct response *job, const float *restrict x,
                                 const float *restrict sums, float *restrict y) {
    const float alpha = job->alpha, bias = job->bias, beta = job->beta;
    for (int64_t i = 0; beta == 1 && i < job->depth; i++)
        y[i] = x[i] * (1 / (sums[i] * alpha + bias));
    for (int64_t i = 0; beta == 0.5f && i < job->depth; i++)
        y[i] = x[i] * (1 / sqrtf(sums[i] * alpha + bias));
    for (int64_t i = 0; beta != 1 && beta != 0.5f && i < job->depth; i++)
        y[i] = x[i] * expf(logf(sums[i] * alpha + bias) * -beta);
}

/* It sets what reaches each channel directly, and what each passes to its neighbours. */
VECTORIZED static void split_gradient(const struct response *job, int64_t first, const float *sums,
                                      float *restrict direct, float *restrict passed) {
    const float alpha = job->alpha, bias = job->bias, beta = job->beta;
    const float *y = job->y + first, *dy = job->dy + first;
    for (int64_t i = 0; i < job->depth; i++) {
        const float norm = sums[i] * alpha + bias;
        direct[i] = dy[i] * powf(norm, -beta);
        passed[i] = -2 * alpha * beta * y[i] / norm * dy[i];
    }
}

static void respond_part(void *context, int64_t part, unsigned thread) {
    const struct response *job = context;
    const int64_t depth = job->depth, end = MIN((part + 1) * job->rows_per_part, job->rows);
    float *padded = job->scratch + thread * depth * SCRATCH_ROWS, *terms = padded + job->radius;
    float *tails = padded + PADDED_ROWS * depth, *sums = tails + PADDED_ROWS * depth;
    for (int64_t first = part * job->rows_per_part * depth; first < end * depth; first += depth) {
        const float *x = job->x + first;
        float *result = job->result + first;
        for (int64_t i = 0; i < depth; i++)
            terms[i] = x[i] * x[i];
        sum_windows(job, padded, tails, sums);
        if (!job->dy) {
            spread_faults(job, terms, sums);
            scale_row(job, x, sums, result);
            continue;
        }
        split_gradient(job, first, sums, result, terms);
        sum_windows(job, padded, tails, sums);
        for (int64_t i = 0; i < depth; i++)
            result[i] += x[i] * sums[i];
    }
}

static const float *floats_of(struct op_call *call, size_t input) {
    const struct ndarray *array = call_cast(call, call->inputs[input], DTYPE(FLOAT32));
    return array ? array->data : NULL;
}

static bool respond(struct op_call *call, struct response job) {
    const struct ndarray *input = call->inputs[0];
    const int64_t radius = attr_int(call, "depth_radius", 5);
    if (!job.x || !call_check_rank(call, input, 4, "its input") ||
        !REQUIRE(call, dtype_fits_float32(input->dtype), "its input cannot be float64") ||
        !REQUIRE(call, radius >= 0, "the radius is negative"))
        return false;
    struct ndarray *result = call_array(call, DTYPE(FLOAT32), input->rank, input->dims);
    if (result && result->size) {
        job.result = result->data;
        job.depth = input->dims[3];
        job.rows = input->size / job.depth;
        job.radius = MIN(radius, job.depth - 1);
        job.rows_per_part = FOLD_PART_SIZE / 4 / job.depth + 1;
        job.bias = attr_float(call, "bias", 1);
        job.alpha = attr_float(call, "alpha", 1);
        job.beta = attr_float(call, "beta", 0.5f);
        const int64_t parts = (job.rows - 1) / job.rows_per_part + 1;
        const int64_t dims[] = {MIN(call->runtime->threads, parts), SCRATCH_ROWS, job.depth};
        const struct ndarray *scratch = call_zeros(call, DTYPE(FLOAT32), 3, dims);
        if (!scratch)
            return false;
        job.scratch = scratch->data;
        call_parallel(call, parts, respond_part, &job);
    }
    return call_return_as(call, 0, result, input->dtype);
}

bool local_response_normalize(struct op_call *call) {
    return respond(call, (struct response){.x = floats_of(call, 0)});
}

bool local_response_differentiate(struct op_call *call) {
    const struct response job = {
        .dy = floats_of(call, 0), .x = floats_of(call, 1), .y = floats_of(call, 2)};
    return job.dy && job.y && call_check_same_shape(call, call->inputs[0], call->inputs[1]) &&
           call_check_same_shape(call, call->inputs[0], call->inputs[2]) && respond(call, job);
}
