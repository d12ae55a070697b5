/* One place where bad values began, with all that there is to say of it. */
#pragma once

#include "why/blame.h"
#include "why/context.h"
#include "why/evidence.h"
#include "why/growth.h"

enum finding_verdict { VERDICT_ORIGIN, VERDICT_INPUT, VERDICT_UNSEEN, VERDICT_HARMLESS };

struct finding {
    struct record record;
    enum finding_verdict verdict;
    enum standing standing;
    int64_t count; /* of the records of this tensor that it stands for */
    const char *reason;
    const char *remedy;         /* for VERDICT_UNSEEN, what would record more; may be NULL */
    const struct item **inputs; /* each may be NULL */
    size_t input_count;
    const struct item **path; /* from its own record on */
    size_t path_length;
    struct op_place stored_by; /* the write that ends the path; its `op` may be NULL */
    struct op_place writer;    /* the unrecorded write that is to blame; its `op` may be NULL */
    struct op_context context;
    const struct step_note *step_note; /* may be NULL */
    /* Where its infinities turned into NaN; `item` may be NULL. */
    struct {
        const struct item *item;
        struct diagnosis diagnosis;
    } turned;
    bool is_overflow;
    struct growth growth; /* only the first finding's */
    const struct flow *flow;
    uint32_t vertex;
};

const char *verdict_name(enum finding_verdict verdict);

/* The start of a headline, which an op's name ends. It is not for VERDICT_HARMLESS. */
const char *verdict_opening(enum finding_verdict verdict);

/* Its path leads to an asked record if `to_asked`. The texts and lists are in `arena`. */
bool finding_make(struct blame *blame, uint32_t vertex, bool to_asked, struct arena *arena,
                  struct finding *finding, struct error *error);
