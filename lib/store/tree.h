/* Gives a store the folders and members of some paths, numbered as if it had listed them. */
#pragma once

#include "store/path.h"
#include "store/store.h"

/*
 * The paths are plain. Member i is `files[i]`, whose name must outlive the store; `folders` are
 * those that may be empty.
 */
bool store_add_tree(struct store *store, const struct split_path *files, size_t file_count,
                    const char *const *folders, size_t folder_count, struct error *error);

/* An archive of one file, and not of its folder, reads as that file does when it is named. */
void store_name_only_file(struct store *store);
