/* Turns the files of tests/data into inputs. */
#pragma once

#include "tree.h"

/* Where add_seed writes. */
extern const char *seed_folder;

/* It passes over one that is too large to search from quickly. */
void add_seed(struct bytes input);

/* A seed for each question below `question_count`, of a Tree that has only files. */
void add_tree_seeds(struct bytes files, unsigned question_count);

/* The paths under tests/data that match a pattern with braces, up to a NULL. There must be some. */
const char *const *data_paths(const char *pattern);

/* A Tree of a file or a folder, in which TFRecords and tables are taken apart. */
struct bytes tree_of_path(const char *path);

/* A Tree of one file with one part. */
struct bytes tree_of_file(const char *name, uint32_t field, struct bytes part);

/* For each match of the pattern. */
void add_data_seeds(const char *pattern, unsigned question_count);

/* A Block with the rows of a checkpoint's index. */
struct bytes block_of_index(const char *path);
