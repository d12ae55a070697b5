#include "pack/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/report.h"

/* Packing never changes a dump, with --force or without. */
static void refuse_file_of_dump(const char *path, const struct stat *status,
                                const struct dump *dump) {
    const struct store *store = dump->store;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    bool is_its = is_same_file(dump->path, status);
    for (uint32_t member = 0; !is_its && !store->is_archive && member < store->members.count;
         member++) {
        struct arena arena = {0};
        struct error error;
        if (!text_is(store->members.items[member].name, name) ||
            (store->named_file && ends_with(name, ".zst")))
            continue;
        const char *own = store_member_path(store, member, &arena, &error);
        require(own, &error);
        is_its = is_same_file(own, status);
        arena_release(&arena);
    }
    if (is_its)
        die("%s: it is a file of %s; write the pack elsewhere", path, dump->path);
}

/* Whether the folder is the dump's own, or below it. */
static bool is_inside(int folder, const struct dump *dump) {
    struct stat top, here, last = {0};
    char path[PATH_MAX] = ".";
    if (stat(dump->path, &top) != 0)
        return false;
    for (char *end = path + 1; end < path + sizeof path - sizeof "/.."; end = stpcpy(end, "/..")) {
        if (fstatat(folder, path, &here, 0) != 0 || is_same_inode(&here, &last))
            break;
        if (is_same_inode(&here, &top))
            return true;
        last = here;
    }
    return false;
}

static void open_new_file(struct destination *destination, const char *path, bool replaces) {
    const char *name;
    struct error error;
    destination->folder = open_parent(path, &name, &error);
    if (destination->folder < 0 ||
        !new_file_open(&destination->made, destination->folder, name, replaces, &error))
        die("%s: %s", path, error.text);
    destination->file = destination->made.file;
}

/* Such as /dev/stdout, which must not be replaced when it leads to a file. */
static bool is_link_to_output(const char *path) {
    struct stat link, output;
    return lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && fstat(STDOUT_FILENO, &output) == 0 &&
           is_same_file(path, &output);
}

void destination_open(struct destination *destination, const char *path, const struct dump *dump,
                      bool replaces, bool verifies) {
    struct stat status;
    const bool is_output = text_is(path, "-") || is_link_to_output(path);
    const bool exists = !is_output && stat(path, &status) == 0;
    *destination =
        (struct destination){.name = is_output ? "standard output" : path,
                             .is_stream = is_output || (exists && !S_ISREG(status.st_mode)),
                             .folder = -1,
                             .made.file = -1};
    destination->is_old = exists && !destination->is_stream && verifies && !replaces;
    if (destination->is_stream && verifies)
        usage_error("--verify needs a FILE that can be read back");
    if (exists && !destination->is_stream)
        refuse_file_of_dump(path, &status, dump);
    if (!destination->is_stream && !destination->is_old) {
        open_new_file(destination, path, replaces);
        if (verifies && is_inside(destination->folder, dump)) {
            destination_close(destination);
            die("%s: it would be deleted with %s; write the pack elsewhere", path, dump->path);
        }
        return;
    }
    if (exists && S_ISBLK(status.st_mode))
        die("%s: it is a disk", path);
    destination->file = is_output
                            ? STDOUT_FILENO
                            : open(path, (destination->is_old ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
    if (destination->file < 0)
        die("%s: %s", path, strerror(errno));
    if (isatty(destination->file))
        usage_error("a pack is not written to a terminal");
}

bool destination_commit(struct destination *destination, struct error *error) {
    if (destination->made.file < 0)
        return true;
    if ((fsync(destination->file) != 0 && !file_fail(error)) ||
        !new_file_commit(&destination->made, error)) {
        error_prefix(error, destination->name);
        return false;
    }
    const int listing = openat(destination->folder, ".", O_RDONLY | O_CLOEXEC);
    if (listing >= 0) { /* a folder may allow writing and not reading */
        fsync(listing);
        close(listing);
    }
    return true;
}

void destination_close(struct destination *destination) {
    new_file_abandon(&destination->made);
    if (destination->folder >= 0)
        close(destination->folder);
}
