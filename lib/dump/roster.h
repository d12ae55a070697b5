/* A source whose tensors have no times, and are all named before any is read. */
#pragma once

#include "dump/dump.h"

struct roster_tensor {
    const struct site *site;
    const struct run *run;
    int64_t step;
    const void *detail; /* the reader's own */
};

struct roster_source {
    struct source source;
    ARRAY(struct roster_tensor) tensors; /* a record's locator is its place here */
    /*
     * Fills in a record that has its site, run and locator. If it sets `*problem` to damage, the
     * record is lost; any other problem follows the record. It fails only fatally.
     */
    bool (*describe)(struct roster_source *source, struct workspace *workspace,
                     struct member_reader *reader, struct record *record, struct problem **problem,
                     struct arena *arena, struct error *error);
};

bool roster_add(struct roster_source *source, const char *node, const struct run *run, int64_t step,
                const void *detail, struct error *error);

static inline const void *roster_detail(const struct source *source, const struct record *record) {
    return ((const struct roster_source *)source)->tensors.items[record->locator].detail;
}

/* For the source's `read` and `reload`. */
struct stream *roster_read(struct source *source, const struct request *request,
                           struct error *error);
bool roster_reload(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error);
