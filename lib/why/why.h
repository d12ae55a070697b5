/* From a dump to the causes of its bad values. docs/internals.md describes the walk. */
#pragma once

#include "why/finding.h"

struct why_question {
    struct targets *targets; /* the tensors to explain; NULL for whatever is bad */
    problem_handler *report;
    void *context;
    void (*on_progress)(int64_t records); /* may be NULL */
    const bool *shows_step;               /* if not NULL, the other steps are taken to be absent */
    size_t step_count;
};

/* A zeroed one is empty. What it holds points into the dump. */
struct why_answer {
    ARRAY(struct finding) findings; /* the one to fix first, and the harmless ones last */
    bool has_fault;
    /* Whether the lack of findings means that all is well, and if not, why not. */
    bool is_sure;
    struct error doubt;
    bool is_filtered; /* so that "all" is only what the dump records */
    /* The scan, at its end, for scan_explain_target. */
    struct scan *scan;
    struct selection everything;
    struct histories histories;
    ARRAY(struct flow *) flows;
    struct arena arena;
};

bool why_ask(struct dump *dump, const struct why_question *question, struct why_answer *answer,
             struct error *error);

void why_release(struct why_answer *answer);
