/* A disk that fills up, or cannot be read. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fault.h"

/* The file that was last written, until it is closed or synced. */
static _Atomic ino_t unflushed;

/* For a call that gives -1 when it fails. */
#define UNLESS(kind, call) (strikes(kind) ? -1 : (call))

static bool is_file(int file, struct stat *status) {
    return syscall(SYS_fstat, file, status) == 0 && S_ISREG(status->st_mode);
}

/* ---- Writing */

/* A disk that stays full first takes a part. Standard error is spared, to carry the message. */
static bool has_room(int file, size_t *size) {
    struct stat status;
    if (file == STDERR_FILENO || !is_file(file, &status))
        return true;
    if (status.st_nlink && file != STDOUT_FILENO)
        unflushed = status.st_ino;
    return !strikes(KIND_WRITE) || (starts_series() && (*size /= 2));
}

WRAP(ssize_t, write, int file, const void *bytes, size_t size) {
    return has_room(file, &size) ? real_write(file, bytes, size) : -1;
}
WRAP_ALIAS(write, __write);

WRAP(ssize_t, pwrite, int file, const void *bytes, size_t size, off_t offset) {
    return has_room(file, &size) ? real_pwrite(file, bytes, size, offset) : -1;
}

/* As on NFS, where a write may fail only now. Data is lost, so to ignore it shows. */
static bool flush(int file, bool is_sync) {
    struct stat status;
    if (!is_file(file, &status) || (!is_sync && status.st_ino != unflushed) ||
        (fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return true;
    unflushed = 0;
    if (!strikes(KIND_WRITE))
        return true;
    syscall(SYS_ftruncate, file, status.st_size / 2);
    return false;
}

WRAP(int, fsync, int file) {
    return flush(file, true) ? 0 : -1;
}

WRAP(int, close, int file) {
    const bool ok = !unflushed || flush(file, false);
    return real_close(file) == 0 && ok ? 0 : -1;
}
WRAP_ALIAS(close, __close_nocancel);

/* A folder that is there already says so, however full the disk. */
WRAP(int, mkdirat, int folder, const char *path, mode_t mode) {
    const bool is_new = faccessat(folder, path, F_OK, 0) != 0;
    return is_new && strikes(KIND_WRITE) ? -1 : real_mkdirat(folder, path, mode);
}

WRAP(int, mkdir, const char *path, mode_t mode) {
    return wrap_mkdirat(AT_FDCWD, path, mode);
}
WRAP_ALIAS(mkdir, __mkdir);

WRAP(int, renameat, int folder, const char *path, int new_folder, const char *new_path) {
    return UNLESS(KIND_WRITE, real_renameat(folder, path, new_folder, new_path));
}

WRAP(int, rename, const char *path, const char *new_path) {
    return wrap_renameat(AT_FDCWD, path, AT_FDCWD, new_path);
}

WRAP(int, linkat, int folder, const char *path, int new_folder, const char *new_path, int flags) {
    return UNLESS(KIND_WRITE, real_linkat(folder, path, new_folder, new_path, flags));
}

/* ---- Opening */

static int open_with(int folder, const char *path, int flags, va_list mode) {
    const bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    const bool creates = is_nameless || flags & O_CREAT;
    if (is_nameless && getenv("FAULT_NFS")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return (int)UNLESS(creates ? KIND_WRITE : KIND_READ,
                       syscall(SYS_openat, folder, path, flags, creates ? va_arg(mode, int) : 0));
}

WRAP(int, openat, int folder, const char *path, int flags, ...) {
    va_list mode;
    va_start(mode, flags);
    const int file = open_with(folder, path, flags, mode);
    va_end(mode);
    return file;
}
WRAP_ALIAS(openat, __openat_nocancel);

WRAP(int, open, const char *path, int flags, ...) {
    va_list mode;
    va_start(mode, flags);
    const int file = open_with(AT_FDCWD, path, flags, mode);
    va_end(mode);
    return file;
}
WRAP_ALIAS(open, __open);
WRAP_ALIAS(open, __open_nocancel);

/* ---- Reading */

WRAP(ssize_t, read, int file, void *bytes, size_t size) {
    struct stat status;
    return is_file(file, &status) && strikes(KIND_READ) ? -1 : real_read(file, bytes, size);
}
WRAP_ALIAS(read, __read);

WRAP(ssize_t, pread, int file, void *bytes, size_t size, off_t offset) {
    return UNLESS(KIND_READ, real_pread(file, bytes, size, offset));
}

WRAP(ssize_t, getdents64, int folder, void *entries, size_t size) {
    return UNLESS(KIND_READ, real_getdents64(folder, entries, size));
}
WRAP_ALIAS(getdents64, __getdents64);

WRAP(int, fstatat, int folder, const char *path, struct stat *status, int flags) {
    return UNLESS(KIND_READ, real_fstatat(folder, path, status, flags));
}

WRAP(int, fstat, int file, struct stat *status) {
    return UNLESS(KIND_READ, real_fstat(file, status));
}

WRAP(int, stat, const char *path, struct stat *status) {
    return wrap_fstatat(AT_FDCWD, path, status, 0);
}

WRAP(int, lstat, const char *path, struct stat *status) {
    return wrap_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
