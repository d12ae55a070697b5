/* Which of an op's rules a bad record broke, as far as its operands' records show. */
#pragma once

#include "why/flow.h"

struct diagnosis {
    const char *rule;     /* or the alternatives that the evidence leaves; NULL if none fits */
    const char *evidence; /* the first offending element, or counts; may be NULL */
    const char *remedy;   /* may be NULL */
    bool is_overflow;
    bool has_element;   /* the evidence is an element */
    bool is_impossible; /* the operands on record cannot give it, so they are not the true ones */
};

/*
 * Infinite operands are considered only if `of_nan`, which asks how they became a NaN. The texts
 * are in `arena`.
 */
bool diagnose(const struct flow *flow, const struct vertex *vertex, bool of_nan,
              struct arena *arena, struct diagnosis *diagnosis, struct error *error);

/* A measured record that is in no dump, and the window that its values are in. */
struct held_record {
    struct record record;
    struct window window;
};

/* As `diagnose`, of the first two operands. Either may be NULL. */
bool diagnose_held(const struct held_record *output, const struct held_record *const *operands,
                   size_t operand_count, bool of_nan, struct arena *arena,
                   struct diagnosis *diagnosis, struct error *error);

/* Whether an elementwise op's output has more bad elements than its operands account for. */
bool makes_more_bad_values(const struct flow *flow, const struct vertex *vertex, bool *makes_more,
                           struct error *error);
