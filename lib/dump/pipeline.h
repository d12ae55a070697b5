/*
 * Reads ahead in batches. The owner's thread plans each batch, any thread works on it, and the
 * owner takes them in the order they were planned.
 */
#pragma once

#include "base/pool.h"
#include "dump/stream.h"

enum { MAX_BATCHES = 64 };

struct batch {
    struct job job;
    struct pipeline *pipeline;
    bool needs_work;
    bool out_of_memory;
    ARRAY(struct entry) entries;
    size_t taken;
    struct arena arena; /* emptied when the batch is reused */
};

struct pipeline_ops {
    size_t batch_size; /* of a struct that begins with the batch, and starts zeroed */
    /* Sets the batch's `needs_work` if it does, and the pipeline's `ended` on the last one. */
    bool (*plan)(struct pipeline *pipeline, struct batch *batch, struct error *error);
    /* Damage becomes an entry, so this fails only for lack of memory. */
    bool (*work)(struct batch *batch, unsigned thread, struct error *error);
    void (*release)(struct batch *batch); /* may be NULL */
};

/* Zeroed but for the first four fields, it is ready for use. */
struct pipeline {
    const struct pipeline_ops *ops;
    struct pool *pool;
    void *owner;
    size_t most_batches;
    bool ended;
    size_t popped, planned;
    struct batch *ring[MAX_BATCHES];
};

/* The batch `ahead` places after the oldest, finished. NULL past the end. */
bool pipeline_peek(struct pipeline *pipeline, size_t ahead, struct batch **batch,
                   struct error *error);
void pipeline_pop(struct pipeline *pipeline);

/* The entries of each batch in turn. */
bool pipeline_next(struct pipeline *pipeline, struct entry **entry, struct error *error);

void pipeline_release(struct pipeline *pipeline);

/* An ENTRY_RECORD with nothing known. Adding another may move it. */
static inline struct entry *batch_add(struct batch *batch, const struct run *run, uint32_t member,
                                      struct error *error) {
    if (!ARRAY_RESERVE(batch->entries, batch->entries.count + 1, error))
        return NULL;
    struct entry *entry = &batch->entries.items[batch->entries.count++];
    entry->kind = ENTRY_RECORD;
    entry->detail = NULL;
    record_init(&entry->record, run, member);
    return entry;
}
