#include "base/window.h"

#include "base/map.h"
#include "base/text.h"

const uint8_t *window_fetch(struct window *window, uint64_t offset, size_t size,
                            struct error *error) {
    if (size == 0)
        return (const uint8_t *)"";
    if (!window->slide || size > WINDOW_SIZE) {
        error_set(error, FAULT_MALFORMED, "a field of %zu bytes is too long", size);
        return NULL;
    }
    if (!window->slide(window, offset, size, error))
        return NULL;
    return window->bytes + (offset - window->start);
}

bool window_copy(struct window *window, struct span span, void *copy, struct error *error) {
    for (uint64_t done = 0; done < span.size; done += WINDOW_SIZE) {
        const size_t size = MIN(span.size - done, WINDOW_SIZE);
        const uint8_t *bytes = window_at(window, span.offset + done, size, error);
        if (!bytes)
            return false;
        memcpy((uint8_t *)copy + done, bytes, size);
    }
    return true;
}

bool window_hash(struct window *window, struct span span, uint64_t *hash, struct error *error) {
    for (uint64_t done = 0; done < span.size; done += WINDOW_SIZE) {
        const size_t size = MIN(span.size - done, WINDOW_SIZE);
        const uint8_t *bytes = window_at(window, span.offset + done, size, error);
        if (!bytes)
            return false;
        *hash = hash_bytes(bytes, size, *hash);
    }
    return true;
}

char *window_name(struct window *window, struct span span, struct arena *arena,
                  struct error *error) {
    if (span.size > MAX_NAME_SIZE) {
        error_set(error, FAULT_MALFORMED, "a name is longer than %d bytes", MAX_NAME_SIZE);
        return NULL;
    }
    const uint8_t *bytes = window_at(window, span.offset, span.size, error);
    if (!bytes)
        return NULL;
    if (memchr(bytes, '\0', span.size)) {
        error_set(error, FAULT_MALFORMED, "a name holds a NUL byte");
        return NULL;
    }
    return arena_copy(arena, bytes, span.size, error);
}
