/*
 * The records that a tensor was made of. Which of them is to blame also hangs on what lies beside
 * and after them: a mask is harmless if something absorbs it. So the other records of their steps,
 * and of the steps next to those, stay as ghosts; or of every step, if those do not give the answer
 * of the whole dump.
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
    ARRAY(bool) is_haunted;   /* by step */
    struct why_answer answer; /* of the whole dump */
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

static bool ask_why(const struct search *search, struct why_answer *answer) {
    const struct pack_request *request = search->choice->request;
    const struct why_question question = {.targets = request->upstream,
                                          .report = ignore_problem,
                                          .on_progress = request->on_progress,
                                          .shows_step = search->is_haunted.items,
                                          .step_count = search->is_haunted.capacity};
    return why_ask(search->choice->listing.dump, &question, answer, search->error);
}

/* tfdump-why follows links that are only guessed, and goes back through variables. */
static bool reach_what_why_names(struct search *search) {
    bool ok = ask_why(search, &search->answer);
    for (size_t i = 0; ok && i < search->answer.findings.count; i++)
        ok = reach_finding(search, &search->answer.findings.items[i]);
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

static void haunt(struct search *search, struct step_range steps, int64_t last_step) {
    for (int64_t near = MAX(steps.start - 1, 0); near <= MIN(steps.stop, last_step) + 1; near++)
        search->is_haunted.items[near] = true;
}

static bool is_same_finding(const struct finding *a, const struct finding *b) {
    return a->record.site == b->record.site && a->record.ordinal == b->record.ordinal &&
           a->verdict == b->verdict && a->count == b->count && a->path_length == b->path_length &&
           text_is(a->reason, b->reason);
}

static bool haunted_steps_suffice(const struct search *search, bool *suffice) {
    struct why_answer answer = {0};
    const bool ok = ask_why(search, &answer);
    *suffice = answer.findings.count == search->answer.findings.count;
    for (size_t i = 0; ok && *suffice && i < answer.findings.count; i++)
        *suffice = is_same_finding(&answer.findings.items[i], &search->answer.findings.items[i]);
    why_release(&answer);
    return ok;
}

static bool add_ghosts(struct search *search) {
    const struct choice *choice = search->choice;
    const struct listed *items = choice->listing.items.items;
    int64_t last_step = 0;
    for (size_t item = 0; item < choice->listing.items.count; item++)
        last_step = MAX(last_step, items[item].step);
    if (!ARRAY_COVER(search->is_haunted, last_step + 1, search->error) || !search->is_haunted.items)
        return false;
    search->is_haunted.items[0] = true; /* a program's set-up: its variables and its constants */
    for (size_t i = 0; i < search->queue.count; i++) {
        const int64_t step = items[search->queue.items[i].item].step;
        haunt(search, (struct step_range){step, step}, last_step);
    }
    for (size_t i = 0; i < search->ghost_steps.count; i++)
        haunt(search, search->ghost_steps.items[i], last_step);
    bool suffice = true;
    if (search->answer.findings.count && !haunted_steps_suffice(search, &suffice))
        return false;
    for (size_t item = 0; item < choice->listing.items.count; item++) {
        if (choice->fates[item] == FATE_DROPPED &&
            (!suffice || search->is_haunted.items[items[item].step]))
            choice->fates[item] = FATE_GHOST;
    }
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
    free(search.is_haunted.items);
    why_release(&search.answer);
    return ok;
}
