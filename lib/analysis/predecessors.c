#include "analysis/predecessors.h"

struct track_turn {
    int64_t step;
    uint32_t count;
    bool was_full; /* in an earlier step, some of its records were not kept */
    bool is_full;
    bool has_lost; /* a record that had a predecessor got none */
};

struct latest {
    struct latest_key {
        uint32_t track, variable, turn;
    } key;
    struct record record;
};

bool predecessors_swap(struct predecessors *predecessors, const struct record *record,
                       struct arena *arena, const struct record **previous, struct error *error) {
    struct latest_key key = {record->site->track, record->variable, 0};
    if (record->site->kind == KIND_EAGER && !record->variable) {
        if (!ARRAY_COVER(predecessors->turns, key.track, error))
            return false;
        struct track_turn *turn = &predecessors->turns.items[key.track];
        key.turn = turn->step == record->step ? turn->count : 0;
        if (!key.turn)
            turn->was_full = turn->is_full;
        if (key.turn == MOST_IN_A_STEP) {
            turn->is_full = true;
            turn->has_lost |= turn->was_full;
            return true;
        }
        turn->step = record->step;
        turn->count = key.turn + 1;
    }
    struct latest *latest = map_get(&predecessors->latest, &key, sizeof key);
    if (!latest) {
        latest = ARENA_NEW(&predecessors->arena, struct latest, error);
        if (!latest)
            return false;
        latest->key = key;
        if (!map_put(&predecessors->latest, &latest->key, sizeof key, latest, error))
            return false;
    }
    if (latest->record.contents == CONTENTS_VALUES && record->contents == CONTENTS_VALUES) {
        *previous = (const void *)arena_copy(arena, &latest->record, sizeof latest->record, error);
        if (!*previous)
            return false;
    }
    latest->record = *record;
    return true;
}

bool predecessors_have_lost(const struct predecessors *predecessors, const struct record *record) {
    const uint32_t track = record->site->track;
    return track < predecessors->turns.capacity && predecessors->turns.items[track].has_lost;
}

void predecessors_release(struct predecessors *predecessors) {
    map_release(&predecessors->latest);
    free(predecessors->turns.items);
    arena_release(&predecessors->arena);
}
