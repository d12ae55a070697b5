#include "pack/unpack.h"

#include <unistd.h>

#include "base/text.h"
#include "pack/restore.h"
#include "store/pack.h"
#include "store/walk.h"

enum { COPY_SIZE = 256 << 10 };

struct unpacker {
    const struct unpacking *unpacking;
    struct restorer restorer;
    uint64_t done, total;
    uint8_t buffer[COPY_SIZE];
};

static void tell(const struct unpacker *unpacker, void (*hear)(const char *), const char *path,
                 const char *cause) {
    struct error message;
    error_set(&message, FAULT_FATAL, "%s%s%s: %s", unpacker->unpacking->name, path ? ": " : "",
              path ? path : "", cause);
    hear(message.text);
}

static bool fail_in_archive(const struct unpacker *unpacker, struct error *error) {
    error_prefix(error, unpacker->unpacking->name);
    return false;
}

static bool start_file(struct unpacker *unpacker, const char *path, struct error *error) {
    if (text_is(path, PARTIAL_MARK))
        tell(
            unpacker, unpacker->unpacking->warn, NULL,
            "warning: this is only a part of a dump; unpacked, its refs and steps are counted anew");
    return restore_open(&unpacker->restorer, path, error);
}

static bool write_block(struct unpacker *unpacker, size_t size, struct error *error) {
    unpacker->done += size;
    unpacker->unpacking->on_progress(unpacker->done, unpacker->total);
    return restore_write(&unpacker->restorer, unpacker->buffer, size, error);
}

static bool lose_file(struct unpacker *unpacker, const char *path, struct error *error) {
    restore_abandon(&unpacker->restorer);
    if (error->fault == FAULT_FATAL)
        return fail_in_archive(unpacker, error);
    tell(unpacker, unpacker->unpacking->lose, path, error->text);
    return true;
}

/* ---- By the index, which lets it go on past a damaged frame */

static bool copy_packed(struct unpacker *unpacker, struct pack *pack, struct decoded_frame **held,
                        const struct packed_file *file, struct error *error) {
    char path[PATH_MAX];
    if (!start_file(unpacker, path_join(path, file->path), error))
        return false;
    for (uint64_t done = 0; done < file->size; done += COPY_SIZE) {
        const struct span range = {file->address + done, MIN(file->size - done, COPY_SIZE)};
        if (!frames_read(&pack->frames, held, range, unpacker->buffer, error))
            return lose_file(unpacker, path, error);
        if (!write_block(unpacker, range.size, error))
            return false;
    }
    return restore_commit(&unpacker->restorer, error);
}

static bool unpack_indexed(struct unpacker *unpacker, struct pack *pack, struct error *error) {
    const struct pack_index *index = &pack->index;
    const uint64_t given = unpacker->unpacking->limit,
                   limit = given ? given : expansion_limit(pack->file_size);
    for (size_t i = 0; i < index->files.count; i++)
        unpacker->total += index->files.items[i].size;
    if (unpacker->total > limit)
        return fail_expansion(limit, error) || fail_in_archive(unpacker, error);
    struct decoded_frame *held = NULL;
    bool ok = true;
    for (size_t i = 0; i < pack->frames.slots.count; i++) /* every copy of a payload is wanted */
        pack->frames.slots.items[i].needed = 0;
    for (size_t i = 0; ok && i < index->files.count; i++)
        ok = !index->files.items[i].address ||
             copy_packed(unpacker, pack, &held, &index->files.items[i], error);
    for (size_t i = 0; ok && i < index->empty_folders.count; i++)
        ok = restore_folder(&unpacker->restorer, index->empty_folders.items[i], error);
    frames_let_go(&pack->frames, &held);
    return ok;
}

/* ---- In order, as tar would */

static bool stop_walk(const struct unpacker *unpacker, const struct walk *walk,
                      struct error *error) {
    walk_explain_stop(walk, error);
    return fail_in_archive(unpacker, error);
}

static bool copy_entry(struct unpacker *unpacker, struct walk *walk,
                       const struct walked_entry *entry, struct error *error) {
    static const char *const refusals[] = {[TYPE_SYMLINK] = "it is a symbolic link",
                                           [TYPE_HARD_LINK] = "it is a hard link",
                                           [TYPE_SPECIAL] = "it is a device or a pipe"};
    const char *refusal = refusals[entry->type]
                              ? refusals[entry->type]
                              : restore_refusal(entry->path, entry->type == TYPE_FOLDER);
    if (refusal) {
        error_set(error, FAULT_MALFORMED, "refused: %s", refusal);
        return lose_file(unpacker, entry->path, error);
    }
    if (entry->type == TYPE_FOLDER)
        return restore_folder(&unpacker->restorer, entry->path, error);
    if (!start_file(unpacker, entry->path, error))
        return false;
    for (size_t got = 1; got;) {
        if (!walk_read(walk, unpacker->buffer, COPY_SIZE, &got, error))
            return walk->is_stopped ? stop_walk(unpacker, walk, error)
                                    : lose_file(unpacker, entry->path, error);
        if (!write_block(unpacker, got, error))
            return false;
    }
    return restore_commit(&unpacker->restorer, error);
}

static bool copy_entries(struct unpacker *unpacker, struct walk *walk, struct error *error) {
    for (struct walked_entry entry; walk_next(walk, &entry, error);) {
        if (!entry.path)
            return restore_folder(&unpacker->restorer, "", error);
        if (!copy_entry(unpacker, walk, &entry, error))
            return false;
    }
    return stop_walk(unpacker, walk, error);
}

static bool unpack_file(struct unpacker *unpacker, int file, struct error *error) {
    struct pack *pack;
    const enum pack_finding finding = pack_open(file, &pack, error);
    if (pack) {
        const bool ok = unpack_indexed(unpacker, pack, error);
        pack_close(pack);
        return ok;
    }
    if (finding == PACK_DAMAGED &&
        (error->fault == FAULT_FATAL || error->fault == FAULT_UNREADABLE)) {
        close(file);
        return fail_in_archive(unpacker, error);
    }
    if (finding != PACK_ABSENT) {
        error_prefix(error, "warning: it is read as a plain archive");
        tell(unpacker, unpacker->unpacking->warn, NULL, error->text);
    }
    struct walk walk;
    const bool ok = (walk_open(&walk, file, unpacker->unpacking->limit, error) ||
                     fail_in_archive(unpacker, error)) &&
                    copy_entries(unpacker, &walk, error);
    walk_close(&walk);
    close(file);
    return ok;
}

bool unpack(int file, const struct unpacking *unpacking, struct error *error) {
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (!unpacker) {
        close(file);
        return out_of_memory(error);
    }
    unpacker->unpacking = unpacking;
    restorer_init(&unpacker->restorer, unpacking->folder, unpacking->replaces);
    const bool ok = unpack_file(unpacker, file, error);
    restorer_release(&unpacker->restorer);
    free(unpacker);
    return ok;
}
