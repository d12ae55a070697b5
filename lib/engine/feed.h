/* Values to feed. The caller is the one holder of each that is returned. */
#pragma once

#include "engine/names.h"

/* The value in the declared dtype, if that changes no integer, and if the shape allows it. */
struct ndarray *feed_adapt(struct ndarray *value, const struct declaration *declared,
                           struct error *error);

/* From a file of one array, or of several of which one has that name. */
struct ndarray *feed_from_file(struct heap *heap, const char *path, const char *name,
                               struct error *error);

/* From nested lists. `dtype` may be NULL; where it is floating, "NaN" and the like are numbers. */
struct ndarray *feed_from_json(struct heap *heap, const char *text, const struct dtype *dtype,
                               struct error *error);

struct ndarray *string_scalar(struct heap *heap, const char *text, struct error *error);
