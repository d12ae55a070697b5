/* Regular expressions in RE2's dialect, which is TensorFlow's, over text with any bytes. */
#pragma once

#include "engine/ops/draft.h"

/*
 * The node keeps it for as long as its source stays the same. PCRE2 does the matching and may
 * backtrack, so the functions below fail once a kernel's work is far beyond what RE2's would be.
 */
struct pattern *pattern_of_node(struct op_call *call, struct chars source);

bool pattern_matches_whole(struct op_call *call, struct pattern *pattern, struct chars text,
                           bool *matches);

/* Adds the text to the draft, with its first match or all replaced. \0 to \9 are groups. */
bool pattern_replace(struct draft *draft, struct pattern *pattern, struct chars text,
                     struct chars replacement, bool replaces_all);
