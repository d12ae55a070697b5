/*
 * A dump that is still being written. It is read in rounds: after each look at the folder, a new
 * stream of the dump yields what has arrived, and the sources remember how far they have come.
 *
 * A look is no snapshot. So a record waits for the look after the one that found it, which is sure
 * to find all that was written before it.
 */
#pragma once

#include "dump/dump.h"

enum look {
    LOOK_USUAL,
    LOOK_EVERYWHERE, /* also where nothing has changed for long */
    LOOK_LAST,       /* what is still half-written is now torn */
};

/* An empty dump, of a folder that need not exist yet. */
struct dump *dump_follow(const char *path, unsigned threads, struct error *error);

/* No stream of the dump may be open. Sets `*has_grown` if a file of the dump is new or longer. */
bool dump_look(struct dump *dump, enum look look, bool *has_grown, struct error *error);

/* The rest is for readers. */

struct following {
    struct lookout *lookout;
    struct source *v1;
    struct v2_finder *v2;
    uint32_t first_new_folder, first_new_member; /* of this look */
    bool has_grown;
    bool is_last;
    bool was_there;
    uint64_t revision; /* moves when sites are told what the dump lacked when they were made */
};

static inline bool dump_may_grow(const struct dump *dump) {
    return dump->following && !dump->following->is_last;
}

void following_free(struct following *following);
