/* Paths from the top of a dump or an archive. */
#pragma once

#include <limits.h>

#include "base/arena.h"
#include "base/map.h"

/* Whether it has a name in it, and no part that is empty, "." or "..". */
bool is_plain_path(const char *path);

/* Drops the empty and "." parts of a path, in place. */
void tidy_path(char *path);

/* In two parts, so that the million files of a v1 folder can share the first. */
struct split_path {
    const char *folder; /* "" for the top */
    const char *name;
};

/* Of a plain path, into which the name points. The folder is copied to `folder`. */
struct split_path path_cut(char folder[static PATH_MAX], const char *path);

/* The same, with a folder that lasts. One that `folders` lacks is copied, and added to it. */
bool path_split(const char *path, struct split_path *split, struct map *folders,
                struct arena *arena, struct error *error);

size_t path_length(struct split_path split);

/* Returns `text`, which is empty if the path is too long to be plain or to be opened. */
char *path_join(char text[static PATH_MAX], struct split_path split);

int compare_split_paths(struct split_path a, struct split_path b);
