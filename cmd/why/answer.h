/* The forms of tfdump-why's answer. */
#pragma once

#include "cli/table.h"
#include "why/why.h"

extern const struct layout finding_layout;

void print_finding_row(struct table *table, const struct finding *finding);

/* For a terminal: the finding to fix in full, and the others in a line each. */
void print_report(const struct why_answer *answer);

/* The paths of the harmful findings, in DOT. */
void print_drawing(const struct why_answer *answer);

void print_ref(FILE *out, const struct item *item, enum style style);

/* NULL if the dump lacks it. */
const char *line_of(const struct finding *finding, const struct frame *frame, struct arena *arena);
