#include "graph/text_tokens.h"

#include <ctype.h>
#include <stdio.h>

#include "base/utf8.h"

enum { LONGEST_QUOTE = 40 };

static bool is_line_end(char character) {
    return character == '\n' || character == '\r';
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static void skip_blanks(struct tokens *tokens) {
    for (bool in_comment = false; tokens->at < tokens->end; tokens->at++) {
        in_comment = *tokens->at == '#' || (in_comment && !is_line_end(*tokens->at));
        if (!in_comment && !isspace((uint8_t)*tokens->at))
            return;
    }
}

struct tokens tokens_over(const char *text, size_t size, struct error *error) {
    const size_t mark = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    struct tokens tokens = {text + mark, text + size, text + mark, error};
    skip_blanks(&tokens);
    return tokens;
}

bool tokens_accept(struct tokens *tokens, char mark) {
    if (tokens_peek(tokens) != mark)
        return false;
    tokens->at++;
    skip_blanks(tokens);
    return true;
}

static size_t word_size(const char *start, const char *end) {
    const char *at = start;
    while (at < end && (isalnum((uint8_t)*at) || (*at && strchr("_.+-", *at))))
        at++;
    return (size_t)(at - start);
}

struct token tokens_word(struct tokens *tokens) {
    const struct token word = {tokens->at, word_size(tokens->at, tokens->end)};
    tokens->at += word.size;
    skip_blanks(tokens);
    return word;
}

/* Returns how many digits it took. */
static int take_digits(struct tokens *tokens, uint32_t base, int most, uint32_t *value) {
    static const char digits[] = "0123456789abcdef";
    int count = 0;
    for (*value = 0; count < most; count++, tokens->at++) {
        const char *digit = memchr(digits, tolower((uint8_t)tokens_peek(tokens)), base);
        if (!digit)
            break;
        *value = *value * base + (uint32_t)(digit - digits);
    }
    return count;
}

static bool encode_utf8(struct encoder *out, uint32_t code) {
    uint8_t bytes[MAX_UTF8_SIZE];
    return encode_bytes(out, bytes, utf8_encode(code, bytes));
}

static bool take_escape(struct tokens *tokens, struct encoder *out) {
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *backslash = tokens->at++;
    uint32_t code;
    if (take_digits(tokens, 8, 3, &code))
        return code <= UINT8_MAX
                   ? encode_bytes(out, &(uint8_t){(uint8_t)code}, 1)
                   : tokens_refuse(tokens, backslash, "an octal escape is over \\377");
    const char letter = tokens_peek(tokens);
    const char *simple = letter ? strchr(letters, letter) : NULL;
    tokens->at += letter != '\0';
    if (simple)
        return encode_bytes(out, &meanings[simple - letters], 1);
    if ((letter == 'x' || letter == 'X') && take_digits(tokens, 16, 2, &code))
        return encode_bytes(out, &(uint8_t){(uint8_t)code}, 1);
    const int digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (digits && take_digits(tokens, 16, digits, &code) == digits && code <= 0x10ffff)
        return encode_utf8(out, code);
    return tokens_refuse(tokens, backslash, "unknown escape; a backslash itself is written \\\\");
}

static bool take_quoted(struct tokens *tokens, struct encoder *out) {
    const char *quote = tokens->at++;
    for (;;) {
        const char *plain = tokens->at;
        while (tokens->at < tokens->end && *tokens->at != *quote && *tokens->at != '\\' &&
               !is_line_end(*tokens->at))
            tokens->at++;
        if (!encode_bytes(out, plain, (size_t)(tokens->at - plain)))
            return false;
        if (tokens_accept(tokens, *quote))
            return true;
        if (tokens_peek(tokens) != '\\')
            return tokens_refuse(tokens, quote, "the string does not end on its line");
        if (!take_escape(tokens, out))
            return false;
    }
}

bool tokens_string(struct tokens *tokens, struct encoder *out) {
    bool ok = tokens_at_string(tokens) || tokens_expected(tokens, tokens->at, "a quoted string");
    while (ok && tokens_at_string(tokens))
        ok = take_quoted(tokens, out);
    return ok;
}

static size_t line_of(const struct tokens *tokens, const char *place) {
    size_t line = 1;
    for (const char *at = tokens->start; at < place; at++)
        line += *at == '\r' || (*at == '\n' && (at == tokens->start || at[-1] != '\r'));
    return line;
}

bool tokens_refuse(const struct tokens *tokens, const char *place, const char *format, ...) {
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    size_t column = 1;
    for (const char *at = place; at > tokens->start && !is_line_end(at[-1]); at--)
        column += !continues_character(at[-1]);
    return FAIL(tokens->error, FAULT_MALFORMED, "%zu:%zu: %s", line_of(tokens, place), column,
                cause);
}

bool tokens_expected(const struct tokens *tokens, const char *place, const char *wanted) {
    if (place == tokens->end)
        return tokens_refuse(tokens, place, "expected %s, but the file ends", wanted);
    if (!*place)
        return tokens_refuse(tokens, place, "expected %s, not a NUL byte", wanted);
    if (tokens->end - place >= 2 && memcmp(place, "\xc2\xa0", 2) == 0)
        return tokens_refuse(tokens, place, "expected %s, not a no-break space", wanted);
    size_t size = MAX(word_size(place, tokens->end), 1);
    while (place + size < tokens->end && continues_character(place[size]))
        size++;
    return tokens_refuse(tokens, place, "expected %s, not '%.*s'", wanted,
                         (int)MIN(size, LONGEST_QUOTE), place);
}
