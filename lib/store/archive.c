#include "store/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/pack_store.h"
#include "store/plain_archive.h"
#include "store/walk.h"

/* These are zips with readers or advice of their own, or files whose first bytes may be any. */
static bool is_known_by_name(const char *path) {
    static const char *const patterns[] = {"*.npz", "*.keras", "*.data-*-of-*[0-9]",
                                           "tfdbg_events.*", NULL};
    static const char *const archives[] = {"*.tar", "*.tar.*", "*.tgz", "*.zip", NULL};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return matches_one_of(name, patterns) && !matches_one_of(name, archives);
}

/* Takes the file. */
static bool open_file(int file, const char *path, struct store **store, struct error *error) {
    struct error index_fault;
    struct pack *pack = NULL;
    uint8_t start[512];
    size_t size = 0;
    const enum pack_finding finding = pack_open(file, &pack, &index_fault);
    if (pack) {
        *store = store_of_pack(pack, path, error);
        return *store != NULL;
    }
    const bool is_fatal = finding == PACK_DAMAGED && index_fault.fault == FAULT_FATAL;
    if (is_fatal)
        *error = index_fault;
    const bool ok =
        !is_fatal && file_read_some(file, (struct span){0, sizeof start}, start, &size, error);
    const bool may_be_pack =
        finding == PACK_NEWER || (finding == PACK_DAMAGED && index_fault.fault != FAULT_UNREADABLE);
    if (!ok || (!may_be_pack && !has_archive_magic(start, size))) {
        close(file);
        return ok;
    }
    *store = store_of_plain_archive(file, path, finding, &index_fault, error);
    return *store != NULL;
}

bool store_open_archive(const char *path, struct store **store, struct error *error) {
    struct stat status;
    *store = NULL;
    if (is_known_by_name(path))
        return true;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return true;
    const int file = exists ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0 ? !is_passing_failure(errno) || file_fail(error)
                 : open_file(file, path, store, error))
        return true;
    error_prefix(error, path);
    return false;
}
