/* Which tolerance a pair is held to: by its dtypes, by the options, and by rules with conditions.
 */
#pragma once

#include "analysis/expr.h"
#include "tensor/difference.h"

enum bound { BOUND_RTOL, BOUND_ATOL, BOUND_COUNT };

struct tolerance_rule {
    bool sets[BOUND_COUNT];
    double bounds[BOUND_COUNT];
    struct expr *condition; /* NULL for every pair */
};

/* A zeroed set gives the defaults. */
struct tolerances {
    struct tolerance_rule base;
    ARRAY(struct tolerance_rule) rules;
    unsigned needs; /* of the conditions */
    bool nan_differs;
};

/* For each bound, the last rule that sets it and matches a record, from 1; or 0. */
struct rule_choice {
    uint8_t rules[BOUND_COUNT];
};

/* A number that is finite and not negative. */
bool tolerances_set(struct tolerances *tolerances, enum bound bound, const char *text,
                    struct error *error);

/* The likes of "rtol=0.05, atol=1e-3 if step>=10". */
bool tolerances_add_rule(struct tolerances *tolerances, const char *text, struct error *error);

/* One thread at a time. */
struct rule_choice tolerances_choose(const struct tolerances *tolerances,
                                     const struct record *record);

/* Either dtype may be NULL. */
struct tolerance default_tolerance(const struct dtype *a, const struct dtype *b);
struct tolerance tolerance_for(const struct tolerances *tolerances, struct rule_choice choice,
                               const struct dtype *a, const struct dtype *b);

/* expr_check, for each rule. */
bool tolerances_check(const struct tolerances *tolerances, struct error *error);

void tolerances_release(struct tolerances *tolerances);
