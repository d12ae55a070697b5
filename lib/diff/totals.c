#include "diff/totals.h"

#include <math.h>

void step_total_merge(struct step_total *total, const struct step_total *other) {
    total->compared += other->compared;
    total->differing += other->differing;
    total->max_abs = fmax(total->max_abs, other->max_abs);
}

static bool add_to_step(struct totals *totals, struct step_total added, struct error *error) {
    const size_t count = totals->steps.count;
    if (!count || totals->steps.items[count - 1].step != added.step)
        return ARRAY_PUSH(totals->steps, added, error);
    step_total_merge(&totals->steps.items[count - 1], &added);
    return true;
}

static void add_steps_met(struct totals *totals, const int64_t steps[SIDE_COUNT]) {
    int64_t lead;
    if (steps[SIDE_A] == steps[SIDE_B])
        return;
    totals->lead_varies |= __builtin_sub_overflow(steps[SIDE_B], steps[SIDE_A], &lead) ||
                           (totals->out_of_step && lead != totals->lead);
    totals->lead = lead;
    totals->out_of_step++;
}

bool totals_add(struct totals *totals, const struct pairing *pairing, const struct pair *pair,
                const struct outcome *outcome, const int64_t sizes[SIDE_COUNT],
                struct error *error) {
    int64_t steps[SIDE_COUNT] = {0};
    totals->counts[outcome->status]++;
    totals->unordered += outcome->is_unordered;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (pair->items[side] == NO_ITEM)
            continue;
        steps[side] = pairing->listings[side].items.items[pair->items[side]].step;
        totals->records[side]++;
        totals->elements[side] += (double)MAX(sizes[side], 0);
    }
    if (outcome->status == PAIR_INCOMPARABLE && outcome->may_be_numeric && !totals->untold++)
        totals->first_untold = *pair;
    if (outcome->status != PAIR_EQUAL && outcome->status != PAIR_DIFFERS)
        return true;
    totals->on_statistics += outcome->basis == BASIS_STATISTICS;
    totals->on_counts += outcome->is_on_counts;
    if (!pairing->by_step &&
        !is_in_input_pipeline(pairing->listings[SIDE_A].items.items[pair->items[SIDE_A]].site))
        add_steps_met(totals, steps);
    struct needed_tolerance *needed = &totals->needed[outcome->is_ruled];
    needed->rtol = MAX(needed->rtol, outcome->needed_rtol);
    needed->atol = MAX(needed->atol, outcome->needed_atol);
    needed->has_failed |= outcome->status == PAIR_DIFFERS;
    totals->max_abs = fmax(totals->max_abs, outcome->max_abs);
    const struct step_total added = {steps[SIDE_A], 1, outcome->status == PAIR_DIFFERS,
                                     outcome->max_abs};
    return add_to_step(totals, added, error);
}

static int by_step(const void *left, const void *right) {
    return COMPARE(((const struct step_total *)left)->step,
                   ((const struct step_total *)right)->step);
}

void totals_finish(struct totals *totals) {
    const size_t count = totals->steps.count;
    struct error unused; /* the array only shrinks */
    ARRAY_SORT(totals->steps, by_step);
    totals->steps.count = 0;
    for (size_t i = 0; i < count; i++)
        add_to_step(totals, totals->steps.items[i], &unused);
}
