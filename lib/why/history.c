#include "why/history.h"

#include "dump/payload.h"

static struct history *history_of(struct histories *histories, struct dump *dump,
                                  const struct run *run, struct error *error) {
    if (!ARRAY_COVER(histories->by_run, run->id, error))
        return NULL;
    struct history **known = &histories->by_run.items[run->id];
    /* Only v1 and checkpoints have many runs to a source, and it is the first source. */
    for (size_t i = 0; !*known && i < histories->all.count; i++) {
        if (histories->all.items[i]->source == run->source)
            *known = histories->all.items[i];
    }
    if (*known)
        return *known;
    struct history *history = calloc(1, sizeof *history);
    if (!history || !ARRAY_PUSH(histories->all, history, error)) {
        free(history);
        out_of_memory(error);
        return NULL;
    }
    history->dump = dump;
    history->source = run->source;
    return *known = history;
}

static enum health health_of(const struct record *record) {
    const struct dtype *dtype = record->tensor.dtype;
    if (record->stats.bad == TRUTH_TRUE)
        return HEALTH_BAD;
    if (record->contents == CONTENTS_UNCOVERED || (dtype && dtype->class == CLASS_VARIANT))
        return HEALTH_OPAQUE;
    if (dtype && !dtype_is_floating(dtype))
        return HEALTH_NOT_FLOAT;
    return record->stats.bad == TRUTH_FALSE ? HEALTH_GOOD : HEALTH_UNKNOWN;
}

struct item *histories_add(struct histories *histories, struct dump *dump,
                           const struct entry *entry, struct error *error) {
    const struct record *record = &entry->record;
    struct history *history = history_of(histories, dump, record->run, error);
    if (!history || !ARRAY_RESERVE(history->items, history->items.count + 1, error))
        return NULL;
    if (history->items.count >= INT32_MAX) {
        error_set(error, FAULT_FATAL, "a run has more than %d records", INT32_MAX);
        return NULL;
    }
    struct item *item = &history->items.items[history->items.count++];
    *item = (struct item){
        .site = record->site,
        .locator = record->locator,
        .ordinal = (uint32_t)record->ordinal,
        .step = (uint32_t)record->step,
        .index = (uint32_t)record->index,
        .member = record->member,
        .run = record->run->id,
        .vertex = NONE,
        .position = (uint16_t)record->position,
        .health = (uint8_t)health_of(record),
        .slot_unknown = record->slot_unknown,
    };
    if (item->health == HEALTH_BAD) {
        history->has_bad = true;
        item->kinds_known = record->stats.nan != UNKNOWN;
        item->has_only_minus_inf = !record->stats.nan && !record->stats.pos_inf;
        item->kinds = (uint8_t)((record_holds(record, SEEK_NAN) == TRUTH_TRUE ? SEEK_NAN : 0) |
                                (record_holds(record, SEEK_INF) == TRUTH_TRUE ? SEEK_INF : 0));
    }
    if (entry->kind != ENTRY_CALL)
        return item;
    item->health = HEALTH_CALL;
    item->locator = history->calls.count;
    const struct call *call = call_copy(&history->arena, entry->detail, error);
    return call && ARRAY_PUSH(history->calls, call, error) ? item : NULL;
}

/* Roots that keep their own numbers may share one. */
static int compare_steps(const struct item *a, const struct item *b) {
    return a->step != b->step             ? COMPARE(a->step, b->step)
           : a->site && a->site->debug_op ? COMPARE(a->run, b->run)
                                          : 0;
}

/* `vertex` holds each item's place meanwhile, so that the sort is stable. */
static int by_step(const void *left, const void *right) {
    const struct item *a = left, *b = right;
    return compare_steps(a, b) ? compare_steps(a, b) : COMPARE(a->vertex, b->vertex);
}

void history_order_steps(struct history *history) {
    struct item *items = history->items.items;
    bool sorted = true;
    for (size_t i = 1; history_is_v1(history) && i < history->items.count; i++)
        sorted &= compare_steps(&items[i - 1], &items[i]) <= 0;
    if (sorted)
        return;
    for (size_t i = 0; i < history->items.count; i++)
        items[i].vertex = (uint32_t)i;
    ARRAY_SORT(history->items, by_step);
    for (size_t i = 0; i < history->items.count; i++)
        items[i].vertex = NONE;
}

void histories_release(struct histories *histories) {
    for (size_t i = 0; i < histories->all.count; i++) {
        struct history *history = histories->all.items[i];
        free(history->items.items);
        free(history->calls.items);
        arena_release(&history->arena);
        free(history);
    }
    free(histories->all.items);
    free(histories->by_run.items);
}

bool history_reload(const struct history *history, const struct item *item, struct record *record,
                    struct error *error) {
    struct dump *dump = history->dump;
    record_init(record, dump->runs.items[item->run], item->member);
    record->site = item->site;
    record->locator = item->locator;
    record->position = item->position;
    if (!dump_reload(dump, dump->workspaces, record, error))
        return false;
    record->ordinal = item->ordinal;
    if ((uint32_t)record->step != item->step) /* an event's own step may need more bits */
        record->step = item->step;
    record->index = item->index == NONE ? UNKNOWN : (int64_t)item->index;
    record->slot_unknown = item->slot_unknown;
    return payload_measure(dump, dump->workspaces, record, DEPTH_FULL, error);
}

size_t history_step_end(const struct history *history, size_t start) {
    size_t end = start;
    while (end < history->items.count &&
           !compare_steps(&history->items.items[end], &history->items.items[start]))
        end++;
    return end;
}

bool history_has_bad(const struct history *history, size_t start, size_t end) {
    while (start < end && history->items.items[start].health != HEALTH_BAD)
        start++;
    return start < end;
}
