#include "lineage/listing.h"

#include "graph/traits.h"

/* What is known of an eager tensor. */
struct eager_tensor {
    int64_t key[2]; /* its run and its id */
    uint32_t producer;
    bool is_variable;
};

struct lister {
    struct listing *listing;
    struct map tensors;
    ARRAY(struct eager_tensor *) outputs; /* of the last call */
    struct trait_cache traits;
    struct arena arena;
    struct error *error;
};

static struct eager_tensor *eager_tensor(struct lister *lister, const struct run *run, int64_t id) {
    const struct eager_tensor unseen = {{run->id, id}, NO_ITEM, false};
    struct eager_tensor *tensor = map_get(&lister->tensors, unseen.key, sizeof unseen.key);
    if (tensor)
        return tensor;
    tensor = (void *)arena_copy(&lister->arena, &unseen, sizeof unseen, lister->error);
    return tensor &&
                   map_put(&lister->tensors, tensor->key, sizeof tensor->key, tensor, lister->error)
               ? tensor
               : NULL;
}

/* A function may write any variable that it is given. */
static bool link_call(struct lister *lister, const struct entry *entry, uint32_t item) {
    struct listing *listing = lister->listing;
    const struct call *call = entry->detail;
    const struct site *site = entry->record.site;
    struct traits traits;
    if (!traits_of(&lister->traits, site->op, &traits, lister->error) ||
        !ARRAY_PUSH(listing->calls, item, lister->error))
        return false;
    if (listing->producers.count > UINT32_MAX)
        return FAIL(lister->error, FAULT_FATAL, "more than %u eager inputs", UINT32_MAX);
    listing->items.items[item].first_producer = (uint32_t)listing->producers.count;
    listing->items.items[item].position = (uint32_t)call->input_count;
    for (size_t i = 0; i < call->input_count; i++) {
        struct eager_tensor *input = eager_tensor(lister, entry->record.run, call->input_ids[i]);
        if (!input || !ARRAY_PUSH(listing->producers, input->producer, lister->error))
            return false;
        input->is_variable |= !i && traits.flags & (TRAIT_READS | TRAIT_WRITES);
        if (input->is_variable && (traits.flags & TRAIT_WRITES || site->graph_name))
            input->producer = item;
    }
    lister->outputs.count = 0;
    for (size_t i = 0; i < call->output_count; i++) {
        struct eager_tensor *output = eager_tensor(lister, entry->record.run, call->output_ids[i]);
        if (!output || !ARRAY_PUSH(lister->outputs, output, lister->error))
            return false;
        output->producer = item;
        output->is_variable = text_is(site->op, "VarHandleOp");
    }
    return true;
}

static void link_output(struct lister *lister, uint32_t item) {
    const struct listing *listing = lister->listing;
    struct listed *output = &listing->items.items[item];
    const size_t slot = (size_t)output->site->name->slot;
    if (output->site->kind != KIND_EAGER || !lister->outputs.items ||
        slot >= lister->outputs.count || lister->outputs.items[slot]->key[0] != output->run)
        return;
    output->call = listing->calls.items[listing->calls.count - 1];
    lister->outputs.items[slot]->producer = item;
}

static bool add_item(struct lister *lister, const struct entry *entry) {
    struct listing *listing = lister->listing;
    const struct record *record = &entry->record;
    const uint32_t item = (uint32_t)listing->items.count;
    if (item == INT32_MAX || record->ordinal > INT32_MAX)
        return FAIL(lister->error, FAULT_FATAL, "more than %d records", INT32_MAX);
    const struct listed listed = {
        .site = record->site,
        .locator = record->locator,
        .step = record->step,
        .ordinal = (uint32_t)record->ordinal,
        .index = (uint32_t)record->index,
        .member = record->member,
        .run = record->run->id,
        .position = record->position,
        .call = NO_ITEM,
        .kibibytes = (uint32_t)MIN(record->bytes >> 10, UINT32_MAX),
        .is_call = entry->kind == ENTRY_CALL,
        .is_lost = entry->kind == ENTRY_PROBLEM,
        .is_selected = entry->kind != ENTRY_CALL,
        .is_ghost = record->is_ghost,
        .slot_unknown = record->slot_unknown,
    };
    if (!ARRAY_PUSH(listing->items, listed, lister->error))
        return false;
    if (listed.is_call)
        return link_call(lister, entry, item);
    link_output(lister, item);
    return true;
}

static bool group_by_name(struct listing *listing, struct error *error) {
    const struct listed *items = listing->items.items;
    const size_t names = listing->name_count = listing->dump->catalog.names.count;
    struct series *by_name = listing->by_name =
        arena_array(&listing->arena, names, sizeof *by_name, error);
    int64_t *ends = listing->ordinal_ends =
        arena_array(&listing->arena, names, sizeof *ends, error);
    uint32_t *grouped = arena_array(&listing->arena, listing->items.count, sizeof *grouped, error);
    if (!by_name || !ends || !grouped)
        return false;
    for (size_t item = 0; item < listing->items.count; item++)
        by_name[items[item].site->name->id].count += !items[item].is_call;
    for (size_t id = 0, start = 0; id < names; id++) {
        const size_t count = by_name[id].count;
        by_name[id] = (struct series){grouped + start, 0};
        start += count;
    }
    for (uint32_t item = 0; item < listing->items.count; item++) {
        if (items[item].is_call)
            continue;
        const uint32_t id = items[item].site->name->id;
        grouped[(size_t)(by_name[id].items - grouped) + by_name[id].count++] = item;
        ends[id] = MAX(ends[id], (int64_t)items[item].ordinal + 1);
    }
    return true;
}

static bool take_entries(struct lister *lister, struct scan *scan, struct listing_visitor visitor) {
    struct listing *listing = lister->listing;
    for (struct entry *entry; scan_next(scan, &entry, lister->error);) {
        if (!entry)
            return true;
        if (entry->kind == ENTRY_PROBLEM)
            listing->report(listing->context, entry->problem);
        if (!entry->record.site)
            continue;
        const uint32_t item = (uint32_t)listing->items.count;
        if (!add_item(lister, entry) ||
            (visitor.visit && entry->kind != ENTRY_CALL &&
             !visitor.visit(visitor.context, &entry->record, item, lister->error)))
            return false;
    }
    return false;
}

bool listing_read(struct listing *listing, const struct selection *selection,
                  struct listing_visitor visitor, struct error *error) {
    const struct selection everything = {.step_at = selection->step_at};
    const struct query query = {.selection = &everything,
                                .needs = visitor.needs,
                                .is_for_linking = true,
                                .takes_ghosts = listing->takes_ghosts,
                                .wants_whole_records = visitor.visit != NULL,
                                .on_progress = listing->on_progress};
    struct lister lister = {.listing = listing, .error = error};
    struct scan *scan = scan_open(listing->dump, &query, error);
    const bool ok = scan && take_entries(&lister, scan, visitor);
    scan_close(scan);
    map_release(&lister.tensors);
    free(lister.outputs.items);
    trait_cache_release(&lister.traits);
    arena_release(&lister.arena);
    return ok && group_by_name(listing, error);
}

/* Ordinals are places, but in rows from a pipe and in partial packs, where they mostly rise. */
uint32_t listing_find(const struct listing *listing, const struct tensor_name *name,
                      int64_t ordinal) {
    /* A dump that is still being written may have more names by now. */
    const struct series series =
        name->id < listing->name_count ? listing->by_name[name->id] : (struct series){0};
    const struct listed *items = listing->items.items;
    size_t guess = 0;
    for (size_t high = series.count; guess < high;) {
        const size_t middle = guess + (high - guess) / 2;
        if (items[series.items[middle]].ordinal < ordinal)
            guess = middle + 1;
        else
            high = middle;
    }
    for (size_t i = 0; i < series.count; i++) {
        const uint32_t item = series.items[(guess + i) % series.count];
        if (items[item].ordinal == ordinal)
            return item;
    }
    return NO_ITEM;
}

bool listing_select(struct listing *listing, const struct selection *selection,
                    struct targets *targets, struct error *error) {
    const struct query query = {
        .selection = selection, .targets = {targets}, .on_progress = listing->on_progress};
    if (selection_takes_all(selection) && !targets)
        return true;
    for (size_t i = 0; i < listing->items.count; i++)
        listing->items.items[i].is_selected = false;
    struct scan *scan = scan_open(listing->dump, &query, error);
    struct entry *entry = NULL;
    bool ok = scan != NULL;
    while (ok && (ok = scan_next(scan, &entry, error)) && entry) {
        const struct record *record = &entry->record;
        const uint32_t item =
            record->site ? listing_find(listing, record->site->name, record->ordinal) : NO_ITEM;
        /* Damage that shows only in the values is met again when they are read. */
        if (item != NO_ITEM && !listing->items.items[item].is_lost)
            listing->items.items[item].is_selected = true;
    }
    if (ok)
        listing->verdict = *scan_verdict(scan);

    scan_close(scan);
    return ok;
}

bool listing_reload(const struct listing *listing, struct workspace *workspace, uint32_t item,
                    struct record *record, struct error *error) {
    const struct listed *listed = &listing->items.items[item];
    const struct run *run = listing->dump->runs.items[listed->run];
    record_init(record, run, listed->member);
    record->site = listed->site;
    record->locator = listed->locator;
    record->position = listed->position;
    const bool ok = listed->is_lost || dump_reload(listing->dump, workspace, record, error) ||
                    store_fail(listing->dump->store, error);
    record->ordinal = listed->ordinal;
    record->step = listed->step;
    record->index = listed->index == NO_ITEM ? UNKNOWN : (int64_t)listed->index;
    record->slot_unknown = listed->slot_unknown;
    return ok;
}

void listing_explain(const struct listing *listing, const struct target *target,
                     struct error *error) {
    target_explain(target, &listing->dump->catalog, listing->ordinal_ends, listing->name_count,
                   error);
}

size_t series_rank(struct series series, uint32_t item) {
    size_t low = 0;
    for (size_t high = series.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (series.items[middle] < item)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void listing_release(struct listing *listing) {
    free(listing->items.items);
    free(listing->calls.items);
    free(listing->producers.items);
    arena_release(&listing->arena);
}
