/* Many small allocations that are released together. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/error.h"

struct arena {
    struct arena_block *newest;
    size_t used; /* of the newest block */
};

/* Zeroed memory, aligned for anything up to a pointer or a double. */
void *arena_array(struct arena *arena, size_t count, size_t item_size, struct error *error);
#define ARENA_NEW(arena, type, error) ((type *)arena_array(arena, 1, sizeof(type), error))

/* A copy with a NUL after it. */
char *arena_copy(struct arena *arena, const void *bytes, size_t size, struct error *error);
char *arena_string(struct arena *arena, const char *text, struct error *error);
char *arena_format(struct arena *arena, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4);
char *arena_vformat(struct arena *arena, struct error *error, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* Leaves the arena empty and usable. */
void arena_release(struct arena *arena);
