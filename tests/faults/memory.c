/* Allocations that fail. The others are watched for leaks, overruns and use after free. */
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/map.h"
#include "fault.h"

/* Spoiling all of a large block would take most of a run's time. */
enum { USUAL_ALIGNMENT = 16, MOST_SPOILED = 2048, NEW_BYTE = 0xa5, FREED_BYTE = 0xdb };
static const uint64_t seal = 0x5ea1ed5ea1ed5ea1;

/* It lies just before the caller's bytes, and a second seal just after them. */
struct block {
    void *start;
    size_t size, place;
    bool is_libcs;
    uint64_t seal;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct block **live; /* which is no block itself, so the search for leaks does not see it */
static size_t live_count, live_capacity;
static _Thread_local bool is_starting_thread;

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");

static char *bytes_of(struct block *block) {
    return (char *)(block + 1);
}

static void *allocate(size_t alignment, size_t size, bool zeroed) {
    if (strikes(KIND_MEMORY) || size > SIZE_MAX / 2) {
        errno = ENOMEM;
        return NULL;
    }
    const size_t whole = sizeof(struct block) + alignment + size + sizeof seal;
    char *start = zeroed ? real_calloc(1, whole) : real_malloc(whole);
    if (!start)
        return NULL;
    char *bytes = start + sizeof(struct block);
    bytes += -(uintptr_t)bytes % alignment;
    struct block *block = (struct block *)bytes - 1;
    if (!zeroed)
        memset(bytes, NEW_BYTE, MIN(size, MOST_SPOILED));
    memcpy(bytes + size, &seal, sizeof seal);
    pthread_mutex_lock(&lock);
    if (live_count == live_capacity)
        live = real_realloc(live, (live_capacity += 4096) * sizeof(void *));
    *block = (struct block){start, size, live_count, is_starting_thread, seal};
    live[live_count++] = block;
    pthread_mutex_unlock(&lock);
    return bytes;
}

static struct block *block_of(void *memory) {
    struct block *block = (struct block *)memory - 1;
    if (block->seal != seal || memcmp(bytes_of(block) + block->size, &seal, sizeof seal) != 0) {
        log_line("a block is overrun, or freed twice");
        abort();
    }
    return block;
}

WRAP(void, free, void *memory) {
    if (!memory)
        return;
    struct block *block = block_of(memory);
    pthread_mutex_lock(&lock);
    live[block->place] = live[--live_count];
    live[block->place]->place = block->place;
    pthread_mutex_unlock(&lock);
    block->seal = 0;
    memset(memory, FREED_BYTE, MIN(block->size, MOST_SPOILED));
    real_free(block->start);
}

WRAP(void *, malloc, size_t size) {
    return allocate(USUAL_ALIGNMENT, size, false);
}

WRAP(void *, calloc, size_t count, size_t size) {
    size_t whole;
    return allocate(USUAL_ALIGNMENT, __builtin_mul_overflow(count, size, &whole) ? SIZE_MAX : whole,
                    true);
}

/* It always moves, so that a pointer into the old block shows. */
WRAP(void *, realloc, void *memory, size_t size) {
    void *moved = wrap_malloc(size);
    if (moved && memory) {
        memcpy(moved, memory, MIN(size, block_of(memory)->size));
        wrap_free(memory);
    }
    return moved;
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return allocate(MAX(alignment, USUAL_ALIGNMENT), size, false);
}
WRAP_ALIAS(aligned_alloc, memalign);

WRAP(int, posix_memalign, void **memory, size_t alignment, size_t size) {
    void *block = wrap_aligned_alloc(alignment, size);
    if (block)
        *memory = block;
    return block ? 0 : ENOMEM;
}

/* libc keeps what it allocates here with the thread's stack, where no search finds it. */
WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument) {
    is_starting_thread = true;
    const int failure =
        strikes(KIND_THREAD) ? EAGAIN : real_pthread_create(thread, attributes, run, argument);
    is_starting_thread = false;
    return failure;
}

/* ---- On a small input our containers seldom allocate. On a large one any call may. */

static bool has_memory(struct error *error) {
    return !strikes(KIND_CONTAINER) || out_of_memory(error);
}

WRAP(void *, arena_array, struct arena *arena, size_t count, size_t size, struct error *error) {
    return has_memory(error) ? real_arena_array(arena, count, size, error) : NULL;
}

WRAP(char *, arena_copy, struct arena *arena, const void *bytes, size_t size, struct error *error) {
    return has_memory(error) ? real_arena_copy(arena, bytes, size, error) : NULL;
}

WRAP(char *, arena_string, struct arena *arena, const char *text, struct error *error) {
    return has_memory(error) ? real_arena_string(arena, text, error) : NULL;
}

WRAP(bool, map_put, struct map *map, const void *key, size_t size, void *value,
     struct error *error) {
    return has_memory(error) && real_map_put(map, key, size, value, error);
}

/* With no room to spare, each push comes here. */
WRAP(bool, array_grow, void *items, size_t *capacity, size_t wanted, size_t item_size, bool zeroed,
     struct error *error) {
    if (!has_memory(error) || !real_array_grow(items, capacity, wanted, item_size, zeroed, error))
        return false;
    if (is_chosen(KIND_CONTAINER))
        *capacity = wanted;
    return true;
}

/* ---- Leaks. Any word that looks like a pointer into a block keeps it. */

extern const char data_start[] __asm__("__init_array_start"), data_end[] __asm__("_end");

struct search {
    struct block **blocks; /* by address; one that is reached has no seal meanwhile */
    struct block **reached;
    size_t count, reached_count;
};

static int by_address(const void *left, const void *right) {
    return COMPARE(*(const uintptr_t *)left, *(const uintptr_t *)right);
}

static int against_block(const void *address, const void *item) {
    struct block *block = *(struct block *const *)item;
    const uintptr_t at = *(const uintptr_t *)address, start = (uintptr_t)bytes_of(block);
    return at < start ? -1 : at > start + block->size;
}

static void reach_from(struct search *search, const char *start, const char *end) {
    const uintptr_t lowest = (uintptr_t)search->blocks[0];
    start += -(uintptr_t)start % sizeof(void *);
    for (uintptr_t word; end - start >= (ptrdiff_t)sizeof word; start += sizeof word) {
        memcpy(&word, start, sizeof word);
        struct block **found = word < lowest ? NULL
                                             : bsearch(&word, search->blocks, search->count,
                                                       sizeof(void *), against_block);
        if (found && (*found)->seal == seal) {
            (*found)->seal = 0;
            search->reached[search->reached_count++] = *found;
        }
    }
}

void log_leaks(const void *stack_top, const void *stack_bottom) {
    pthread_mutex_lock(&lock); /* so other threads free nothing; qsort may */
    struct search search = {real_malloc(2 * live_count * sizeof(void *)), .count = live_count};
    search.reached = search.blocks + live_count;
    memcpy(search.blocks, live, live_count * sizeof(void *));
    qsort(search.blocks, search.count, sizeof(void *), by_address);
    reach_from(&search, data_start, data_end);
    reach_from(&search, stack_top, stack_bottom);
    for (size_t i = 0; i < search.reached_count && search.reached_count < search.count; i++) {
        const char *bytes = bytes_of(search.reached[i]);
        reach_from(&search, bytes, bytes + search.reached[i]->size);
    }
    for (size_t i = 0; i < search.count; i++) {
        if (search.blocks[i]->seal && !search.blocks[i]->is_libcs)
            log_line("leak %zu", search.blocks[i]->size);
        search.blocks[i]->seal = seal;
    }
    real_free(search.blocks);
    pthread_mutex_unlock(&lock);
}
