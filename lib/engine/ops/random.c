/* Random numbers, the same as TensorFlow's for the same seeds. */
#include <math.h>
#include <sys/random.h>

#include "engine/ops/candidates.h"
#include "engine/variable.h"

enum algorithm { PHILOX = 1, ANY_ALGORITHM = 3 };

/* Where an op's stream comes from. */
struct source {
    /* `at` is the first of its inputs. If it has a counter, that goes up by `blocks`. */
    bool (*open)(struct op_call *call, size_t at, uint64_t blocks, struct philox *stream);
    size_t inputs;
    bool comes_first; /* among the op's inputs; otherwise it follows the shape */
};

struct node_stream {
    struct object object;
    struct philox next;
    bool is_seeded;
};

static bool open_node(struct op_call *call, size_t at, uint64_t blocks, struct philox *stream) {
    static const struct object_type type = {"random stream", NULL};
    struct node_stream *own = call_state(call, &type, sizeof *own);
    (void)at;
    if (!own)
        return false;
    if (!own->is_seeded) {
        uint64_t seeds[] = {(uint64_t)attr_int(call, "seed", 0),
                            (uint64_t)attr_int(call, "seed2", 0)};
        if (!seeds[0] && !seeds[1] && getrandom(seeds, sizeof seeds, 0) != sizeof seeds)
            return REFUSE(call, "it has no seed, and the system gives none");
        own->next = (struct philox){.key = seeds[0], .high = seeds[1]};
        own->is_seeded = true;
    }
    *stream = own->next;
    own->next = philox_skip(*stream, blocks);
    return true;
}

static bool read_words(struct op_call *call, struct ndarray *array, const char *what, int64_t count,
                       void *words) {
    const int64_t *values = call_integers(call, array, what);
    if (!values || !REQUIRE(call, array->rank == 1 && array->size == count,
                            "%s must have the shape [%" PRId64 "]", what, count))
        return false;
    memcpy(words, values, (size_t)count * sizeof *values);
    return true;
}

static bool open_seed(struct op_call *call, size_t at, uint64_t blocks, struct philox *stream) {
    uint64_t seeds[2];
    uint32_t mixed[BLOCK_WORDS];
    (void)blocks;
    if (!read_words(call, call->inputs[at], "the seed", 2, seeds))
        return false;
    philox_generate((struct philox){seeds[0], seeds[1], 0x02461e293ec8f720}, mixed, 1);
    *stream = (struct philox){.key = mixed[0] | (uint64_t)mixed[1] << 32,
                              .high = mixed[2] | (uint64_t)mixed[3] << 32};
    return true;
}

static bool check_algorithm(struct op_call *call, size_t at) {
    int64_t algorithm;
    return call_integer(call, call->inputs[at], "the algorithm", &algorithm) &&
           REQUIRE(call, algorithm == PHILOX || algorithm == ANY_ALGORITHM,
                   "the algorithm %" PRId64 " is not Philox", algorithm);
}

static bool open_key(struct op_call *call, size_t at, uint64_t blocks, struct philox *stream) {
    (void)blocks;
    return check_algorithm(call, at + 2) &&
           read_words(call, call->inputs[at], "the key", 1, &stream->key) &&
           read_words(call, call->inputs[at + 1], "the counter", 2, stream);
}

static bool open_generator(struct op_call *call, size_t at, uint64_t blocks,
                           struct philox *stream) {
    struct ndarray *state = check_algorithm(call, at + 1) ? call_update_variable(call, at) : NULL;
    if (!state || !REQUIRE(call, ndarray_is(state, DT_INT64) && state->size >= 3,
                           "a generator's state must be at least 3 of int64"))
        return false;
    memcpy(stream, state->data, sizeof *stream);
    *(struct philox *)state->data = philox_skip(*stream, blocks);
    return true;
}

static const struct source node = {open_node, 0, false}, seed = {open_seed, 1, false},
                           key = {open_key, 3, false}, generator = {open_generator, 2, true};

static bool open_stream(struct op_call *call, size_t at, uint64_t blocks, struct philox *stream) {
    return ((const struct source *)call->op->aid)->open(call, at, blocks, stream);
}

static uint64_t blocks_for(int64_t elements) {
    return (uint64_t)elements * RESERVED_BLOCKS;
}

/* Makes the output, of the shape that an input gives, and opens the stream for it. */
static bool begin_draw(struct op_call *call, const struct dtype *dtype, unsigned types,
                       struct draw *draw) {
    const struct source *source = call->op->aid;
    struct extents shape;
    if (!call_extents(call, call->inputs[source->comes_first ? source->inputs : 0], "the shape",
                      &shape))
        return false;
    draw->result = call_output(call, 0, dtype, shape.rank, shape.dims);
    return draw->result && call_check_dtype(call, draw->result, types, "the result") &&
           REQUIRE(call, types == TYPES_FLOAT || dtype->width >= sizeof(uint32_t),
                   "the result cannot be %s", dtype->name) &&
           open_stream(call, !source->comes_first, blocks_for(draw->result->size), &draw->stream);
}

static bool draw_floats(struct op_call *call) {
    struct draw draw = {.distribution = (enum distribution)call->op->form};
    if (!begin_draw(call, attr_dtype(call, "dtype", DT_FLOAT32), TYPES_FLOAT, &draw))
        return false;
    philox_draw(call, &draw);
    return true;
}

static bool draw_bits(struct op_call *call) {
    struct draw draw = {.distribution = INTEGERS};
    if (!begin_draw(call, attr_dtype(call, "dtype", DT_UINT64), TYPES_INTEGER, &draw))
        return false;
    philox_draw(call, &draw);
    return true;
}

static bool draw_between(struct op_call *call) {
    struct ndarray **bounds = call->inputs + call->input_count - 2;
    struct draw draw = {.distribution = INTEGERS};
    int64_t lowest, end;
    if (!call_integer(call, bounds[0], "minval", &lowest) ||
        !call_integer(call, bounds[1], "maxval", &end) ||
        !begin_draw(call, bounds[0]->dtype, TYPES_SIGNED, &draw) ||
        !REQUIRE(call, lowest < end || !draw.result->size,
                 "minval %" PRId64 " is not below maxval %" PRId64, lowest, end))
        return false;
    draw.lowest = (uint64_t)lowest;
    draw.range = (uint64_t)end - (uint64_t)lowest;
    philox_draw(call, &draw);
    return true;
}

enum family { GAMMA, POISSON };

/* A stateless op's shape already ends with that of the parameters, which are the last input. */
static bool find_sample_shape(struct op_call *call, const struct ndarray *parameters,
                              struct extents *shape) {
    if (!call_extents(call, call->inputs[0], "the shape", shape))
        return false;
    const int leading = shape->rank - (call->op->aid == &node ? 0 : parameters->rank);
    const size_t bytes = (size_t)parameters->rank * sizeof *shape->dims;
    if (call->op->aid != &node)
        return REQUIRE(call,
                       leading >= 0 && !memcmp(shape->dims + leading, parameters->dims, bytes),
                       "the shape must end with %s", SHAPE_TEXT(parameters));
    if (leading + parameters->rank > MAX_RANK)
        return REFUSE(call, "the result would have too many axes");
    memcpy(shape->dims + leading, parameters->dims, bytes);
    shape->rank += parameters->rank;
    return true;
}

static bool draw_for_parameters(struct op_call *call) {
    struct ndarray *given = call->inputs[call->input_count - 1];
    const struct ndarray *parameters = call_cast(call, given, DTYPE(FLOAT64));
    struct extents shape;
    struct philox stream;
    if (!parameters || !find_sample_shape(call, parameters, &shape))
        return false;
    struct ndarray *result = call_array(call, DTYPE(FLOAT64), shape.rank, shape.dims);
    if (!result || !open_stream(call, 1, blocks_for(result->size), &stream))
        return false;
    for (int64_t which = 0; which < parameters->size; which++) {
        for (int64_t i = which; i < result->size; i += parameters->size) {
            ((double *)result->data)[i] = (call->op->form == GAMMA ? philox_gamma : philox_poisson)(
                stream, ((const double *)parameters->data)[which]);
            stream = philox_skip(stream, RESERVED_BLOCKS);
        }
    }
    return call_return_as(call, 0, result,
                          call->op->form == GAMMA ? given->dtype
                                                  : attr_dtype(call, "dtype", DT_INT64));
}

static bool shuffle(struct op_call *call) {
    struct ndarray *input = call->inputs[0];
    struct philox_reader reader = {0};
    const int64_t rows = input->rank && input->size ? input->dims[0] : 1;
    if (!open_stream(call, 1, (uint64_t)(rows - 1 + BLOCK_WORDS - 1) / BLOCK_WORDS, &reader.stream))
        return false;
    if (rows == 1)
        return call_return(call, 0, input);
    int64_t *order = call_scratch(call, rows, sizeof *order);
    struct ndarray *result = call_output(call, 0, input->dtype, input->rank, input->dims);
    if (!order || !result)
        return false;
    const size_t row_bytes = ndarray_bytes(input) / (size_t)rows;
    for (int64_t row = 0; row < rows; row++)
        order[row] = row;
    for (int64_t row = 0; row < rows; row++) {
        const int64_t chosen = row + philox_next_word(&reader) % (rows - row);
        memcpy((char *)result->data + (size_t)row * row_bytes,
               (char *)input->data + (size_t)order[chosen] * row_bytes, row_bytes);
        order[chosen] = order[row];
    }
    return true;
}

/* Turns logits into running totals of their weights. One that is not finite has none. */
static void accumulate_weights(double *logits, int64_t count) {
    double largest = -HUGE_VAL, total = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(logits[i]) ? MAX(largest, logits[i]) : largest;
    for (int64_t i = 0; i < count; i++)
        logits[i] = total += isfinite(logits[i]) ? exp(logits[i] - largest) : 0;
}

/* `count` if there is none. */
static int64_t first_above(const double *totals, int64_t count, double value) {
    int64_t low = 0, high = count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (totals[middle] > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool draw_classes(struct op_call *call) {
    const struct ndarray *logits = call->inputs[0];
    struct philox_reader reader = {0};
    int64_t samples;
    if (!call_check_rank(call, logits, 2, "the logits") ||
        !call_integer(call, call->inputs[1], "the number of samples", &samples) ||
        !REQUIRE(call, logits->dims[1], "there are no classes"))
        return false;
    const int64_t rows = logits->dims[0], classes = logits->dims[1];
    const int64_t reserved = 2 * ((samples + BLOCK_WORDS - 1) / BLOCK_WORDS * BLOCK_WORDS);
    struct ndarray *result = call_array(call, DTYPE(INT64), 2, (int64_t[]){rows, samples});
    double *totals = call_scratch(call, rows ? classes : 0, sizeof *totals);
    if (!result || !totals || !open_stream(call, 2, blocks_for(rows * reserved), &reader.stream))
        return false;
    for (int64_t row = 0; row < rows; row++) {
        convert_elements(DTYPE(FLOAT64), totals, logits->dtype,
                         (char *)logits->data + row * classes * logits->dtype->width, classes);
        accumulate_weights(totals, classes);
        for (int64_t i = 0; i < samples; i++)
            ((int64_t *)result->data)[row * samples + i] =
                first_above(totals, classes, philox_next_uniform(&reader) * totals[classes - 1]);
    }
    return call_return_as(call, 0, result, attr_dtype(call, "output_dtype", DT_INT64));
}

static bool return_words(struct op_call *call, size_t slot, const struct dtype *dtype,
                         const void *words, int64_t count) {
    struct ndarray *result = call_output(call, slot, dtype, 1, &count);
    if (result)
        memcpy(result->data, words, ndarray_bytes(result));
    return result != NULL;
}

static bool give_algorithm(struct op_call *call) {
    return call_return(call, call->output_count - 1, call_from_integer(call, DTYPE(INT32), PHILOX));
}

static bool give_key_and_counter(struct op_call *call) {
    struct philox stream;
    return open_seed(call, 0, 0, &stream) && return_words(call, 0, DTYPE(UINT64), &stream.key, 1) &&
           return_words(call, 1, DTYPE(UINT64), &stream, 2) &&
           (call->output_count == 2 || give_algorithm(call));
}

static bool skip(struct op_call *call) {
    struct philox stream;
    int64_t elements;
    return call_integer(call, call->inputs[2], "the distance", &elements) &&
           open_generator(call, 0, blocks_for(elements), &stream) &&
           (!call->output_count || return_words(call, 0, DTYPE(INT64), &stream, 3));
}

static bool draw_candidates(struct op_call *call) {
    const uint64_t count = (uint64_t)attr_int(call, "num_sampled", 0);
    struct philox stream;
    return open_node(call, 0, count * CANDIDATE_BLOCKS, &stream) && candidates_draw(call, stream);
}

/* An op's source, and the number of its inputs. */
#define FROM(source, count) .aid = &(source), .inputs = (count), .outputs = 1
#define BOUNDED_FROM(source, count) FROM(source, count), .alike = 3u << ((count)-2)
#define SAMPLES(family, source, count)                                                     \
    draw_for_parameters, FROM(source, count), .form = (family), .alike = INPUT((count)-1), \
                                              .types = TYPES_REAL
#define OF_LOGITS .alike = INPUT(0), .types = TYPES_FLOAT
#define CANDIDATES(kind) draw_candidates, .inputs = 1, .outputs = 3, .form = (kind)
#define ADVANCES .references = INPUT(0), .has_effect = true

const struct op_family random_ops = {
    "Random numbers",
    (const struct op[]){
        {"AllCandidateSampler", CANDIDATES(ALL_CANDIDATES)},
        {"ComputeAccidentalHits", candidates_find_hits, .inputs = 2, .outputs = 3,
         .alike = ALL_INPUTS, .types = TYPES_INTEGER},
        {"LogUniformCandidateSampler", CANDIDATES(LOG_UNIFORM_CANDIDATES)},
        {"Multinomial", draw_classes, FROM(node, 2), OF_LOGITS},
        {"RandomGamma", SAMPLES(GAMMA, node, 2)},
        {"RandomPoissonV2", SAMPLES(POISSON, node, 2)},
        {"RandomShuffle", shuffle, FROM(node, 1)},
        {"RandomStandardNormal", draw_floats, FROM(node, 1), .form = NORMAL},
        {"RandomUniform", draw_floats, FROM(node, 1), .form = UNIFORM},
        {"RandomUniformInt", draw_between, BOUNDED_FROM(node, 3)},
        {"RngReadAndSkip", skip, .inputs = 3, .outputs = 1, ADVANCES},
        {"RngSkip", skip, .inputs = 3, ADVANCES},
        {"StatefulStandardNormalV2", draw_floats, FROM(generator, 3), .form = NORMAL, ADVANCES},
        {"StatefulTruncatedNormal", draw_floats, FROM(generator, 3), .form = TRUNCATED_NORMAL,
         ADVANCES},
        {"StatefulUniform", draw_floats, FROM(generator, 3), .form = UNIFORM, ADVANCES},
        {"StatefulUniformFullInt", draw_bits, FROM(generator, 3), ADVANCES},
        {"StatefulUniformInt", draw_between, BOUNDED_FROM(generator, 5), ADVANCES},
        {"StatelessMultinomial", draw_classes, FROM(seed, 3), OF_LOGITS},
        {"StatelessRandomGammaV2", SAMPLES(GAMMA, seed, 3)},
        {"StatelessRandomGammaV3", SAMPLES(GAMMA, key, 5)},
        {"StatelessRandomGetAlg", give_algorithm, .outputs = 1},
        {"StatelessRandomGetKeyCounter", give_key_and_counter, .inputs = 1, .outputs = 2},
        {"StatelessRandomGetKeyCounterAlg", give_key_and_counter, .inputs = 1, .outputs = 3},
        {"StatelessRandomNormal", draw_floats, FROM(seed, 2), .form = NORMAL},
        {"StatelessRandomNormalV2", draw_floats, FROM(key, 4), .form = NORMAL},
        {"StatelessRandomPoisson", SAMPLES(POISSON, seed, 3)},
        {"StatelessRandomUniform", draw_floats, FROM(seed, 2), .form = UNIFORM},
        {"StatelessRandomUniformFullInt", draw_bits, FROM(seed, 2)},
        {"StatelessRandomUniformFullIntV2", draw_bits, FROM(key, 4)},
        {"StatelessRandomUniformInt", draw_between, BOUNDED_FROM(seed, 4)},
        {"StatelessRandomUniformIntV2", draw_between, BOUNDED_FROM(key, 6)},
        {"StatelessRandomUniformV2", draw_floats, FROM(key, 4), .form = UNIFORM},
        {"StatelessShuffle", shuffle, FROM(key, 4)},
        {"StatelessTruncatedNormal", draw_floats, FROM(seed, 2), .form = TRUNCATED_NORMAL},
        {"StatelessTruncatedNormalV2", draw_floats, FROM(key, 4), .form = TRUNCATED_NORMAL},
        {"TruncatedNormal", draw_floats, FROM(node, 1), .form = TRUNCATED_NORMAL},
        {"UniformCandidateSampler", CANDIDATES(UNIFORM_CANDIDATES)},
        {0},
    },
};
