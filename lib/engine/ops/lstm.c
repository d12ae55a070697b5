/* The LSTM cells of tf.contrib.rnn, each one op: for one time step, or for a whole sequence. */
#include <math.h>

#include "engine/ops/matmul.h"

enum { OF_SEQUENCE = 1, FORGETS_SECOND = 2 };

/* The inputs, after a sequence's length. The forward op's outputs begin at IN. */
enum { X, OLD_CELL, OLD_HIDDEN, WEIGHTS, PEEP_IN, PEEP_FORGET, PEEP_OUT, BIAS, GIVEN_COUNT };
enum { IN = GIVEN_COUNT, CELL, FORGET, OUT, CANDIDATE, SQUASHED, HIDDEN, CELL_SLOPE, HIDDEN_SLOPE };
enum { PART_COUNT = HIDDEN_SLOPE + 1, GATES = 4, PEEPHOLES = 3 };

struct lstm {
    struct op_call *call;
    struct ndarray *parts[PART_COUNT]; /* as float32 */
    const struct dtype *dtype;
    bool is_sequence, peeps;
    int64_t length, steps; /* the sequence's, and how many of them are run */
    int64_t rows, features, units;
    int64_t candidate_at, forget_at, out_at; /* columns of the gates; the input's come first */
};

static float *data_of(const struct lstm *lstm, int part) {
    return lstm->parts[part]->data;
}

static float *at_step(const struct lstm *lstm, int part, int64_t step) {
    return data_of(lstm, part) + step * lstm->rows * (part == X ? lstm->features : lstm->units);
}

static const float *before_step(const struct lstm *lstm, int part, int64_t step) {
    return step ? at_step(lstm, part, step - 1)
                : data_of(lstm, part == CELL ? OLD_CELL : OLD_HIDDEN);
}

static void shape_of(const struct lstm *lstm, int part, struct extents *shape) {
    const int64_t width = part == X ? lstm->features : lstm->units;
    if (part == WEIGHTS)
        *shape = (struct extents){2, {lstm->features + width, GATES * width}};
    else if (part > WEIGHTS && part <= BIAS)
        *shape = (struct extents){1, {part == BIAS ? GATES * width : width}};
    else if (lstm->is_sequence && part != OLD_CELL && part != OLD_HIDDEN)
        *shape = (struct extents){3, {lstm->length, lstm->rows, width}};
    else
        *shape = (struct extents){2, {lstm->rows, width}};
}

static bool measure(struct lstm *lstm, const struct ndarray *x, const struct ndarray *cell) {
    struct op_call *call = lstm->call;
    if (!call_check_rank(call, x, 2 + lstm->is_sequence, "x") ||
        !call_check_rank(call, cell, 2, "cs_prev") ||
        !REQUIRE(call, MAX(x->dims[x->rank - 1], cell->dims[1]) <= INT32_MAX && cell->size,
                 "it cannot have a cell of the shape %s", SHAPE_TEXT(cell)))
        return false;
    lstm->length = lstm->steps = lstm->is_sequence ? x->dims[0] : 1;
    lstm->rows = cell->dims[0];
    lstm->features = x->dims[x->rank - 1];
    lstm->units = cell->dims[1];
    lstm->candidate_at = (call->op->form & FORGETS_SECOND ? 2 : 1) * lstm->units;
    lstm->forget_at = 3 * lstm->units - lstm->candidate_at;
    lstm->out_at = 3 * lstm->units;
    return !lstm->is_sequence ||
           (call_integer(call, call->inputs[0], "seq_len_max", &lstm->steps) &&
            REQUIRE(call, lstm->steps >= 0 && lstm->steps <= lstm->length,
                    "seq_len_max cannot be %" PRId64, lstm->steps));
}

static bool begin(struct op_call *call, struct lstm *lstm) {
    *lstm = (struct lstm){.call = call,
                          .is_sequence = call->op->form & OF_SEQUENCE,
                          .peeps = attr_bool(call, "use_peephole", false)};
    size_t input = lstm->is_sequence;
    lstm->dtype = call->inputs[input]->dtype;
    if (!measure(lstm, call->inputs[input + X], call->inputs[input + OLD_CELL]) ||
        !REQUIRE(call, lstm->dtype->width <= sizeof(float), "it cannot take float64"))
        return false;
    for (int part = 0; input < call->input_count; part++, input++) {
        struct extents shape;
        part += part == HIDDEN && !lstm->is_sequence;
        shape_of(lstm, part, &shape);
        if (!REQUIRE(call, extents_allow(&shape, call->inputs[input]),
                     "input %zu must have the shape %s", input, SHAPE_TEXT(&shape)) ||
            !(lstm->parts[part] = call_cast(call, call->inputs[input], DTYPE(FLOAT32))))
            return false;
    }
    return true;
}

static struct ndarray *zeros_like_part(const struct lstm *lstm, int part) {
    struct extents shape;
    shape_of(lstm, part, &shape);
    return call_zeros(lstm->call, DTYPE(FLOAT32), shape.rank, shape.dims);
}

static struct ndarray *new_matrix(const struct lstm *lstm, int64_t steps, int64_t columns) {
    return call_array(lstm->call, DTYPE(FLOAT32), 2, (int64_t[]){steps * lstm->rows, columns});
}

/* What the weights multiply: each row of x, and then that of the output before it. */
static void join_inputs(const struct lstm *lstm, int64_t step, float *joined) {
    for (int64_t row = 0; row < lstm->rows; row++, joined += lstm->features + lstm->units) {
        memcpy(joined, at_step(lstm, X, step) + row * lstm->features,
               (size_t)lstm->features * sizeof *joined);
        memcpy(joined + lstm->features, before_step(lstm, HIDDEN, step) + row * lstm->units,
               (size_t)lstm->units * sizeof *joined);
    }
}

static float sigmoid(float x) {
    return 1 / (1 + expf(-x));
}

static float peep(const struct lstm *lstm, int part, int64_t unit, float value) {
    return lstm->peeps ? data_of(lstm, part)[unit] * value : 0;
}

static void open_gates(const struct lstm *lstm, int64_t step, const float *products) {
    const bool is_old = !(lstm->call->op->form & FORGETS_SECOND);
    const float forget_bias = attr_float(lstm->call, "forget_bias", is_old);
    const float clip = attr_float(lstm->call, "cell_clip", is_old ? 3 : 0);
    for (int64_t i = 0; i < lstm->rows * lstm->units; i++) {
        const int64_t unit = i % lstm->units;
        const float *sums = products + (i - unit) * GATES + unit;
        const float *biases = data_of(lstm, BIAS) + unit, old = before_step(lstm, CELL, step)[i];
        const float in = sigmoid(sums[0] + biases[0] + peep(lstm, PEEP_IN, unit, old));
        const float forget = sigmoid(sums[lstm->forget_at] + biases[lstm->forget_at] + forget_bias +
                                     peep(lstm, PEEP_FORGET, unit, old));
        const float candidate = tanhf(sums[lstm->candidate_at] + biases[lstm->candidate_at]);
        const float loose = in * candidate + forget * old;
        const float cell = clip > 0 && fabsf(loose) > clip ? copysignf(clip, loose) : loose;
        const float out =
            sigmoid(sums[lstm->out_at] + biases[lstm->out_at] + peep(lstm, PEEP_OUT, unit, cell));
        const float squashed = tanhf(cell);
        const float results[] = {in, cell, forget, out, candidate, squashed, out * squashed};
        for (int part = IN; part <= HIDDEN; part++)
            at_step(lstm, part, step)[i] = results[part - IN];
    }
}

static bool run_forward(struct op_call *call) {
    struct lstm lstm;
    struct ndarray *joined =
        begin(call, &lstm) ? new_matrix(&lstm, 1, lstm.features + lstm.units) : NULL;
    bool ok = joined != NULL;
    for (int part = IN; ok && part <= HIDDEN; part++)
        ok = (lstm.parts[part] = zeros_like_part(&lstm, part)) != NULL;
    for (int64_t step = 0; ok && step < lstm.steps; step++) {
        join_inputs(&lstm, step, joined->data);
        const struct ndarray *products = matmul_stacks(call, (struct factor){joined, false},
                                                       (struct factor){lstm.parts[WEIGHTS], false});
        if ((ok = products != NULL))
            open_gates(&lstm, step, products->data);
    }
    for (int part = IN; ok && part <= HIDDEN; part++)
        ok = call_return_as(call, (size_t)(part - IN), lstm.parts[part], lstm.dtype);
    return ok;
}

/* `slopes` is by input. Those of the old state hold what the next step passed back. */
static void differentiate_gates(const struct lstm *lstm, int64_t step,
                                struct ndarray *const *slopes, float *by_gate) {
    float *by_cell = slopes[OLD_CELL]->data;
    const float *by_hidden = slopes[OLD_HIDDEN]->data;
    for (int64_t i = 0; i < lstm->rows * lstm->units; i++) {
        const int64_t unit = i % lstm->units;
        const float in = at_step(lstm, IN, step)[i], forget = at_step(lstm, FORGET, step)[i];
        const float out = at_step(lstm, OUT, step)[i], old = before_step(lstm, CELL, step)[i];
        const float candidate = at_step(lstm, CANDIDATE, step)[i];
        const float squashed = at_step(lstm, SQUASHED, step)[i];
        const float hidden_slope = by_hidden[i] + at_step(lstm, HIDDEN_SLOPE, step)[i];
        const float out_slope = out * (1 - out) * hidden_slope * squashed;
        const float cell_slope = (1 - squashed * squashed) * hidden_slope * out + by_cell[i] +
                                 at_step(lstm, CELL_SLOPE, step)[i] +
                                 peep(lstm, PEEP_OUT, unit, out_slope);
        const float in_slope = in * (1 - in) * cell_slope * candidate;
        const float forget_slope = forget * (1 - forget) * cell_slope * old;
        float *gates = by_gate + (i - unit) * GATES + unit;
        gates[0] = in_slope;
        gates[lstm->candidate_at] = (1 - candidate * candidate) * cell_slope * in;
        gates[lstm->forget_at] = forget_slope;
        gates[lstm->out_at] = out_slope;
        by_cell[i] = cell_slope * forget + peep(lstm, PEEP_IN, unit, in_slope) +
                     peep(lstm, PEEP_FORGET, unit, forget_slope);
        const float peeped[] = {in_slope * old, forget_slope * old,
                                out_slope * at_step(lstm, CELL, step)[i]};
        for (int k = 0; lstm->peeps && k < PEEPHOLES; k++)
            ((float *)slopes[PEEP_IN + k]->data)[unit] += peeped[k];
    }
}

/* Gives the gradient of each input but the weights, zeroed, and room for that of the gates. */
static struct ndarray *begin_backward(struct op_call *call, struct lstm *lstm,
                                      struct ndarray **slopes) {
    bool ok = begin(call, lstm);
    for (int part = 0; ok && part < GIVEN_COUNT; part++)
        ok = part == WEIGHTS || (slopes[part] = zeros_like_part(lstm, part)) != NULL;
    return ok ? new_matrix(lstm, lstm->steps, GATES * lstm->units) : NULL;
}

static bool differentiate_step(struct op_call *call) {
    struct lstm lstm;
    struct ndarray *slopes[GIVEN_COUNT], *by_gate = begin_backward(call, &lstm, slopes);
    if (!by_gate)
        return false;
    differentiate_gates(&lstm, 0, slopes, by_gate->data);
    bool ok = call_return_as(call, 0, slopes[OLD_CELL], lstm.dtype) &&
              call_return_as(call, 1, by_gate, lstm.dtype);
    for (size_t k = 0; ok && k < PEEPHOLES; k++)
        ok = call_return_as(call, 2 + k, slopes[PEEP_IN + k], lstm.dtype);
    return ok;
}

/* From the gates of one step to its x, the output before it, and the bias. */
static bool pass_back(const struct lstm *lstm, int64_t step, struct ndarray *const *slopes,
                      struct ndarray *by_gate) {
    const struct ndarray *by_joined = matmul_stacks(lstm->call, (struct factor){by_gate, false},
                                                    (struct factor){lstm->parts[WEIGHTS], true});
    for (int64_t row = 0; by_joined && row < lstm->rows; row++) {
        const float *source = (const float *)by_joined->data + row * by_joined->dims[1];
        memcpy((float *)slopes[X]->data + (step * lstm->rows + row) * lstm->features, source,
               (size_t)lstm->features * sizeof *source);
        memcpy((float *)slopes[OLD_HIDDEN]->data + row * lstm->units, source + lstm->features,
               (size_t)lstm->units * sizeof *source);
        for (int64_t i = 0; i < slopes[BIAS]->size; i++)
            ((float *)slopes[BIAS]->data)[i] +=
                ((float *)by_gate->data)[row * by_gate->dims[1] + i];
    }
    return by_joined != NULL;
}

static bool differentiate_sequence(struct op_call *call) {
    struct lstm lstm;
    struct ndarray *slopes[GIVEN_COUNT], *by_gate = begin_backward(call, &lstm, slopes);
    struct ndarray *joined =
        by_gate ? new_matrix(&lstm, lstm.steps, lstm.features + lstm.units) : NULL;
    if (!joined)
        return false;
    for (int64_t step = lstm.steps; step--;) {
        const int64_t dims[] = {lstm.rows, by_gate->dims[1]};
        struct ndarray *own = call_view(call, by_gate, step * dims[0] * dims[1], 2, dims);
        if (!own)
            return false;
        join_inputs(&lstm, step, (float *)joined->data + step * lstm.rows * joined->dims[1]);
        differentiate_gates(&lstm, step, slopes, own->data);
        if (!pass_back(&lstm, step, slopes, own))
            return false;
    }
    slopes[WEIGHTS] =
        matmul_stacks(call, (struct factor){joined, true}, (struct factor){by_gate, false});
    bool ok = true;
    for (size_t part = 0; ok && part < GIVEN_COUNT; part++)
        ok = call_return_as(call, part, slopes[part], lstm.dtype);
    return ok;
}

#define STEP(taken, given) \
    .inputs = (taken), .outputs = (given), .alike = ALL_INPUTS, .types = TYPES_FLOAT
#define SEQUENCE(taken, given, order)                                                \
    .inputs = (taken), .outputs = (given), .alike = ~INPUT(0), .types = TYPES_FLOAT, \
    .form = OF_SEQUENCE | (order)

const struct op_family lstm_ops = {
    "LSTM cells",
    (const struct op[]){
        {"BlockLSTM", run_forward, SEQUENCE(9, 7, 0)},
        {"BlockLSTMGrad", differentiate_sequence, SEQUENCE(18, 8, 0)},
        {"BlockLSTMGradV2", differentiate_sequence, SEQUENCE(18, 8, FORGETS_SECOND)},
        {"BlockLSTMV2", run_forward, SEQUENCE(9, 7, FORGETS_SECOND)},
        {"LSTMBlockCell", run_forward, STEP(8, 7)},
        {"LSTMBlockCellGrad", differentiate_step, STEP(16, 5)},
        {0},
    },
};
