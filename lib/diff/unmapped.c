#include "diff/unmapped.h"

#include "graph/traits.h"

enum mark { MARK_MAPPED = 1, MARK_LEADS_TO_MAPPED = 2, MARK_FOLLOWS_MAPPED = 4 };

struct survey {
    struct wiring wiring;
    struct feeders feeders;
    struct trait_cache traits;
    uint8_t *marks; /* by item */
    struct unmapped *unmapped;
};

static bool survey_start(struct survey *survey, const struct diff *diff, enum side side,
                         struct unmapped *unmapped, struct error *error) {
    *unmapped = (struct unmapped){0};
    *survey = (struct survey){.wiring.listing = &diff->listings[side], .unmapped = unmapped};
    survey->marks = calloc(diff->listings[side].items.count + 1, sizeof *survey->marks);
    if (!survey->marks)
        return out_of_memory(error);
    for (size_t i = 0; i < diff->pairing.pairs.count; i++) {
        const uint32_t item = diff->pairing.pairs.items[i].items[side];
        if (item != NO_ITEM)
            survey->marks[item] = MARK_MAPPED;
    }
    return true;
}

static void survey_release(struct survey *survey) {
    wiring_release(&survey->wiring);
    trait_cache_release(&survey->traits);
    free(survey->feeders.list.items);
    free(survey->marks);
}

static bool is_computed_float(const struct listing *listing, uint32_t item, struct traits traits) {
    const struct site *site = listing->items.items[item].site;
    const bool is_side_output = traits.flags & TRAIT_SIDE_OUTPUTS && site->name->slot > 0;
    struct record record;
    struct error ignored; /* a record that cannot be read counts, as it may be one */
    if (is_function_result(site) || is_side_output || is_in_input_pipeline(site) ||
        traits.flags & (TRAIT_PASSES | TRAIT_CONSTANT | TRAIT_READS | TRAIT_NOT_FLOAT))
        return false;
    return !listing_reload(listing, listing->dump->workspaces, item, &record, &ignored) ||
           !record.tensor.dtype || dtype_is_floating(record.tensor.dtype);
}

static bool count_item(struct survey *survey, uint32_t item, struct error *error) {
    const struct listing *listing = survey->wiring.listing;
    const struct listed *listed = &listing->items.items[item];
    struct unmapped *unmapped = survey->unmapped;
    struct traits traits;
    if (!traits_of(&survey->traits, listed->site->op, &traits, error))
        return false;
    if (listed->is_call || (listed->site->op && !is_computed_float(listing, item, traits)))
        return true;
    if (unmapped->count < MOST_UNMAPPED_NAMED)
        unmapped->items[unmapped->count] = item;
    unmapped->count++;
    return true;
}

static uint32_t start_of_last_mapped_step(const struct survey *survey) {
    const struct listed *items = survey->wiring.listing->items.items;
    uint32_t start = (uint32_t)survey->wiring.listing->items.count;
    while (start && !survey->marks[--start])
        continue;
    while (start && items[start - 1].step == items[start].step)
        start--;
    return start;
}

static bool mark_upstream(struct survey *survey, uint32_t start, struct error *error) {
    for (uint32_t item = (uint32_t)survey->wiring.listing->items.count; item-- > start;) {
        if (!survey->marks[item])
            continue;
        if (!feeders_find(&survey->wiring, item, &survey->feeders, error))
            return false;
        for (size_t i = 0; i < survey->feeders.list.count; i++)
            survey->marks[survey->feeders.list.items[i].item] |= MARK_LEADS_TO_MAPPED;
    }
    return true;
}

/* Where the dump lacks a link, it may be to any earlier record. */
static bool follows_mapped(const struct survey *survey, bool any_is_earlier) {
    for (size_t i = 0; i < survey->feeders.list.count; i++) {
        const struct feeder feeder = survey->feeders.list.items[i];
        if (!feeder.is_through_variable &&
            survey->marks[feeder.item] & (MARK_MAPPED | MARK_FOLLOWS_MAPPED))
            return true;
    }
    return any_is_earlier && survey->feeders.slack == SLACK_ANYTHING_EARLIER;
}

static bool count_downstream(struct survey *survey, uint32_t start, struct error *error) {
    const struct listing *listing = survey->wiring.listing;
    bool any_is_earlier = false;
    for (uint32_t item = start; item < listing->items.count; item++) {
        uint8_t *mark = &survey->marks[item];
        any_is_earlier |= *mark & MARK_MAPPED;
        if (!feeders_find(&survey->wiring, item, &survey->feeders, error))
            return false;
        if (!has_lineage(&listing->items.items[item]) || follows_mapped(survey, any_is_earlier))
            *mark |= MARK_FOLLOWS_MAPPED;
        if (*mark == MARK_FOLLOWS_MAPPED && !count_item(survey, item, error))
            return false;
    }
    return true;
}

bool unmapped_results(const struct diff *diff, enum side side, struct unmapped *unmapped,
                      struct error *error) {
    struct survey survey;
    bool ok = survey_start(&survey, diff, side, unmapped, error);
    if (ok) {
        const uint32_t start = start_of_last_mapped_step(&survey);
        ok = mark_upstream(&survey, start, error) && count_downstream(&survey, start, error);
    }
    survey_release(&survey);
    return ok;
}

bool unmapped_before(const struct diff *diff, enum side side, uint32_t item,
                     struct unmapped *unmapped, struct error *error) {
    struct survey survey;
    ARRAY(uint32_t) trail = {0};
    bool ok = survey_start(&survey, diff, side, unmapped, error) && ARRAY_PUSH(trail, item, error);
    for (size_t place = 0; ok && place < trail.count; place++) {
        ok = feeders_find(&survey.wiring, trail.items[place], &survey.feeders, error);
        for (size_t i = 0; ok && i < survey.feeders.list.count; i++) {
            const struct feeder feeder = survey.feeders.list.items[i];
            if (feeder.is_through_variable || survey.marks[feeder.item])
                continue;
            survey.marks[feeder.item] = MARK_LEADS_TO_MAPPED;
            ok = ARRAY_PUSH(trail, feeder.item, error) && count_item(&survey, feeder.item, error);
        }
    }
    free(trail.items);
    survey_release(&survey);
    return ok;
}
