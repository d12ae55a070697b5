/* A pack that is opened by its seek table and its index. */
#pragma once

#include "store/frames.h"
#include "store/pack_index.h"

enum pack_finding { PACK_WHOLE, PACK_ABSENT, PACK_DAMAGED, PACK_NEWER };

struct pack {
    struct pack_index index;
    struct frames frames;
    uint64_t file_size;
    uint64_t tar_size; /* the excerpts' addresses start here */
};

/* Only with PACK_WHOLE is there a pack, which takes the file. With the last two, `why` is set. */
enum pack_finding pack_open(int file, struct pack **pack, struct error *why);

/* The size that readers see. */
uint64_t pack_file_size(const struct pack *pack, const struct packed_file *file);

/* The extent that holds a place below that size. */
struct packed_extent pack_extent_at(const struct pack *pack, const struct packed_file *file,
                                    uint64_t offset);

/* A range of what readers see. */
bool pack_read(struct pack *pack, struct decoded_frame **held, const struct packed_file *file,
               struct span span, uint8_t *buffer, struct error *error);

void pack_close(struct pack *pack);
