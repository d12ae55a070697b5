/* Perl-compatible regular expressions, as Python users write them. One thread uses each. */
#pragma once

#include "tensor/stats.h"

struct regex *regex_compile(const char *pattern, struct error *error);

/* It matches only at the start, as Python's re.match does. */
struct regex *regex_compile_anchored(const char *pattern, struct error *error);

/* Unknown for a NULL text; and from a search that gives up, until the next regex_check. */
enum truth regex_search(struct regex *regex, const char *text);

/* Fails if a search has given up since the last check. Whoever acts on an answer calls it. */
bool regex_check(struct regex *regex, struct error *error);

/* Replaces every match. In `replacement`, \1 or $1 is a group. `size` is that of `result`. */
bool regex_replace(const struct regex *regex, const char *text, const char *replacement,
                   char *result, size_t size, struct error *error);

void regex_free(struct regex *regex);
