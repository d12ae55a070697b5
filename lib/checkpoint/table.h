/* The sorted table of keys and values that a checkpoint's index is. */
#pragma once

#include "store/reader.h"

struct table_row {
    const uint8_t *key, *value; /* a NUL follows the key, which may hold others */
    uint32_t key_size, value_size;
};

/* A zeroed one is empty. */
struct sorted_table {
    ARRAY(struct table_row) rows; /* in order of key */
    struct arena arena;
};

/* Whether the open member ends as a table does. */
bool sorted_table_has_magic(struct member_reader *reader);

/* Reads the open member. Damage fails with its first cause, but every sound block is kept. */
bool sorted_table_read(struct sorted_table *table, struct member_reader *reader,
                       crc32c_function *crc32c, struct error *error);

/* NULL if the key is absent. */
const struct table_row *sorted_table_find(const struct sorted_table *table, const void *key,
                                          size_t key_size);

static inline struct window table_row_window(const struct table_row *row) {
    return (struct window){.bytes = row->value, .size = row->value_size};
}

void sorted_table_release(struct sorted_table *table);
