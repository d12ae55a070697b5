/* From an array's data as numpy wrote it to the little-endian, row-major values of a tensor. */
#pragma once

#include "numpy/header.h"
#include "store/reader.h"

bool npy_needs_converting(const struct npy_header *header);

/*
 * The .npy file starts at `offset` of the open member. Afterwards `tensor` lies in the reader's
 * window, which is over a spool if the data needed converting.
 */
bool npy_convert(struct member_reader *reader, uint64_t offset, const struct npy_header *header,
                 struct tensor *tensor, struct error *error);
