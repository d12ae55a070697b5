/* A store of one member that is held in memory. */
#include "store/store.h"

struct memory_store {
    struct store store;
    ARRAY(uint8_t) bytes;
};

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    (void)store, (void)member, (void)error;
    *handle = 0;
    return true;
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    (void)handle, (void)error;
    const struct memory_store *memory = (const struct memory_store *)store;
    *got =
        span.offset < memory->bytes.count ? MIN(span.size, memory->bytes.count - span.offset) : 0;
    if (*got)
        memcpy(buffer, memory->bytes.items + span.offset, *got);
    return true;
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    (void)handle, (void)error;
    *size = store_appended(store);
    return true;
}

static void free_bytes(struct store *store) {
    free(((struct memory_store *)store)->bytes.items);
}

struct store *store_in_memory(const char *name, struct error *error) {
    static const struct store_ops ops = {
        .open = open_member, .read = read_member, .size = measure_member, .free = free_bytes};
    struct store *store = store_new(&ops, sizeof(struct memory_store), error);
    if (store && store_add_member(store, 0, name, error))
        return store;
    store_free(store);
    return NULL;
}

bool store_append(struct store *store, const void *bytes, size_t size, struct error *error) {
    struct memory_store *memory = (struct memory_store *)store;
    if (!ARRAY_RESERVE(memory->bytes, memory->bytes.count + size + 1, error))
        return false;
    memcpy(memory->bytes.items + memory->bytes.count, bytes, size);
    memory->bytes.count += size;
    return true;
}

uint64_t store_appended(const struct store *store) {
    return ((const struct memory_store *)store)->bytes.count;
}
