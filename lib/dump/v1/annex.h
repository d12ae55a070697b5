/* What tfdump-serve adds to a root: the client's tracebacks and source files, and a mark. */
#pragma once

#include "dump/dump.h"
#include "dump/tracebacks.h"

/* An empty file. The root had a selection, so a watched tensor with no file may yet have run. */
#define V1_SELECTION_MARK "_tfdbg_selection"

/* Of a whole dump, read on demand. A zeroed one is ready. */
struct v1_annex {
    size_t members_seen;
    ARRAY(struct annex_files) by_folder;
    struct map by_names; /* roots repeat the same files, which are read once */
    ARRAY(struct tracebacks *) all;
    struct arena arena;
};

struct v1_root_annex {
    const struct tracebacks *tracebacks; /* NULL if it has none */
    bool had_selection;
};

/* Damage goes to the dump's problems. */
bool v1_annex_of(struct v1_annex *annex, struct dump *dump, uint32_t folder,
                 struct v1_root_annex *found, struct error *error);

/* Applies it to the graph's nodes from `first` on. */
void v1_annex_apply(const struct v1_root_annex *annex, struct graph *graph, size_t first);

void v1_annex_release(struct v1_annex *annex);
