/* Files that are not read, but that a user may well expect to be. */
#pragma once

#include "store/reader.h"

/*
 * What the store's named file is and what to do about it; for a folder, the same of the first such
 * file, which is `*name`. NULL if there is none.
 */
const char *foreign_advice(struct member_reader *reader, const char **name);
