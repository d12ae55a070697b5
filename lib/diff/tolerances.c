#include "diff/tolerances.h"

#include <ctype.h>
#include <math.h>

static const char *const bound_names[BOUND_COUNT] = {"rtol", "atol"};

static bool parse_bound(const char **text, double *bound, struct error *error) {
    char *end;
    *bound = strtod(*text, &end);
    const bool has_decimal_comma = *end == ',' && isdigit((unsigned char)end[1]);
    if (end == *text || !strchr(" \t,", *end) || has_decimal_comma || !isfinite(*bound) ||
        *bound < 0)
        return FAIL(error, FAULT_FATAL, "'%.100s' is not a number of 0 or more, like 0.05 or 1e-6",
                    *text);
    *text = end;
    return true;
}

bool tolerances_set(struct tolerances *tolerances, enum bound bound, const char *text,
                    struct error *error) {
    const char *rest = text;
    tolerances->base.sets[bound] = true;
    return parse_bound(&rest, &tolerances->base.bounds[bound], error) &&
           (!*rest || FAIL(error, FAULT_FATAL, "'%.100s' is more than a number", text));
}

/* Reads "NAME=NUMBER", and the separators after it. */
static bool parse_setting(const char **text, struct tolerance_rule *rule, struct error *error) {
    for (size_t bound = 0; bound < BOUND_COUNT; bound++) {
        if (!starts_with(*text, bound_names[bound]))
            continue;
        const char *at = *text + strlen(bound_names[bound]);
        at += strspn(at, " \t");
        if (*at++ != '=')
            break;
        rule->sets[bound] = true;
        if (!parse_bound(&at, &rule->bounds[bound], error))
            return false;
        *text = at + strspn(at, " \t,");
        return true;
    }
    return FAIL(error, FAULT_FATAL,
                "expected rtol=NUMBER or atol=NUMBER at '%.100s', as in 'rtol=0.05 if step>=10'",
                *text);
}

bool tolerances_add_rule(struct tolerances *tolerances, const char *text, struct error *error) {
    struct tolerance_rule rule = {0};
    if (tolerances->rules.count == UINT8_MAX)
        return FAIL(error, FAULT_FATAL, "more than %d rules", UINT8_MAX);
    text += strspn(text, " \t");
    do {
        if (!parse_setting(&text, &rule, error))
            return false;
    } while (*text && !(starts_with(text, "if") && !isalnum((unsigned char)text[2])));
    if (*text) {
        rule.condition = expr_parse(text + 2 + strspn(text + 2, " \t"), error);
        if (!rule.condition)
            return false;
        tolerances->needs |= rule.condition->needs;
    }
    if (ARRAY_PUSH(tolerances->rules, rule, error))
        return true;
    expr_free(rule.condition);
    return false;
}

struct rule_choice tolerances_choose(const struct tolerances *tolerances,
                                     const struct record *record) {
    struct rule_choice choice = {{0}};
    for (size_t i = 0; i < tolerances->rules.count; i++) {
        const struct tolerance_rule *rule = &tolerances->rules.items[i];
        if (rule->condition && expr_test(rule->condition, record) != TRUTH_TRUE)
            continue;
        for (size_t bound = 0; bound < BOUND_COUNT; bound++)
            choice.rules[bound] = rule->sets[bound] ? (uint8_t)(i + 1) : choice.rules[bound];
    }
    return choice;
}

bool tolerances_check(const struct tolerances *tolerances, struct error *error) {
    for (size_t i = 0; i < tolerances->rules.count; i++) {
        if (!expr_check(tolerances->rules.items[i].condition, error))
            return false;
    }
    return true;
}

static bool either_is(const struct dtype *a, const struct dtype *b, enum dtype_number number) {
    return (a && a->number == number) || (b && b->number == number);
}

struct tolerance default_tolerance(const struct dtype *a, const struct dtype *b) {
    if (either_is(a, b, DT_BFLOAT16))
        return (struct tolerance){1.6e-2, 1e-5, true};
    if (either_is(a, b, DT_FLOAT16))
        return (struct tolerance){1e-3, 1e-5, true};
    return (struct tolerance){1e-5, 1e-6, true};
}

struct tolerance tolerance_for(const struct tolerances *tolerances, struct rule_choice choice,
                               const struct dtype *a, const struct dtype *b) {
    struct tolerance tolerance = default_tolerance(a, b);
    double *const bounds[BOUND_COUNT] = {&tolerance.rtol, &tolerance.atol};
    for (size_t bound = 0; bound < BOUND_COUNT; bound++) {
        const struct tolerance_rule *rule = choice.rules[bound]
                                                ? &tolerances->rules.items[choice.rules[bound] - 1]
                                                : &tolerances->base;
        if (rule->sets[bound])
            *bounds[bound] = rule->bounds[bound];
    }
    tolerance.equal_nan = !tolerances->nan_differs;
    return tolerance;
}

void tolerances_release(struct tolerances *tolerances) {
    for (size_t i = 0; i < tolerances->rules.count; i++)
        expr_free(tolerances->rules.items[i].condition);
    free(tolerances->rules.items);
}
