/* Gives a store the folders and members of some paths, numbered as if it had listed them on disk.
 */
#pragma once

#include "store/store.h"

/* Whether it has a name in it, and no part that is empty, "." or "..". */
bool is_plain_path(const char *path);

/* Drops the empty and "." parts of a path, in place. */
void tidy_path(char *path);

/* The paths are plain. Member i is `files[i]`; `folders` are those that may be empty. */
bool store_add_tree(struct store *store, const char *const *files, size_t file_count,
                    const char *const *folders, size_t folder_count, struct error *error);
