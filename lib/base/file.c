#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

enum { SECTOR_SIZE = 512 };

bool is_passing_failure(int cause) {
    return cause == EIO || cause == ENOMEM || cause == ENOSPC || cause == EMFILE || cause == ENFILE;
}

bool file_fail(struct error *error) {
    if (errno == ENOMEM)
        return out_of_memory(error);
    const enum fault fault = errno == ENOENT ? FAULT_MISSING : FAULT_UNREADABLE;
    return FAIL(error, fault, "%s", strerror(errno));
}

bool file_read_some(int file, struct span span, void *buffer, size_t *got, struct error *error) {
    for (*got = 0; *got < span.size;) {
        const ssize_t count =
            pread(file, (uint8_t *)buffer + *got, span.size - *got, (off_t)(span.offset + *got));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return file_fail(error);
        *got += (size_t)MAX(count, 0);
        /* Only the end of a file stops a read inside a sector, so that saves asking again. */
        if (count > 0 && (span.offset + *got) % SECTOR_SIZE)
            break;
    }
    return true;
}

bool file_read(int file, struct span span, void *buffer, struct error *error) {
    size_t got;
    return file_read_some(file, span, buffer, &got, error) &&
           (got == span.size || FAIL(error, FAULT_TORN, "the file is shorter than it says"));
}

bool file_write(int file, const void *bytes, size_t size, struct error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = write(file, (const uint8_t *)bytes + done, size - done);
        if (count < 0 && errno != EINTR)
            return FAIL(error, FAULT_FATAL, "%s", strerror(errno));
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool is_same_file(const char *path, const struct stat *other) {
    struct stat status;
    return stat(path, &status) == 0 && is_same_inode(&status, other);
}

bool folder_is_empty(const char *path, bool *is_empty, struct error *error) {
    DIR *listing = opendir(path);
    if (!listing)
        return file_fail(error);
    const struct dirent *entry;
    errno = 0;
    do
        entry = readdir(listing);
    while (entry && (text_is(entry->d_name, ".") || text_is(entry->d_name, "..")));
    *is_empty = !entry;
    const bool ok = entry || !errno || file_fail(error);
    closedir(listing);
    return ok;
}

const char *temporary_folder(void) {
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_scratch_file(void) {
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    const int file = snprintf(path, sizeof path, "%s/tfdump-XXXXXX", temporary_folder()) < PATH_MAX
                         ? mkostemp(path, O_CLOEXEC)
                         : -1;
    if (file >= 0)
        unlink(path);
    return file;
}

int open_parent(const char *path, const char **name, struct error *error) {
    const char *slash = strrchr(path, '/');
    char *parent = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
    const int folder = parent ? open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder < 0)
        file_fail(error);
    free(parent);
    *name = slash ? slash + 1 : path;
    return folder;
}
