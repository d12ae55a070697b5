/* A checkpoint's files, PREFIX.index and its shards, which TensorFlow calls a tensor bundle. */
#pragma once

#include "checkpoint/table.h"

struct shard {
    int64_t number, count; /* as in its name */
    uint32_t member;
    bool is_measured;
    uint64_t size;
};

struct bundle {
    const char *prefix; /* as a path from the top of the store */
    const char *name;   /* the last part of that */
    uint32_t folder;
    bool has_index;
    uint32_t index_member;
    ARRAY(struct shard) shards;
    /* Once it is open, nothing changes, so any thread may use it. */
    crc32c_function *crc32c;
    int64_t shard_count;
    struct sorted_table table;
};

/* A zeroed list is empty. */
struct bundles {
    ARRAY(struct bundle *) list;
    struct arena arena;
};

/*
 * Finds the store's checkpoints, or just that of its named file, in order of prefix with digits
 * compared as numbers.
 */
bool bundles_find(struct bundles *bundles, struct member_reader *reader, struct error *error);
void bundles_release(struct bundles *bundles);

/* Reads the index. After damage it fails, but the variables that are left can be read. */
bool bundle_open(struct bundle *bundle, struct member_reader *reader, crc32c_function *crc32c,
                 struct error *error);

/* NULL if it is missing. */
const struct shard *bundle_shard(const struct bundle *bundle, int64_t number);
/* The name that its file has, or would have. */
char *bundle_shard_name(const struct bundle *bundle, int64_t number, struct arena *arena,
                        struct error *error);

/* The header's key is empty, and a slice's starts with a NUL. */
static inline bool is_variable_row(const struct table_row *row) {
    return row->key[0] != '\0';
}
