#include "analysis/selection.h"

bool selection_add_pattern(struct selection *selection, enum pattern_kind kind, const char *pattern,
                           struct error *error) {
    struct regex *regex = regex_compile(pattern, error);
    if (regex && ARRAY_PUSH(selection->patterns[kind], regex, error))
        return true;
    regex_free(regex);
    return false;
}

static bool parse_bound(const char *start, const char *end, int64_t *bound) {
    const bool negative = start < end && *start == '-';
    if (!parse_digits(start + negative, end, bound))
        return false;
    *bound *= negative ? -1 : 1;
    return true;
}

bool selection_add_steps(struct selection *selection, const char *text, struct error *error) {
    const char *colon = strchr(text, ':'), *end = text + strlen(text);
    struct step_range range = {0, INT64_MAX};
    const bool ok = colon ? (colon == text || parse_bound(text, colon, &range.start)) &&
                                (colon + 1 == end || parse_bound(colon + 1, end, &range.stop))
                          : parse_bound(text, end, &range.start);
    if (!ok)
        return FAIL(error, FAULT_FATAL,
                    "'%s' is neither a step nor a range like 10:20 or -3:", text);
    if (!colon && range.start != -1 && range.start != INT64_MAX)
        range.stop = range.start + 1;
    return ARRAY_PUSH(selection->steps, range, error);
}

bool selection_add_run(struct selection *selection, const char *name, struct error *error) {
    return ARRAY_PUSH(selection->runs, name, error);
}

bool selection_add_condition(struct selection *selection, const char *text, struct error *error) {
    struct expr *expr = expr_parse(text, error);
    if (!expr || !ARRAY_PUSH(selection->conditions, expr, error)) {
        expr_free(expr);
        return false;
    }
    selection->needs |= expr->needs;
    return true;
}

bool selection_set_step_at(struct selection *selection, const char *text, struct error *error) {
    expr_free(selection->step_at);
    selection->step_at = expr_parse(text, error);
    return selection->step_at &&
           (!(selection->step_at->needs & ~(unsigned)(NEEDS_TENSOR | NEEDS_ORIGIN)) ||
            FAIL(error, FAULT_FATAL, "'%s': steps cannot depend on step, ref or statistics", text));
}

void selection_release(struct selection *selection) {
    for (size_t kind = 0; kind < PATTERN_KIND_COUNT; kind++) {
        for (size_t i = 0; i < selection->patterns[kind].count; i++)
            regex_free(selection->patterns[kind].items[i]);
        free(selection->patterns[kind].items);
    }
    for (size_t i = 0; i < selection->conditions.count; i++)
        expr_free(selection->conditions.items[i]);
    free(selection->conditions.items);
    free(selection->steps.items);
    free(selection->runs.items);
    expr_free(selection->step_at);
    *selection = (struct selection){0};
}

bool selection_takes_all(const struct selection *selection) {
    size_t tests = selection->steps.count + selection->runs.count + selection->conditions.count;
    for (size_t kind = 0; kind < PATTERN_KIND_COUNT; kind++)
        tests += selection->patterns[kind].count;
    return !tests;
}

static enum truth matches_any(const struct selection *selection, enum pattern_kind kind,
                              const char *text) {
    enum truth any = TRUTH_FALSE;
    for (size_t i = 0; i < selection->patterns[kind].count && any != TRUTH_TRUE; i++) {
        const enum truth found = regex_search(selection->patterns[kind].items[i], text);
        any = MAX(any, found);
    }
    return any;
}

static enum truth includes(const struct selection *selection, enum pattern_kind kind,
                           const char *text) {
    return selection->patterns[kind].count ? matches_any(selection, kind, text) : TRUTH_TRUE;
}

enum truth selection_test_site(const struct selection *selection, const struct site *site) {
    /* An op that is not known is not excluded: a search must not lose it. */
    if (matches_any(selection, PATTERN_EXCLUDED_NODE, site->name->node) == TRUTH_TRUE ||
        matches_any(selection, PATTERN_EXCLUDED_OP, site->op) == TRUTH_TRUE)
        return TRUTH_FALSE;
    const enum truth node = includes(selection, PATTERN_NODE, site->name->node);
    const enum truth op = includes(selection, PATTERN_OP, site->op);
    const enum truth device = includes(selection, PATTERN_DEVICE, site->device);
    return MIN(node, MIN(op, device));
}

enum truth selection_test_dtype(const struct selection *selection, const struct dtype *dtype) {
    return includes(selection, PATTERN_DTYPE, dtype ? dtype->name : NULL);
}

enum truth selection_test_conditions(const struct selection *selection,
                                     const struct record *record) {
    enum truth all = TRUTH_TRUE;
    for (size_t i = 0; i < selection->conditions.count && all != TRUTH_FALSE; i++) {
        const enum truth met = expr_test(selection->conditions.items[i], record);
        all = MIN(all, met);
    }
    return all;
}

bool selection_check(const struct selection *selection, struct error *error) {
    bool ok = expr_check(selection->step_at, error);
    for (size_t i = 0; i < selection->conditions.count; i++)
        ok &= expr_check(selection->conditions.items[i], error);
    for (size_t kind = 0; kind < PATTERN_KIND_COUNT; kind++) {
        for (size_t i = 0; i < selection->patterns[kind].count; i++)
            ok &= regex_check(selection->patterns[kind].items[i], error);
    }
    return ok;
}

/* A run folder also answers to the last part of its path, and with a slash after it. */
static bool is_run_named(const char *run, const char *name) {
    size_t size = strlen(name);
    size -= size && name[size - 1] == '/';
    const size_t run_size = strlen(run);
    return size <= run_size && memcmp(run + run_size - size, name, size) == 0 &&
           (size == run_size || run[run_size - size - 1] == '/');
}

bool selection_has_run(const struct selection *selection, const struct run *run) {
    for (size_t i = 0; run->name && i < selection->runs.count; i++) {
        if (is_run_named(run->name, selection->runs.items[i]))
            return true;
    }
    return !selection->runs.count;
}

bool selection_has_step(const struct selection *selection, int64_t step, int64_t step_count) {
    for (size_t i = 0; i < selection->steps.count; i++) {
        const struct step_range range = selection->steps.items[i];
        if (step >= range.start + (range.start < 0 ? step_count : 0) &&
            step < range.stop + (range.stop < 0 ? step_count : 0))
            return true;
    }
    return !selection->steps.count;
}

bool selection_counts_from_end(const struct selection *selection) {
    for (size_t i = 0; i < selection->steps.count; i++) {
        if (selection->steps.items[i].start < 0 || selection->steps.items[i].stop < 0)
            return true;
    }
    return false;
}

bool selection_ends_before(const struct selection *selection, int64_t step) {
    for (size_t i = 0; i < selection->steps.count; i++) {
        if (selection->steps.items[i].stop < 0 || selection->steps.items[i].stop > step)
            return false;
    }
    return selection->steps.count > 0;
}
