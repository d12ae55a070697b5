#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

/* ASan sees only whole blocks, unless it is told which of their bytes are given out. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GUARD_SIZE = 8 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GUARD_SIZE = 0 };
#endif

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
    const size_t room = (size + GUARD_SIZE + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || room > block->size - arena->used) {
        const size_t usual = block ? MIN(2 * block->size, LARGEST_BLOCK) : SMALLEST_BLOCK;
        block = malloc(sizeof *block + MAX(room, usual));
        if (!block) {
            out_of_memory(error);
            return NULL;
        }
        block->older = arena->newest;
        block->size = MAX(room, usual);
        ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
        *arena = (struct arena){.newest = block};
    }
    char *memory = block->bytes + arena->used;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    arena->used += room;
    return memory;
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
