/*
 * Adds to a store what appears in a folder, by polling, so it works on any file system.
 *
 * A folder is listed again only if its time of change has moved. Even asking for those times would
 * grow with the dump, so folders go in groups: each look takes in the groups that changed last,
 * and a few hundred of the other folders in turn. A large folder is listed less often for as long
 * as the kernel tells of its new names.
 */
#pragma once

#include "store/store.h"

/*
 * A folder whose name `is_inner` is in its parent's group, and so is all that is below it. The
 * caller frees `*store`, after the lookout.
 */
struct lookout *lookout_new(const char *path, bool (*is_inner)(const char *name),
                            struct store **store, struct error *error);

/*
 * Appends new folders and members to the store, which nothing may be reading. A folder that cannot
 * be listed gets a note. Fails with FAULT_MISSING while the top is not there.
 */
bool lookout_look(struct lookout *lookout, bool everywhere, struct error *error);

/* Sets `*size` to that of a member, now and at later looks. */
bool lookout_track_size(struct lookout *lookout, uint32_t member, uint64_t *size,
                        struct error *error);

void lookout_free(struct lookout *lookout);
