/* A new folder of files, within a limit of bytes, and perhaps of steps. Errors name the folder. */
#pragma once

#include "base/new_file.h"
#include "base/window.h"

/* Zeroed but for the first three fields, it can be opened. */
struct outlet {
    const char *root;
    uint64_t limit; /* in bytes; 0 is none */
    int64_t keep;   /* the number of last steps that stay; 0 is all */
    int folder;
    size_t made_from; /* the length of the outermost folder that opening made, or 0 */
    uint64_t size;
    int64_t step; /* that a file belongs to; UNKNOWN for one that always stays */
    /* With `keep`, files wait in memory while they are few, as most are soon dropped. */
    struct kept_file *oldest, *newest;
    bool writes_through;
    bool is_full; /* a file would have passed the limit */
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

/* An empty file, which may be there already. If a full outlet lacks the folder, it is at the top.
 */
bool outlet_mark(const struct outlet *outlet, const char *folder, const char *name,
                 struct error *error);

/* Writes the files that wait. */
bool outlet_flush(struct outlet *outlet, struct error *error);

/* If no file was written, removes the folders that opening made. */
void outlet_withdraw(const struct outlet *outlet);

void outlet_close(struct outlet *outlet);

/* ---- Files that are written bit by bit, and are in no folder until they are named */

struct outlet_file {
    struct new_file made;
    uint64_t size;
    bool is_open;
    bool is_counted; /* towards the limit, since it has a name */
};

bool outlet_begin(struct outlet *outlet, struct outlet_file *file, struct error *error);
bool outlet_append(struct outlet *outlet, struct outlet_file *file, struct window *window,
                   struct span span, struct error *error);

/* Writes over the file's first bytes. */
bool outlet_amend(struct outlet *outlet, struct outlet_file *file, const void *bytes, size_t size,
                  struct error *error);

/* Puts a nameless copy in the place of `file`, whose names keep what it held. */
bool outlet_renew(struct outlet *outlet, struct outlet_file *file, struct error *error);

/* Whether that many more bytes are within the limit. After one "no", none are. */
bool outlet_has_room(struct outlet *outlet, uint64_t size, struct error *error);

/*
 * Puts a complete file in place. Each further name is a hard link, which takes none of the limit.
 * A path that is taken, or that cannot exist, is FAULT_MALFORMED.
 */
bool outlet_name(struct outlet *outlet, struct outlet_file *file, char *path, struct error *error);
void outlet_remove(struct outlet *outlet, const char *path);

/* A file with no name is gone. A zeroed one may be ended too. */
void outlet_end(struct outlet_file *file);
