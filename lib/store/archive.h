/* A store that is a pack, or a plain tar or zip. */
#pragma once

#include "store/store.h"

/* `*store` is NULL if the path is none of those. Errors name the path. */
bool store_open_archive(const char *path, struct store **store, struct error *error);
