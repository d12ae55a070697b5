#include "diff/diff.h"

#include "diff/judge.h"

struct side_visit {
    struct diff *diff;
    enum side side;
};

/* Conditions are tested here, in order and on one thread, while each record is whole. */
static bool visit_record(void *context, const struct record *record, uint32_t item,
                         struct error *error) {
    struct diff *diff = ((struct side_visit *)context)->diff;
    const enum side side = ((struct side_visit *)context)->side;
    struct diff_options *options = diff->options;
    if (side == SIDE_A && options->tolerances.rules.count) {
        if (!ARRAY_COVER(diff->choices, item, error))
            return false;
        diff->choices.items[item] = tolerances_choose(&options->tolerances, record);
        if (!tolerances_check(&options->tolerances, error))
            return false;
    }
    struct paired_name name;
    return !options->map.lines.count ||
           (naming_get(&diff->namings[side], record->site->name, &name, error) &&
            map_file_offer(&options->map, side, name, record, item, error));
}

static bool list_side(struct diff *diff, enum side side, struct error *error) {
    const struct diff_options *options = diff->options;
    struct listing *listing = &diff->listings[side];
    struct side_visit visit = {diff, side};
    const bool has_rules = side == SIDE_A && options->tolerances.rules.count;
    const struct listing_visitor visitor = {
        has_rules || options->map.lines.count ? visit_record : NULL, &visit,
        options->map.needs[side] | (has_rules ? options->tolerances.needs : 0)};
    if (listing_read(listing, options->selection, visitor, error))
        return true;
    error_prefix(error, listing->dump->path);
    return false;
}

static bool select_side(struct diff *diff, enum side side, const struct selection *selection,
                        struct error *error) {
    return listing_select(&diff->listings[side], selection, diff->options->targets[side], error);
}

bool diff_list(struct diff *diff, struct error *error) {
    const struct selection *selection = diff->options->selection;
    const struct selection everything = {.step_at = selection->step_at};
    diff->namings[SIDE_B].renames = &diff->options->renames;
    return list_side(diff, SIDE_A, error) && list_side(diff, SIDE_B, error) &&
           select_side(diff, SIDE_A, selection, error) &&
           select_side(diff, SIDE_B, &everything, error);
}

static bool make_pairs(struct diff *diff, struct error *error) {
    const struct diff_options *options = diff->options;
    const struct listing *listings = diff->listings;
    struct pairing *pairing = &diff->pairing;
    *pairing = (struct pairing){.listings = listings,
                                .by_step = options->has_step_offset,
                                .step_offset = options->step_offset};
    for (size_t i = 0; i < options->map.lines.count; i++) {
        const struct map_line *line = options->map.lines.items[i];
        if (!map_line_is_header(&options->map, line) &&
            !pairing_add(pairing, SERIES_OF(line->terms[SIDE_A].items),
                         SERIES_OF(line->terms[SIDE_B].items), error))
            return false;
    }
    if (options->map.lines.count)
        return true;
    if (options->pairs_lone_tensors && listings[SIDE_A].name_count == 1 &&
        listings[SIDE_B].name_count == 1)
        return pairing_add(pairing, listings[SIDE_A].by_name[0], listings[SIDE_B].by_name[0],
                           error);
    return pairing_add_namesakes(pairing, diff->namings, error);
}

/* The selection tests A's record, and B's only where there is no other. */
static bool select_pairs(struct diff *diff, struct error *error) {
    const struct diff_options *options = diff->options;
    bool has_only_b = false;
    for (size_t i = 0; i < diff->pairing.pairs.count; i++) {
        struct pair *pair = &diff->pairing.pairs.items[i];
        const struct listed *a = pair_listed(diff, pair, SIDE_A);
        const struct listed *b = pair_listed(diff, pair, SIDE_B);
        pair->is_selected = (a ? a->is_selected : !options->targets[SIDE_A]) &&
                            (b ? b->is_selected : !options->targets[SIDE_B]) &&
                            ((a && b) || !options->common_only);
        has_only_b |= !a && pair->is_selected;
    }
    if (has_only_b && !select_side(diff, SIDE_B, options->selection, error))
        return false;
    for (size_t i = 0; i < diff->pairing.pairs.count; i++) {
        struct pair *pair = &diff->pairing.pairs.items[i];
        if (pair->status == PAIR_ONLY_B)
            pair->is_selected &= pair_listed(diff, pair, SIDE_B)->is_selected;
    }
    return true;
}

/* Judges the items of one side for a search of causes. */
struct side_judge {
    struct diff *diff;
    uint32_t *pairs; /* by item, from 1 */
};

/* A pair that the selection left out is compared only now that something hangs on it. */
static bool judge_item(void *context, uint32_t item, enum truth *differs, struct error *error) {
    const struct side_judge *judge = context;
    const uint32_t place = judge->pairs[item];
    struct pair *pair = place ? &judge->diff->pairing.pairs.items[place - 1] : NULL;
    *differs = TRUTH_UNKNOWN;
    if (pair && pair->status == PAIR_PENDING && !judge_one_pair(judge->diff, pair, error))
        return false;
    if (pair && pair->status != PAIR_INCOMPARABLE)
        *differs = truth_of(pair->status == PAIR_DIFFERS);
    return true;
}

static bool index_pairs(struct side_judge *judge, enum side side, struct error *error) {
    const struct diff *diff = judge->diff;
    judge->pairs = calloc(diff->listings[side].items.count, sizeof *judge->pairs);
    if (!judge->pairs)
        return out_of_memory(error);
    for (size_t i = 0; i < diff->pairing.pairs.count; i++) {
        const struct pair *pair = &diff->pairing.pairs.items[i];
        if (pair->items[SIDE_A] == NO_ITEM || pair->items[SIDE_B] == NO_ITEM)
            continue;
        uint32_t *place = &judge->pairs[pair->items[side]];
        if (!*place || pair->status == PAIR_DIFFERS)
            *place = (uint32_t)i + 1;
    }
    return true;
}

static bool find_causes(struct diff *diff, enum side side, struct error *error) {
    struct side_judge judge = {.diff = diff};
    struct causes causes = {
        .wiring.listing = &diff->listings[side], .judge = judge_item, .context = &judge};
    bool ok = index_pairs(&judge, side, error);
    for (size_t i = 0; ok && i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        if (row->outcome.status == PAIR_DIFFERS && row->cause == CAUSE_UNKNOWN)
            ok = causes_find(&causes, diff->pairing.pairs.items[row->pair].items[side], &row->cause,
                             error);
    }
    causes_release(&causes);
    free(judge.pairs);
    return ok;
}

bool diff_compare(struct diff *diff, struct error *error) {
    if (!make_pairs(diff, error))
        return false;
    pairing_finish(&diff->pairing);
    if (diff->pairing.pairs.count >= UINT32_MAX)
        return FAIL(error, FAULT_FATAL, "more than %u pairs", UINT32_MAX - 1);
    if (!select_pairs(diff, error) || !judge_selected_pairs(diff, error))
        return false;
    totals_finish(&diff->totals);
    return !diff->totals.counts[PAIR_DIFFERS] ||
           (find_causes(diff, SIDE_A, error) && find_causes(diff, SIDE_B, error));
}

void diff_release(struct diff *diff) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        listing_release(&diff->listings[side]);
        naming_release(&diff->namings[side]);
    }
    pairing_release(&diff->pairing);
    free(diff->choices.items);
    free(diff->rows.items);
    free(diff->totals.steps.items);
}
