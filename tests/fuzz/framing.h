/* Appends the parts of a tree's file in their formats, with the right lengths and checksums. */
#pragma once

#include "tree.h"

void frame_tfrecord(struct encoder *out, struct bytes data);

/* A numeric variable gets the checksum of its bytes, if their shard is in the tree already. */
void frame_table(struct encoder *out, struct bytes table, const struct tree *tree,
                 const char *path);

/* The rows of a Block, as a table holds them. */
void frame_rows(struct encoder *out, struct bytes block, const struct tree *tree, const char *path);

void frame_zip(struct encoder *out, struct bytes zip);

/* It has no index or seek table if the index is malformed. */
void frame_pack(struct encoder *out, struct bytes pack);

/* `window_bits` as for zlib: -15 for a bare stream, 31 for gzip. */
struct bytes deflate_bytes(struct bytes plain, int window_bits);
