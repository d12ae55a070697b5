/* Text from a dump stays text: no byte of it can end a field or a line, or steer a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum escape_style {
    ESCAPE_MESSAGE, /* \t, \n, \r and \xNN; a backslash stays as it is, since none is read back */
    ESCAPE_FIELD,   /* and \\ */
    ESCAPE_QUOTED,  /* and \" */
    ESCAPE_JSON,    /* a byte that is not UTF-8 becomes U+FFFD */
};

/* Prints no quotes around the text. */
void print_escaped(FILE *out, const char *text, size_t size, enum escape_style style);

void print_json_string(FILE *out, const char *text);

/* Undoes ESCAPE_FIELD in place. */
void unescape_field(char *text);

bool is_utf8(const uint8_t *bytes, size_t size);

/* How many of the bytes to take so that no character is cut, if more bytes follow. */
size_t whole_characters(const uint8_t *bytes, size_t size);
