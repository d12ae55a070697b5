/* Plans files that differ from the dump's: some of its records, or no source text. */
#pragma once

#include "pack/choice.h"

/* A record or a call that lies in a TFRecord. */
struct framed_item {
    const struct listed *listed;
    enum fate fate;
    struct packed_place place; /* all but its offset */
};

/* The items are in the file's order, a call before its outputs. Adds their places to the index. */
bool rewrite_records(struct pack_plan *plan, struct planned_file *file,
                     const struct framed_item *items, size_t count, struct error *error);

/* Keeps each file's path, which its frames need. */
bool rewrite_source_files(struct pack_plan *plan, struct planned_file *file, struct error *error);

/* For tfdump-serve's tracebacks and source files. `stripped` remembers those done, by name. */
bool rewrite_served_source(struct pack_plan *plan, struct planned_file *file, struct map *stripped,
                           struct error *error);
