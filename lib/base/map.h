/* A hash map from bytes to pointers. It copies no key, and a zeroed one is empty. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct map_slot {
    const void *key;
    uint32_t key_size;
    uint32_t hash; /* so that neither a probe nor growing has to fetch other keys */
    void *value;
};

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
    uint64_t seed;
};

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

/* NULL if the key is absent. */
void *map_get(const struct map *map, const void *key, size_t key_size);

/* Adds or replaces. The key must outlive the map, and be under 4 GiB. */
bool map_put(struct map *map, const void *key, size_t key_size, void *value, struct error *error);

void map_release(struct map *map);

static inline void *map_get_text(const struct map *map, const char *key) {
    return map_get(map, key, strlen(key));
}

static inline bool map_put_text(struct map *map, const char *key, void *value,
                                struct error *error) {
    return map_put(map, key, strlen(key), value, error);
}
