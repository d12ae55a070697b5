/* The observer that ends a step at the first op to make a NaN or an infinity, and says why. */
#pragma once

#include "engine/observers/live.h"
#include "graph/traits.h"
#include "why/finding.h"

enum { MOST_OPERANDS_TOLD = 10 };

struct numeric_fault {
    const struct task *task; /* NULL if there is none */
    enum finding_verdict verdict;
    const char *reason;
    const char *remedy;   /* may be NULL */
    const char *variable; /* if `output` is a variable that the task changes */
    struct live_record output;
    struct live_record operands[MOST_OPERANDS_TOLD]; /* with no dtype where not floating-point */
    size_t operand_count;
};

/* Zeroed but for the fields up to `goes_on`, it can be opened and closed. */
struct numerics_check {
    struct observer observer;
    const struct selection
        *selection; /* what it leaves out may be bad, and so may what that feeds */
    bool goes_on;   /* after a fault, until its `task` is cleared */
    struct numeric_fault fault;
    struct duty *duties;              /* by task */
    ARRAY(struct ndarray *) operands; /* held, so that the kernel does not write over them */
    bool lets_some_through;
    struct arena arena, texts;
};

bool numerics_open(struct numerics_check *check, const struct plan *plan, struct error *error);

/* Before the plan is freed. */
void numerics_close(struct numerics_check *check);
