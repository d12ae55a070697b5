#include "cli/escape.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

/* C0 and C1 controls, the line and paragraph separators, and what reorders text. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char escape_letter(uint32_t code, enum escape_style style) {
    switch (code) {
    case '\t': return 't';
    case '\n': return 'n';
    case '\r': return 'r';
    case '\\': return style >= ESCAPE_FIELD ? '\\' : 0;
    case '"': return style >= ESCAPE_QUOTED ? '"' : 0;
    default: return 0;
    }
}

static void print_character(FILE *out, const uint8_t *bytes, size_t length, uint32_t code,
                            enum escape_style style) {
    if (length && escape_letter(code, style)) {
        fprintf(out, "\\%c", escape_letter(code, style));
    } else if (length && !is_control(code)) {
        fwrite(bytes, 1, length, out);
    } else if (style == ESCAPE_JSON) {
        fprintf(out, "\\u%04x", length ? code : 0xfffd);
    } else {
        for (size_t i = 0; i < length || i == 0; i++)
            fprintf(out, "\\x%02x", bytes[i]);
    }
}

void print_escaped(FILE *out, const char *text, size_t size, enum escape_style style) {
    const uint8_t *at = (const uint8_t *)text, *end = at + size;
    while (at < end) {
        const uint8_t *plain = at;
        while (at < end && *at >= ' ' && *at < 0x7f && *at != '\\' && *at != '"')
            at++;
        fwrite_unlocked(plain, 1, (size_t)(at - plain), out);
        if (at == end)
            break;
        uint32_t code;
        const size_t length = utf8_decode(at, (size_t)(end - at), &code);
        print_character(out, at, length, code, style);
        at += length ? length : 1;
    }
}

void print_json_string(FILE *out, const char *text) {
    putc_unlocked('"', out);
    print_escaped(out, text, strlen(text), ESCAPE_JSON);
    putc_unlocked('"', out);
}

void unescape_field(char *text) {
    static const char letters[] = "tnr\\", meanings[] = "\t\n\r\\";
    char *out = text;
    for (const char *at = text; *at; at++) {
        const char *letter = *at == '\\' && at[1] ? strchr(letters, at[1]) : NULL;
        if (letter) {
            *out++ = meanings[letter - letters];
            at++;
        } else if (*at == '\\' && at[1] == 'x' && isxdigit((uint8_t)at[2]) &&
                   isxdigit((uint8_t)at[3])) {
            *out++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 3;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
}

bool is_utf8(const uint8_t *bytes, size_t size) {
    uint32_t code;
    for (size_t at = 0, length; at < size; at += length) {
        length = utf8_decode(bytes + at, size - at, &code);
        if (!length)
            return false;
    }
    return true;
}

size_t whole_characters(const uint8_t *bytes, size_t size) {
    for (size_t back = 1; back <= 3 && back < size; back++) {
        if (bytes[size - back] >= 0xc0)
            return size - back;
    }
    return size;
}
