/* How one value is printed. */
#pragma once

#include <stdio.h>

#include "analysis/fields.h"

enum style { STYLE_PIPE, STYLE_JSON, STYLE_TERMINAL };

#define ANSI_BOLD "\033[1m"
#define ANSI_RED "\033[1;31m"
#define ANSI_RESET "\033[0m"

/* On a terminal, reals are rounded and a source has only its file's name. */
void print_value(FILE *out, const struct value *value, enum style style);

/* The columns that UTF-8 text takes, at one for each character. */
size_t text_width(const char *text);
