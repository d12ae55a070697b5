/*
 * Decompresses a file or a pipe, by its magic. libarchive's filters would do, but they skip gzip's
 * checksum, and hand on a zstd frame before its own has been tested.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* A zstd frame up to this size is held back until it has passed its checksum. */
enum { LARGEST_FRAME = 64 << 20, MAGIC_SIZE = 6 };

struct decoding_state {
    uint64_t consumed; /* of the file */
    bool is_compressed;
    bool has_trailer; /* it met a skippable frame, or bytes after the last stream */
};

bool has_compression_magic(const uint8_t *bytes, size_t size);

/* Reads from the file's own position. Bytes with no known magic pass as they are. */
struct decoder *decoder_new(int file, struct error *error);

/* `*size` is 0 at the end. The block is valid until the next call. A cut is FAULT_TORN. */
bool decoder_read(struct decoder *decoder, const void **block, size_t *size, struct error *error);

const struct decoding_state *decoder_state(const struct decoder *decoder);
void decoder_free(struct decoder *decoder);
