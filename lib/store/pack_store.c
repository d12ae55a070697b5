#include "store/pack_store.h"

#include "store/tree.h"

struct cursor {
    const struct packed_file *file;
    struct decoded_frame *held;
    int next_free;
};

/* A handle is a place in this table, which the lock guards. */
struct cursors {
    pthread_mutex_t lock;
    ARRAY(struct cursor *) all;
    int first_free; /* or -1 */
};

struct pack_store {
    struct store store;
    struct cursors *cursors;
};

static struct cursor *cursor_of(const struct store *store, int handle) {
    struct cursors *cursors = ((const struct pack_store *)store)->cursors;
    pthread_mutex_lock(&cursors->lock);
    struct cursor *cursor = cursors->all.items[handle];
    pthread_mutex_unlock(&cursors->lock);
    return cursor;
}

static bool add_cursor(struct cursors *cursors, struct error *error) {
    struct cursor *cursor = malloc(sizeof *cursor);
    if (!cursor || !ARRAY_PUSH(cursors->all, cursor, error)) {
        free(cursor);
        return out_of_memory(error);
    }
    *cursor = (struct cursor){.next_free = -1};
    cursors->first_free = (int)cursors->all.count - 1;
    return true;
}

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    struct cursors *cursors = ((const struct pack_store *)store)->cursors;
    pthread_mutex_lock(&cursors->lock);
    const bool ok = cursors->first_free >= 0 || add_cursor(cursors, error);
    if (ok) {
        *handle = cursors->first_free;
        cursors->first_free = cursors->all.items[*handle]->next_free;
        cursors->all.items[*handle]->file = &store->pack->index.files.items[member];
    }
    pthread_mutex_unlock(&cursors->lock);
    return ok;
}

static void close_member(const struct store *store, int handle) {
    struct cursors *cursors = ((const struct pack_store *)store)->cursors;
    struct cursor *cursor = cursor_of(store, handle);
    frames_let_go(&store->pack->frames, &cursor->held);
    pthread_mutex_lock(&cursors->lock);
    cursor->next_free = cursors->first_free;
    cursors->first_free = handle;
    pthread_mutex_unlock(&cursors->lock);
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    struct cursor *cursor = cursor_of(store, handle);
    const uint64_t size = pack_file_size(store->pack, cursor->file);
    *got = span.size = span.offset < size ? MIN(span.size, size - span.offset) : 0;
    return pack_read(store->pack, &cursor->held, cursor->file, span, buffer, error) ||
           store_fail(store, error);
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    (void)error;
    *size = pack_file_size(store->pack, cursor_of(store, handle)->file);
    return true;
}

/* As much of the file around that place as is in one extent and one frame. */
static struct span piece_at(const struct pack *pack, const struct packed_file *file,
                            uint64_t offset) {
    const struct packed_extent extent = pack_extent_at(pack, file, offset);
    const struct span frame =
        frames_slot_at(&pack->frames, extent.address + offset - extent.start)->range;
    const uint64_t start = MAX(extent.address, frame.offset);
    const uint64_t end = MIN(extent.address + extent.size, frame.offset + frame.size);
    return (struct span){extent.start + (start - extent.address), end - start};
}

static void narrow(const struct store *store, int handle, struct span needed, struct span *span) {
    const struct packed_file *file = cursor_of(store, handle)->file;
    if (!needed.size || needed.offset + needed.size > pack_file_size(store->pack, file))
        return;
    const struct span last = piece_at(store->pack, file, needed.offset + needed.size - 1);
    const uint64_t start = MAX(span->offset, piece_at(store->pack, file, needed.offset).offset);
    *span = (struct span){start, MIN(span->offset + span->size, last.offset + last.size) - start};
}

static void free_store(struct store *store) {
    struct cursors *cursors = ((struct pack_store *)store)->cursors;
    for (size_t i = 0; cursors && i < cursors->all.count; i++)
        free(cursors->all.items[i]);
    if (cursors) {
        free(cursors->all.items);
        pthread_mutex_destroy(&cursors->lock);
    }
    pack_close(store->pack);
}

static bool fill_store(struct pack_store *packed, const char *path, struct error *error) {
    struct store *store = &packed->store;
    const struct pack_index *index = &store->pack->index;
    packed->cursors = ARENA_NEW(&store->arena, struct cursors, error);
    if (!packed->cursors)
        return false;
    pthread_mutex_init(&packed->cursors->lock, NULL);
    packed->cursors->first_free = -1;
    struct split_path *paths = calloc(index->files.count + 1, sizeof *paths);
    if (!paths)
        return out_of_memory(error);
    for (size_t i = 0; i < index->files.count; i++)
        paths[i] = index->files.items[i].path;
    store->prefix = arena_format(&store->arena, error, "%s/", path);
    const bool ok = store->prefix &&
                    store_add_tree(store, paths, index->files.count, index->empty_folders.items,
                                   index->empty_folders.count, error);
    if (ok && !(index->flags & PACK_IS_OF_FOLDER))
        store_name_only_file(store);
    free(paths);
    return ok;
}

struct store *store_of_pack(struct pack *pack, const char *path, struct error *error) {
    static const struct store_ops ops = {open_member,  read_member, measure_member,
                                         close_member, free_store,  narrow};
    struct pack_store *packed = (struct pack_store *)store_new(&ops, sizeof *packed, error);
    if (!packed) {
        pack_close(pack);
        return NULL;
    }
    packed->store.pack = pack;
    if (fill_store(packed, path, error))
        return &packed->store;
    store_free(&packed->store);
    return NULL;
}
