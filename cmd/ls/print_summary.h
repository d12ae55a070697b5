#pragma once

#include "analysis/summary.h"

/* As one JSON object, as lines of a key and its values in a pipe, or as a report on a terminal. */
void print_summary(struct summary *summary, const char *path, bool has_several_dumps);
