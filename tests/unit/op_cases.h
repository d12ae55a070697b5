/* The op tests of tests/data/ops, which tests/data/make/ops/cases.py describes. */
#pragma once

#include "engine/plan.h"
#include "harness.h"

enum { MOST_RESULTS = 256 };

struct op_case {
    const char *file, *name, *refusal;
    const uint8_t *bytes; /* of its file */
    struct span whole, graph;
    size_t result_count;
    double rtol, atol;
    const char *results[MOST_RESULTS];
};

/* Visits those whose file's or own name holds $OP_CASES. Returns whether that is all of them. */
bool each_op_case(void (*visit)(const struct op_case *op_case, void *context), void *context);

struct engine *op_case_load(const struct op_case *op_case, unsigned threads);
