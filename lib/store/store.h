/* Where a dump's bytes lie. Readers see only a list of members, and read ranges of them. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/bytes.h"
#include "store/path.h"

/* Folder 0 is the top, with an empty path; every other comes after its parent. */
struct folder {
    const char *path; /* from the top */
    const char *name;
    uint32_t parent;
    int failure; /* the errno that kept it from being listed */
};

struct member {
    const char *name;
    uint32_t folder;
};

struct store;

/* All but `free` may be called from several threads at once. */
struct store_ops {
    bool (*open)(const struct store *store, uint32_t member, int *handle, struct error *error);
    /* `*got` is short of `span.size` only at the end of the member. */
    bool (*read)(const struct store *store, int handle, struct span span, uint8_t *buffer,
                 size_t *got, struct error *error);
    bool (*size)(const struct store *store, int handle, uint64_t *size, struct error *error);
    void (*close)(const struct store *store, int handle); /* may be NULL */
    void (*free)(struct store *store);
    /* Shrinks a span that holds `needed` to what costs no more to read. May be NULL. */
    void (*narrow)(const struct store *store, int handle, struct span needed, struct span *span);
};

/* What is wrong with an archive as a whole. */
struct store_note {
    enum note_level { NOTE_DAMAGE, NOTE_WARNING, NOTE_NEWER } level;
    enum fault fault;
    const char *text;
};

struct store {
    const struct store_ops *ops;
    const char *prefix;     /* what goes before a path from the top, in messages */
    const char *named_file; /* the member of the top folder that the user named, if any */
    ARRAY(struct folder) folders;
    ARRAY(struct member) members;
    ARRAY(struct store_note) notes;
    ARRAY(uint32_t) broken_links; /* members; what they lead to is not here, and may be a folder */
    bool is_archive;
    struct pack *pack;                             /* if it is one, with its index */
    atomic_int *passing_failure, room_for_failure; /* an errno, which reads of a const store set */
    struct arena arena;
};

static inline void store_close(const struct store *store, int handle) {
    if (store->ops->close)
        store->ops->close(store, handle);
}

/* A reader that reads ahead calls this first. */
static inline void store_narrow(const struct store *store, int handle, struct span needed,
                                struct span *span) {
    if (store->ops->narrow)
        store->ops->narrow(store, handle, needed, span);
}

/* A folder with everything below it, or a file with the files beside it. */
struct store *store_open_path(const char *path, struct error *error);

/* One file, as member 0. */
struct store *store_open_file(const char *path, struct error *error);

/* An empty member 0, held in memory. It can be appended to until it is first read. */
struct store *store_in_memory(const char *name, struct error *error);
bool store_append(struct store *store, const void *bytes, size_t size, struct error *error);
uint64_t store_appended(const struct store *store);

/*
 * Readers pass over a failed look at a file, as they will meet the fault again when they read it.
 * Not so with one that passes, like a network's. This fails, once, if there has been any such.
 */
bool store_check_reads(const struct store *store, struct error *error);

/* Notes such a failure for that, if errno tells of one. Always false. */
bool store_fail(const struct store *store, const struct error *error);

void store_free(struct store *store);

/* Whether a path from the top is of what macOS adds to folders and zips: ._NAME, or __MACOSX. */
bool is_litter_path(const char *path);
bool store_is_litter(const struct store *store, uint32_t member);

/* The member that the user named. False if the store is of a whole folder. */
bool store_named_member(const struct store *store, uint32_t *member);

static inline struct split_path store_split_path(const struct store *store, uint32_t member) {
    const struct member *named = &store->members.items[member];
    return (struct split_path){store->folders.items[named->folder].path, named->name};
}

/* The path of `name` in a folder, for messages. */
char *store_path_in(const struct store *store, uint32_t folder, const char *name,
                    struct arena *arena, struct error *error);
char *store_member_path(const struct store *store, uint32_t member, struct arena *arena,
                        struct error *error);

/* For implementations: `size` is that of a struct that begins with the store. */
struct store *store_new(const struct store_ops *ops, size_t size, struct error *error);
bool store_add_folder(struct store *store, uint32_t parent, const char *name, struct error *error);
bool store_add_member(struct store *store, uint32_t folder, const char *name, struct error *error);
/* With no copy of the name. */
bool store_add_lasting_member(struct store *store, uint32_t folder, const char *name,
                              struct error *error);
bool store_add_note(struct store *store, enum note_level level, enum fault fault,
                    struct error *error, const char *format, ...) PRINTF_LIKE(5, 6);
