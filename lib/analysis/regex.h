/* Perl-compatible regular expressions, as Python users write them. One thread uses each. */
#pragma once

#include "tensor/stats.h"

struct regex *regex_compile(const char *pattern, struct error *error);

/* It matches only at the start, as Python's re.match does. */
struct regex *regex_compile_anchored(const char *pattern, struct error *error);

/* Unknown for a NULL text, and for a match that exhausts PCRE2's limits. */
enum truth regex_search(const struct regex *regex, const char *text);

/* Replaces every match. In `replacement`, \1 or $1 is a group. `size` is that of `result`. */
bool regex_replace(const struct regex *regex, const char *text, const char *replacement,
                   char *result, size_t size, struct error *error);

void regex_free(struct regex *regex);
