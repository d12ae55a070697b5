/* Small tests and parsers for names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The longest name of a node, op, device, graph or source file. */
enum { MAX_NAME_SIZE = 16 << 10 };

static inline bool text_is(const char *text, const char *other) {
    return strcmp(text, other) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix) {
    const size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_is(text + size - suffix_size, suffix);
}

/* Like strcmp, but a run of digits compares as its number. Only equal texts give 0. */
int compare_naturally(const char *left, const char *right);

/* Whether `text` is in a list that ends with NULL. */
bool is_one_of(const char *text, const char *const *list);

/* The same for a list of shell patterns. */
bool matches_one_of(const char *text, const char *const *patterns);

/* True if [start, end) is one or more digits whose value fits. */
bool parse_digits(const char *start, const char *end, int64_t *value);

/* Splits NODE:SLOT and returns the size of NODE. Without ":SLOT" the slot is 0. */
size_t split_slot(const char *name, size_t size, int32_t *slot);

/* The x of _arg_x_0_1 or _recv_x_0, which stand for a feed of x:0. NULL for any other name. */
const char *find_fed_node(const char *name, size_t *size);
