/* Restores the files of a pack, or of a plain tar or zip. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct unpacking {
    const char *name; /* of the archive, for messages */
    const char *folder;
    bool replaces;
    uint64_t limit; /* on the files' bytes; 0 for the default */
    void (*warn)(const char *message);
    void (*lose)(const char *message); /* a file is damaged or refused, and the others go on */
    void (*on_progress)(uint64_t done, uint64_t total); /* the total may be 0, for unknown */
};

/* Takes the file. A file that is written is whole. */
bool unpack(int file, const struct unpacking *unpacking, struct error *error);
