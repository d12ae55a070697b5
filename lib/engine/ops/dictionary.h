/* What a lookup table holds: keys, each with a value of a fixed number of elements. */
#pragma once

#include "engine/call.h"

/* Zeroed but for the first four, it is empty. Keys and values are passed as a tensor has them. */
struct dictionary {
    struct heap *heap;
    const struct dtype *key_dtype;   /* string, int32 or int64 */
    const struct dtype *value_dtype; /* a string or numeric */
    size_t value_bytes;
    size_t count, capacity;
    char *keys, *values; /* in the order they came in, but that the last fills a gap */
    size_t *chains;      /* for each hash the first entry, then for each entry the next; from 1 */
};

/* NULL if the key is absent. */
const void *dictionary_get(const struct dictionary *dictionary, const void *key);

/* Adds or replaces. It holds the strings. */
bool dictionary_put(struct dictionary *dictionary, const void *key, const void *value,
                    struct error *error);

void dictionary_remove(struct dictionary *dictionary, const void *key);

/* Also releases it. */
void dictionary_clear(struct dictionary *dictionary);

/* Whether two elements have the same bits, or the same text. */
bool elements_match(const struct dtype *dtype, const void *a, const void *b);
