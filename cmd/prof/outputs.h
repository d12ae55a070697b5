/* What tfdump-prof can print. Each says whether the selection left anything. */
#pragma once

#include "trace/view.h"

/* How much of an output is printed. */
struct extent {
    int64_t rows, depth;
};

/* The request's profile, and its graph if it has none, come from the steps. */
bool print_view(const struct trace_steps *steps, struct view_request request, struct extent extent);

/* A terminal gets at most so many tensors of each allocator. */
bool print_peaks(const struct trace_steps *steps, int64_t most_tensors);

bool print_chrome(const struct trace_steps *steps, bool shows_memory);
bool print_list(const struct trace_steps *steps);
