/* What tfdump-diff prints. */
#pragma once

#include "cli/table.h"
#include "diff/diff.h"

#define VALUE_MODES "FULL_TENSOR, DebugIdentity or tfdump-record --mode values"

extern const struct layout pair_layout, suggestion_layout;

void print_diff_row(struct table *table, const struct diff *diff, const struct diff_row *row);

/* On standard error. Returns whether the dumps are equal; what cannot be told is trouble. */
bool print_diff_summary(const struct diff *diff);

/* A chart of the largest difference in each step, on standard error. */
void print_growth(const struct totals *totals);

/* Lists the dumps itself. Returns whether there are any. */
bool print_suggestions(struct diff *diff, struct table *table);
