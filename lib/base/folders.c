#include "base/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int make_parents(int folder, char *path, size_t *made_from) {
    int failure = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdirat(folder, path, 0777) != 0)
            failure = failure || errno == EEXIST ? failure : errno;
        else if (!*made_from)
            *made_from = (size_t)(slash - path);
        *slash = '/';
    }
    return failure;
}

void remove_parents(int folder, char *path, size_t made_from) {
    for (size_t end = made_from ? strlen(path) : 0; end-- > made_from;) {
        if (path[end] != '/')
            continue;
        path[end] = '\0';
        unlinkat(folder, path, AT_REMOVEDIR);
        path[end] = '/';
    }
}

bool make_folder(const char *path, size_t *made_from) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/", path);
    const int failure = make_parents(AT_FDCWD, inside, made_from);
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return true;
    errno = errno == ENOENT && failure ? failure : errno;
    return false;
}

void unmake_folder(const char *path, size_t made_from) {
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/", path);
    remove_parents(AT_FDCWD, inside, made_from);
}
