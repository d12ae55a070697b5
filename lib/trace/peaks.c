#include "trace/peaks.h"

/* At one time, releases come first. */
static int compare_changes(const void *left, const void *right) {
    const struct memory_change *a = left, *b = right;
    if (a->tensor->allocator != b->tensor->allocator)
        return COMPARE(a->tensor->allocator->number, b->tensor->allocator->number);
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->bytes, b->bytes);
}

bool memory_changes_of(const struct timeline *timeline, struct memory_changes *changes,
                       struct error *error) {
    changes->list.count = 0;
    if (!ARRAY_RESERVE(changes->list, 2 * timeline->tensors.count, error))
        return false;
    struct memory_change *items = changes->list.items;
    for (size_t i = 0; i < timeline->tensors.count; i++) {
        const struct timeline_tensor *tensor = timeline->tensors.items[i];
        items[changes->list.count++] =
            (struct memory_change){tensor, tensor->created, tensor->bytes, 0};
        items[changes->list.count++] =
            (struct memory_change){tensor, tensor->released, -tensor->bytes, 0};
    }
    ARRAY_SORT(changes->list, compare_changes);
    for (size_t i = 0; i < changes->list.count; i++) {
        const bool continues = i && items[i - 1].tensor->allocator == items[i].tensor->allocator;
        items[i].in_use = add_saturating(continues ? items[i - 1].in_use : 0, items[i].bytes);
    }
    return true;
}

static int compare_held(const void *left, const void *right) {
    const struct held_tensor *a = left, *b = right;
    return strcmp(a->name, b->name);
}

/* `changes` are those of the allocator up to its peak. */
static bool list_tensors(struct peak *peak, const struct memory_change *changes, size_t count,
                         struct error *error) {
    peak->tensors.count = 0;
    arena_release(&peak->arena);
    for (size_t i = 0; i < count; i++) {
        const struct timeline_tensor *tensor = changes[i].tensor;
        const bool is_live = tensor->released > peak->time;
        if (changes[i].bytes < 0 ||
            (!is_live && tensor->bytes && tensor->released > tensor->created))
            continue;
        const struct held_tensor held = {arena_string(&peak->arena, tensor->name, error),
                                         is_live ? tensor->bytes : 0};
        if (!held.name || !ARRAY_PUSH(peak->tensors, held, error))
            return false;
    }
    ARRAY_SORT(peak->tensors, compare_held);
    /* The two changes of a tensor with no bytes look alike. */
    size_t kept = 0;
    for (size_t i = 0; i < peak->tensors.count; i++) {
        if (!kept || !text_is(peak->tensors.items[kept - 1].name, peak->tensors.items[i].name))
            peak->tensors.items[kept++] = peak->tensors.items[i];
    }
    peak->tensors.count = kept;
    return true;
}

bool peaks_add_step(struct peaks *peaks, const struct memory_changes *changes,
                    const struct trace_step *step, struct error *error) {
    const struct memory_change *items = changes->list.items;
    for (size_t first = 0, end; first < changes->list.count; first = end) {
        const struct timeline_allocator *allocator = items[first].tensor->allocator;
        size_t highest = first;
        for (end = first; end < changes->list.count && items[end].tensor->allocator == allocator;
             end++)
            highest = items[end].in_use > items[highest].in_use ? end : highest;
        if (!ARRAY_COVER(peaks->list, allocator->number, error))
            return false;
        peaks->list.count = MAX(peaks->list.count, (size_t)allocator->number + 1);
        struct peak *peak = &peaks->list.items[allocator->number];
        if (items[highest].in_use <= peak->bytes)
            continue;
        peak->allocator = allocator->name;
        peak->step = step;
        peak->bytes = items[highest].in_use;
        peak->time = items[highest].time;
        if (!list_tensors(peak, items + first, highest - first + 1, error))
            return false;
    }
    return true;
}

void peaks_release(struct peaks *peaks) {
    for (size_t i = 0; i < peaks->list.count; i++) {
        free(peaks->list.items[i].tensors.items);
        arena_release(&peaks->list.items[i].arena);
    }
    free(peaks->list.items);
}
