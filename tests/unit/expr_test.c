#include "analysis/expr.h"
#include "harness.h"

/* A float32 [2,?] with one NaN, whose op, device and count of zeros are not known. */
static const struct record *sample_record(void) {
    static const struct tensor_name name = {"dense/it's:1", "dense/it's", 1, 0};
    static const struct frame source = {.file = "train.py", .line = 12};
    static const struct site site = {.name = &name, .source = &source, .kind = KIND_GRAPH};
    static const struct run run = {.dump = "logs", .name = "a1b2"};
    struct shape *shape = scratch(sizeof *shape + 2 * sizeof *shape->dims);
    shape->rank = 2;
    shape->dims[0] = 2;
    shape->dims[1] = UNKNOWN;
    struct record *record = scratch(sizeof *record);
    record_init(record, &run, 0);
    record->site = &site;
    record->shape = shape;
    record->step = 3;
    record->ordinal = 7;
    record->tensor.dtype = dtype_from_number(DT_FLOAT32);
    stats_set_counts(&record->stats, 1, 0, 0);
    record->stats.has_moments = true;
    record->stats.moments = (struct moments){.min = -0.3f, .max = 0.1f, .mean = 0.1f, .l2 = NAN};
    return record;
}

static enum truth truth(const char *text) {
    note("%.300s", text);
    struct expr *expr = expr_parse(text, &last_error);
    CHECK_OK(expr);
    const enum truth result = expr_test(expr, sample_record());
    expr_free(expr);
    return result;
}

static char *repeat(const char *text, size_t times) {
    char *repeated = scratch(strlen(text) * times + 1), *end = repeated;
    while (times--)
        end = stpcpy(end, text);
    return repeated;
}

TEST(expr_logic_has_three_values) {
    enum { F = TRUTH_FALSE, U = TRUTH_UNKNOWN, T = TRUTH_TRUE };
    static const char *const operands[] = {"(step == 0)", "(zero > 0)", "bad"};
    static const int both[3][3] = {{F, F, F}, {F, U, U}, {F, U, T}};
    static const int either[3][3] = {{F, U, T}, {U, U, T}, {T, T, T}};
    static const int opposite[3] = {T, U, F};
    for (size_t a = 0; a < 3; a++) {
        CHECK_INT(truth(scratch_format("!%s", operands[a])), opposite[a]);
        for (size_t b = 0; b < 3; b++) {
            CHECK_INT(truth(scratch_format("%s && %s", operands[a], operands[b])), both[a][b]);
            CHECK_INT(truth(scratch_format("%s || %s", operands[a], operands[b])), either[a][b]);
        }
    }
}

TEST(expr_on_a_null_is_unknown) {
    static const char *const texts[] = {
        "zero",       "zero == zero", "zero != 1",   "0 * zero == 0", "-zero < 1",  "l2 >= 0",
        "change > 0", "op == 'Add'",  "'Add' != op", "op =~ ''",      "0 / 0 == 0", "op == device"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        CHECK_INT(truth(texts[i]), TRUTH_UNKNOWN);
}

TEST(expr_operators_and_fields_work) {
    static const char *const texts[] = {
        "1 + 2 * 3 == 7",
        "(1 + 2) * 3 == 9",
        "10 - 4 - 3 == 3 && 8 / 4 / 2 == 1 && 1 / 2 == .5",
        "--2 == 2 && 1 - -1 == 2 && 1 / 0 > 1e308",
        "true || false && false",
        "1 <= 1 && 1 >= 1 && !(1 < 1) && !(1 > 1) && 1 != 2",
        "\tnan==1\n&&step>2 ",
        "node == \"dense/it's\" && node == 'dense/it\\'s' && slot == 1",
        "node =~ '^dense/\\w+' && !(node =~ '^it')",
        "ref == \"dense/it's:1@7\" && shape == '[2,?]' && ref != shape",
        "source == 'train.py:12' && file == 'train.py' && line == 12",
        "dtype == 'float32' && kind == 'graph' && run < dump",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        CHECK_INT(truth(texts[i]), TRUTH_TRUE);
        CHECK_INT(truth(scratch_format("!(%s)", texts[i])), TRUTH_FALSE);
    }
}

TEST(expr_compares_a_float32_as_it_is_printed) {
    CHECK_INT(truth("max == 0.1 && 0.1 == max && min == -0.3"), TRUTH_TRUE);
    CHECK_INT(truth("max > 0.1 || max == 0.10000001"), TRUTH_FALSE);
    CHECK_INT(truth("mean == 0.1"), TRUTH_FALSE); /* a mean is a float64 */
}

TEST(expr_tells_what_it_needs) {
    static const struct {
        const char *text;
        enum depth depth;
    } cases[] = {{"node == 'a' && size > 1", DEPTH_NONE},
                 {"bad || step > 1", DEPTH_HEALTH},
                 {"nan > 0 || absmax > 1", DEPTH_FULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct expr *expr = expr_parse(cases[i].text, &last_error);
        CHECK_OK(expr);
        CHECK_INT(depth_for(expr->needs), cases[i].depth);
        expr_free(expr);
    }
}

TEST(expr_errors_give_the_column) {
    static const char *const cases[][2] = {
        {"", "column 1: expected a field"},
        {"nan >", "column 6: expected a field"},
        {"nan = 1", "column 5: expected an operator"},
        {"(nan > 1", "column 9: expected ')'"},
        {"1 < meann", "column 5: unknown field 'meann'; the nearest is 'mean'"},
        {"node == 'a\\'", "column 9: this string has no closing quote"},
        {"size > 10k", "column 8: this is not a number"},
        {"1 < size < 2", "column 10: comparisons do not chain"},
        {"node == 1", "column 6: '==' compares text with a number"},
        {"bad && node", "column 5: '&&' cannot take text"},
        {"!node == 'a'", "column 1: '!' cannot take text"},
        {"node =~ op", "column 6: '=~' takes text"},
        {"node =~ '('", "column 6: "},
        {"node", "column 1: this is text"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        note("%s", cases[i][0]);
        CHECK_REFUSED(expr_parse(cases[i][0], &last_error), FAULT_FATAL, cases[i][1]);
    }
}

TEST(expr_depth_and_length_are_bounded) {
    CHECK_INT(truth(scratch_format("%s1%s", repeat("(", 200), repeat(")", 200))), TRUTH_TRUE);
    CHECK_INT(truth(scratch_format("%s1", repeat("0||", 1999))), TRUTH_TRUE);
    CHECK_REFUSED(expr_parse(repeat("(", 201), &last_error), FAULT_FATAL, "more than 200 deep");
    CHECK_REFUSED(expr_parse(repeat("!-", 50000), &last_error), FAULT_FATAL, "more than 200 deep");
    CHECK_REFUSED(expr_parse(repeat("1+", 50000), &last_error), FAULT_FATAL, "more than 2000");
}

TEST(expr_of_random_tokens_is_negatable_or_refused) {
    static const char *const tokens[] = {"(", ")",  "!",  "-",  "+",    "/",   "<",    "==",  "=~",
                                         "1", "&&", "||", "op", "zero", "max", "node", "'a'", "\""};
    for (int round = 0; round < 20000; round++) {
        char text[64] = "", *end = text;
        for (size_t count = 1 + random_below(6); count; count--)
            end = stpcpy(stpcpy(end, RANDOM_ITEM(tokens)), " ");
        note("%s", text);
        struct expr *expr = expr_parse(text, &last_error);
        if (expr)
            CHECK_INT(truth(scratch_format("!(%s)", text)),
                      TRUTH_TRUE - expr_test(expr, sample_record()));
        else
            CHECK_CONTAINS(last_error.text, "column ");
        expr_free(expr);
    }
}
