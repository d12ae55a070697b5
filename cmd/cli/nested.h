/* A view's elements axis by axis, with the middle of long axes left out if asked. */
#pragma once

#include "cli/elements.h"

/* Whether keeping `edge_items` from each end of each axis leaves anything out. 0 keeps all. */
bool is_summarized(const struct view *view, int64_t edge_items);

/* On one line, as print_flat does; in text, "..." stands where elements are left out. */
bool print_edges(struct element_printer *printer, const struct view *view, int64_t edge_items,
                 struct error *error);

/* In brackets and aligned rows, as numpy does, for a terminal of this width. */
bool print_grid(struct element_printer *printer, const struct view *view, int64_t edge_items,
                size_t line_width, bool colored, struct error *error);
