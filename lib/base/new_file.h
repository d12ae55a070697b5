/* A file that gets its name only once it is complete. Errors do not name it. */
#pragma once

#include "base/error.h"

struct new_file {
    int file; /* to write, and to read back */
    int folder;
    const char *name;
    bool replaces;
    char temporary[48]; /* its name meanwhile; empty if it has none, and so vanishes on a kill */
};

/* Fails if the name is taken, unless `replaces`. The folder and the name stay the caller's. */
bool new_file_open(struct new_file *made, int folder, const char *name, bool replaces,
                   struct error *error);

/* Gives it a name, or one more, and leaves it open. On failure errno has the cause. */
bool new_file_link(struct new_file *made, const char *name);

/* Either of these ends it. */
bool new_file_commit(struct new_file *made, struct error *error);
void new_file_abandon(struct new_file *made);
