/* A store that is a folder on disk. */
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

struct folder_store {
    struct store store;
    int top;
};

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    char path[PATH_MAX];
    if (!*path_join(path, store_split_path(store, member))) {
        errno = ENAMETOOLONG;
        return file_fail(error);
    }
    /* O_NONBLOCK: a file replaced by a FIFO must not hang the reader. */
    *handle =
        openat(((const struct folder_store *)store)->top, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *handle >= 0 || file_fail(error) || store_fail(store, error);
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    return file_read_some(handle, span, buffer, got, error) || store_fail(store, error);
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    struct stat status;
    if (fstat(handle, &status) != 0)
        return file_fail(error) || store_fail(store, error);
    *size = (uint64_t)status.st_size;
    return true;
}

static void close_member(const struct store *store, int handle) {
    (void)store;
    close(handle);
}

static void close_top(struct store *store) {
    const int top = ((struct folder_store *)store)->top;
    if (top >= 0)
        close(top);
}

struct listing {
    struct folder_store *disk;
    bool recursive;
    struct map visited;         /* by device and inode, so that links neither loop nor repeat */
    ARRAY(struct member) links; /* to folders; followed last, so a folder keeps its real name */
    ARRAY(struct member) found; /* the folders in the one being listed */
    struct arena arena;
    struct error *error;
};

unsigned folder_entry_type(DIR *entries, const struct dirent *entry) {
    unsigned type = entry->d_type;
    struct stat status;
    if (type == DT_LNK || type == DT_UNKNOWN)
        type = fstatat(dirfd(entries), entry->d_name, &status, 0) ? DT_LNK : IFTODT(status.st_mode);
    return type == DT_DIR && (text_is(entry->d_name, ".") || text_is(entry->d_name, ".."))
               ? DT_UNKNOWN
               : type;
}

static bool add_entry(struct listing *listing, uint32_t folder, DIR *entries,
                      const struct dirent *entry) {
    const unsigned type = folder_entry_type(entries, entry);
    struct store *store = &listing->disk->store;
    if (type == DT_LNK &&
        !ARRAY_PUSH(store->broken_links, (uint32_t)store->members.count, listing->error))
        return false;
    if (is_member_type(type))
        return store_add_member(store, folder, entry->d_name, listing->error);
    if (type != DT_DIR || !listing->recursive)
        return true;
    const struct member child = {arena_string(&listing->arena, entry->d_name, listing->error),
                                 folder};
    if (!child.name)
        return false;
    return entry->d_type == DT_LNK ? ARRAY_PUSH(listing->links, child, listing->error)
                                   : ARRAY_PUSH(listing->found, child, listing->error);
}

static int by_folder_and_name(const void *left, const void *right) {
    const struct member *a = left, *b = right;
    return a->folder != b->folder ? COMPARE(a->folder, b->folder) : strcmp(a->name, b->name);
}

static bool add_folders(struct listing *listing, struct member *children, size_t *count) {
    if (*count)
        qsort(children, *count, sizeof *children, by_folder_and_name);
    for (size_t i = 0; i < *count; i++) {
        if (!store_add_folder(&listing->disk->store, children[i].folder, children[i].name,
                              listing->error))
            return false;
    }
    *count = 0;
    return true;
}

static bool list_entries(struct listing *listing, uint32_t folder, DIR *entries) {
    int *failure = &listing->disk->store.folders.items[folder].failure;
    struct stat status;
    if (fstat(dirfd(entries), &status) != 0) {
        *failure = errno;
        return true;
    }
    const uint64_t identity[] = {status.st_dev, status.st_ino};
    if (map_get(&listing->visited, identity, sizeof identity))
        return true;
    char *key = arena_copy(&listing->arena, identity, sizeof identity, listing->error);
    if (!key || !map_put(&listing->visited, key, sizeof identity, key, listing->error))
        return false;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            break;
        if (!add_entry(listing, folder, entries, entry))
            return false;
    }
    *failure = errno;
    return add_folders(listing, listing->found.items, &listing->found.count);
}

DIR *folder_open_entries(const struct store *store, uint32_t folder) {
    const int handle = openat(((const struct folder_store *)store)->top,
                              folder ? store->folders.items[folder].path : ".",
                              O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = handle < 0 ? NULL : fdopendir(handle);
    if (!entries && handle >= 0)
        close(handle);
    return entries;
}

static bool list_folder(struct listing *listing, uint32_t folder) {
    DIR *entries = folder_open_entries(&listing->disk->store, folder);
    if (!entries) {
        listing->disk->store.folders.items[folder].failure = errno;
        return errno != ENOMEM || out_of_memory(listing->error);
    }
    const bool ok = list_entries(listing, folder, entries);
    closedir(entries);
    return ok;
}

static bool list(struct folder_store *disk, struct error *error) {
    struct listing listing = {.disk = disk, .recursive = !disk->store.named_file, .error = error};
    bool ok = true;
    for (uint32_t folder = 0; ok && folder < disk->store.folders.count; folder++) {
        ok = list_folder(&listing, folder);
        if (ok && folder + 1 == disk->store.folders.count)
            ok = add_folders(&listing, listing.links.items, &listing.links.count);
    }
    map_release(&listing.visited);
    free(listing.links.items);
    free(listing.found.items);
    arena_release(&listing.arena);
    errno = disk->store.folders.items[0].failure;
    return ok && (errno == 0 || file_fail(error));
}

static const char *prefix_of(struct store *store, const char *folder, struct error *error) {
    return arena_format(&store->arena, error, "%s%s", folder,
                        !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/");
}

static bool open_top(struct folder_store *disk, const char *path, struct error *error) {
    struct store *store = &disk->store;
    struct stat status;
    if (stat(path, &status) != 0)
        return file_fail(error);
    if (S_ISDIR(status.st_mode)) {
        store->prefix = prefix_of(store, path, error);
    } else if (S_ISREG(status.st_mode)) {
        const char *slash = strrchr(path, '/');
        const char *name = slash ? slash + 1 : path;
        store->prefix = arena_copy(&store->arena, path, (size_t)(name - path), error);
        store->named_file = arena_string(&store->arena, name, error);
        if (!store->named_file)
            return false;
    } else {
        return FAIL(error, FAULT_UNREADABLE, "neither a folder nor a regular file");
    }
    if (!store->prefix)
        return false;
    disk->top = open(*store->prefix ? store->prefix : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return disk->top >= 0 || file_fail(error);
}

static bool add_named_file(struct folder_store *disk, struct error *error) {
    if (!disk->store.named_file)
        return FAIL(error, FAULT_UNREADABLE, "%s", strerror(EISDIR));
    return store_add_member(&disk->store, 0, disk->store.named_file, error);
}

static struct folder_store *new_store(struct error *error) {
    static const struct store_ops ops = {open_member,  read_member, measure_member,
                                         close_member, close_top,   NULL};
    struct folder_store *disk = (struct folder_store *)store_new(&ops, sizeof *disk, error);
    if (disk)
        disk->top = -1;
    return disk;
}

static struct store *open_store(const char *path,
                                bool (*add_members)(struct folder_store *, struct error *),
                                struct error *error) {
    struct folder_store *disk = new_store(error);
    if (!disk)
        return NULL;
    if (open_top(disk, path, error) && add_members(disk, error))
        return &disk->store;
    error_prefix(error, path);
    store_free(&disk->store);
    return NULL;
}

struct store *store_open_path(const char *path, struct error *error) {
    return open_store(path, list, error);
}

struct store *store_open_file(const char *path, struct error *error) {
    return open_store(path, add_named_file, error);
}

struct store *folder_store_new(const char *path, struct error *error) {
    struct store *store = (struct store *)new_store(error);
    if (store && (store->prefix = prefix_of(store, path, error)))
        return store;
    store_free(store);
    return NULL;
}

int folder_store_reopen(struct store *store) {
    const int top = open(store->prefix, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top >= 0) {
        close_top(store);
        ((struct folder_store *)store)->top = top;
    }
    return top;
}
