#include "pack/partial.h"

#include "dump/payload.h"
#include "pack/choice.h"
#include "pack/rewrite.h"

static const char mark_text[] =
    "This is only a part of a TensorFlow debugger dump, made by tfdump-pack.\n"
    "The pack gives each record the ref and the step that it has in the whole dump.\n"
    "Once it is unpacked, they are counted anew.\n";

struct parting {
    struct pack_plan *plan;
    struct choice choice;
    bool *is_step_whole; /* by item */
    ARRAY(struct framed_item) framed;
    struct error *error;
};

static bool refuse_other_formats(const struct dump *dump, struct error *error) {
    for (size_t i = 0; i < dump->runs.count; i++) {
        if (!starts_with(dump->runs.items[i]->format, "tfdbg"))
            return FAIL(error, FAULT_FATAL,
                        "only a debugger's dump can be packed in part; tfdump-cat --export saves "
                        "some tensors of any other");
    }
    return true;
}

static void take_problem(void *context, const struct problem *problem) {
    struct pack_plan *plan = context;
    plan->index.flags |= text_is(problem->kind, TRUNCATED) ? PACK_DUMP_WAS_TRUNCATED : 0;
    plan->request->report(plan->request->context, problem);
}

static bool check_found(const struct listing *listing, const struct targets *targets,
                        struct error *error) {
    for (size_t i = 0; targets && i < targets->all.count; i++) {
        if (!targets->all.items[i]->found) {
            listing_explain(listing, targets->all.items[i], error);
            return false;
        }
    }
    return true;
}

static bool choose(struct choice *choice, struct error *error) {
    const struct pack_request *request = choice->request;
    struct listing *listing = &choice->listing;
    /* A pack that is packed again, whole, keeps its ghosts. */
    listing->takes_ghosts = listing->dump->part.has_ghosts && !request->upstream &&
                            !request->refs && selection_takes_all(request->selection);
    choice->has_ghosts = choice->ghosts_need_magnitudes = listing->takes_ghosts;
    if (!listing_read(listing, request->selection, (struct listing_visitor){0}, error) ||
        !listing_select(listing, request->selection, request->refs, error))
        return false;
    choice->fates = arena_array(&listing->arena, listing->items.count, 1, error);
    if (!choice->fates || (request->upstream && !choose_upstream(choice, error)))
        return false;
    for (size_t item = 0; item < listing->items.count; item++) {
        const struct listed *listed = &listing->items.items[item];
        if (listed->is_lost || (!listed->is_selected && !choice->has_ghosts))
            choice->fates[item] = FATE_DROPPED;
        else if (listing->takes_ghosts && (listed->is_ghost || listed->is_call))
            choice->fates[item] = FATE_GHOST;
        else if (!request->upstream)
            choice->fates[item] = FATE_KEPT;
    }
    return check_found(listing, request->refs, error) &&
           check_found(listing, request->upstream, error);
}

struct step_state {
    int64_t step;
    bool has_kept, has_dropped;
};

/* A run's steps never go back, though runs may overlap. A call goes with its step or its outputs.
 */
static bool settle_steps(struct parting *parting) {
    const struct listing *listing = &parting->choice.listing;
    struct arena *arena = &parting->plan->arena;
    uint8_t *fates = parting->choice.fates;
    struct step_state **by_run =
        arena_array(arena, listing->dump->runs.count, sizeof(void *), parting->error);
    struct step_state **by_item =
        arena_array(arena, listing->items.count, sizeof(void *), parting->error);
    parting->is_step_whole = arena_array(arena, listing->items.count, sizeof(bool), parting->error);
    if (!by_run || !by_item || !parting->is_step_whole)
        return false;
    for (size_t item = 0; item < listing->items.count; item++) {
        const struct listed *listed = &listing->items.items[item];
        struct step_state **state = &by_run[listed->run];
        if (!*state || (*state)->step != listed->step)
            *state = ARENA_NEW(arena, struct step_state, parting->error);
        if (!*state)
            return false;
        by_item[item] = *state;
        (*state)->step = listed->step;
        if (!listed->is_call)
            *(fates[item] == FATE_KEPT ? &(*state)->has_kept : &(*state)->has_dropped) = true;
        if (listed->call != NO_ITEM)
            fates[listed->call] = MAX(fates[listed->call], fates[item]);
    }
    const struct partiality *source = &listing->dump->part;
    bool all_are_whole = !source->is_partial || source->has_whole_steps;
    for (size_t item = 0; item < listing->items.count; item++) {
        parting->is_step_whole[item] = by_item[item]->has_kept && !by_item[item]->has_dropped;
        all_are_whole &= !by_item[item]->has_kept || !by_item[item]->has_dropped;
        if (listing->items.items[item].is_call && parting->is_step_whole[item])
            fates[item] = FATE_KEPT;
    }
    parting->plan->index.flags |= all_are_whole ? PACK_HAS_WHOLE_STEPS : 0;
    return true;
}

/* Whether an input that is left out could hide where its bad values came from. */
static bool find_lack(struct parting *parting, uint32_t item, bool *lacks) {
    struct choice *choice = &parting->choice;
    const bool is_whole = parting->is_step_whole[item];
    if (!feeders_find(&choice->wiring, item, &choice->feeders, parting->error))
        return false;
    *lacks = !is_whole && choice->feeders.slack == SLACK_ANYTHING_EARLIER;
    for (size_t i = 0; !*lacks && i < choice->feeders.list.count; i++) {
        const struct feeder feeder = choice->feeders.list.items[i];
        const bool is_kept = choice->fates[feeder.item] == FATE_KEPT;
        struct record input;
        if (feeder.is_through_variable || (is_kept && is_whole))
            continue;
        /* In a loop, a bad input that is kept may be taken for that of another turn. */
        if (!choice_measure(choice, feeder.item, is_kept ? DEPTH_HEALTH : DEPTH_NONE, &input,
                            parting->error))
            *lacks = true;
        else if (is_kept)
            *lacks = input.stats.bad == TRUTH_TRUE;
        else
            *lacks = !input.tensor.dtype || dtype_is_floating(input.tensor.dtype) ||
                     input.tensor.dtype->class == CLASS_VARIANT;
    }
    return true;
}

static void describe_ghost(const struct record *record, bool with_magnitude,
                           struct packed_place *place) {
    const struct stats *stats = &record->stats;
    place->flags |= PLACE_IS_GHOST |
                    (record->contents != CONTENTS_UNCOVERED ? PLACE_IS_COVERED : 0) |
                    (stats->bad == TRUTH_TRUE ? PLACE_IS_BAD : 0) |
                    (stats->bad == TRUTH_FALSE ? PLACE_IS_HEALTHY : 0);
    place->dtype = record->tensor.dtype ? record->tensor.dtype->number : 0;
    place->size = record->tensor.size;
    place->counts = (struct packed_counts){stats->nan, stats->pos_inf, stats->neg_inf, UNKNOWN};
    if (with_magnitude && stats->has_moments) {
        place->flags |= PLACE_HAS_MAGNITUDE;
        place->magnitude = stats->moments.absmax;
    }
}

/* A record that turns out to be damaged is left out. */
static bool describe_record(struct parting *parting, uint32_t item, struct packed_place *place) {
    struct pack_plan *plan = parting->plan;
    struct choice *choice = &parting->choice;
    const bool is_kept = choice->fates[item] == FATE_KEPT;
    const struct partiality *source = &plan->dump->part;
    struct record record;
    if (!choice_measure(choice, item,
                        is_kept || choice->ghosts_need_magnitudes ? DEPTH_FULL : DEPTH_HEALTH,
                        &record, parting->error)) {
        const struct problem *damage =
            payload_damage(plan->dump, &record, &plan->arena, parting->error);
        if (damage)
            plan->request->lose(plan->request->context, damage);
        choice->fates[item] = FATE_DROPPED;
        return damage != NULL;
    }
    if (!is_kept) {
        describe_ghost(&record, choice->ghosts_need_magnitudes, place);
        return true;
    }
    bool lacks = record.lacks_input || (source->is_partial && !source->is_numbered);
    if (!lacks && !choice->has_ghosts && record.stats.bad == TRUTH_TRUE &&
        !find_lack(parting, item, &lacks))
        return false;
    place->flags = (place->flags & ~(uint64_t)PLACE_IS_HIDDEN) | (lacks ? PLACE_LACKS_INPUT : 0);
    plan->records++;
    return plan_record(plan, &record, parting->error);
}

static bool place_item(struct parting *parting, uint32_t item) {
    struct pack_plan *plan = parting->plan;
    const struct listed *listed = &parting->choice.listing.items.items[item];
    const uint8_t *fate = &parting->choice.fates[item];
    struct packed_place place = {
        .file = listed->member,
        .slot = (uint64_t)listed->site->name->slot,
        .flags = PLACE_IS_HIDDEN | (listed->slot_unknown ? PLACE_SLOT_UNKNOWN : 0),
        .step = (uint64_t)listed->step,
        .ordinal = listed->is_call ? UNKNOWN : (int64_t)listed->ordinal,
        .index = listed->index == NO_ITEM ? UNKNOWN : (int64_t)listed->index};
    plan->all_records += !listed->is_call;
    if (*fate != FATE_DROPPED && !listed->is_call && !describe_record(parting, item, &place))
        return false;
    const bool has_call =
        listed->call != NO_ITEM && parting->choice.fates[listed->call] != FATE_DROPPED;
    if (*fate == FATE_DROPPED && !has_call)
        return true;
    if (listed->site->kind != KIND_NONE) {
        const struct framed_item framed = {listed, *fate, place};
        return ARRAY_PUSH(parting->framed, framed, parting->error);
    }
    struct planned_file *file = plan_file(plan, listed->member, parting->error);
    if (file && *fate == FATE_GHOST)
        *file = (struct planned_file){
            .path = file->path, .member = file->member, .rank = RANK_GHOST, .is_rewritten = true};
    return file && ARRAY_PUSH(plan->index.places, place, parting->error);
}

static int by_place_in_file(const void *left, const void *right) {
    const struct listed *a = ((const struct framed_item *)left)->listed;
    const struct listed *b = ((const struct framed_item *)right)->listed;
    if (a->member != b->member)
        return COMPARE(a->member, b->member);
    return a->locator != b->locator ? COMPARE(a->locator, b->locator) : COMPARE(a, b);
}

/* One that keeps no record is still there, and empty. */
static bool rewrite_record_files(struct parting *parting) {
    static const char *const names[] = {"tfdbg_events.*.execution",
                                        "tfdbg_events.*.graph_execution_traces", NULL};
    struct pack_plan *plan = parting->plan;
    const struct store *store = plan->dump->store;
    const struct framed_item *framed = parting->framed.items;
    ARRAY_SORT(parting->framed, by_place_in_file);
    for (size_t member = 0, next = 0; member < store->members.count; member++) {
        const size_t first = next;
        while (next < parting->framed.count && framed[next].listed->member == member)
            next++;
        const char *name = store->members.items[member].name;
        if (!matches_one_of(name, names))
            continue;
        const bool is_other_run =
            store->named_file && next == first &&
            strncmp(name, store->named_file, (size_t)(strrchr(name, '.') - name)) != 0;
        if (is_other_run)
            continue;
        struct planned_file *file = plan_file(plan, (uint32_t)member, parting->error);
        if (!file || !rewrite_records(plan, file, next > first ? framed + first : NULL,
                                      next - first, parting->error))
            return false;
    }
    return true;
}

static bool add_mark(struct pack_plan *plan, struct error *error) {
    const struct piece text = {
        .literal = (const uint8_t *)mark_text, .size = strlen(mark_text), .homes = IN_TAR};
    struct planned_file *file = ARENA_NEW(&plan->arena, struct planned_file, error);
    if (!file)
        return false;
    *file = (struct planned_file){.path = {"", PARTIAL_MARK},
                                  .member = NO_MEMBER_BEHIND,
                                  .rank = RANK_STRUCTURE,
                                  .is_rewritten = true,
                                  .time_us = UNKNOWN};
    return plan_pieces(plan, file, &text, 1, error) && ARRAY_PUSH(plan->files, file, error);
}

bool plan_part(struct pack_plan *plan, struct error *error) {
    struct parting parting = {.plan = plan,
                              .choice = {.request = plan->request,
                                         .listing = {.dump = plan->dump,
                                                     .report = take_problem,
                                                     .context = plan,
                                                     .on_progress = plan->request->on_progress}},
                              .error = error};
    struct choice *choice = &parting.choice;
    choice->wiring.listing = &choice->listing;
    plan->index.flags |=
        PACK_IS_PARTIAL | (plan->dump->part.was_truncated ? PACK_DUMP_WAS_TRUNCATED : 0);
    bool ok =
        refuse_other_formats(plan->dump, error) && choose(choice, error) && settle_steps(&parting);
    plan->index.flags |= choice->has_ghosts ? PACK_HAS_GHOSTS : 0;
    for (uint32_t item = 0; ok && item < choice->listing.items.count; item++)
        ok = place_item(&parting, item);
    ok = ok &&
         (plan->records || verdict_is_sure(&choice->listing.verdict, plan->dump, false, error));
    ok = ok && rewrite_record_files(&parting) && add_mark(plan, error);
    free(parting.framed.items);
    free(choice->feeders.list.items);
    wiring_release(&choice->wiring);
    listing_release(&choice->listing);
    return ok;
}
