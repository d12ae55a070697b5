#include "lineage/feeders.h"

/* How many records of the same name in other graphs are passed over. */
enum { MOST_NAMESAKES = 256 };

/* v1 names are the same tensor in every graph. */
static bool is_in_graph_of(const struct listed *input, const struct listed *consumer) {
    return input->site->kind == consumer->site->kind &&
           (consumer->site->kind == KIND_NONE || input->site->graph == consumer->site->graph);
}

/* A tie in time, or a late debug op, can put an input just after its consumer. */
static uint32_t record_meant(const struct listing *listing, uint32_t item, struct wire_end end) {
    const struct listed *items = listing->items.items, *consumer = &items[item];
    const struct series series = listing->by_name[end.name->id];
    const size_t rank = series_rank(series, item);
    for (size_t at = rank; at-- && rank - at <= MOST_NAMESAKES;) {
        const struct listed *input = &items[series.items[at]];
        const bool is_same_step = input->step == consumer->step;
        if (!is_same_step && end.timing != TIMING_LAST_STEP)
            break;
        if (is_in_graph_of(input, consumer) && is_same_step != (end.timing == TIMING_LAST_STEP))
            return series.items[at];
    }
    if (end.timing != TIMING_NOW || rank == series.count || node_is_merge(consumer->site->node))
        return NO_ITEM;
    const struct listed *next = &items[series.items[rank]];
    return next->step == consumer->step && is_in_graph_of(next, consumer) ? series.items[rank]
                                                                          : NO_ITEM;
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
            const struct feeder feeder = {record_meant(listing, item, end),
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
