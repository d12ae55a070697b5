#include "engine/heap.h"

#include <inttypes.h>

#include "base/bytes.h"

/* malloc reuses smaller blocks by itself; for larger ones it may ask the kernel each time. */
enum { SMALLEST_KEPT = 32 << 10, MOST_IDLE = 256, VECTOR_ALIGNMENT = 64 };

struct idle_block {
    void *block;
    uint64_t size;
};

static bool charge(struct heap *heap, uint64_t size, struct error *error) {
    if (size > heap->limit - heap->used) {
        heap->has_refused = true;
        return FAIL(error, FAULT_FATAL,
                    "it needs %" PRIu64 " bytes more, with %" PRIu64 " in use of %" PRIu64, size,
                    heap->used, heap->limit);
    }
    heap->used += size;
    heap->peak = MAX(heap->peak, heap->used);
    return true;
}

static void *take_idle(struct heap *heap, size_t at) {
    struct idle_block *items = heap->idle.items;
    void *block = items[at].block;
    heap->idle_bytes -= items[at].size;
    memmove(items + at, items + at + 1, (--heap->idle.count - at) * sizeof *items);
    return block;
}

/* The newest is the likeliest to be in the cache. Idle blocks add at most half to the peak. */
void *heap_take(struct heap *heap, uint64_t size, struct error *error) {
    if (!charge(heap, size, error))
        return NULL;
    for (size_t at = heap->idle.count; size >= SMALLEST_KEPT && at--;) {
        if (heap->idle.items[at].size == size)
            return take_idle(heap, at);
    }
    while (heap->idle.count && heap->used + heap->idle_bytes > heap->peak + heap->peak / 2)
        free(take_idle(heap, 0));
    void *block = NULL;
    if (!posix_memalign(&block, VECTOR_ALIGNMENT, size))
        return block;
    heap->used -= size;
    out_of_memory(error);
    return NULL;
}

void heap_give(struct heap *heap, void *block, uint64_t size) {
    struct error ignored;
    if (!block)
        return;
    heap->used -= size;
    if (size >= SMALLEST_KEPT && heap->idle.count == MOST_IDLE)
        free(take_idle(heap, 0));
    if (size >= SMALLEST_KEPT &&
        ARRAY_PUSH(heap->idle, ((struct idle_block){block, size}), &ignored))
        heap->idle_bytes += size;
    else
        free(block);
}

void heap_release(struct heap *heap) {
    for (size_t i = 0; i < heap->idle.count; i++)
        free(heap->idle.items[i].block);
    free(heap->idle.items);
}

void *object_new(struct heap *heap, const struct object_type *type, size_t size,
                 struct error *error) {
    if (!charge(heap, size, error))
        return NULL;
    struct object *object = malloc(size);
    if (!object) {
        heap->used -= size;
        out_of_memory(error);
        return NULL;
    }
    *object = (struct object){type, heap, 1, size, NULL};
    memset(object + 1, 0, size - sizeof *object);
    return object;
}

/* A graph can nest lists without end, so this is a loop and not a recursion. */
void drop(void *object) {
    struct object *next = object;
    if (!next || --next->holders)
        return;
    struct heap *heap = next->heap;
    next->next_dropped = heap->dropped;
    heap->dropped = next;
    if (heap->is_dropping)
        return;
    heap->is_dropping = true;
    while ((next = heap->dropped)) {
        heap->dropped = next->next_dropped;
        if (next->type->release)
            next->type->release(next);
        heap->used -= next->bytes;
        free(next);
    }
    heap->is_dropping = false;
}
