#include "pack/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "store/path.h"

enum { FOLDER_MODE = 0777 };

void restorer_init(struct restorer *restorer, const char *path, bool replaces) {
    *restorer = (struct restorer){
        .path = path, .replaces = replaces, .top = -1, .parent = -1, .file.file = -1};
}

const char *restore_refusal(const char *path, bool is_folder) {
    char tidy[PATH_MAX];
    if (*path == '/')
        return "its name is absolute";
    if (snprintf(tidy, sizeof tidy, "%s", path) >= PATH_MAX)
        return "its name is too long";
    tidy_path(tidy);
    if (!*tidy)
        return is_folder ? NULL : "it has no name";
    return is_plain_path(tidy) ? NULL : "its name has '..' in it";
}

static bool fail_at(const struct restorer *restorer, const char *path, struct error *error) {
    const struct error cause = *error;
    return FAIL(error, FAULT_FATAL, "%s%s%s: %.500s", restorer->path,
                !*path || ends_with(restorer->path, "/") ? "" : "/", path, cause.text);
}

/* Makes and opens each part of a path in turn. Takes `folder`, and gives -1 with errno set. */
static int descend(int folder, const char *path, int flags) {
    char name[NAME_MAX + 2];
    for (const char *part = path, *end; folder != -1 && *part; part = end + (*end == '/')) {
        end = strchrnul(part, '/');
        snprintf(name, sizeof name, "%.*s", (int)MAX(end - part, 1), part);
        mkdirat(folder, name, FOLDER_MODE); /* if it fails and none is there, opening says so */
        const int failure = errno,
                  next = openat(folder, name, O_PATH | O_DIRECTORY | O_CLOEXEC | flags);
        const int cause = errno == ENOENT ? failure : errno;
        if (folder != AT_FDCWD)
            close(folder);
        errno = cause;
        folder = next;
    }
    return folder;
}

static bool enter(struct restorer *restorer, const char *path, struct error *error) {
    if (restorer->parent >= 0 && text_is(restorer->parent_path, path))
        return true;
    errno = ENOENT;
    if (restorer->top < 0 && *restorer->path)
        restorer->top = descend(AT_FDCWD, restorer->path, 0);
    if (restorer->top < 0)
        return file_fail(error) || fail_at(restorer, "", error);
    if (restorer->parent >= 0)
        close(restorer->parent);
    stpcpy(restorer->parent_path, path);
    restorer->parent = descend(fcntl(restorer->top, F_DUPFD_CLOEXEC, 0), path, O_NOFOLLOW);
    if (restorer->parent >= 0)
        return true;
    if (errno == ENOTDIR)
        error_set(error, FAULT_FATAL, "a link or a file is in the way of this folder");
    else
        file_fail(error);
    return fail_at(restorer, path, error);
}

bool restore_folder(struct restorer *restorer, const char *path, struct error *error) {
    stpcpy(restorer->file_path, path);
    tidy_path(restorer->file_path);
    return enter(restorer, restorer->file_path, error);
}

bool restore_open(struct restorer *restorer, const char *path, struct error *error) {
    char *own = restorer->file_path, parent[PATH_MAX];
    stpcpy(own, path);
    tidy_path(own);
    const char *slash = strrchr(own, '/');
    snprintf(parent, sizeof parent, "%.*s", slash ? (int)(slash - own) : 0, own);
    return enter(restorer, parent, error) &&
           (new_file_open(&restorer->file, restorer->parent, slash ? slash + 1 : own,
                          restorer->replaces, error) ||
            fail_at(restorer, own, error));
}

bool restore_write(struct restorer *restorer, const void *bytes, size_t size, struct error *error) {
    return file_write(restorer->file.file, bytes, size, error) ||
           fail_at(restorer, restorer->file_path, error);
}

bool restore_commit(struct restorer *restorer, struct error *error) {
    return new_file_commit(&restorer->file, error) || fail_at(restorer, restorer->file_path, error);
}

void restore_abandon(struct restorer *restorer) {
    new_file_abandon(&restorer->file);
}

void restorer_release(struct restorer *restorer) {
    restore_abandon(restorer);
    if (restorer->parent >= 0)
        close(restorer->parent);
    if (restorer->top >= 0)
        close(restorer->top);
}
