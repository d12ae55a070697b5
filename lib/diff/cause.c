#include "diff/cause.h"

/* Of an item that cannot be compared: whether a difference lies upstream. */
enum state { STATE_UNSEEN, STATE_ON_TRAIL, STATE_CLEAN, STATE_TAINTED };

struct cause_step {
    uint32_t item;
    uint32_t from; /* its place in the trail */
};

/* Where the dump lacks a link, any difference that is early enough may have come by it. */
static bool is_tainted_by_slack(struct causes *causes, uint32_t item, bool *tainted,
                                struct error *error) {
    const struct listed *items = causes->wiring.listing->items.items;
    const enum slack slack = causes->feeders.slack;
    for (; slack != SLACK_NONE && causes->first_difference < item; causes->first_difference++) {
        enum truth differs;
        if (!causes->judge(causes->context, causes->first_difference, &differs, error))
            return false;
        if (differs == TRUTH_TRUE) {
            *tainted = slack == SLACK_ANYTHING_EARLIER ||
                       items[causes->first_difference].step < items[item].step;
            break;
        }
    }
    return true;
}

static bool take_step(struct causes *causes, uint32_t place, bool *tainted, struct error *error) {
    const uint32_t item = causes->trail.items[place].item;
    if (!feeders_find(&causes->wiring, item, &causes->feeders, error))
        return false;
    for (size_t i = 0; !*tainted && i < causes->feeders.list.count; i++) {
        const uint32_t feeder = causes->feeders.list.items[i].item;
        uint8_t *state = &causes->states.items[feeder];
        enum truth differs;
        if (feeder == causes->trail.items[0].item)
            continue;
        if (!causes->judge(causes->context, feeder, &differs, error))
            return false;
        *tainted = differs == TRUTH_TRUE || *state == STATE_TAINTED;
        if (differs != TRUTH_UNKNOWN || *state != STATE_UNSEEN)
            continue;
        *state = STATE_ON_TRAIL;
        if (!ARRAY_PUSH(causes->trail, ((struct cause_step){feeder, place}), error))
            return false;
    }
    return *tainted || is_tainted_by_slack(causes, item, tainted, error);
}

/* Breadth first. What a search learns is kept, so all of them together take linear time. */
bool causes_find(struct causes *causes, uint32_t item, enum cause *cause, struct error *error) {
    const struct listing *listing = causes->wiring.listing;
    *cause = CAUSE_UNKNOWN;
    if (!has_lineage(&listing->items.items[item]))
        return true;
    causes->trail.count = 0;
    if (!ARRAY_COVER(causes->states, listing->items.count, error) ||
        !ARRAY_PUSH(causes->trail, ((struct cause_step){item, 0}), error))
        return false;
    bool tainted = false;
    uint32_t place = 0;
    for (; !tainted && place < causes->trail.count; place++) {
        if (!take_step(causes, place, &tainted, error))
            return false;
    }
    const struct cause_step *trail = causes->trail.items;
    for (size_t i = 1; i < causes->trail.count; i++)
        causes->states.items[trail[i].item] = tainted ? STATE_UNSEEN : STATE_CLEAN;
    for (place--; tainted && place; place = trail[place].from)
        causes->states.items[trail[place].item] = STATE_TAINTED;
    *cause = tainted ? CAUSE_INHERITED : CAUSE_NEW;
    return true;
}

void causes_release(struct causes *causes) {
    wiring_release(&causes->wiring);
    free(causes->states.items);
    free(causes->trail.items);
    free(causes->feeders.list.items);
}
