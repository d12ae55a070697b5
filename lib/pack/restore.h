/* Writes files below one folder and nowhere else: it follows no link, and takes no "..". */
#pragma once

#include <limits.h>
#include <stddef.h>

#include "base/new_file.h"

struct restorer {
    const char *path; /* of the folder, which is made on first use */
    bool replaces;
    int top, parent; /* -1 until they are open */
    char parent_path[PATH_MAX];
    char file_path[PATH_MAX];
    struct new_file file;
};

void restorer_init(struct restorer *restorer, const char *path, bool replaces);

/* Why a name may not be written; NULL if it may. */
const char *restore_refusal(const char *path, bool is_folder);

/* These take names with no refusal. Every failure is fatal, and names the file. */
bool restore_folder(struct restorer *restorer, const char *path, struct error *error);
bool restore_open(struct restorer *restorer, const char *path, struct error *error);
bool restore_write(struct restorer *restorer, const void *bytes, size_t size, struct error *error);
bool restore_commit(struct restorer *restorer, struct error *error);

/* Leaves no trace of the open file, if there is one. */
void restore_abandon(struct restorer *restorer);

void restorer_release(struct restorer *restorer);
