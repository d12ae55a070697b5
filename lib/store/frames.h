/* Reads any range of a pack's frames, on any thread, through a cache of those that are decoded. */
#pragma once

#include <pthread.h>

#include "base/array.h"
#include "base/bytes.h"
#include "base/crc32c.h"

/* How the message about a damaged frame starts. */
#define FRAME_LOSS "lost with the pack's damaged frame"

struct frame_slot {
    struct span packed; /* in the file */
    struct span range;  /* of addresses */
    uint32_t checksum;
    uint32_t skip;   /* before the zstd frame: an excerpt is inside a skippable one */
    uint32_t needed; /* by readers; what follows is only copies of it, and need not be decoded */
    bool is_loading, is_damaged;
    struct decoded_frame *decoded;
};

struct frames {
    int file;
    crc32c_function *crc32c;
    ARRAY(struct frame_slot) slots;
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    struct decoded_frame *oldest, *newest; /* of those that nobody holds */
    size_t idle_bytes;
};

/* The file stays the caller's. */
void frames_init(struct frames *frames, int file);

/* The address is below the end of the last frame. */
struct frame_slot *frames_slot_at(const struct frames *frames, uint64_t address);

/* `*held` starts as NULL, and keeps the last frame decoded until frames_let_go. */
bool frames_read(struct frames *frames, struct decoded_frame **held, struct span range,
                 uint8_t *buffer, struct error *error);
void frames_let_go(struct frames *frames, struct decoded_frame **held);

/* Nobody may hold a frame. */
void frames_release(struct frames *frames);
