/* The part of a file that is in memory. Parsers use file offsets, so none needs a whole file. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

/* The most that can be asked of a window at once. */
enum { WINDOW_SIZE = 128 << 10 };

struct window {
    const uint8_t *bytes;
    uint64_t start;
    size_t size;
    /* Moves the window over a range. NULL if all that there is to read is in it already. */
    bool (*slide)(struct window *window, uint64_t offset, size_t size, struct error *error);
};

static inline bool window_holds(const struct window *window, uint64_t offset, size_t size) {
    const uint64_t skip = offset - window->start; /* huge if the offset is before the window */
    return skip < window->size && size <= window->size - skip;
}

const uint8_t *window_fetch(struct window *window, uint64_t offset, size_t size,
                            struct error *error);

/* The bytes of a range, valid until the window is next used. */
static inline const uint8_t *window_at(struct window *window, uint64_t offset, size_t size,
                                       struct error *error) {
    if (__builtin_expect(window_holds(window, offset, size), true))
        return window->bytes + (offset - window->start);
    return window_fetch(window, offset, size, error);
}

/* Copies a range of any size. */
bool window_copy(struct window *window, struct span span, void *copy, struct error *error);

/* Extends a hash over a range of any size. */
bool window_hash(struct window *window, struct span span, uint64_t *hash, struct error *error);

/* Copies a name, which may be neither longer than MAX_NAME_SIZE nor hold a NUL. */
char *window_name(struct window *window, struct span span, struct arena *arena,
                  struct error *error);
