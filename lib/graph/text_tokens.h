/* The words, strings and punctuation of protobuf's text format. */
#pragma once

#include "graph/encoder.h"

struct tokens {
    const char *start, *end;
    const char *at; /* the next token: spaces and comments are always passed over */
    struct error *error;
};

/* A name or a number. */
struct token {
    const char *text;
    size_t size;
};

struct tokens tokens_over(const char *text, size_t size, struct error *error);

/* The next character; NUL at the end. */
static inline char tokens_peek(const struct tokens *tokens) {
    return tokens->at < tokens->end ? *tokens->at : (char)'\0';
}

/* Takes the next character if it is this one. */
bool tokens_accept(struct tokens *tokens, char mark);

/* Its size is 0 if no name or number is next. */
struct token tokens_word(struct tokens *tokens);

static inline bool tokens_at_string(const struct tokens *tokens) {
    return tokens_peek(tokens) == '"' || tokens_peek(tokens) == '\'';
}

/* Appends the bytes of the next string, and of those that adjoin it. */
bool tokens_string(struct tokens *tokens, struct encoder *out);

/* Both return false, with an error that begins "LINE:COLUMN: ". */
bool tokens_refuse(const struct tokens *tokens, const char *place, const char *format, ...)
    PRINTF_LIKE(3, 4);
bool tokens_expected(const struct tokens *tokens, const char *place, const char *wanted);
