/* Gathers a call's bytes into gRPC messages: in memory if there is room, or else in a file. */
#pragma once

#include "base/wire.h"
#include "dump/outlet.h"

enum { LARGEST_MESSAGE = 1 << 30, MESSAGE_PREFIX_SIZE = 5 };

/* What all the inboxes of a server share. */
struct mailroom {
    struct outlet *outlet;
    size_t bytes_in_memory;
};

/* Zeroed but for the first three fields, it is empty. */
struct inbox {
    struct mailroom *room;
    bool (*deliver)(void *context, struct wire message);
    void *context;
    uint8_t prefix[MESSAGE_PREFIX_SIZE];
    size_t prefix_size, size, received;
    uint8_t *bytes;
    struct outlet_file file;
};

/* Delivers each message that the bytes complete. */
bool inbox_take(struct inbox *inbox, const uint8_t *bytes, size_t size, struct error *error);

static inline bool inbox_is_empty(const struct inbox *inbox) {
    return !inbox->prefix_size;
}

void inbox_clear(struct inbox *inbox);
