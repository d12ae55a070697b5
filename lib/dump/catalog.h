/* The one copy of each name, shape and site of a dump, shared by the threads that read it. */
#pragma once

#include <pthread.h>

#include "dump/record.h"

struct catalog {
    pthread_mutex_t lock;
    struct map interned, names_by_text;
    ARRAY(const struct tensor_name *) names; /* by id */
    uint32_t site_count;
    struct arena arena;
};

/* A thread's own view of the catalog, which spares it the lock. A zeroed one is empty. */
struct catalog_cache {
    struct map_slot slots[4096];
};

/* The first byte of a key, which keeps the keys of different things apart. */
enum key_space {
    KEY_SHAPE,
    KEY_V1_SITE,
    KEY_TRACK,
    KEY_TRACE_SITE,
    KEY_TRACE_PATTERN,
    KEY_EAGER_SITE,
    KEY_PLAIN_SITE,
};

/* Runs with the catalog locked. */
typedef void *catalog_maker(struct catalog *catalog, const void *context, struct error *error);

void catalog_init(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* The value of a key, made on first use. */
void *catalog_intern(struct catalog *catalog, struct catalog_cache *cache, const void *key,
                     size_t key_size, catalog_maker *make, const void *context,
                     struct error *error);

const struct shape *catalog_shape(struct catalog *catalog, struct catalog_cache *cache,
                                  const int64_t *dims, int rank, struct error *error);

/* The site of a tensor that has only a name, of at most MAX_NAME_SIZE bytes, and slot 0. */
const struct site *catalog_plain_site(struct catalog *catalog, struct catalog_cache *cache,
                                      const char *node, struct error *error);

/* For makers: a zeroed struct of `size` bytes that begins with a site, with its name and ids. */
struct site *catalog_new_site(struct catalog *catalog, size_t size, const char *node, int32_t slot,
                              struct error *error);

/* For makers: puts the site on the track of others with its name, debug op, device and `place`. */
bool catalog_join_track(struct catalog *catalog, struct site *site, uint64_t place,
                        struct error *error);

/* Not while the dump is being read. */
const struct tensor_name *catalog_find_name(const struct catalog *catalog, struct edge edge);
