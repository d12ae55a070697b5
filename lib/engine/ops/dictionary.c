#include "engine/ops/dictionary.h"

bool elements_match(const struct dtype *dtype, const void *a, const void *b) {
    if (dtype->class != CLASS_STRING)
        return !memcmp(a, b, dtype->width);
    return same_string(*(const struct cell *)a, *(const struct cell *)b);
}

static void *key_at(const struct dictionary *dictionary, size_t entry) {
    return dictionary->keys + (entry - 1) * dictionary->key_dtype->width;
}

static void *value_at(const struct dictionary *dictionary, size_t entry) {
    return dictionary->values + (entry - 1) * dictionary->value_bytes;
}

static size_t *link_after(const struct dictionary *dictionary, size_t entry) {
    return dictionary->chains + dictionary->capacity + entry - 1;
}

/* The link to the key's entry, or the zero that ends its chain. */
static size_t *link_to(const struct dictionary *dictionary, const void *key) {
    const struct cell *text = key;
    /* Seeded by an address, so that no model can be made whose keys all collide. */
    const uint64_t seed = (uintptr_t)dictionary->chains;
    const uint64_t hash = dictionary->key_dtype->class == CLASS_STRING
                              ? hash_bytes(cell_bytes(*text), text->size, seed)
                              : hash_bytes(key, dictionary->key_dtype->width, seed);
    size_t *link = dictionary->chains + (hash & (dictionary->capacity - 1));
    while (*link && !elements_match(dictionary->key_dtype, key, key_at(dictionary, *link)))
        link = link_after(dictionary, *link);
    return link;
}

static void copy_holding(const struct dtype *dtype, void *target, const void *source, size_t size) {
    memcpy(target, source, size);
    for (size_t i = 0; dtype->class == CLASS_STRING && i < size / sizeof(struct cell); i++)
        hold(((struct cell *)target)[i].object);
}

static void drop_strings(const struct dtype *dtype, const void *elements, size_t size) {
    for (size_t i = 0; dtype->class == CLASS_STRING && i < size / sizeof(struct cell); i++)
        drop(((const struct cell *)elements)[i].object);
}

static size_t entry_bytes(const struct dictionary *dictionary) {
    return 2 * sizeof(size_t) + dictionary->key_dtype->width + dictionary->value_bytes;
}

/* One block has the chains, the keys and the values. It doubles one that exists, so no size wraps.
 */
static bool grow(struct dictionary *dictionary, struct error *error) {
    const struct dictionary old = *dictionary;
    const size_t capacity = MAX(2 * old.capacity, 4), key_bytes = old.key_dtype->width;
    size_t *chains = heap_take(old.heap, capacity * entry_bytes(&old), error);
    if (!chains)
        return false;
    dictionary->capacity = capacity;
    dictionary->chains = memset(chains, 0, 2 * capacity * sizeof *chains);
    dictionary->keys = (char *)(chains + 2 * capacity);
    dictionary->values = dictionary->keys + capacity * key_bytes;
    if (old.count) {
        memcpy(dictionary->keys, old.keys, old.count * key_bytes);
        memcpy(dictionary->values, old.values, old.count * old.value_bytes);
    }
    for (size_t entry = 1; entry <= old.count; entry++)
        *link_to(dictionary, key_at(dictionary, entry)) = entry;
    heap_give(old.heap, old.chains, old.capacity * entry_bytes(&old));
    return true;
}

const void *dictionary_get(const struct dictionary *dictionary, const void *key) {
    const size_t entry = dictionary->count ? *link_to(dictionary, key) : 0;
    return entry ? value_at(dictionary, entry) : NULL;
}

bool dictionary_put(struct dictionary *dictionary, const void *key, const void *value,
                    struct error *error) {
    if (dictionary->count == dictionary->capacity && !grow(dictionary, error))
        return false;
    size_t *link = link_to(dictionary, key);
    if (*link) {
        drop_strings(dictionary->value_dtype, value_at(dictionary, *link), dictionary->value_bytes);
    } else {
        *link = ++dictionary->count;
        *link_after(dictionary, *link) = 0;
        copy_holding(dictionary->key_dtype, key_at(dictionary, *link), key,
                     dictionary->key_dtype->width);
    }
    copy_holding(dictionary->value_dtype, value_at(dictionary, *link), value,
                 dictionary->value_bytes);
    return true;
}

void dictionary_remove(struct dictionary *dictionary, const void *key) {
    size_t *link = dictionary->count ? link_to(dictionary, key) : NULL;
    if (!link || !*link)
        return;
    const size_t gap = *link, last = dictionary->count--, key_bytes = dictionary->key_dtype->width;
    *link = *link_after(dictionary, gap);
    drop_strings(dictionary->key_dtype, key_at(dictionary, gap), key_bytes);
    drop_strings(dictionary->value_dtype, value_at(dictionary, gap), dictionary->value_bytes);
    if (gap == last)
        return;
    memcpy(key_at(dictionary, gap), key_at(dictionary, last), key_bytes);
    memcpy(value_at(dictionary, gap), value_at(dictionary, last), dictionary->value_bytes);
    *link_after(dictionary, gap) = *link_after(dictionary, last);
    *link_to(dictionary, key_at(dictionary, last)) = gap;
}

void dictionary_clear(struct dictionary *dictionary) {
    if (!dictionary->capacity)
        return;
    const size_t count = dictionary->count;
    drop_strings(dictionary->key_dtype, dictionary->keys, count * dictionary->key_dtype->width);
    drop_strings(dictionary->value_dtype, dictionary->values, count * dictionary->value_bytes);
    heap_give(dictionary->heap, dictionary->chains, dictionary->capacity * entry_bytes(dictionary));
    dictionary->count = dictionary->capacity = 0;
    dictionary->chains = NULL;
}
