#include "base/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { FILE_MODE = 0666 };

static bool fail_as_taken(struct error *error) {
    return FAIL(error, FAULT_FATAL, "it exists; --force overwrites it");
}

static bool choose_temporary(struct new_file *made) {
    uint64_t chance;
    return getrandom(&chance, sizeof chance, 0) == sizeof chance &&
           snprintf(made->temporary, sizeof made->temporary, ".tfdump-%016" PRIx64, chance) > 0;
}

/* The file systems of clusters mostly lack files with no name. */
bool new_file_open(struct new_file *made, int folder, const char *name, bool replaces,
                   struct error *error) {
    struct stat status;
    *made = (struct new_file){.file = -1, .folder = folder, .name = name, .replaces = replaces};
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (S_ISDIR(status.st_mode))
            return FAIL(error, FAULT_FATAL, "%s", strerror(EISDIR));
        if (!replaces)
            return fail_as_taken(error);
    } else if (errno != ENOENT) {
        return file_fail(error);
    }
    if (access("/proc/self/fd", X_OK) == 0)
        made->file = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, FILE_MODE);
    if (made->file < 0 && choose_temporary(made))
        made->file =
            openat(folder, made->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, FILE_MODE);
    return made->file >= 0 || file_fail(error);
}

static bool link_as(const struct new_file *made, const char *name) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", made->file);
    return linkat(AT_FDCWD, self, made->folder, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool give_name(struct new_file *made) {
    const int folder = made->folder;
    if (!*made->temporary && !made->replaces)
        return link_as(made, made->name);
    if (!*made->temporary && !(choose_temporary(made) && link_as(made, made->temporary)))
        return false;
    /* NFS tells of a full disk only now. */
    if (close(dup(made->file)) != 0)
        return false;
    /* A link never replaces; a file system with no links has only the test at opening. */
    if (!made->replaces && linkat(folder, made->temporary, folder, made->name, 0) == 0)
        return true;
    return (made->replaces || errno != EEXIST) &&
           renameat(folder, made->temporary, folder, made->name) == 0;
}

bool new_file_link(struct new_file *made, const char *name) {
    struct new_file named = *made;
    named.name = name;
    return give_name(&named);
}

bool new_file_commit(struct new_file *made, struct error *error) {
    const bool ok = give_name(made) || (errno == EEXIST ? fail_as_taken(error) : file_fail(error));
    new_file_abandon(made);
    return ok;
}

void new_file_abandon(struct new_file *made) {
    if (made->file < 0)
        return;
    if (*made->temporary)
        unlinkat(made->folder, made->temporary, 0);
    close(made->file);
    made->file = -1;
}
