/* Reads one piece of a variable from start to end, taking its checksum on the way. */
#pragma once

#include "checkpoint/variable.h"

/* What stands for a string or a variant: where its bytes are. */
struct element_place {
    struct span span;
    uint32_t member;
};

struct piece_cursor {
    const struct variable_piece *piece;
    const struct dtype *dtype;
    crc32c_function *crc32c;
    uint64_t at;
    uint64_t length_at; /* of the next string; all lengths come before all bytes */
    uint32_t sum;
};

/* Of what piece_next gives: a number, or a `struct element_place`. */
static inline size_t piece_item_size(const struct dtype *dtype) {
    return dtype_is_numeric(dtype) ? dtype->width : sizeof(struct element_place);
}

/* For these two, the reader must be open on the piece's shard. */
bool piece_start(struct piece_cursor *cursor, struct member_reader *reader, struct error *error);
bool piece_next(struct piece_cursor *cursor, struct member_reader *reader, size_t count,
                uint8_t *items, struct error *error);

/* Tests the checksum, after the last element. */
bool piece_finish(const struct piece_cursor *cursor, struct error *error);
