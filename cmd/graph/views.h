/* The ways to show the chosen nodes. Those that take a table lay out text themselves without one.
 */
#pragma once

#include "cli/table.h"
#include "graph/program.h"

extern const struct layout stack_layout, summary_layout;

/* All that is known of a node, for a terminal. */
void print_card(const struct vertex *vertex);

void print_trees(struct table *table, const struct vertices *roots, const struct route *route);
void print_stacks(struct table *table, const struct program *program,
                  const struct vertices *chosen);
void print_summary(struct table *table, const struct program *program,
                   const struct vertices *chosen);

/* These two show the nodes that a walk has reached. */
void print_drawing(struct program *program, bool marks_chosen);
void print_pbtxt(const struct program *program);

/* For a terminal: escaped text, and "NAME  OP  FILE:LINE" of a link's far end or of a node. */
void print_text(const char *text, bool is_bold);
void print_headline(const struct vertex *vertex, const struct link *link);
void print_title(const struct vertex *vertex);
