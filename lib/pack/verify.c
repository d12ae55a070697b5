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

static bool compare_piece(const struct pack_plan *plan, struct walk *walk,
                          const struct planned_file *file, const struct piece *piece,
                          struct error *error) {
    struct member_reader *reader = &plan->dump->workspaces->reader;
    uint8_t packed[COMPARED_SIZE], original[COMPARED_SIZE];
    size_t got;
    for (uint64_t done = 0; done < piece->size; done += got) {
        if (!walk_read(walk, packed, MIN(piece->size - done, COMPARED_SIZE), &got, error) ||
            (!piece->literal &&
             (!member_open(reader, file->member, error) ||
              !member_read(reader, (struct span){piece->offset + done, got}, original, error)))) {
            error_prefix(error, file->path);
            return false;
        }
        if (!got || memcmp(packed, piece->literal ? piece->literal + done : original, got) != 0)
            return fail_as_different(file->path, error);
    }
    return true;
}

/* Takes each file that it finds out of `awaited`. */
static bool compare_entries(const struct pack_plan *plan, struct walk *walk, struct map *awaited,
                            struct error *error) {
    for (struct walked_entry entry; walk_next(walk, &entry, error);) {
        if (!entry.path)
            return true;
        if (entry.type == TYPE_FOLDER)
            continue;
        const struct planned_file *file = map_get_text(awaited, entry.path);
        if (!file)
            return FAIL(error, FAULT_FATAL, "it has '%s', which the dump has not", entry.path);
        if (entry.type != TYPE_FILE || entry.size != file->size)
            return fail_as_different(file->path, error);
        for (size_t i = 0; i < file->piece_count; i++) {
            if (file->pieces[i].homes & IN_TAR &&
                !compare_piece(plan, walk, file, &file->pieces[i], error))
                return false;
        }
        if (!map_put_text(awaited, file->path, NULL, error))
            return false;
    }
    walk_explain_stop(walk, error);
    return false;
}

static bool verify_tar(const struct pack_plan *plan, int file, struct error *error) {
    struct map awaited = {0};
    struct walk walk;
    if (lseek(file, 0, SEEK_SET) != 0)
        return file_fail(error);
    bool ok = walk_open(&walk, file, INT64_MAX, error);
    for (size_t i = 0; ok && i < plan->files.count; i++) {
        struct planned_file *planned = plan->files.items[i];
        ok = planned->rank == RANK_GHOST || map_put_text(&awaited, planned->path, planned, error);
    }
    ok = ok && compare_entries(plan, &walk, &awaited, error);
    for (size_t i = 0; ok && i < plan->files.count; i++) {
        const char *path = plan->files.items[i]->path;
        ok = !map_get_text(&awaited, path) || FAIL(error, FAULT_FATAL, "it lacks '%s'", path);
    }
    walk_close(&walk);
    map_release(&awaited);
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
