/* From Fortran order to row-major, in fixed memory and one pass. */
#pragma once

#include "numpy/header.h"
#include "store/reader.h"

/* Writes the array, whose data is at `offset` of the open member and is not empty, to the spool. */
bool npy_transpose(struct member_reader *reader, uint64_t offset, const struct npy_header *header,
                   struct store *spool, struct error *error);
