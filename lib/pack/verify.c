#include "pack/verify.h"

#include <fcntl.h>
#include <unistd.h>

#include "analysis/pack_audit.h"
#include "base/file.h"
#include "store/pack_store.h"
#include "store/walk.h"

enum { COMPARED_SIZE = 64 << 10 };

static bool fail_as_different(const char *path, struct error *error) {
    return FAIL(error, FAULT_FATAL, "'%s' differs from the dump's", path);
}

static bool compare_piece(const struct pack_plan *plan, struct walk *walk, const char *path,
                          uint32_t member, const struct piece *piece, struct error *error) {
    struct member_reader *reader = &plan->dump->workspaces->reader;
    uint8_t packed[COMPARED_SIZE], original[COMPARED_SIZE];
    size_t got;
    for (uint64_t done = 0; done < piece->size; done += got) {
        if (!walk_read(walk, packed, MIN(piece->size - done, COMPARED_SIZE), &got, error) ||
            (!piece->literal &&
             (!member_open(reader, member, error) ||
              !member_read(reader, (struct span){piece->offset + done, got}, original, error)))) {
            error_prefix(error, path);
            return false;
        }
        if (!got || memcmp(packed, piece->literal ? piece->literal + done : original, got) != 0)
            return fail_as_different(path, error);
    }
    return true;
}

struct awaited {
    const struct planned_file *file;
    bool has_come;
};

struct checklist {
    ARRAY(struct awaited) files; /* by path */
};

static int by_path(const void *left, const void *right) {
    return compare_split_paths(((const struct awaited *)left)->file->path,
                               ((const struct awaited *)right)->file->path);
}

/* NULL unless the path is on the list, and comes for the first time. */
static const struct planned_file *tick_off(const struct checklist *list, const char *path) {
    char folder[PATH_MAX];
    if (!list->files.count || !is_plain_path(path))
        return NULL;
    const struct planned_file wanted = {.path = path_cut(folder, path)};
    struct awaited *found = bsearch(&(struct awaited){.file = &wanted}, list->files.items,
                                    list->files.count, sizeof *found, by_path);
    if (!found || found->has_come)
        return NULL;
    found->has_come = true;
    return found->file;
}

static bool compare_entries(const struct pack_plan *plan, struct walk *walk,
                            const struct checklist *list, struct error *error) {
    for (struct walked_entry entry; walk_next(walk, &entry, error);) {
        if (!entry.path)
            return true;
        if (entry.type == TYPE_FOLDER)
            continue;
        const struct planned_file *file = tick_off(list, entry.path);
        if (!file)
            return FAIL(error, FAULT_FATAL, "it has '%s', which the dump has not", entry.path);
        if (entry.type != TYPE_FILE || entry.size != file->size)
            return fail_as_different(entry.path, error);
        for (size_t i = 0; i < file->piece_count; i++) {
            if (file->pieces[i].homes & IN_TAR &&
                !compare_piece(plan, walk, entry.path, file->member, &file->pieces[i], error))
                return false;
        }
    }
    walk_explain_stop(walk, error);
    return false;
}

static bool verify_tar(const struct pack_plan *plan, int file, struct error *error) {
    struct checklist list = {0};
    struct walk walk;
    char path[PATH_MAX];
    if (lseek(file, 0, SEEK_SET) != 0)
        return file_fail(error);
    bool ok = walk_open(&walk, file, INT64_MAX, error);
    for (size_t i = 0; ok && i < plan->files.count; i++) {
        const struct awaited awaited = {.file = plan->files.items[i]};
        ok = awaited.file->rank == RANK_GHOST || ARRAY_PUSH(list.files, awaited, error);
    }
    ARRAY_SORT(list.files, by_path);
    ok = ok && compare_entries(plan, &walk, &list, error);
    for (size_t i = 0; ok && i < list.files.count; i++)
        ok = list.files.items[i].has_come || FAIL(error, FAULT_FATAL, "it lacks '%s'",
                                                  path_join(path, list.files.items[i].file->path));
    walk_close(&walk);
    free(list.files.items);
    return ok;
}

struct audit_result {
    bool has_fault;
    struct error first;
};

static void keep_first(void *context, const struct problem *problem) {
    struct audit_result *result = context;
    if (!result->has_fault)
        error_set(&result->first, FAULT_FATAL, "%s", problem->message);
    result->has_fault = true;
}

static bool verify_index(int file, struct error *error) {
    const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    struct audit_result result = {0};
    struct pack *pack;
    if (copy < 0)
        return file_fail(error);
    if (pack_open(copy, &pack, error) == PACK_ABSENT)
        error_set(error, FAULT_FATAL, "it has no index");
    if (!pack) {
        close(copy);
        return false;
    }
    struct store *store = store_of_pack(pack, "", error);
    const bool ok = store && pack_audit(store, keep_first, &result, error);
    store_free(store);
    if (result.has_fault)
        *error = result.first;
    return ok && !result.has_fault;
}

bool pack_verify(const struct pack_plan *plan, int file, struct error *error) {
    return verify_tar(plan, file, error) && verify_index(file, error);
}
