/* Cells of the tables that a terminal gets. */
#pragma once

#include "cli/number.h"
#include "cli/page.h"
#include "cli/value.h"
#include "trace/records.h"

static inline struct value integer_value(int64_t number) {
    return (struct value){VALUE_INTEGER, .integer = number};
}

/* Such as "1.5 ms" and "1.5 MB". Each returns `text`. */
const char *format_micros(char text[NUMBER_SIZE], int64_t micros);
const char *format_signed_bytes(char text[NUMBER_SIZE], int64_t bytes);

/* Adds a column, or the two that add_share fills. */
void add_column(struct page *page, const char *title);
void add_share_columns(struct page *page);

/* A percentage and a bar, or two empty cells if the whole is nothing. */
void add_share(struct page *page, int64_t part, int64_t whole);

/* Escapes the name, and puts `prefix` before it. */
void add_name(struct page *page, const char *prefix, struct snippet name);

/* Text that is printed piece by piece. */
struct printout {
    FILE *out;
    char *text; /* once it is finished; the caller frees it */
    size_t size;
};

void printout_start(struct printout *printout);
void printout_finish(struct printout *printout);
