/* The two ways in which a view is printed. */
#pragma once

#include "prof/outputs.h"

/* As JSON, for a pipe, or with --fields. */
void print_view_rows(const struct view *view, const struct view_request *request,
                     struct extent extent);

/* For a person. */
void print_view_page(const struct view *view, const struct view_request *request,
                     struct extent extent);

/* The figure that a row's share is of: the one it is sorted by, or else time. */
static inline enum figure shared_figure(const struct view_request *request) {
    return request->order < FIGURES ? (enum figure)request->order : FIGURE_EXEC_MICROS;
}
