/*
 * The records that a tensor was made of. Which of them is to blame also hangs on what lies beside
 * and after them: a mask is harmless if something absorbs it. So the other records of their steps,
 * and of the steps next to those, stay as ghosts.
 */
#include "dump/payload.h"
#include "pack/choice.h"
#include "why/why.h"

struct reached {
    uint32_t item;
    int64_t depth;
};

struct search {
    struct choice *choice;
    ARRAY(struct reached) queue;
    ARRAY(bool) is_swept; /* by item: it and all before it in its step are kept */
    ARRAY(struct step_range) ghost_steps;
    struct error *error;
};

bool choice_measure(const struct choice *choice, uint32_t item, enum depth depth,
                    struct record *record, struct error *error) {
    const struct dump *dump = choice->listing.dump;
    return listing_reload(&choice->listing, dump->workspaces, item, record, error) &&
           payload_measure(dump, dump->workspaces, record, depth, error);
}

static bool reach(struct search *search, uint32_t item, int64_t depth) {
    struct choice *choice = search->choice;
    if (item == NO_ITEM || choice->fates[item] == FATE_KEPT ||
        choice->listing.items.items[item].is_call)
        return true;
    choice->fates[item] = FATE_KEPT;
    return ARRAY_PUSH(search->queue, ((struct reached){item, depth}), search->error);
}

static bool reach_targets(struct search *search) {
    const struct listing *listing = &search->choice->listing;
    for (uint32_t item = 0; item < listing->items.count; item++) {
        const struct listed *listed = &listing->items.items[item];
        const struct record named = {.site = listed->site, .ordinal = listed->ordinal};
        if (!listed->is_call && targets_mark(search->choice->request->upstream, &named) &&
            !reach(search, item, 0))
            return false;
    }
    return true;
}

static bool reach_item(struct search *search, const struct item *item) {
    return !item ||
           reach(search, listing_find(&search->choice->listing, item->site->name, item->ordinal),
                 0);
}

static bool reach_finding(struct search *search, const struct finding *finding) {
    const struct growth *growth = &finding->growth;
    bool ok = true;
    for (size_t i = 0; ok && i < finding->input_count; i++)
        ok = reach_item(search, finding->inputs[i]);
    for (size_t i = 0; ok && i < finding->path_length; i++)
        ok = reach_item(search, finding->path[i]);
    if (!ok || !growth->operand)
        return ok;
    const struct step_range steps = {
        MIN(growth->steps[0], growth->start ? growth->start->step : UINT32_MAX),
        finding->record.step};
    search->choice->ghosts_need_magnitudes = true;
    return ARRAY_PUSH(search->ghost_steps, steps, search->error);
}

static void ignore_problem(void *context, const struct problem *problem) {
    (void)context, (void)problem; /* the listing has reported it */
}

/* tfdump-why follows links that are only guessed, and goes back through variables. */
static bool reach_what_why_names(struct search *search) {
    const struct choice *choice = search->choice;
    const struct why_question question = {choice->request->upstream, ignore_problem, NULL,
                                          choice->request->on_progress};
    struct why_answer answer = {0};
    bool ok = why_ask(choice->listing.dump, &question, &answer, search->error);
    for (size_t i = 0; ok && i < answer.findings.count; i++)
        ok = reach_finding(search, &answer.findings.items[i]);
    why_release(&answer);
    return ok;
}

/* Where links are not recorded, anything earlier in the step may be upstream. */
static bool sweep_step(struct search *search, struct reached from) {
    const struct listed *items = search->choice->listing.items.items;
    for (uint32_t item = from.item; item-- && !search->is_swept.items[item];) {
        if (items[item].run != items[from.item].run)
            continue;
        if (items[item].step != items[from.item].step)
            break;
        search->is_swept.items[item] = true;
        if (!reach(search, item, from.depth + 1))
            return false;
    }
    return true;
}

/* All that went before is upstream of a variable, so one is not followed. */
static bool follow(struct search *search, struct reached from) {
    struct choice *choice = search->choice;
    if (from.depth == choice->request->depth)
        return true;
    if (!feeders_find(&choice->wiring, from.item, &choice->feeders, search->error))
        return false;
    for (size_t i = 0; i < choice->feeders.list.count; i++) {
        const struct feeder feeder = choice->feeders.list.items[i];
        if (!feeder.is_through_variable && !reach(search, feeder.item, from.depth + 1))
            return false;
    }
    return choice->request->depth != UNKNOWN || choice->feeders.slack != SLACK_ANYTHING_EARLIER ||
           sweep_step(search, from);
}

/* Step 0 has a program's set-up: its variables and its constants. */
static bool add_ghosts(struct search *search) {
    const struct choice *choice = search->choice;
    const struct listing *listing = &choice->listing;
    ARRAY(bool) is_haunted = {0};
    int64_t last_step = 0;
    for (size_t item = 0; item < listing->items.count; item++)
        last_step = MAX(last_step, listing->items.items[item].step);
    if (!ARRAY_COVER(is_haunted, last_step + 1, search->error) || !is_haunted.items)
        return false;
    is_haunted.items[0] = true;
    for (size_t i = 0; i < search->queue.count + search->ghost_steps.count; i++) {
        const int64_t step =
            i < search->queue.count ? listing->items.items[search->queue.items[i].item].step : 0;
        const struct step_range steps = i < search->queue.count
                                            ? (struct step_range){step, step}
                                            : search->ghost_steps.items[i - search->queue.count];
        for (int64_t near = MAX(steps.start - 1, 0); near <= MIN(steps.stop, last_step) + 1; near++)
            is_haunted.items[near] = true;
    }
    for (size_t item = 0; item < listing->items.count; item++) {
        if (choice->fates[item] == FATE_DROPPED &&
            is_haunted.items[listing->items.items[item].step])
            choice->fates[item] = FATE_GHOST;
    }
    free(is_haunted.items);
    return true;
}

bool choose_upstream(struct choice *choice, struct error *error) {
    const struct pack_request *request = choice->request;
    struct search search = {.choice = choice, .error = error};
    const bool is_unlimited = request->depth == UNKNOWN;
    choice->has_ghosts = is_unlimited && selection_takes_all(request->selection) &&
                         !request->refs && !choice->listing.dump->part.is_partial;
    bool ok = ARRAY_COVER(search.is_swept, choice->listing.items.count, error) &&
              reach_targets(&search) &&
              (!is_unlimited || !search.queue.count || reach_what_why_names(&search));
    for (size_t next = 0; ok && next < search.queue.count; next++)
        ok = follow(&search, search.queue.items[next]);
    ok = ok && (!choice->has_ghosts || add_ghosts(&search));
    free(search.queue.items);
    free(search.is_swept.items);
    free(search.ghost_steps.items);
    return ok;
}
