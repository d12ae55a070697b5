#include "run/sources.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "cli/report.h"

/* Whether the file is at STEM and SUFFIX, or with `is_open`, at any name that starts so. */
static bool is_at(const struct stat *file, const char *stem, const char *suffix, bool is_open) {
    char path[PATH_MAX];
    if (!stem || snprintf(path, sizeof path, "%s%s", stem, suffix) >= (int)sizeof path)
        return false;
    if (!is_open)
        return is_same_file(path, file);
    char *slash = strrchr(path, '/');
    if (slash)
        *slash = '\0';
    DIR *folder = opendir(!slash ? "." : *path ? path : "/");
    if (!folder)
        return false;
    bool is_found = false;
    struct stat status;
    for (const struct dirent *entry; !is_found && (entry = readdir(folder));)
        is_found = starts_with(entry->d_name, slash ? slash + 1 : path) &&
                   fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
                   is_same_inode(&status, file);
    closedir(folder);
    return is_found;
}

static const char *role_of(const struct stat *file, const struct session *session,
                           const struct feeding *feeding) {
    const struct runtime *runtime = &session->engine->runtime;
    if (is_same_file(session->path, file) || is_at(file, session->path, "/saved_model.pb", false) ||
        is_at(file, session->path, "/saved_model.pbtxt", false))
        return "the model";
    if (is_at(file, runtime->checkpoint, ".index", false) ||
        is_at(file, runtime->checkpoint, ".data-", true))
        return "the checkpoint";
    if (is_at(file, runtime->assets, "/", true))
        return "an asset";
    for (size_t i = 0; i < feeding->files.count; i++) {
        if (is_same_file(feeding->files.items[i], file))
            return "a feed";
    }
    return NULL;
}

void check_trace_path(const char *path, const struct session *session,
                      const struct feeding *feeding) {
    struct stat file;
    const char *role =
        stat(path, &file) == 0 && S_ISREG(file.st_mode) ? role_of(&file, session, feeding) : NULL;
    if (role)
        die("%s: the trace would replace %s", path, role);
}
