/* Folders that are made on the way to a path, and removed again if nothing came of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Makes each folder above the path's last part. Returns the first errno that matters, or 0.
 * `*made_from` becomes the length of the first that is new, if it was 0.
 */
int make_parents(int folder, char *path, size_t *made_from);
/* Undoes that, but for the folders that hold something. */
void remove_parents(int folder, char *path, size_t made_from);

/* The same with the last part too, as mkdir -p does. On failure errno has the cause. */
bool make_folder(const char *path, size_t *made_from);
void unmake_folder(const char *path, size_t made_from);
