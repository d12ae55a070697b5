#include <ctype.h>
#include <stdio.h>

#include "analysis/expr.h"
#include "base/plain_locale.h"

/* Parsing and evaluation recurse, so both the nesting and the length of a chain are bounded. */
enum { MAX_NESTING = 200, MAX_HEIGHT = 2000 };

enum level { LEVEL_OR, LEVEL_AND, LEVEL_COMPARE, LEVEL_ADD, LEVEL_MULTIPLY, LEVEL_UNARY };

/* Of two that start alike, the longer is first. */
static const struct binary {
    const char *token;
    enum term_kind kind;
    enum level level;
} binaries[] = {
    {"||", TERM_OR, LEVEL_OR},           {"&&", TERM_AND, LEVEL_AND},
    {"<=", TERM_AT_MOST, LEVEL_COMPARE}, {">=", TERM_AT_LEAST, LEVEL_COMPARE},
    {"==", TERM_EQUAL, LEVEL_COMPARE},   {"!=", TERM_UNEQUAL, LEVEL_COMPARE},
    {"=~", TERM_MATCHES, LEVEL_COMPARE}, {"<", TERM_LESS, LEVEL_COMPARE},
    {">", TERM_GREATER, LEVEL_COMPARE},  {"+", TERM_ADD, LEVEL_ADD},
    {"-", TERM_SUBTRACT, LEVEL_ADD},     {"*", TERM_MULTIPLY, LEVEL_MULTIPLY},
    {"/", TERM_DIVIDE, LEVEL_MULTIPLY},
};

struct parser {
    const char *text, *at;
    struct expr *expr;
    int nesting;
    struct error *error;
};

/* Adds the column to the error's text. */
static struct term *refuse_at(const struct parser *parser, const char *at) {
    char subject[256];
    snprintf(subject, sizeof subject, "'%.200s': column %td", parser->text, at - parser->text + 1);
    error_prefix(parser->error, subject);
    return NULL;
}

#define REFUSE(parser, at, ...) \
    (error_set((parser)->error, FAULT_FATAL, __VA_ARGS__), refuse_at(parser, at))

static void skip_space(struct parser *parser) {
    parser->at += strspn(parser->at, " \t\r\n");
}

static struct term *new_term(struct parser *parser, struct term model) {
    const int below =
        MAX(model.left ? model.left->height : 0, model.right ? model.right->height : 0);
    if (below == MAX_HEIGHT)
        return REFUSE(parser, parser->at, "more than %d terms in a row", MAX_HEIGHT);
    struct term *term = ARENA_NEW(&parser->expr->arena, struct term, parser->error);
    if (term) {
        *term = model;
        term->height = below + 1;
    }
    return term;
}

/* A backslash escapes only a quote or a backslash, so that a regex needs none doubled. */
static struct term *parse_text(struct parser *parser) {
    const char *start = parser->at;
    const char quote = *start;
    const char *end = start + 1;
    while (*end && *end != quote)
        end += *end == '\\' && end[1] ? 2 : 1;
    if (!*end)
        return REFUSE(parser, start, "this string has no closing quote");
    char *text = arena_array(&parser->expr->arena, (size_t)(end - start), 1, parser->error);
    if (!text)
        return NULL;
    char *copied = text;
    for (const char *at = start + 1; at < end; at++) {
        at += *at == '\\' && (at[1] == quote || at[1] == '\\');
        *copied++ = *at;
    }
    parser->at = end + 1;
    return new_term(parser, (struct term){TERM_TEXT, .is_text = true, .text = text});
}

static struct term *parse_number(struct parser *parser) {
    const char *start = parser->at;
    char *end;
    const double number = strtod_l(start, &end, plain_locale());
    if (end == start || isalnum((unsigned char)*end) || *end == '.' || *end == '_')
        return REFUSE(parser, start, "this is not a number");
    parser->at = end;
    return new_term(parser, (struct term){TERM_NUMBER, .number = number});
}

static struct term *parse_name(struct parser *parser) {
    const char *start = parser->at;
    while (isalnum((unsigned char)*parser->at) || *parser->at == '_')
        parser->at++;
    const size_t size = (size_t)(parser->at - start);
    if ((size == 4 && starts_with(start, "true")) || (size == 5 && starts_with(start, "false")))
        return new_term(parser, (struct term){TERM_NUMBER, .number = size == 4});
    const enum field field = field_named(start, size);
    if (field == FIELD_COUNT)
        return REFUSE(parser, start,
                      "unknown field '%.*s'; the nearest is '%s', and text needs quotes",
                      (int)MIN(size, 100), start, field_nearest(start, size));
    parser->expr->needs |= field_infos[field].needs;
    return new_term(
        parser, (struct term){TERM_FIELD, .is_text = field_infos[field].is_text, .field = field});
}

static struct term *parse_level(struct parser *parser, enum level level);

static struct term *parse_group(struct parser *parser) {
    parser->at++;
    struct term *inner = parse_level(parser, LEVEL_OR);
    if (inner && *parser->at != ')')
        return REFUSE(parser, parser->at, "expected ')'");
    parser->at += inner != NULL;
    return inner;
}

static struct term *parse_prefixed(struct parser *parser) {
    const char *start = parser->at++;
    const struct term *operand = parse_level(parser, LEVEL_UNARY);
    if (!operand)
        return NULL;
    if (operand->is_text)
        return REFUSE(parser, start, "'%c' cannot take text%s", *start,
                      *start == '!' ? "; put the comparison in parentheses" : "");
    return new_term(parser, (struct term){*start == '!' ? TERM_NOT : TERM_NEGATE, .left = operand});
}

static struct term *parse_operand(struct parser *parser) {
    skip_space(parser);
    const unsigned char first = (unsigned char)*parser->at;
    if (first == '"' || first == '\'')
        return parse_text(parser);
    if (isdigit(first) || first == '.')
        return parse_number(parser);
    if (isalpha(first) || first == '_')
        return parse_name(parser);
    if (first != '(' && first != '!' && first != '-')
        return REFUSE(parser, parser->at, "expected a field, a number or a quoted string");
    if (++parser->nesting > MAX_NESTING)
        return REFUSE(parser, parser->at, "nested more than %d deep", MAX_NESTING);
    struct term *term = first == '(' ? parse_group(parser) : parse_prefixed(parser);
    parser->nesting--;
    return term;
}

static struct term *join_match(struct parser *parser, const char *at, struct term model) {
    if (!model.left->is_text || model.right->kind != TERM_TEXT)
        return REFUSE(parser, at, "'=~' takes text on its left and a quoted regex on its right");
    struct regex *regex = regex_compile(model.right->text, parser->error);
    if (!regex)
        return refuse_at(parser, at);
    if (!ARRAY_PUSH(parser->expr->regexes, regex, parser->error)) {
        regex_free(regex);
        return NULL;
    }
    model.regex = regex;
    return new_term(parser, model);
}

static struct term *join(struct parser *parser, const struct binary *binary, const char *at,
                         const struct term *left, const struct term *right) {
    const struct term model = {binary->kind, .left = left, .right = right};
    if (binary->kind == TERM_MATCHES)
        return join_match(parser, at, model);
    if (binary->level == LEVEL_COMPARE && left->is_text != right->is_text)
        return REFUSE(parser, at, "'%s' compares text with a number", binary->token);
    if (binary->level != LEVEL_COMPARE && (left->is_text || right->is_text))
        return REFUSE(parser, at, "'%s' cannot take text", binary->token);
    return new_term(parser, model);
}

static const struct binary *peek_binary(struct parser *parser, enum level level) {
    skip_space(parser);
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        if (starts_with(parser->at, binaries[i].token))
            return binaries[i].level == level ? &binaries[i] : NULL;
    }
    return NULL;
}

static struct term *parse_level(struct parser *parser, enum level level) {
    if (level == LEVEL_UNARY)
        return parse_operand(parser);
    struct term *left = parse_level(parser, level + 1);
    for (int count = 0; left; count++) {
        const struct binary *binary = peek_binary(parser, level);
        const char *at = parser->at;
        if (!binary)
            break;
        /* Python reads 1 < x < 2 one way and C another. */
        if (count && level == LEVEL_COMPARE)
            return REFUSE(parser, at, "comparisons do not chain; join them with &&");
        parser->at += strlen(binary->token);
        const struct term *right = parse_level(parser, level + 1);
        left = right ? join(parser, binary, at, left, right) : NULL;
    }
    return left;
}

static const struct term *parse_whole(struct parser *parser) {
    const struct term *root = parse_level(parser, LEVEL_OR);
    if (root && *parser->at)
        return REFUSE(parser, parser->at, "expected an operator: + - * / < <= == != >= > =~ && ||");
    if (root && root->is_text)
        return REFUSE(parser, parser->text, "this is text, not a condition");
    return root;
}

struct expr *expr_parse(const char *text, struct error *error) {
    struct expr *expr = calloc(1, sizeof *expr);
    if (!expr) {
        out_of_memory(error);
        return NULL;
    }
    struct parser parser = {.text = text, .at = text, .expr = expr, .error = error};
    expr->root = parse_whole(&parser);
    if (expr->root)
        return expr;
    expr_free(expr);
    return NULL;
}

void expr_free(struct expr *expr) {
    if (!expr)
        return;
    for (size_t i = 0; i < expr->regexes.count; i++)
        regex_free(expr->regexes.items[i]);
    free(expr->regexes.items);
    arena_release(&expr->arena);
    free(expr);
}
