/* Models in files, binary or text. The contents tell which; the name does not matter. */
#pragma once

#include "graph/model.h"
#include "store/store.h"

/* Whether the path is a folder that holds a saved_model.pb or saved_model.pbtxt. */
bool is_saved_model_folder(const char *path);

/* Adds a file or a SavedModel's folder, as model_add does. An error begins with the file's path. */
bool model_add_path(struct model *model, const char *path, struct error *error);

/* The same, from an archive; `path` is for errors. */
bool find_saved_model_member(const struct store *store, uint32_t *member);
bool model_add_member(struct model *model, const struct store *store, uint32_t member,
                      const char *path, struct error *error);

/* The union of the outermost graphs of some models. */
struct graph *graph_load_files(const char *const *paths, size_t count, struct error *error);
