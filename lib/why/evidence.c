#include "why/evidence.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "dump/payload.h"
#include "why/rules.h"

/* Bad elements whose operands were bad already are passed over, up to a point. */
enum { OPERANDS = 2, MOST_PASSED_OVER = 4096 };

struct inquiry {
    struct dump *dump; /* NULL if the values are in the windows */
    const struct op_rules *rules;
    struct record output, operands[OPERANDS];
    struct window output_window, operand_windows[OPERANDS];
    bool has_operand[OPERANDS];
    size_t operand_count;
    unsigned kinds; /* to be explained */
    bool of_nan;
    struct arena *arena;
    struct error *error;
};

static bool passes(enum operand_test test, double number, const struct dtype *dtype) {
    const bool is_zero = fabs(number) < (dtype_fits_float32(dtype) ? FLT_MIN : DBL_MIN);
    switch (test) {
    case IS_ZERO: return is_zero;
    case IS_NOT_ZERO: return !is_zero && isfinite(number);
    case IS_NEGATIVE: return number < 0 && !is_zero;
    case IS_FRACTION: return isfinite(number) && number != floor(number);
    case IS_MINUS_ONE: return number == -1;
    case IS_BELOW_MINUS_ONE: return number < -1;
    case IS_BELOW_ONE: return number < 1;
    case IS_UNIT: return fabs(number) == 1;
    case IS_BEYOND_UNIT: return fabs(number) > 1;
    case IS_INFINITE: return isinf(number);
    default: return isfinite(number);
    }
}

static bool has_real_values(const struct record *record) {
    return record->contents == CONTENTS_VALUES && dtype_is_numeric(record->tensor.dtype) &&
           record->tensor.dtype->class != CLASS_COMPLEX && record->tensor.size > 0;
}

/* The first element from `*index` on that is of one of the kinds; with no kinds, just that one. */
static bool find_element(struct inquiry *inquiry, const struct record *record, unsigned kinds,
                         int64_t *index, double *number) {
    const struct kernels *kernels =
        inquiry->dump ? inquiry->dump->kernels : kernels_for(cpu_level());
    struct values values;
    if (!inquiry->dump)
        values_open(&values,
                    record == &inquiry->output
                        ? &inquiry->output_window
                        : &inquiry->operand_windows[record - inquiry->operands],
                    &record->tensor);
    else if (!payload_open(inquiry->dump, inquiry->dump->workspaces, record, &values,
                           inquiry->error))
        return false;
    bool ok = true, found = false;
    *number = NAN;
    while (ok && !found && *index < record->tensor.size) {
        struct elements elements;
        double numbers[BLOCK_ELEMENTS];
        ok = values_get(&values, *index, kinds ? BLOCK_ELEMENTS : 1, &elements, inquiry->error);
        if (ok)
            elements_widen(kernels, record->tensor.dtype, elements, numbers);
        for (size_t i = 0; ok && !found && i < elements.count; i++) {
            *number = numbers[i];
            found = !kinds || ((kinds & SEEK_NAN) && isnan(*number)) ||
                    ((kinds & SEEK_INF) && isinf(*number));
            *index += !found;
        }
    }
    values_close(&values);
    return ok;
}

/* The operand's element that went into the output's; UNKNOWN if the shapes do not broadcast. */
static int64_t broadcast_index(const struct shape *output, const struct shape *operand,
                               int64_t index) {
    int64_t found = 0, stride = 1;
    if (operand->rank > output->rank)
        return UNKNOWN;
    for (int back = 1; back <= operand->rank; back++) {
        const int64_t extent = output->dims[output->rank - back],
                      own = operand->dims[operand->rank - back];
        if (own != extent && own != 1)
            return UNKNOWN;
        found += own == 1 ? 0 : index % extent * stride;
        index /= extent;
        stride *= own;
    }
    return found;
}

static const char *describe_element(const struct inquiry *inquiry, int64_t index,
                                    const double *operands, double result) {
    const struct shape *shape = inquiry->output.shape;
    char place[22 * MAX_RANK + 16] = "", second[40] = "";
    size_t used = 0;
    int64_t stride = inquiry->output.tensor.size;
    for (int axis = 0; axis < shape->rank; axis++) {
        stride /= shape->dims[axis];
        used += (size_t)snprintf(place + used, sizeof place - used, "%s%" PRId64 "%s",
                                 axis ? "," : "at [", index / stride % shape->dims[axis],
                                 axis + 1 == shape->rank ? "], " : "");
    }
    if (inquiry->operand_count > 1)
        snprintf(second, sizeof second, ", %g", operands[1]);
    return arena_format(inquiry->arena, inquiry->error, "%s%s(%g%s) = %s", place,
                        inquiry->rules->op, operands[0], second,
                        isnan(result) ? "NaN"
                        : result > 0  ? "inf"
                                      : "-inf");
}

static void conclude(const struct inquiry *inquiry, const struct breach *breach,
                     struct diagnosis *diagnosis) {
    diagnosis->rule = breach->rule;
    diagnosis->remedy = breach->remedy ? breach->remedy : inquiry->rules->remedy;
    diagnosis->is_overflow = breach->is_overflow;
}

/* Sets `*is_found` if each operand has a value for this element of the output. */
static bool read_operands(struct inquiry *inquiry, int64_t index, double *operands,
                          bool *is_found) {
    *is_found = false;
    for (size_t i = 0; i < inquiry->operand_count; i++) {
        const struct record *operand = &inquiry->operands[i];
        int64_t at = inquiry->has_operand[i] && has_real_values(operand) &&
                             index < inquiry->output.tensor.size
                         ? broadcast_index(inquiry->output.shape, operand->shape, index)
                         : UNKNOWN;
        if (at == UNKNOWN)
            return true;
        if (!find_element(inquiry, operand, 0, &at, &operands[i]))
            return false;
    }
    *is_found = true;
    return true;
}

static bool diagnose_by_values(struct inquiry *inquiry, struct diagnosis *diagnosis) {
    double result, operands[OPERANDS] = {0};
    int64_t index = 0;
    if (!inquiry->rules->is_elementwise || !has_real_values(&inquiry->output) ||
        !inquiry->operand_count)
        return true;
    for (int passed = 0;; passed++, index++) {
        bool is_found;
        if (!find_element(inquiry, &inquiry->output,
                          inquiry->kinds & SEEK_NAN ? SEEK_NAN : SEEK_INF, &index, &result) ||
            !read_operands(inquiry, index, operands, &is_found))
            return false;
        if (!is_found || passed == MOST_PASSED_OVER)
            return true;
        if (inquiry->of_nan || (isfinite(operands[0]) && isfinite(operands[1])))
            break;
    }
    diagnosis->has_element = true;
    for (size_t k = 0; k < MOST_BREACHES && inquiry->rules->breaches[k] && !diagnosis->rule; k++) {
        const struct breach *breach = inquiry->rules->breaches[k];
        bool fits = breach->gives & (isnan(result) ? SEEK_NAN : SEEK_INF);
        for (size_t i = 0; i < inquiry->operand_count; i++)
            fits &= passes(breach->operands[i], operands[i], inquiry->operands[i].tensor.dtype);
        if (fits)
            conclude(inquiry, breach, diagnosis);
    }
    diagnosis->is_impossible = !diagnosis->rule && !inquiry->of_nan;
    diagnosis->evidence = describe_element(inquiry, index, operands, result);
    return diagnosis->evidence != NULL;
}

/* How many of the operand's elements pass; UNKNOWN if its record does not count them. */
static int64_t count_passing(enum operand_test test, const struct record *operand,
                             const char **noun) {
    const struct stats *stats = &operand->stats;
    switch (test) {
    case IS_ZERO: *noun = "zero"; return stats->zero;
    case IS_NEGATIVE: *noun = "negative value"; return stats->negative;
    case IS_PLUS_INFINITE: *noun = "+inf value"; return stats->pos_inf;
    case IS_ALL_MINUS_INFINITE: *noun = "-inf value"; return stats->neg_inf;
    case IS_INFINITE:
        *noun = "infinite value";
        return stats->pos_inf == UNKNOWN || stats->neg_inf == UNKNOWN
                   ? UNKNOWN
                   : stats->pos_inf + stats->neg_inf;
    default: return UNKNOWN;
    }
}

/* Whether some element of the operand passes. */
static enum truth may_pass(enum operand_test test, const struct record *operand) {
    const struct stats *stats = &operand->stats;
    const char *noun;
    const int64_t count = count_passing(test, operand, &noun);
    if (count != UNKNOWN)
        return truth_of(count > 0);
    if (test == IS_EMPTY)
        return operand->tensor.size == UNKNOWN ? TRUTH_UNKNOWN
                                               : truth_of(operand->tensor.size == 0);
    if (test == IS_NOT_ZERO && stats->zero != UNKNOWN && operand->tensor.size != UNKNOWN)
        return truth_of(stats->zero < operand->tensor.size);
    if (test == IS_BELOW_MINUS_ONE || test == IS_MINUS_ONE)
        return stats->negative == 0 ? TRUTH_FALSE : TRUTH_UNKNOWN;
    if (stats->has_moments && (test == IS_NEGATIVE || test == IS_BEYOND_UNIT))
        return truth_of(test == IS_NEGATIVE ? stats->moments.min < 0 : stats->moments.absmax > 1);
    return TRUTH_UNKNOWN;
}

/* True if the counts speak for the breach, and false if they rule it out. */
static enum truth weigh(const struct inquiry *inquiry, const struct breach *breach) {
    bool is_supported = false, needs_infinity = false;
    for (size_t i = 0; i < OPERANDS; i++) {
        const enum operand_test test = breach->operands[i];
        const enum truth found = test != IS_ANYTHING_FINITE && inquiry->has_operand[i]
                                     ? may_pass(test, &inquiry->operands[i])
                                     : TRUTH_UNKNOWN;
        if (found == TRUTH_FALSE)
            return TRUTH_FALSE;
        is_supported |= found == TRUTH_TRUE && test != IS_NOT_ZERO;
        needs_infinity |= test >= IS_INFINITE && test != IS_EMPTY;
    }
    if (!(breach->gives & inquiry->kinds) || (needs_infinity && !inquiry->of_nan) ||
        (breach->is_overflow && inquiry->of_nan))
        return TRUTH_FALSE;
    return is_supported ? TRUTH_TRUE : TRUTH_UNKNOWN;
}

static const char *operand_name(const struct inquiry *inquiry, size_t i) {
    if (inquiry->operand_count < 2 || !(inquiry->has_operand[1] || inquiry->rules->is_elementwise))
        return "input";
    if (strstr(inquiry->rules->op, "Div"))
        return i ? "divisor" : "dividend";
    return i ? "second input" : "first input";
}

static bool describe_counts(const struct inquiry *inquiry, const struct breach *breach,
                            struct diagnosis *diagnosis) {
    for (size_t i = 0; i < OPERANDS; i++) {
        const struct record *operand = &inquiry->operands[i];
        const char *noun, *before = diagnosis->evidence ? diagnosis->evidence : "";
        const int64_t count =
            inquiry->has_operand[i] ? count_passing(breach->operands[i], operand, &noun) : UNKNOWN;
        if (count > 0)
            diagnosis->evidence = arena_format(
                inquiry->arena, inquiry->error, "%s%s%s has %" PRId64 " %s%s", before,
                *before ? ", " : "", operand_name(inquiry, i), count, noun, count == 1 ? "" : "s");
        else if (breach->is_overflow && inquiry->has_operand[i] && operand->stats.has_moments)
            diagnosis->evidence = arena_format(
                inquiry->arena, inquiry->error, "%s%s%s reaches %.3g", before, *before ? ", " : "",
                operand_name(inquiry, i), operand->stats.moments.absmax);
        else
            continue;
        if (!diagnosis->evidence)
            return false;
    }
    return true;
}

static bool diagnose_by_counts(const struct inquiry *inquiry, struct diagnosis *diagnosis) {
    const struct breach *const *breaches = inquiry->rules->breaches;
    enum truth best = TRUTH_FALSE;
    for (size_t k = 0; k < MOST_BREACHES && breaches[k]; k++) {
        const enum truth weight = weigh(inquiry, breaches[k]);
        best = MAX(best, weight);
    }
    for (size_t k = 0; best != TRUTH_FALSE && k < MOST_BREACHES && breaches[k]; k++) {
        if (weigh(inquiry, breaches[k]) != best ||
            (diagnosis->rule && strstr(diagnosis->rule, breaches[k]->rule)))
            continue;
        if (diagnosis->rule) {
            diagnosis->rule = arena_format(inquiry->arena, inquiry->error, "%s, or %s",
                                           diagnosis->rule, breaches[k]->rule);
            if (!diagnosis->rule)
                return false;
        } else {
            conclude(inquiry, breaches[k], diagnosis);
            if (!describe_counts(inquiry, breaches[k], diagnosis))
                return false;
        }
    }
    return true;
}

static bool load(const struct flow *flow, const struct vertex *vertex, struct inquiry *inquiry) {
    const struct history *history = flow->history;
    inquiry->operand_count = MIN(vertex->operand_count, OPERANDS);
    for (size_t i = 0; i < inquiry->operand_count; i++) {
        const uint32_t item = flow->operands.items[vertex->first_operand + i].item;
        inquiry->has_operand[i] = item != NONE;
        if (item != NONE && !history_reload(history, &history->items.items[item],
                                            &inquiry->operands[i], inquiry->error))
            return false;
    }
    return history_reload(history, &history->items.items[vertex->item], &inquiry->output,
                          inquiry->error);
}

/* The share of a record's elements that are NaN, infinite or either; NaN if it does not tell. */
static double bad_share(const struct record *record, unsigned kinds) {
    const struct stats *stats = &record->stats;
    if (stats->nan == UNKNOWN || stats->pos_inf == UNKNOWN || stats->neg_inf == UNKNOWN ||
        record->tensor.size <= 0)
        return NAN;
    const int64_t count = (kinds & SEEK_NAN ? stats->nan : 0) +
                          (kinds & SEEK_INF ? stats->pos_inf + stats->neg_inf : 0);
    return (double)count / (double)record->tensor.size;
}

/* Broadcasting keeps a share as it is. */
static bool exceeds_operands(const struct flow *flow, const struct vertex *vertex,
                             const struct inquiry *inquiry, unsigned kinds) {
    double fed = 0;
    for (size_t i = 0; i < inquiry->operand_count; i++) {
        if (flow->operands.items[vertex->first_operand + i].vertex != NONE)
            fed += inquiry->has_operand[i] ? bad_share(&inquiry->operands[i], kinds) : NAN;
    }
    return bad_share(&inquiry->output, kinds) > fed * (1 + 1e-9);
}

bool makes_more_bad_values(const struct flow *flow, const struct vertex *vertex, bool *makes_more,
                           struct error *error) {
    struct inquiry inquiry = {.rules = rules_for(flow->history->items.items[vertex->item].site->op),
                              .error = error};
    *makes_more = false;
    if (!inquiry.rules || !inquiry.rules->is_elementwise)
        return true;
    if (!load(flow, vertex, &inquiry))
        return false;
    *makes_more = exceeds_operands(flow, vertex, &inquiry, SEEK_NAN | SEEK_INF);
    return true;
}

static bool settle(struct inquiry *inquiry, struct diagnosis *diagnosis) {
    if (!diagnose_by_values(inquiry, diagnosis) ||
        (!diagnosis->has_element && !diagnose_by_counts(inquiry, diagnosis)))
        return false;
    const struct dtype *dtype = inquiry->output.tensor.dtype;
    if (!diagnosis->is_overflow || !dtype || dtype->number == DT_FLOAT32)
        return true;
    diagnosis->rule = arena_format(inquiry->arena, inquiry->error, "%s %s %s", diagnosis->rule,
                                   text_is(inquiry->rules->op, "Cast") ? "to" : "in", dtype->name);
    return diagnosis->rule != NULL;
}

bool diagnose(const struct flow *flow, const struct vertex *vertex, bool of_nan,
              struct arena *arena, struct diagnosis *diagnosis, struct error *error) {
    const struct item *item = &flow->history->items.items[vertex->item];
    /* Where it is known to have both, the NaN is the one to explain. */
    const bool has_nan = item->kinds_known && (item->kinds & SEEK_NAN);
    struct inquiry inquiry = {
        .dump = flow->history->dump,
        .rules = rules_for(item->site->op),
        .kinds = of_nan || has_nan ? SEEK_NAN : item->kinds,
        .of_nan = of_nan,
        .arena = arena,
        .error = error,
    };
    *diagnosis = (struct diagnosis){0};
    if (!inquiry.rules)
        return true;
    if (!load(flow, vertex, &inquiry))
        return false;
    if (!of_nan && vertex->inputs == STATE_BAD &&
        exceeds_operands(flow, vertex, &inquiry, SEEK_INF))
        inquiry.kinds = SEEK_INF;
    return settle(&inquiry, diagnosis);
}

bool diagnose_held(const struct held_record *output, const struct held_record *const *operands,
                   size_t operand_count, bool of_nan, struct arena *arena,
                   struct diagnosis *diagnosis, struct error *error) {
    struct inquiry inquiry = {
        .rules = rules_for(output->record.site->op),
        .output = output->record,
        .output_window = output->window,
        .operand_count = MIN(operand_count, OPERANDS),
        .kinds = output->record.stats.nan ? SEEK_NAN : SEEK_INF,
        .of_nan = of_nan,
        .arena = arena,
        .error = error,
    };
    *diagnosis = (struct diagnosis){0};
    for (size_t i = 0; i < inquiry.operand_count; i++) {
        inquiry.has_operand[i] = operands[i] != NULL;
        if (operands[i]) {
            inquiry.operands[i] = operands[i]->record;
            inquiry.operand_windows[i] = operands[i]->window;
        }
    }
    return !inquiry.rules || settle(&inquiry, diagnosis);
}
