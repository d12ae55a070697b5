#include "store/store.h"

#include <errno.h>

#include "base/file.h"
#include "base/text.h"

struct store *store_new(const struct store_ops *ops, size_t size, struct error *error) {
    struct store *store = calloc(1, size);
    if (!store) {
        out_of_memory(error);
        return NULL;
    }
    store->ops = ops;
    store->prefix = "";
    store->passing_failure = &store->room_for_failure;
    if (!ARRAY_PUSH(store->folders, ((struct folder){.path = "", .name = ""}), error)) {
        free(store);
        return NULL;
    }
    return store;
}

static bool has_room(size_t count, struct error *error) {
    return count < UINT32_MAX || FAIL(error, FAULT_FATAL, "more than %u files", UINT32_MAX);
}

bool store_add_folder(struct store *store, uint32_t parent, const char *name, struct error *error) {
    const char *path = arena_format(&store->arena, error, "%s%s%s",
                                    store->folders.items[parent].path, parent ? "/" : "", name);
    if (!path || !has_room(store->folders.count, error))
        return false;
    const struct folder folder = {
        .path = path, .name = path + strlen(path) - strlen(name), .parent = parent};
    return ARRAY_PUSH(store->folders, folder, error);
}

bool store_add_lasting_member(struct store *store, uint32_t folder, const char *name,
                              struct error *error) {
    return has_room(store->members.count, error) &&
           ARRAY_PUSH(store->members, ((struct member){name, folder}), error);
}

bool store_add_member(struct store *store, uint32_t folder, const char *name, struct error *error) {
    const char *copy = arena_string(&store->arena, name, error);
    return copy && store_add_lasting_member(store, folder, copy, error);
}

bool store_add_note(struct store *store, enum note_level level, enum fault fault,
                    struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const struct store_note note = {level, fault,
                                    arena_vformat(&store->arena, error, format, arguments)};
    va_end(arguments);
    return note.text && ARRAY_PUSH(store->notes, note, error);
}

bool is_litter_path(const char *path) {
    for (const char *part = path; *part; part += *part == '/') {
        const char *end = strchrnul(part, '/');
        if (starts_with(part, "._") ||
            (starts_with(part, "__MACOSX") && end == part + strlen("__MACOSX")))
            return true;
        part = end;
    }
    return false;
}

bool store_is_litter(const struct store *store, uint32_t member) {
    const struct member *named = &store->members.items[member];
    return is_litter_path(named->name) || is_litter_path(store->folders.items[named->folder].path);
}

bool store_named_member(const struct store *store, uint32_t *member) {
    for (*member = 0; store->named_file && *member < store->members.count; ++*member) {
        const struct member *named = &store->members.items[*member];
        if (!named->folder && text_is(named->name, store->named_file))
            return true;
    }
    return false;
}

char *store_path_in(const struct store *store, uint32_t folder, const char *name,
                    struct arena *arena, struct error *error) {
    const char *path = store->folders.items[folder].path;
    if (!*store->prefix && !*path && !*name)
        return arena_string(arena, ".", error);
    return arena_format(arena, error, "%s%s%s%s", store->prefix, path, folder && *name ? "/" : "",
                        name);
}

char *store_member_path(const struct store *store, uint32_t member, struct arena *arena,
                        struct error *error) {
    const struct member *named = &store->members.items[member];
    return store_path_in(store, named->folder, named->name, arena, error);
}

bool store_fail(const struct store *store, const struct error *error) {
    if ((error->fault == FAULT_UNREADABLE || error->fault == FAULT_FATAL) &&
        is_passing_failure(errno))
        *store->passing_failure = errno;
    return false;
}

bool store_check_reads(const struct store *store, struct error *error) {
    const int cause = atomic_exchange(store->passing_failure, 0);
    return !cause ||
           FAIL(error, FAULT_UNREADABLE,
                "not all of it could be read (%s), so the answer may be wrong", strerror(cause));
}

void store_free(struct store *store) {
    if (!store)
        return;
    store->ops->free(store);
    free(store->folders.items);
    free(store->members.items);
    free(store->notes.items);
    free(store->broken_links.items);
    arena_release(&store->arena);
    free(store);
}
