#include "base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

/* The slot that holds the key, or the free one where it belongs. */
static struct map_slot *find_slot(const struct map *map, const void *key, size_t key_size,
                                  uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->hash == hash && slot->key_size == key_size &&
                           memcmp(slot->key, key, key_size) == 0))
            return slot;
    }
}

static uint32_t hash_key(const struct map *map, const void *key, size_t key_size) {
    return (uint32_t)hash_bytes(key, key_size, map->seed);
}

static bool grow(struct map *map, struct error *error) {
    struct map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return out_of_memory(error);
    /* An address, so that no file can be made whose names all collide. */
    grown.seed = map->capacity ? map->seed : (uintptr_t)grown.slots;
    for (size_t i = 0; i < map->capacity; i++) {
        const struct map_slot *slot = &map->slots[i];
        if (slot->key)
            *find_slot(&grown, slot->key, slot->key_size, slot->hash) = *slot;
    }
    free(map->slots);
    *map = grown;
    return true;
}

void *map_get(const struct map *map, const void *key, size_t key_size) {
    return map->count ? find_slot(map, key, key_size, hash_key(map, key, key_size))->value : NULL;
}

bool map_put(struct map *map, const void *key, size_t key_size, void *value, struct error *error) {
    if (key_size > UINT32_MAX)
        return FAIL(error, FAULT_FATAL, "a key of %zu bytes is too long", key_size);
    if (3 * map->count >= 2 * map->capacity && !grow(map, error))
        return false;
    const uint32_t hash = hash_key(map, key, key_size);
    struct map_slot *slot = find_slot(map, key, key_size, hash);
    map->count += !slot->key;
    *slot = (struct map_slot){key, (uint32_t)key_size, hash, value};
    return true;
}

void map_release(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}
