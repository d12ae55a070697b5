/* A source whose tensors have no times, and are all named before any is read. */
#pragma once

#include "dump/dump.h"

struct listed_tensor {
    const struct site *site;
    const struct run *run;
    int64_t step;
    const void *detail; /* the reader's own */
};

struct listing_source {
    struct source source;
    ARRAY(struct listed_tensor) tensors; /* a record's locator is its place here */
    /*
     * Fills in a record that has its site, run and locator. If it sets `*problem` to damage, the
     * record is lost; any other problem follows the record. It fails only fatally.
     */
    bool (*describe)(struct listing_source *source, struct member_reader *reader,
                     struct record *record, struct problem **problem, struct arena *arena,
                     struct error *error);
};

bool listing_add(struct listing_source *source, const char *node, const struct run *run,
                 int64_t step, const void *detail, struct error *error);

static inline const void *listing_detail(const struct source *source, const struct record *record) {
    return ((const struct listing_source *)source)->tensors.items[record->locator].detail;
}

/* For the source's `read` and `reload`. */
struct stream *listing_read(struct source *source, const struct request *request,
                            struct error *error);
bool listing_reload(struct source *source, struct record *record, struct error *error);
