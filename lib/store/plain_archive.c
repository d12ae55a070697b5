#include "store/plain_archive.h"

#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "store/spool.h"
#include "store/tree.h"
#include "store/walk.h"

enum { COPY_SIZE = 128 << 10 };

struct archived_file {
    const char *path;
    struct span span;
    bool is_in_place;
    bool is_link_out; /* a symbolic link to what the archive cannot hold */
    enum fault fault;
    const char *flaw; /* why it cannot be read; or NULL */
};

struct plain_archive {
    struct store store;
    int file;
    struct store *spool;
    ARRAY(struct archived_file *) files; /* by member */
};

struct lister {
    struct plain_archive *archive;
    struct walk walk;
    struct map by_path;
    const char *top; /* the shallowest folder that has an entry; NULL if none has */
    uint8_t buffer[COPY_SIZE];
};

static bool open_member(const struct store *store, uint32_t member, int *handle,
                        struct error *error) {
    const struct archived_file *file = ((const struct plain_archive *)store)->files.items[member];
    *handle = (int)member;
    return !file->flaw || FAIL(error, file->fault, "%s", file->flaw);
}

static bool read_member(const struct store *store, int handle, struct span span, uint8_t *buffer,
                        size_t *got, struct error *error) {
    const struct plain_archive *archive = (const struct plain_archive *)store;
    const struct archived_file *file = archive->files.items[handle];
    const uint64_t start = MIN(span.offset, file->span.size);
    const struct span place = {file->span.offset + start, MIN(span.size, file->span.size - start)};
    *got = place.size;
    return (file->is_in_place ? file_read(archive->file, place, buffer, error)
                              : spool_read(archive->spool, place, buffer, error)) ||
           store_fail(store, error);
}

static bool measure_member(const struct store *store, int handle, uint64_t *size,
                           struct error *error) {
    (void)error;
    *size = ((const struct plain_archive *)store)->files.items[handle]->span.size;
    return true;
}

static void free_archive(struct store *store) {
    struct plain_archive *archive = (struct plain_archive *)store;
    close(archive->file);
    store_free(archive->spool);
    free(archive->files.items);
}

static bool spoil(struct lister *lister, struct archived_file *file, struct error *error) {
    if (error->fault == FAULT_FATAL)
        return false;
    file->fault = error->fault;
    file->flaw = arena_string(&lister->archive->store.arena, error->text, error);
    return file->flaw != NULL;
}

/* A torn file keeps what came before the cut, since a tfdbg2 file's records are of use. */
static bool take_bytes(struct lister *lister, const struct walked_entry *entry,
                       struct archived_file *file, struct error *error) {
    struct store *spool = lister->archive->spool;
    const uint64_t file_size = lister->walk.file_size;
    file->is_in_place = entry->is_in_place;
    if (entry->is_in_place) {
        file->span = (struct span){entry->offset, MIN(entry->size, file_size - entry->offset)};
        return true;
    }
    file->span = (struct span){spool_size(spool), 0};
    for (size_t got = 1; got; file->span.size += got) {
        if (!walk_read(&lister->walk, lister->buffer, COPY_SIZE, &got, error))
            return !lister->walk.is_stopped && spoil(lister, file, error);
        if (!spool_append(spool, lister->buffer, got, error)) {
            error->fault = FAULT_FATAL;
            return false;
        }
    }
    return true;
}

/* Some zip writers part folders with backslashes. */
static char *tidied(struct lister *lister, const char *path, struct error *error) {
    char *copy = arena_string(&lister->archive->store.arena, path, error);
    for (char *at = copy; copy && !strchr(path, '/') && (at = strchr(at, '\\'));)
        *at = '/';
    if (copy)
        tidy_path(copy);
    while (copy && starts_with(copy, "../"))
        copy += strlen("../");
    return copy;
}

/* A later entry of the same name replaces the earlier, as it would on disk. */
static struct archived_file *file_named(struct lister *lister, const char *path,
                                        struct error *error) {
    struct plain_archive *archive = lister->archive;
    struct archived_file *file = map_get_text(&lister->by_path, path);
    if (!file) {
        file = ARENA_NEW(&archive->store.arena, struct archived_file, error);
        if (!file || !ARRAY_PUSH(archive->files, file, error) ||
            !map_put_text(&lister->by_path, path, file, error))
            return NULL;
    }
    *file = (struct archived_file){.path = path};
    return file;
}

static bool leads_out(const struct lister *lister, const char *path, const char *target) {
    const size_t top_size = lister->top ? strlen(lister->top) : 0;
    const char *below = path + (top_size && starts_with(path, lister->top) ? top_size : 0);
    for (; starts_with(target, "../"); target += strlen("../")) {
        below = *below ? strchr(below + 1, '/') : NULL;
        if (!below)
            return true;
    }
    return *target == '/';
}

static bool take_entry(struct lister *lister, const struct walked_entry *entry,
                       struct error *error) {
    const char *path = tidied(lister, entry->path, error);
    const char *link = path && entry->link ? tidied(lister, entry->link, error) : "";
    if (!path || !link)
        return false;
    if (starts_with(path, "__MACOSX"))
        return true;
    if (entry->type == TYPE_FOLDER || ends_with(entry->path, "\\")) {
        lister->top = !lister->top || strlen(path) < strlen(lister->top) ? path : lister->top;
        return true;
    }
    if (!is_plain_path(path))
        return store_add_note(&lister->archive->store, NOTE_DAMAGE, FAULT_MALFORMED, error,
                              "'%.1000s' is no usable name", entry->path);
    const struct archived_file *target = map_get_text(&lister->by_path, link);
    struct archived_file *file = file_named(lister, path, error);
    if (!file || entry->type == TYPE_FILE)
        return file && take_bytes(lister, entry, file, error);
    if (target && target != file) {
        *file = *target;
        file->path = path;
        return true;
    }
    file->is_link_out = entry->symlink && leads_out(lister, path, entry->symlink);
    error_set(error, FAULT_UNREADABLE, "it is a link or a device; archive with tar -h");
    return spoil(lister, file, error);
}

static bool take_entries(struct lister *lister, struct error *error) {
    struct walked_entry entry;
    while (walk_next(&lister->walk, &entry, error) &&
           (!entry.path || take_entry(lister, &entry, error))) {
        if (!entry.path)
            return true;
    }
    walk_explain_stop(&lister->walk, error);
    const struct error stop = *error;
    return stop.fault != FAULT_FATAL &&
           store_add_note(&lister->archive->store, NOTE_DAMAGE, stop.fault, error, "%s", stop.text);
}

/* Of a file that is not litter; empty if there is none. */
static const char *first_path(const struct plain_archive *archive) {
    for (size_t i = 0; i < archive->files.count; i++) {
        if (!is_litter_path(archive->files.items[i]->path))
            return archive->files.items[i]->path;
    }
    return "";
}

/*
 * The size of the "TOP/" that all paths start with. It is the folder that was archived, if that
 * has an entry; else the first part, unless that is itself a part of a dump.
 */
static size_t measure_top(const struct lister *lister) {
    const struct plain_archive *archive = lister->archive;
    const char *top = lister->top ? lister->top : first_path(archive);
    if (!*top || lister->walk.is_pack)
        return 0;
    size_t size = lister->top ? strlen(top) : strcspn(top, "/");
    const char *slash = memrchr(top, '/', size), *name = slash ? slash + 1 : top;
    if (starts_with(name, "_tfdbg_") || starts_with(name, "run_")) {
        if (!slash)
            return 0;
        size = (size_t)(slash - top);
    }
    for (size_t i = 0; i < archive->files.count; i++) {
        const char *path = archive->files.items[i]->path;
        if ((strncmp(path, top, size) != 0 || path[size] != '/') && !is_litter_path(path))
            return 0;
    }
    return size + 1;
}

static bool add_members(struct lister *lister, const char *path, struct error *error) {
    struct plain_archive *archive = lister->archive;
    struct store *store = &archive->store;
    const size_t top_size = measure_top(lister);
    struct split_path *paths = calloc(archive->files.count + 1, sizeof *paths);
    struct map folders = {0};
    const char *top = "";
    size_t count = 0;
    bool ok = paths || out_of_memory(error);
    for (size_t i = 0; ok && i < archive->files.count; i++) {
        struct archived_file *file = archive->files.items[i];
        if (top_size && is_litter_path(file->path) &&
            (strlen(file->path) <= top_size || file->path[top_size - 1] != '/'))
            continue;
        top = is_litter_path(file->path) ? top : file->path;
        ok = path_split(file->path + top_size, &paths[count], &folders, &store->arena, error) &&
             (!file->is_link_out || ARRAY_PUSH(store->broken_links, (uint32_t)count, error));
        archive->files.items[count++] = file;
    }
    archive->files.count = count;
    store->prefix = arena_format(&store->arena, error, "%s/%.*s", path, (int)top_size, top);
    ok = ok && store->prefix && store_add_tree(store, paths, count, NULL, 0, error);
    if (ok && !lister->top)
        store_name_only_file(store);
    map_release(&folders);
    free(paths);
    return ok;
}

static bool note_index(struct lister *lister, enum pack_finding finding,
                       const struct error *index_fault, struct error *error) {
    struct store *store = &lister->archive->store;
    const bool is_partial = lister->walk.is_pack && map_get_text(&lister->by_path, PARTIAL_MARK);
    if (finding == PACK_ABSENT && !is_partial && !walk_found_stray_index(&lister->walk))
        return true;
    const bool is_unread = finding == PACK_DAMAGED && index_fault->fault == FAULT_UNREADABLE;
    const enum note_level level = finding == PACK_NEWER ? NOTE_NEWER
                                  : is_unread           ? NOTE_DAMAGE
                                                        : NOTE_WARNING;
    return store_add_note(store, level, is_unread ? FAULT_UNREADABLE : FAULT_CHECKSUM, error,
                          "%s; it is read as a plain archive%s",
                          finding == PACK_ABSENT ? "its index is lost" : index_fault->text,
                          is_partial ? ", so the refs and steps of this part are counted anew"
                                     : "");
}

struct store *store_of_plain_archive(int file, const char *path, enum pack_finding finding,
                                     const struct error *index_fault, struct error *error) {
    static const struct store_ops ops = {
        .open = open_member, .read = read_member, .size = measure_member, .free = free_archive};
    struct plain_archive *archive = (struct plain_archive *)store_new(&ops, sizeof *archive, error);
    if (!archive) {
        close(file);
        return NULL;
    }
    archive->file = file;
    archive->spool = spool_new(error);
    struct lister *lister = calloc(1, sizeof *lister);
    bool ok = archive->spool && (lister || out_of_memory(error));
    if (ok) {
        lister->archive = archive;
        ok = walk_open(&lister->walk, file, 0, error) && take_entries(lister, error) &&
             spool_finish(archive->spool, error) && add_members(lister, path, error) &&
             note_index(lister, finding, index_fault, error);
        walk_close(&lister->walk);
        map_release(&lister->by_path);
    }
    free(lister);
    if (ok)
        return &archive->store;
    store_free(&archive->store);
    return NULL;
}
