/* The header of an .npy file. */
#pragma once

#include "tensor/tensor.h"

/* The magic, the version and the size of the rest, at their longest. */
enum { NPY_PREAMBLE = 12 };

struct npy_header {
    struct tensor_proto proto; /* its span is the data's, counted from the start of the header */
    uint64_t item_size;
    bool is_big_endian; /* false where the order of bytes makes no difference */
    bool is_fortran;    /* likewise for the order of axes */
    bool is_unicode;    /* strings are UTF-32 */
};

bool npy_has_magic(const uint8_t *bytes, size_t size);

/* In both, `file` is the whole .npy file, though only its header need be readable. */
bool npy_header_size(struct window *window, struct span file, uint64_t *size, struct error *error);
bool npy_header_read(struct window *window, struct span file, struct npy_header *header,
                     struct error *error);
