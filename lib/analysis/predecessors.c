#include "analysis/predecessors.h"

/* Later records of one eager line in one step get no predecessor, which bounds the memory. */
enum { MOST_IN_A_STEP = 4096 };

struct track_turn {
    int64_t step;
    uint32_t count;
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
        if (key.turn == MOST_IN_A_STEP)
            return true;
        *turn = (struct track_turn){record->step, key.turn + 1};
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

void predecessors_release(struct predecessors *predecessors) {
    map_release(&predecessors->latest);
    free(predecessors->turns.items);
    arena_release(&predecessors->arena);
}
