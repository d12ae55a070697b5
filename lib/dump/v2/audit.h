/* The checks of a tfdbg2 run that take more than one record. */
#pragma once

#include "dump/v2/model.h"

/* Zeroed but for `run`, it has seen nothing. */
struct v2_audit {
    const struct v2_run *run;
    ARRAY(bool) checked; /* by site */
    struct map tensors;  /* by eager tensor id */
    bool has_made_variable, uses_unmade_variable;
    struct arena arena;
};

/* Cheap, and all that v2_audit_history needs. */
void v2_audit_note_call(struct v2_audit *audit, const struct entry *call);

/* These set `*problem`, which lasts as long as the audit, if they find one. */
bool v2_audit_entry(struct v2_audit *audit, const struct entry *entry, struct problem **problem,
                    struct error *error);

/* Looks for signs of a ring buffer, given how many records the run's first set has. */
bool v2_audit_history(struct v2_audit *audit, int64_t executions, int64_t traces,
                      struct problem **problem, struct error *error);

void v2_audit_release(struct v2_audit *audit);
