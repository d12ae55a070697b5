/* Evaluates an EXPR. Every term that is not text is a double, and NaN stands for unknown. */
#include <math.h>

#include "analysis/expr.h"

static enum truth truth_of_number(double number) {
    return isnan(number) ? TRUTH_UNKNOWN : truth_of(number != 0);
}

static double number_of_truth(enum truth truth) {
    return truth == TRUTH_UNKNOWN ? NAN : (double)(truth == TRUTH_TRUE);
}

static double number_of_field(enum field field, const struct record *record) {
    const struct value value = field_get(field, record);
    if (value.type == VALUE_NULL)
        return NAN;
    return value.type <= VALUE_INTEGER ? (double)value.integer : value.real;
}

static const char *text_of(const struct term *term, const struct record *record, char *buffer) {
    if (term->kind == TERM_TEXT)
        return term->text;
    const struct value value = field_get(term->field, record);
    return value_as_text(&value, buffer);
}

static double compare(enum term_kind kind, double left, double right) {
    if (isnan(left) || isnan(right))
        return NAN;
    switch (kind) {
    case TERM_LESS: return left < right;
    case TERM_AT_MOST: return left <= right;
    case TERM_EQUAL: return left == right;
    case TERM_UNEQUAL: return left != right;
    case TERM_AT_LEAST: return left >= right;
    default: return left > right;
    }
}

/* Not inlined, so that its buffers stay out of the recursion's frames. */
__attribute__((noinline)) static double compare_texts(const struct term *term,
                                                      const struct record *record) {
    char left_buffer[VALUE_TEXT_SIZE], right_buffer[VALUE_TEXT_SIZE];
    const char *left = text_of(term->left, record, left_buffer);
    if (term->kind == TERM_MATCHES)
        return number_of_truth(regex_search(term->regex, left));
    const char *right = text_of(term->right, record, right_buffer);
    if (!left || !right)
        return NAN;
    const int order = strcmp(left, right);
    return compare(term->kind, order, 0);
}

/* A float32 field meets a literal as a float32, so `max == 0.1` holds where 0.1 is printed. */
static double as_compared_with(const struct term *term, double number, const struct term *other,
                               const struct record *record) {
    const bool is_literal =
        term->kind == TERM_NUMBER || (term->kind == TERM_NEGATE && term->left->kind == TERM_NUMBER);
    if (!is_literal || other->kind != TERM_FIELD)
        return number;
    const struct value value = field_get(other->field, record);
    return value.type == VALUE_FLOAT32 && value.real != 0 && value.real == (float)number
               ? value.real
               : number;
}

static double evaluate(const struct term *term, const struct record *record) {
    if (term->kind == TERM_NUMBER)
        return term->number;
    if (term->kind == TERM_FIELD)
        return number_of_field(term->field, record);
    if (term->left->is_text)
        return compare_texts(term, record);
    const double left = evaluate(term->left, record);
    const enum truth first = truth_of_number(left);
    if (term->kind == TERM_NEGATE)
        return -left;
    if (term->kind == TERM_NOT)
        return number_of_truth(TRUTH_TRUE - first);
    if ((term->kind == TERM_AND && first == TRUTH_FALSE) ||
        (term->kind == TERM_OR && first == TRUTH_TRUE))
        return number_of_truth(first);
    const double right = evaluate(term->right, record);
    switch (term->kind) {
    case TERM_AND: return number_of_truth(MIN(first, truth_of_number(right)));
    case TERM_OR: return number_of_truth(MAX(first, truth_of_number(right)));
    case TERM_ADD: return left + right;
    case TERM_SUBTRACT: return left - right;
    case TERM_MULTIPLY: return left * right;
    case TERM_DIVIDE: return left / right;
    default:
        return compare(term->kind, as_compared_with(term->left, left, term->right, record),
                       as_compared_with(term->right, right, term->left, record));
    }
}

enum truth expr_test(const struct expr *expr, const struct record *record) {
    return truth_of_number(evaluate(expr->root, record));
}

bool expr_check(const struct expr *expr, struct error *error) {
    for (size_t i = 0; expr && i < expr->regexes.count; i++) {
        if (!regex_check(expr->regexes.items[i], error))
            return false;
    }
    return true;
}
