#include "grpc/inbox.h"

#include <stdlib.h>

#include "base/file_window.h"

/* A chunk of a tensor has 4 MB, so a dozen clients can send at once before any waits in a file. */
enum { LARGEST_IN_MEMORY = 16 << 20, MOST_IN_MEMORY = 48 << 20 };

static bool start_message(struct inbox *inbox, struct error *error) {
    struct mailroom *room = inbox->room;
    inbox->size = __builtin_bswap32(load_u32(inbox->prefix + 1));
    if (inbox->prefix[0])
        return FAIL(error, FAULT_MALFORMED, "a message is compressed, or is not gRPC");
    if (inbox->size > LARGEST_MESSAGE)
        return FAIL(error, FAULT_MALFORMED, "a message of %zu bytes is past the limit of 1 GiB",
                    inbox->size);
    if (inbox->size > LARGEST_IN_MEMORY || room->bytes_in_memory + inbox->size > MOST_IN_MEMORY)
        return outlet_begin(room->outlet, &inbox->file, error);
    inbox->bytes = malloc(MAX(inbox->size, 1));
    room->bytes_in_memory += inbox->bytes ? inbox->size : 0;
    return inbox->bytes || out_of_memory(error);
}

static bool store_bytes(struct inbox *inbox, const uint8_t *bytes, size_t size,
                        struct error *error) {
    struct window piece = {bytes, .size = size};
    if (inbox->bytes)
        memcpy(inbox->bytes + inbox->received, bytes, size);
    inbox->received += size;
    return inbox->bytes ||
           outlet_append(inbox->room->outlet, &inbox->file, &piece, (struct span){0, size}, error);
}

static bool deliver(struct inbox *inbox, struct error *error) {
    struct window memory = {inbox->bytes, .size = inbox->size};
    struct file_window file;
    file_window_open(&file, inbox->file.made.file);
    const bool ok = inbox->deliver(inbox->context, wire_over(inbox->bytes ? &memory : &file.window,
                                                             (struct span){0, inbox->size}, error));
    inbox_clear(inbox);
    return ok;
}

bool inbox_take(struct inbox *inbox, const uint8_t *bytes, size_t size, struct error *error) {
    for (size_t done = 0; done < size;) {
        if (inbox->prefix_size < MESSAGE_PREFIX_SIZE) {
            inbox->prefix[inbox->prefix_size++] = bytes[done++];
            if (inbox->prefix_size < MESSAGE_PREFIX_SIZE)
                continue;
            if (!start_message(inbox, error))
                return false;
        }
        const size_t count = MIN(size - done, inbox->size - inbox->received);
        if (!store_bytes(inbox, bytes + done, count, error) ||
            (inbox->received == inbox->size && !deliver(inbox, error)))
            return false;
        done += count;
    }
    return true;
}

void inbox_clear(struct inbox *inbox) {
    inbox->room->bytes_in_memory -= inbox->bytes ? inbox->size : 0;
    free(inbox->bytes);
    outlet_end(&inbox->file);
    *inbox = (struct inbox){inbox->room, inbox->deliver, .context = inbox->context};
}
