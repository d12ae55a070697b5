#include "engine/observers/ledger.h"

#include <stdio.h>

#include "engine/variable.h"

/* A label outlasts the plan that its task is in. */
static const char *label_for(struct ledger *ledger, const struct task *task, size_t slot,
                             struct error *error) {
    char text[MAX_NAME_SIZE + 64];
    snprintf(text, sizeof text, "%s:%zu", task->name, slot);
    char *label = map_get_text(&ledger->labels, text);
    if (label)
        return label;
    label = arena_string(&ledger->arena, text, error);
    return label && map_put_text(&ledger->labels, label, label, error) ? label : NULL;
}

/* A block is named after the op that made it, also if later ones write over it. */
static bool after(struct observer *observer, struct task *task, struct error *error) {
    for (size_t slot = 0; slot < task->output_count; slot++) {
        struct ndarray *output = task->outputs[slot];
        struct ndarray *owner = output && output->base ? output->base : output;
        if (!owner || !owner->has_block || owner->label)
            continue;
        owner->label = label_for((struct ledger *)observer, task, slot, error);
        if (!owner->label)
            return false;
    }
    return true;
}

static int by_size(const void *left, const void *right) {
    const struct ledger_entry *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static bool map_variables(const struct runtime *runtime, struct map *by_value,
                          struct error *error) {
    for (size_t i = 0; i < runtime->places.capacity; i++) {
        struct object **place = runtime->places.slots[i].value;
        struct live_variable *variable = place && *place && (*place)->type == &variable_type
                                             ? (struct live_variable *)*place
                                             : NULL;
        if (!variable || !variable->value)
            continue;
        const struct ndarray *owner = ndarray_owner(variable->value);
        if (!map_put(by_value, &owner->serial, sizeof owner->serial, variable, error))
            return false;
    }
    return true;
}

static void fail(struct observer *observer, const struct task *task) {
    struct ledger *ledger = (struct ledger *)observer;
    const struct heap *heap = &ledger->runtime->heap;
    struct map variables = {0};
    struct error ignored; /* what is not listed still counts in the total */
    (void)task;
    bool ok = heap->has_refused && map_variables(ledger->runtime, &variables, &ignored);
    ledger->used = heap->has_refused ? heap->used : 0;
    for (const struct ndarray *array = heap->blocks; ok && array; array = array->older) {
        const struct live_variable *variable =
            map_get(&variables, &array->serial, sizeof array->serial);
        struct ledger_entry entry = {variable ? variable->name : array->label, variable != NULL,
                                     array->dtype, .bytes = ndarray_bytes(array)};
        format_extents(entry.shape, array->rank, array->dims);
        ok = ARRAY_PUSH(ledger->entries, entry, &ignored);
    }
    ARRAY_SORT(ledger->entries, by_size);
    map_release(&variables);
}

void ledger_open(struct ledger *ledger, struct runtime *runtime) {
    *ledger = (struct ledger){.observer = {.after = after, .fail = fail}, .runtime = runtime};
}

void ledger_close(struct ledger *ledger) {
    free(ledger->entries.items);
    map_release(&ledger->labels);
    arena_release(&ledger->arena);
}
