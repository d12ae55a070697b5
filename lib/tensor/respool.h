/* For formats whose values cannot be used in place: writing them to a spool as a tensor. */
#pragma once

#include "store/reader.h"
#include "store/spool.h"
#include "tensor/tensor.h"

/* A string or variant is its head, then `size` bytes. Such a tensor has ENCODING_LIST. */
bool respool_list_head(struct store *spool, const struct dtype *dtype, uint64_t size,
                       struct error *error);

/* Appends a range of any size. */
bool respool_copy(struct store *spool, struct window *window, struct span span,
                  struct error *error);

/*
 * Takes the spool, which may be NULL after a failure. If it is `written`, the reader moves on to
 * it, and `*span` is all of it.
 */
bool respool_finish(struct store *spool, bool written, struct member_reader *reader,
                    struct span *span, struct error *error);
