#include "analysis/repeats.h"

struct repeat_key {
    const struct run *run;
    const struct tensor_name *name;
    uint64_t line_hash;
};

struct repeat_counter {
    struct repeat_key key;
    int64_t step, count;
};

uint64_t hash_source_line(const struct site *site) {
    const struct frame *source = site->source;
    return source ? hash_bytes(source->file, strlen(source->file), (uint64_t)source->line) : 0;
}

static struct repeat_counter *counter_of(struct repeats *repeats, const struct record *record,
                                         struct error *error) {
    const struct repeat_key key = {record->run, record->site->name, hash_source_line(record->site)};
    struct repeat_counter *counter = map_get(&repeats->counters, &key, sizeof key);
    if (counter)
        return counter;
    counter = ARENA_NEW(&repeats->arena, struct repeat_counter, error);
    if (!counter)
        return NULL;
    counter->key = key;
    return map_put(&repeats->counters, &counter->key, sizeof key, counter, error) ? counter : NULL;
}

bool repeats_count(struct repeats *repeats, struct record *record, struct error *error) {
    if (!ARRAY_COVER(repeats->by_site, record->site->id, error))
        return false;
    struct repeat_counter **counter = &repeats->by_site.items[record->site->id];
    if (!*counter || (*counter)->key.run != record->run)
        *counter = counter_of(repeats, record, error);
    if (!*counter)
        return false;
    if ((*counter)->step != record->step)
        (*counter)->count = 0;
    (*counter)->step = record->step;
    record->nth = (*counter)->count++;
    return true;
}

void repeats_release(struct repeats *repeats) {
    map_release(&repeats->counters);
    free(repeats->by_site.items);
    arena_release(&repeats->arena);
}
