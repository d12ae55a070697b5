/* What a lookout needs of a store that is a folder on disk. */
#pragma once

#include <dirent.h>

#include "store/store.h"

/* A store with nothing in it, for a folder that need not exist. */
struct store *folder_store_new(const char *path, struct error *error);

/* Opens the folder that has the path now. The result is the store's own, or -1 with errno set. */
int folder_store_reopen(struct store *store);

/* NULL, with errno set, on failure. */
DIR *folder_open_entries(const struct store *store, uint32_t folder);

/* DT_REG, DT_DIR or another, through any link; DT_LNK if it is broken. `.` and `..` are DT_UNKNOWN.
 */
unsigned folder_entry_type(DIR *entries, const struct dirent *entry);

/* A broken link is a file that is missing. */
static inline bool is_member_type(unsigned type) {
    return type == DT_REG || type == DT_LNK;
}
