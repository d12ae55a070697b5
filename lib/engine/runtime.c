#include "engine/runtime.h"

#include <unistd.h>

#include "base/cpu.h"

bool runtime_init(struct runtime *runtime, unsigned threads, struct error *error) {
    const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    threads = threads ? threads : cpu_count();
    *runtime = (struct runtime){.heap.limit = memory / 4 * 3, .threads = MIN(threads, MAX_THREADS)};
    runtime->spare.limit = runtime->heap.limit;
    runtime->pool = pool_new(runtime->threads, error);
    return runtime->pool != NULL;
}

struct object **runtime_place(struct runtime *runtime, const char *scope, const char *name,
                              struct error *error) {
    struct arena scratch = {0};
    const char *key = arena_format(&scratch, error, "%zu %s%s", strlen(scope), scope, name);
    struct object **place = key ? map_get_text(&runtime->places, key) : NULL;
    if (key && !place) {
        key = arena_string(&runtime->arena, key, error);
        place = key ? ARENA_NEW(&runtime->arena, struct object *, error) : NULL;
        place = place && map_put_text(&runtime->places, key, place, error) ? place : NULL;
    }
    arena_release(&scratch);
    return place;
}

void runtime_collect(struct runtime *runtime) {
    while (runtime->made.count)
        ndarray_seal(runtime->made.items[--runtime->made.count]);
    while (runtime->lent.count)
        drop(runtime->lent.items[--runtime->lent.count]);
}

void runtime_release(struct runtime *runtime) {
    runtime_collect(runtime);
    for (size_t i = 0; i < runtime->places.capacity; i++) {
        if (runtime->places.slots[i].value)
            drop(*(struct object **)runtime->places.slots[i].value);
    }
    map_release(&runtime->places);
    free(runtime->lent.items);
    free(runtime->made.items);
    heap_release(&runtime->heap);
    heap_release(&runtime->spare);
    pool_free(runtime->pool);
    arena_release(&runtime->arena);
}

#ifdef __x86_64__
uint64_t float_mode_flush(void) {
    enum { FLUSH_RESULTS = 0x8000, FLUSH_INPUTS = 0x40 };
    const unsigned mode = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(mode | FLUSH_RESULTS | FLUSH_INPUTS);
    return mode;
}

void float_mode_restore(uint64_t mode) {
    __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
uint64_t float_mode_flush(void) {
    enum { FLUSH_BOTH = 1 << 24 };
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    float_mode_restore(mode | FLUSH_BOTH);
    return mode;
}

void float_mode_restore(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
#error "the engine must flush subnormal floats, and does not know how on this processor"
#endif
