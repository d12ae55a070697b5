/* What the ops that read or change some parts of a tensor share. */
#pragma once

#include "engine/strided.h"

/* The rows of a tensor that indices name. A row is all that lies below the indexed axes. */
struct indexed_rows {
    int64_t *numbers; /* in range, or UNKNOWN for a bad index that the node says to ignore */
    int64_t count, length;
    struct extents shape; /* of the rows together: that of the indices, then that of a row */
};

/* The indices, if each is from 0 and below the limit. */
const int64_t *indexing_below(struct op_call *call, struct ndarray *indices, int64_t limit);

/* With `are_vectors` the last axis of the indices runs over the tensor's first axes. */
bool indexing_rows(struct op_call *call, const struct ndarray *array, struct ndarray *indices,
                   bool are_vectors, struct indexed_rows *rows);

bool indexing_append(struct op_call *call, struct extents *shape, const struct ndarray *array,
                     int first, int end);

/* The first input, or its variable's value if the op's row has references. */
struct ndarray *indexing_subject(struct op_call *call);

/*
 * The same, to be changed, and already returned. `updates` becomes a copy if it shares its data.
 * If the result `indexing_holds_cells`, a cell that is stored must be held and the old one dropped.
 */
struct ndarray *indexing_target(struct op_call *call, struct ndarray **updates);

static inline bool indexing_holds_cells(const struct ndarray *array) {
    return ndarray_owner(array)->holds_cells;
}

enum update { UPDATE_SET, UPDATE_ADD, UPDATE_SUB, UPDATE_MUL, UPDATE_DIV, UPDATE_MIN, UPDATE_MAX };

/* Refuses a 0 of any dtype. */
bool indexing_check_divisors(struct op_call *call, struct ndarray *divisors);

/* For a computable dtype, and any update but UPDATE_SET. No integer divisor may be 0. */
void indexing_combine(enum update update, const struct dtype *dtype, void *target,
                      const void *source, int64_t count);
