#include "engine/ops/candidates.h"

#include <float.h>
#include <math.h>

struct sampler {
    enum candidates kind;
    int64_t range;
    struct philox_reader reader;
};

static int64_t draw_one(struct sampler *sampler) {
    if (sampler->kind == LOG_UNIFORM_CANDIDATES) {
        const double power = philox_next_uniform(&sampler->reader) * log1p((double)sampler->range);
        return (int64_t)(((uint64_t)exp(power) - 1) % (uint64_t)sampler->range);
    }
    /* The lowest numbers are passed over, so that the rest divide evenly among the classes. */
    const uint64_t range = (uint64_t)sampler->range, uneven = UINT64_MAX % range + 1;
    uint64_t bits;
    do {
        bits = philox_next_word(&sampler->reader);
        bits |= (uint64_t)philox_next_word(&sampler->reader) << 32;
    } while (range & (range - 1) && bits < uneven);
    return (int64_t)(bits % range);
}

static float chance_of(const struct sampler *sampler, int64_t class) {
    const double range = (double)sampler->range, number = (double)class;
    return (float)(sampler->kind == LOG_UNIFORM_CANDIDATES
                       ? log((number + 2) / (number + 1)) / log1p(range)
                       : 1 / range);
}

/* Returns the number of draws that it took, or UNKNOWN after a failure. */
static int64_t draw_all(struct op_call *call, struct sampler *sampler, struct ndarray *sampled) {
    const bool is_unique = attr_bool(call, "unique", false);
    int64_t *classes = sampled->data, count = 0, draws = 0;
    struct map taken = {0};
    bool ok = REQUIRE(call, !is_unique || sampled->size <= sampler->range,
                      "it cannot draw %" PRId64 " different classes of %" PRId64, sampled->size,
                      sampler->range);
    for (; ok && count < sampled->size; draws++) {
        int64_t *class = &classes[count];
        *class = sampler->kind == ALL_CANDIDATES ? count : draw_one(sampler);
        if (map_get(&taken, class, sizeof *class))
            continue;
        ok = !is_unique || map_put(&taken, class, sizeof *class, class, call->error);
        count++;
    }
    map_release(&taken);
    return ok ? draws : UNKNOWN;
}

static bool return_expected_counts(struct op_call *call, size_t slot, const struct sampler *sampler,
                                   struct ndarray *classes, int64_t draws) {
    const int64_t *numbers = call_integers(call, classes, "the classes");
    struct ndarray *counts =
        numbers ? call_output(call, slot, DTYPE(FLOAT32), classes->rank, classes->dims) : NULL;
    for (int64_t i = 0; counts && i < classes->size; i++) {
        if (numbers[i] < 0 || numbers[i] >= sampler->range)
            return REFUSE(call, "there is no class %" PRId64 " among %" PRId64, numbers[i],
                          sampler->range);
        const float chance = chance_of(sampler, numbers[i]);
        ((float *)counts->data)[i] = sampler->kind == ALL_CANDIDATES ? 1
                                     : draws == call->outputs[0]->size
                                         ? chance * (float)draws
                                         : -expm1f((float)draws * log1pf(-chance));
    }
    return counts != NULL;
}

static bool check_true_classes(struct op_call *call) {
    return call_check_rank(call, call->inputs[0], 2, "the true classes") &&
           REQUIRE(call, call->inputs[0]->dims[1] == attr_int(call, "num_true", 0),
                   "the true classes must have num_true columns");
}

bool candidates_draw(struct op_call *call, struct philox stream) {
    const int64_t count = attr_int(call, "num_sampled", 0);
    struct sampler sampler = {
        (enum candidates)call->op->form, attr_int(call, "range_max", count), {.stream = stream}};
    if (!check_true_classes(call) ||
        !REQUIRE(call, count > 0 && sampler.range > 0, "it has no classes to draw"))
        return false;
    struct ndarray *sampled = call_output(call, 0, DTYPE(INT64), 1, &count);
    const int64_t draws = sampled ? draw_all(call, &sampler, sampled) : UNKNOWN;
    return draws != UNKNOWN && return_expected_counts(call, 1, &sampler, call->inputs[0], draws) &&
           return_expected_counts(call, 2, &sampler, sampled, draws);
}

/* `places` leads from a class to its last place among the sampled ones. */
static bool return_hits(struct op_call *call, const struct map *places, const int64_t *wanted,
                        const int64_t *sampled) {
    const struct ndarray *classes = call->inputs[0];
    int64_t count = 0;
    for (int64_t i = 0; i < classes->size; i++)
        count += map_get(places, &wanted[i], sizeof *wanted) != NULL;
    struct ndarray *rows = call_output(call, 0, DTYPE(INT32), 1, &count);
    struct ndarray *columns = call_output(call, 1, DTYPE(INT64), 1, &count);
    struct ndarray *weights = call_output(call, 2, DTYPE(FLOAT32), 1, &count);
    if (!rows || !columns || !weights)
        return false;
    for (int64_t i = 0, hit = 0; i < classes->size; i++) {
        const int64_t *place = map_get(places, &wanted[i], sizeof *wanted);
        if (!place)
            continue;
        ((int32_t *)rows->data)[hit] = (int32_t)(i / classes->dims[1]);
        ((int64_t *)columns->data)[hit] = place - sampled;
        ((float *)weights->data)[hit++] = -FLT_MAX;
    }
    return true;
}

bool candidates_find_hits(struct op_call *call) {
    const int64_t *wanted = call_integers(call, call->inputs[0], "the true classes");
    const struct ndarray *candidates = call_cast(call, call->inputs[1], DTYPE(INT64));
    int64_t *sampled = wanted && candidates ? candidates->data : NULL;
    struct map places = {0};
    bool ok = sampled && check_true_classes(call) &&
              call_check_rank(call, call->inputs[1], 1, "the candidates");
    for (int64_t i = 0; ok && i < call->inputs[1]->size; i++)
        ok = map_put(&places, &sampled[i], sizeof *sampled, &sampled[i], call->error);
    ok = ok && return_hits(call, &places, wanted, sampled);
    map_release(&places);
    return ok;
}
