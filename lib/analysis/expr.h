/* EXPR, the language of conditions on a record. A null makes what depends on it unknown. */
#pragma once

#include "analysis/fields.h"
#include "analysis/regex.h"

enum term_kind {
    TERM_NUMBER,
    TERM_TEXT,
    TERM_FIELD,
    TERM_NEGATE,
    TERM_NOT,
    TERM_ADD,
    TERM_SUBTRACT,
    TERM_MULTIPLY,
    TERM_DIVIDE,
    TERM_LESS,
    TERM_AT_MOST,
    TERM_EQUAL,
    TERM_UNEQUAL,
    TERM_AT_LEAST,
    TERM_GREATER,
    TERM_MATCHES,
    TERM_AND,
    TERM_OR,
};

struct term {
    enum term_kind kind;
    bool is_text;
    int height;
    const struct term *left, *right;
    double number;
    const char *text;
    enum field field;
    struct regex *regex;
};

struct expr {
    const struct term *root;
    unsigned needs; /* enum needs, of all its fields */
    ARRAY(struct regex *) regexes;
    struct arena arena;
};

/* An error gives the column. */
struct expr *expr_parse(const char *text, struct error *error);

enum truth expr_test(const struct expr *expr, const struct record *record);

/* regex_check, for each that it has. The expression may be NULL. */
bool expr_check(const struct expr *expr, struct error *error);

void expr_free(struct expr *expr);
