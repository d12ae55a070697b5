#include "lineage/feeders.h"

/* One of a name's records. They are sorted by graph, since every function may use the name. */
struct namesake {
    uint32_t item;
    uint32_t step_start; /* the place of the first in the same graph and step */
};

/* v1 names are the same tensor in every graph. */
static int compare_graphs(const struct site *a, const struct site *b) {
    if (a->kind != b->kind || a->kind == KIND_NONE)
        return COMPARE(a->kind, b->kind);
    return COMPARE((uintptr_t)a->graph, (uintptr_t)b->graph);
}

static int by_graph(const void *left, const void *right, void *context) {
    const struct listed *items = ((const struct wiring *)context)->listing->items.items;
    const uint32_t a = ((const struct namesake *)left)->item;
    const uint32_t b = ((const struct namesake *)right)->item;
    const int order = compare_graphs(items[a].site, items[b].site);
    return order ? order : COMPARE(a, b);
}

static bool share_step(const struct listed *a, const struct listed *b) {
    return a->step == b->step && !compare_graphs(a->site, b->site);
}

static const struct namesake *namesakes_of(struct wiring *wiring, const struct tensor_name *name,
                                           struct error *error) {
    if (!ARRAY_COVER(wiring->namesakes, name->id, error))
        return NULL;
    if (wiring->namesakes.items[name->id])
        return wiring->namesakes.items[name->id];
    const struct listed *items = wiring->listing->items.items;
    const struct series series = wiring->listing->by_name[name->id];
    struct namesake *all = arena_array(&wiring->arena, series.count, sizeof *all, error);
    if (!all)
        return NULL;
    bool is_sorted = true;
    for (size_t i = 0; i < series.count; i++) {
        all[i].item = series.items[i];
        is_sorted &= !i || by_graph(&all[i - 1], &all[i], wiring) < 0;
    }
    if (!is_sorted)
        qsort_r(all, series.count, sizeof *all, by_graph, wiring);
    for (uint32_t i = 1; i < series.count; i++)
        all[i].step_start =
            share_step(&items[all[i - 1].item], &items[all[i].item]) ? all[i - 1].step_start : i;
    return wiring->namesakes.items[name->id] = all;
}

/* A tie in time, or a late debug op, can put an input just after its consumer. */
static uint32_t record_meant(struct wiring *wiring, const struct namesake *all, uint32_t item,
                             struct wire_end end) {
    const struct listed *items = wiring->listing->items.items, *consumer = &items[item];
    const size_t count = wiring->listing->by_name[end.name->id].count;
    size_t rank = 0;
    for (size_t high = count; rank < high;) {
        const size_t middle = rank + (high - rank) / 2;
        if (by_graph(&all[middle], &(struct namesake){item, 0}, wiring) < 0)
            rank = middle + 1;
        else
            high = middle;
    }
    const bool has_run = rank && share_step(&items[all[rank - 1].item], consumer);
    if (end.timing == TIMING_LAST_STEP) {
        rank = has_run ? all[rank - 1].step_start : rank;
        const bool has_earlier =
            rank && !compare_graphs(items[all[rank - 1].item].site, consumer->site);
        return has_earlier ? all[rank - 1].item : NO_ITEM;
    }
    if (has_run)
        return all[rank - 1].item;
    if (end.timing != TIMING_NOW || rank == count || node_is_merge(consumer->site->node))
        return NO_ITEM;
    return share_step(&items[all[rank].item], consumer) ? all[rank].item : NO_ITEM;
}

/* An input with no producer is a constant, or a variable that was read with no record. */
static bool add_producer(const struct listing *listing, const struct listed *call, size_t input,
                         struct feeders *feeders, struct error *error) {
    const uint32_t producer = listing->producers.items[call->first_producer + input];
    if (producer != NO_ITEM)
        return ARRAY_PUSH(feeders->list,
                          ((struct feeder){producer, listing->items.items[producer].is_call}),
                          error);
    feeders->slack = MAX(feeders->slack, SLACK_EARLIER_STEPS);
    return true;
}

static bool find_for_call(const struct listing *listing, const struct listed *call,
                          struct feeders *feeders, struct error *error) {
    if (call->site->graph_name)
        feeders->slack = SLACK_ANYTHING_EARLIER;
    for (size_t i = 0; i < call->position; i++) {
        if (!add_producer(listing, call, i, feeders, error))
            return false;
    }
    return true;
}

/* A call is recorded after its traces. NULL if the trace is of a nested function. */
static const struct listed *enclosing_call(const struct listing *listing, uint32_t item,
                                           size_t argument_count) {
    const size_t next =
        series_rank((struct series){listing->calls.items, listing->calls.count}, item);
    if (next == listing->calls.count)
        return NULL;
    const struct listed *call = &listing->items.items[listing->calls.items[next]];
    const bool is_callee = call->site->graph == listing->items.items[item].site->graph;
    return is_callee && call->position == argument_count ? call : NULL;
}

static bool find_in_graph(struct wiring *wiring, uint32_t item, struct feeders *feeders,
                          struct error *error) {
    const struct listing *listing = wiring->listing;
    const struct node_wiring *wired = wiring_of(wiring, listing->items.items[item].site, error);
    if (!wired)
        return false;
    feeders->slack = wired->slack;
    for (size_t i = 0; i < wired->count; i++) {
        const struct wire_end end = wired->ends[i];
        if (end.name) {
            const struct namesake *namesakes = namesakes_of(wiring, end.name, error);
            if (!namesakes)
                return false;
            const struct feeder feeder = {record_meant(wiring, namesakes, item, end),
                                          end.timing == TIMING_LAST_STEP};
            if (feeder.item != NO_ITEM && !ARRAY_PUSH(feeders->list, feeder, error))
                return false;
            continue;
        }
        const struct listed *call = enclosing_call(listing, item, wired->argument_count);
        if (end.timing == TIMING_LAST_STEP)
            feeders->slack = MAX(feeders->slack, SLACK_EARLIER_STEPS);
        else if (!call)
            feeders->slack = SLACK_ANYTHING_EARLIER;
        else if (!add_producer(listing, call, end.argument, feeders, error))
            return false;
    }
    return true;
}

bool feeders_find(struct wiring *wiring, uint32_t item, struct feeders *feeders,
                  struct error *error) {
    const struct listing *listing = wiring->listing;
    const struct listed *listed = &listing->items.items[item];
    feeders->list.count = 0;
    feeders->slack = SLACK_NONE;
    if (listed->call != NO_ITEM)
        listed = &listing->items.items[listed->call];
    if (listed->is_call)
        return find_for_call(listing, listed, feeders, error);
    return !listed->site->node || find_in_graph(wiring, item, feeders, error);
}
