#include "store/lookout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "store/folder.h"
#include "store/notices.h"

enum {
    /* Of the places in a look: about this many changed last, and this many have their turn. */
    RECENT_PLACES = 512,
    SWEPT_PLACES = 512,
    /* A group that was seen to change stays recent this long, however many others do. */
    LINGER_MS = 5000,
    /* A file system's clock ticks at least this often; the second is for one of whole seconds. */
    FINE_TICK_MS = 20,
    COARSE_TICK_MS = 2100,
    LARGE_FOLDER = 2048,
    /* Notices leave out what another host writes, so they put a listing off only by 1 ms for so
       many names. */
    NAMES_PER_MS = 10,
};

struct stamp {
    struct identity {
        uint64_t device, inode;
    } identity;
    int64_t seconds, nanoseconds; /* of the last change */
    uint64_t size;
};

/* A folder, or a file whose size is tracked. */
struct place {
    const char *path;
    struct group *group;
    struct place *next; /* in its group */
    uint64_t look;      /* the last that took it in */
    struct stamp stamp;
    uint64_t *size; /* NULL for a folder; the rest is for those */
    uint32_t folder;
    int64_t stamped_ms; /* when the stamp was first seen */
    int64_t listed_ms;
    uint64_t noticed_in; /* the last look that had a notice of it */
    bool trusts_notices; /* they told of its last change */
    bool is_inner, is_unsettled, is_alias;
    struct map names;
};

struct group {
    struct group *outer;
    struct place *first;
    size_t count;
    double changed; /* by the file system's clock */
    int64_t lingers_until_ms;
    bool is_recent;
};

struct places {
    ARRAY(struct place *) list;
};

struct lookout {
    struct store *store;
    bool (*is_inner)(const char *name);
    int top;
    uint64_t look;
    int64_t now_ms;
    struct places all, folders;
    struct places due;       /* in this look */
    struct places links;     /* to folders; followed last, so a folder keeps its real name */
    struct places unsettled; /* to be listed again, even if their stamps stay */
    ARRAY(struct group *) recent;
    size_t swept;
    struct map by_identity;
    struct notices notices;
    ARRAY(struct place *) subscribed; /* by the number on their notices */
    bool doubts_notices;              /* in this look */
    struct arena arena;
};

static struct place *add_place(struct lookout *lookout, const char *path, struct group *group,
                               struct error *error) {
    struct place *place = path && group ? ARENA_NEW(&lookout->arena, struct place, error) : NULL;
    if (!place || !ARRAY_PUSH(lookout->all.list, place, error))
        return NULL;
    *place = (struct place){.path = path, .group = group, .next = group->first};
    group->first = place;
    group->count++;
    return place;
}

/* For the store's newest folder. */
static struct place *add_folder(struct lookout *lookout, const struct place *parent,
                                struct error *error) {
    const uint32_t number = (uint32_t)lookout->store->folders.count - 1;
    const struct folder *folder = &lookout->store->folders.items[number];
    const bool is_inner = parent && (parent->is_inner || lookout->is_inner(folder->name));
    struct group *group =
        is_inner ? parent->group : ARENA_NEW(&lookout->arena, struct group, error);
    struct place *place = add_place(lookout, parent ? folder->path : ".", group, error);
    if (!place || !ARRAY_PUSH(lookout->folders.list, place, error))
        return NULL;
    if (parent && !is_inner)
        group->outer = parent->group;
    place->folder = number;
    place->is_inner = is_inner;
    return place;
}

/* Without the flag, NFS would answer from a cache that is up to a minute old. */
static bool take_stamp(const struct lookout *lookout, const char *path, struct stamp *stamp) {
    struct statx status;
    if (statx(lookout->top, path, AT_STATX_FORCE_SYNC, STATX_INO | STATX_CTIME | STATX_SIZE,
              &status) != 0)
        return false;
    *stamp = (struct stamp){
        {(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino},
        status.stx_ctime.tv_sec,
        status.stx_ctime.tv_nsec,
        status.stx_size};
    return true;
}

static bool note_change(struct lookout *lookout, const struct place *place, struct error *error) {
    const double changed = (double)place->stamp.seconds + 1e-9 * (double)place->stamp.nanoseconds;
    for (struct group *group = place->group; group; group = group->outer) {
        if (!group->is_recent && !ARRAY_PUSH(lookout->recent, group, error))
            return false;
        group->is_recent = true;
        group->changed = MAX(group->changed, changed);
        if (lookout->look > 1)
            group->lingers_until_ms = lookout->now_ms + LINGER_MS;
    }
    return true;
}

static bool note_failure(struct lookout *lookout, const struct place *place, struct error *error) {
    struct folder *folder = &lookout->store->folders.items[place->folder];
    if (errno == ENOENT || errno == ESTALE || errno == ENOTDIR || folder->failure)
        return true;
    folder->failure = errno;
    return place->folder ? store_add_note(lookout->store, NOTE_DAMAGE, FAULT_UNREADABLE, error,
                                          "%s: %s", place->path, strerror(errno))
                         : file_fail(error);
}

/* Links must neither loop nor repeat. A removed folder's inode soon goes to another. */
static bool claim_identity(struct lookout *lookout, struct place *place, struct error *error) {
    const struct identity *identity = &place->stamp.identity;
    const struct place *owner = map_get(&lookout->by_identity, identity, sizeof *identity);
    struct stamp stamp;
    place->is_alias = owner && owner != place && take_stamp(lookout, owner->path, &stamp) &&
                      memcmp(&stamp.identity, identity, sizeof *identity) == 0;
    if (place->is_alias || owner == place)
        return true;
    const char *key = arena_copy(&lookout->arena, identity, sizeof *identity, error);
    return key && map_put(&lookout->by_identity, key, sizeof *identity, place, error);
}

static bool add_entry(struct lookout *lookout, struct place *place, const char *name, unsigned type,
                      bool is_link, struct error *error) {
    struct store *store = lookout->store;
    if (is_member_type(type))
        return store_add_member(store, place->folder, name, error) &&
               map_put_text(&place->names, store->members.items[store->members.count - 1].name,
                            place, error);
    if (type != DT_DIR)
        return true;
    if (!store_add_folder(store, place->folder, name, error))
        return false;
    struct place *child = add_folder(lookout, place, error);
    struct places *queue = is_link ? &lookout->links : &lookout->due;
    return child && ARRAY_PUSH(queue->list, child, error) &&
           map_put_text(&place->names, store->folders.items[child->folder].name, place, error);
}

static bool subscribe(struct lookout *lookout, struct place *place, struct error *error) {
    char path[PATH_MAX];
    const int size = snprintf(path, sizeof path, "%s%s", lookout->store->prefix, place->path);
    const int number = size < PATH_MAX ? notices_subscribe(&lookout->notices, path) : -1;
    if (number < 0)
        return true;
    if (!ARRAY_COVER(lookout->subscribed, number, error))
        return false;
    lookout->subscribed.items[number] = place;
    return true;
}

static bool take_notice(struct lookout *lookout, struct place *place, const char *name,
                        struct error *error) {
    char path[PATH_MAX];
    struct stat status;
    if (place->noticed_in != lookout->look && !ARRAY_PUSH(lookout->due.list, place, error))
        return false;
    place->noticed_in = lookout->look;
    if (map_get_text(&place->names, name))
        return true;
    if (snprintf(path, sizeof path, "%s/%s", place->path, name) < PATH_MAX &&
        fstatat(lookout->top, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISLNK(status.st_mode))
        return add_entry(lookout, place, name, IFTODT(status.st_mode), false, error);
    lookout->doubts_notices = true;
    return true;
}

static bool take_notices(struct lookout *lookout, struct error *error) {
    const char *name;
    for (int number; notices_next(&lookout->notices, &number, &name);) {
        struct place *place = *name && (size_t)number < lookout->subscribed.capacity
                                  ? lookout->subscribed.items[number]
                                  : NULL;
        lookout->doubts_notices |= !place;
        if (place && !take_notice(lookout, place, name, error))
            return false;
    }
    return true;
}

static bool can_put_off_listing(const struct lookout *lookout, const struct place *place) {
    return place->trusts_notices && !lookout->doubts_notices &&
           lookout->now_ms - place->listed_ms < (int64_t)(place->names.count / NAMES_PER_MS);
}

static bool list(struct lookout *lookout, struct place *place, struct error *error) {
    if (place->names.count >= LARGE_FOLDER && !subscribe(lookout, place, error))
        return false;
    place->listed_ms = lookout->now_ms;
    DIR *entries = folder_open_entries(lookout->store, place->folder);
    if (!entries)
        return note_failure(lookout, place, error);
    bool ok = true;
    for (const struct dirent *entry; ok && (errno = 0, entry = readdir(entries));)
        ok = map_get_text(&place->names, entry->d_name) ||
             add_entry(lookout, place, entry->d_name, folder_entry_type(entries, entry),
                       entry->d_type == DT_LNK, error);
    ok = ok && (!errno || note_failure(lookout, place, error));
    closedir(entries);
    return ok;
}

static bool visit(struct lookout *lookout, struct place *place, struct error *error) {
    if (place->look == lookout->look)
        return true;
    place->look = lookout->look;
    struct stamp stamp;
    if (!take_stamp(lookout, place->path, &stamp))
        return place->size || note_failure(lookout, place, error);
    const bool has_changed = memcmp(&stamp, &place->stamp, sizeof stamp) != 0;
    place->stamp = stamp;
    if (has_changed && !note_change(lookout, place, error))
        return false;
    if (place->size) {
        *place->size = stamp.size;
        return true;
    }
    if (has_changed && !claim_identity(lookout, place, error))
        return false;
    if (place->is_alias || !(has_changed || place->is_unsettled))
        return true;
    const int64_t now_ms = steady_ns() / 1000000;
    if (has_changed) {
        place->stamped_ms = now_ms;
        place->trusts_notices = place->noticed_in == lookout->look;
    }
    const bool is_put_off = can_put_off_listing(lookout, place);
    /* After a listing in the tick of the last change, more may come under the same stamp. */
    place->is_unsettled = is_put_off || now_ms - place->stamped_ms <
                                            (stamp.nanoseconds ? FINE_TICK_MS : COARSE_TICK_MS);
    return (!place->is_unsettled || ARRAY_PUSH(lookout->unsettled.list, place, error)) &&
           (is_put_off || list(lookout, place, error));
}

static bool move_places(struct places *from, struct places *to, struct error *error) {
    for (size_t i = 0; i < from->list.count; i++) {
        if (!ARRAY_PUSH(to->list, from->list.items[i], error))
            return false;
    }
    from->list.count = 0;
    return true;
}

static int latest_first(const void *left, const void *right) {
    return COMPARE((*(struct group *const *)right)->changed,
                   (*(struct group *const *)left)->changed);
}

static bool choose_recent(struct lookout *lookout, struct error *error) {
    ARRAY_SORT(lookout->recent, latest_first);
    size_t kept = 0, places = 0;
    for (size_t i = 0; i < lookout->recent.count; i++) {
        struct group *group = lookout->recent.items[i];
        group->is_recent = places < RECENT_PLACES || lookout->now_ms < group->lingers_until_ms;
        if (!group->is_recent)
            continue;
        lookout->recent.items[kept++] = group;
        places += group->count;
        for (struct place *place = group->first; place; place = place->next) {
            if (!ARRAY_PUSH(lookout->due.list, place, error))
                return false;
        }
    }
    lookout->recent.count = kept;
    return true;
}

static bool choose_places(struct lookout *lookout, bool everywhere, struct error *error) {
    const size_t count = lookout->all.list.count;
    lookout->due.list.count = 0;
    bool ok = ARRAY_PUSH(lookout->due.list, lookout->all.list.items[0], error) &&
              move_places(&lookout->unsettled, &lookout->due, error) &&
              choose_recent(lookout, error);
    for (size_t i = 0; ok && i < count && (everywhere || i < SWEPT_PLACES); i++) {
        lookout->swept = (lookout->swept + 1) % count;
        ok = ARRAY_PUSH(lookout->due.list, lookout->all.list.items[lookout->swept], error);
    }
    return ok;
}

bool lookout_look(struct lookout *lookout, bool everywhere, struct error *error) {
    lookout->top = folder_store_reopen(lookout->store);
    if (lookout->top < 0)
        return errno == ENOTDIR ? FAIL(error, FAULT_FATAL, "only a folder can be followed")
                                : file_fail(error);
    lookout->look++;
    lookout->now_ms = steady_ns() / 1000000;
    lookout->doubts_notices = everywhere;
    bool ok = choose_places(lookout, everywhere, error) && take_notices(lookout, error);
    for (size_t i = 0; ok && i < lookout->due.list.count; i++) {
        ok = visit(lookout, lookout->due.list.items[i], error);
        if (ok && i + 1 == lookout->due.list.count)
            ok = move_places(&lookout->links, &lookout->due, error);
    }
    return ok;
}

bool lookout_track_size(struct lookout *lookout, uint32_t member, uint64_t *size,
                        struct error *error) {
    const struct member *file = &lookout->store->members.items[member];
    const struct place *folder = lookout->folders.list.items[file->folder];
    const char *path = arena_format(&lookout->arena, error, "%s/%s", folder->path, file->name);
    struct place *place = add_place(lookout, path, folder->group, error);
    if (!place)
        return false;
    place->size = size;
    return visit(lookout, place, error);
}

struct lookout *lookout_new(const char *path, bool (*is_inner)(const char *name),
                            struct store **store, struct error *error) {
    struct lookout *lookout = calloc(1, sizeof *lookout);
    if (!lookout) {
        out_of_memory(error);
        return NULL;
    }
    lookout->is_inner = is_inner;
    *store = lookout->store = folder_store_new(path, error);
    if (*store && add_folder(lookout, NULL, error))
        return lookout;
    lookout_free(lookout);
    store_free(*store);
    return NULL;
}

void lookout_free(struct lookout *lookout) {
    if (!lookout)
        return;
    for (size_t i = 0; i < lookout->folders.list.count; i++)
        map_release(&lookout->folders.list.items[i]->names);
    free(lookout->all.list.items);
    free(lookout->folders.list.items);
    free(lookout->due.list.items);
    free(lookout->links.list.items);
    free(lookout->unsettled.list.items);
    free(lookout->recent.items);
    free(lookout->subscribed.items);
    notices_release(&lookout->notices);
    map_release(&lookout->by_identity);
    arena_release(&lookout->arena);
    free(lookout);
}
