#include "dump/follow.h"

#include "dump/v1/v1.h"
#include "dump/v2/v2.h"
#include "store/lookout.h"

struct dump *dump_follow(const char *path, unsigned threads, struct error *error) {
    struct following *following = calloc(1, sizeof *following);
    if (!following) {
        out_of_memory(error);
        return NULL;
    }
    struct store *store;
    following->lookout = lookout_new(path, v1_is_device_folder, &store, error);
    struct dump *dump = following->lookout ? dump_new(path, store, threads, error) : NULL;
    if (!dump) {
        following_free(following);
        return NULL;
    }
    dump->following = following;
    following->v1 = v1_follow(dump, error);
    following->v2 = following->v1 ? v2_follow(dump, error) : NULL;
    if (following->v2)
        return dump;
    dump_close(dump);
    return NULL;
}

/* NFS shows what was added to a file only to those who open it afterwards. */
static void close_files(struct dump *dump) {
    for (unsigned i = 0; i < dump->threads; i++) {
        member_reader_release(&dump->workspaces[i].reader);
        member_reader_release(&dump->workspaces[i].second_reader);
    }
}

bool dump_look(struct dump *dump, enum look look, bool *has_grown, struct error *error) {
    struct following *following = dump->following;
    struct store *store = dump->store;
    close_files(dump);
    following->is_last = look == LOOK_LAST;
    following->first_new_folder = (uint32_t)store->folders.count;
    following->first_new_member = (uint32_t)store->members.count;
    if (lookout_look(following->lookout, look == LOOK_EVERYWHERE, error))
        following->was_there = true;
    else if (error->fault != FAULT_MISSING || (following->is_last && !following->was_there))
        return false;
    const bool ok = dump_report_notes(dump, error) && v1_catch_up(following->v1, error) &&
                    v2_catch_up(following->v2, error);
    store->notes.count = 0;
    *has_grown |= following->has_grown;
    following->has_grown = false;
    return ok;
}

void following_free(struct following *following) {
    if (!following)
        return;
    v2_finder_free(following->v2);
    lookout_free(following->lookout);
    free(following);
}
