#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_slot *find_slot(const struct map *map, const void *key, size_t key_size) {
    /* Seeded by an address, so that no file can be made whose names all collide. */
    const uint64_t hash = hash_bytes(key, key_size, (uintptr_t)map->slots);
    for (size_t at = hash;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->key_size == key_size && memcmp(slot->key, key, key_size) == 0))
            return slot;
    }
}

static bool grow(struct map *map, struct error *error) {
    struct map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return out_of_memory(error);
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_slot *slot = &map->slots[i];
        if (slot->key)
            *find_slot(&grown, slot->key, slot->key_size) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

void *map_get(const struct map *map, const void *key, size_t key_size) {
    return map->count ? find_slot(map, key, key_size)->value : NULL;
}

bool map_put(struct map *map, const void *key, size_t key_size, void *value, struct error *error) {
    if (3 * map->count >= 2 * map->capacity && !grow(map, error))
        return false;
    struct map_slot *slot = find_slot(map, key, key_size);
    map->count += !slot->key;
    *slot = (struct map_slot){.key = key, .key_size = key_size, .value = value};
    return true;
}

void map_release(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
