#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 18 };

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

static void *take(struct arena *arena, size_t size, struct error *error) {
    struct arena_block *block = arena->newest;
    if (size > SIZE_MAX / 2) {
        out_of_memory(error);
        return NULL;
    }
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || size > block->size - arena->used) {
        const size_t usual = block ? MIN(2 * block->size, LARGEST_BLOCK) : SMALLEST_BLOCK;
        block = malloc(sizeof *block + MAX(size, usual));
        if (!block) {
            out_of_memory(error);
            return NULL;
        }
        block->older = arena->newest;
        block->size = MAX(size, usual);
        *arena = (struct arena){.newest = block};
    }
    arena->used += size;
    return block->bytes + arena->used - size;
}

void *arena_array(struct arena *arena, size_t count, size_t item_size, struct error *error) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        size = SIZE_MAX;
    void *memory = take(arena, size, error);
    return memory ? memset(memory, 0, size) : NULL;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size, struct error *error) {
    char *copy = take(arena, size + 1, error);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *arena_string(struct arena *arena, const char *text, struct error *error) {
    return arena_copy(arena, text, strlen(text), error);
}

char *arena_vformat(struct arena *arena, struct error *error, const char *format,
                    va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        out_of_memory(error);
        return NULL;
    }
    char *copy = arena_string(arena, text, error);
    free(text);
    return copy;
}

char *arena_format(struct arena *arena, struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, error, format, arguments);
    va_end(arguments);
    return text;
}

void arena_release(struct arena *arena) {
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->used = 0;
}
