/* A new folder of files, within a limit of bytes, and perhaps of steps. Errors name the folder. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* Zeroed but for the first three fields, it can be opened. */
struct outlet {
    const char *root;
    uint64_t limit; /* in bytes; 0 is none */
    int64_t keep;   /* the number of last steps that stay; 0 is all */
    int folder;
    uint64_t size;
    int64_t step; /* that a file belongs to; UNKNOWN for one that always stays */
    /* With `keep`, files wait in memory while they are few, as most are soon dropped. */
    struct kept_file *oldest, *newest;
    bool writes_through;
};

/* A file's bytes in two pieces, so that a tensor's need no copy. */
struct file_pieces {
    const void *head, *rest;
    size_t head_size, rest_size;
};

/* Makes the folder, or takes an empty one. It needs closing either way. */
bool outlet_open(struct outlet *outlet, struct error *error);

/* Drops the step that this one replaces. */
void outlet_start_step(struct outlet *outlet, int64_t step);

/* A file that cannot be written whole, or would pass the limit, is not left behind. */
bool outlet_put(struct outlet *outlet, char *path, const struct file_pieces *pieces,
                struct error *error);

/* Writes the files that wait. */
bool outlet_flush(struct outlet *outlet, struct error *error);

void outlet_close(struct outlet *outlet);
