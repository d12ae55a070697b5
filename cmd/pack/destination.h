/* Where a pack goes: standard output, a device or a pipe, or a file that is named when complete. */
#pragma once

#include "base/new_file.h"
#include "dump/dump.h"

struct destination {
    const char *name; /* for messages */
    int file;
    bool is_stream;
    bool is_old; /* it exists, and is open only to be verified */
    int folder;
    struct new_file made;
};

/* Ends the command on failure. */
void destination_open(struct destination *destination, const char *path, const struct dump *dump,
                      bool replaces, bool verifies);

/* Returns once a file is on the disk, since the dump may be deleted next. */
bool destination_commit(struct destination *destination, struct error *error);

void destination_close(struct destination *destination);
