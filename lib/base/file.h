/* Whole reads and writes on a file descriptor. An error has the cause, but not the file's name. */
#pragma once

#include <sys/stat.h>

#include "base/bytes.h"
#include "base/error.h"

/* Fills in the error from errno, and returns false. */
bool file_fail(struct error *error);

/* Whether an errno tells of the moment, so that the same call may work the next time. */
bool is_passing_failure(int cause);

/* `*got` is short of `span.size` only at the end of the file. */
bool file_read_some(int file, struct span span, void *buffer, size_t *got, struct error *error);

/* A file that ends first is FAULT_TORN. */
bool file_read(int file, struct span span, void *buffer, struct error *error);

/* At the file's own position. Failing is fatal. */
bool file_write(int file, const void *bytes, size_t size, struct error *error);

static inline bool is_same_inode(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_same_file(const char *path, const struct stat *other);

/* False if the folder cannot be listed. */
bool folder_is_empty(const char *path, bool *is_empty, struct error *error);

/* $TMPDIR, or /tmp. */
const char *temporary_folder(void);

/* A file there that has no name, to write and read back. On failure it is -1, with errno. */
int open_scratch_file(void);

/* The folder that the path's last part is in, for the *at calls, or -1. `*name` is that part. */
int open_parent(const char *path, const char **name, struct error *error);
