/* Cuts a plan's tar, and then its excerpts, into frames. The cuts depend on nothing else. */
#pragma once

#include "pack/plan.h"
#include "pack/tar_header.h"

struct chunk {
    const uint8_t *literal; /* NULL if it is a range of the member */
    uint32_t member;
    uint64_t offset;
    size_t size;
};

/* A payload that is likely the same as an earlier one in its frame. */
struct twin {
    struct piece *piece;
    uint64_t first_address;
};

/* A zeroed one is empty. */
struct frame_recipe {
    ARRAY(struct chunk) chunks;
    ARRAY(struct twin) twins;
    uint64_t address;
    size_t size;
    bool is_excerpt;
    bool has_repeats;
};

struct framer {
    struct pack_plan *plan;
    struct tar_headers headers;
    enum piece_home home; /* that is being cut */
    size_t target;        /* the size at which a frame ends, if its last file does */
    size_t file, piece, folder;
    uint64_t piece_done;
    bool is_in_file, has_ended;
    const struct planned_file *first_alike; /* in this frame */
    uint64_t address, total_size;
};

/* It must not move, and needs closing also after a failure. `error` must last as long. */
bool framer_open(struct framer *framer, struct pack_plan *plan, struct error *error);

/* Gives the files and pieces their addresses on the way. The recipe may come out empty. */
bool framer_next(struct framer *framer, struct frame_recipe *recipe, struct arena *arena);

void framer_close(struct framer *framer);
