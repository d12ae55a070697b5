#include "dump/catalog.h"

#include <inttypes.h>
#include <stdio.h>

void catalog_init(struct catalog *catalog) {
    *catalog = (struct catalog){0};
    pthread_mutex_init(&catalog->lock, NULL);
}

void catalog_release(struct catalog *catalog) {
    pthread_mutex_destroy(&catalog->lock);
    map_release(&catalog->interned);
    map_release(&catalog->names_by_text);
    free(catalog->names.items);
    arena_release(&catalog->arena);
}

static const struct map_slot *find_or_make(struct catalog *catalog, const void *key,
                                           size_t key_size, catalog_maker *make,
                                           const void *context, struct error *error) {
    struct map_slot *known = map_get(&catalog->interned, key, key_size);
    if (known)
        return known;
    known = ARENA_NEW(&catalog->arena, struct map_slot, error);
    if (!known)
        return NULL;
    known->key_size = (uint32_t)key_size; /* map_put refuses a longer one */
    known->key = arena_copy(&catalog->arena, key, key_size, error);
    known->value = known->key ? make(catalog, context, error) : NULL;
    if (!known->value || !map_put(&catalog->interned, known->key, key_size, known, error))
        return NULL;
    return known;
}

void *catalog_intern(struct catalog *catalog, struct catalog_cache *cache, const void *key,
                     size_t key_size, catalog_maker *make, const void *context,
                     struct error *error) {
    struct map_slot *cached = &cache->slots[hash_bytes(key, key_size, 0) % COUNT_OF(cache->slots)];
    if (cached->key_size == key_size && memcmp(cached->key, key, key_size) == 0)
        return cached->value;
    pthread_mutex_lock(&catalog->lock);
    const struct map_slot *known = find_or_make(catalog, key, key_size, make, context, error);
    pthread_mutex_unlock(&catalog->lock);
    if (!known)
        return NULL;
    *cached = *known;
    return known->value;
}

struct shape_key {
    uint8_t space, rank, padding[6];
    int64_t dims[MAX_RANK];
};

static void *make_shape(struct catalog *catalog, const void *context, struct error *error) {
    const struct shape_key *key = context;
    const size_t size = key->rank * sizeof *key->dims;
    struct shape *shape = arena_array(&catalog->arena, 1, sizeof *shape + size, error);
    if (shape) {
        shape->rank = key->rank;
        memcpy(shape->dims, key->dims, size);
    }
    return shape;
}

const struct shape *catalog_shape(struct catalog *catalog, struct catalog_cache *cache,
                                  const int64_t *dims, int rank, struct error *error) {
    static const struct shape scalar = {0};
    if (rank == 0)
        return &scalar;
    struct shape_key key;
    const uint64_t head = KEY_SHAPE | (uint64_t)rank << 8;
    memcpy(&key, &head, sizeof head);
    for (int axis = 0; axis < rank; axis++)
        key.dims[axis] = dims[axis];
    return catalog_intern(catalog, cache, &key, sizeof head + (size_t)rank * sizeof *dims,
                          make_shape, &key, error);
}

static const struct tensor_name *intern_name(struct catalog *catalog, const char *node,
                                             int32_t slot, struct error *error) {
    const char *text = arena_format(&catalog->arena, error, "%s:%" PRId32, node, slot);
    if (!text)
        return NULL;
    struct tensor_name *name = map_get_text(&catalog->names_by_text, text);
    if (name)
        return name;
    name = ARENA_NEW(&catalog->arena, struct tensor_name, error);
    if (!name)
        return NULL;
    *name = (struct tensor_name){text, arena_string(&catalog->arena, node, error), slot,
                                 (uint32_t)catalog->names.count};
    const bool ok = name->node && ARRAY_PUSH(catalog->names, name, error) &&
                    map_put_text(&catalog->names_by_text, text, name, error);
    return ok ? name : NULL;
}

struct site *catalog_new_site(struct catalog *catalog, size_t size, const char *node, int32_t slot,
                              struct error *error) {
    struct site *site = arena_array(&catalog->arena, 1, size, error);
    if (!site)
        return NULL;
    site->id = site->track = catalog->site_count++;
    site->name = intern_name(catalog, node, slot, error);
    return site->name ? site : NULL;
}

static void *make_plain_site(struct catalog *catalog, const void *node, struct error *error) {
    return catalog_new_site(catalog, sizeof(struct site), node, 0, error);
}

const struct site *catalog_plain_site(struct catalog *catalog, struct catalog_cache *cache,
                                      const char *node, struct error *error) {
    uint8_t key[1 + MAX_NAME_SIZE];
    const size_t size = strnlen(node, MAX_NAME_SIZE + 1);
    if (size > MAX_NAME_SIZE) {
        error_set(error, FAULT_MALFORMED, "a name is longer than %d bytes", MAX_NAME_SIZE);
        return NULL;
    }
    key[0] = KEY_PLAIN_SITE;
    memcpy(key + 1, node, size);
    return catalog_intern(catalog, cache, key, 1 + size, make_plain_site, node, error);
}

static void *take_as_is(struct catalog *catalog, const void *context, struct error *error) {
    (void)catalog, (void)error;
    return *(struct site *const *)context;
}

bool catalog_join_track(struct catalog *catalog, struct site *site, uint64_t place,
                        struct error *error) {
    struct arena scratch = {0};
    const char *key =
        arena_format(&scratch, error, "%c%" PRIu32 " %" PRIx64 " %s %s", KEY_TRACK, site->name->id,
                     place, site->debug_op ? site->debug_op : "", site->device ? site->device : "");
    const struct map_slot *first =
        key ? find_or_make(catalog, key, strlen(key), take_as_is, &site, error) : NULL;
    if (first)
        site->track = ((const struct site *)first->value)->id;
    arena_release(&scratch);
    return first != NULL;
}

const struct tensor_name *catalog_find_name(const struct catalog *catalog, struct edge edge) {
    char text[MAX_NAME_SIZE + 64];
    snprintf(text, sizeof text, "%s:%" PRId32, edge.node, edge.slot);
    return map_get_text(&catalog->names_by_text, text);
}
