#include "why/growth.h"

#include <math.h>

#include "why/blame.h"

/* Huge is above the root of the overflowing operand, within these bounds. */
#define LEAST_THRESHOLD 10.0
#define GREATEST_THRESHOLD 1e4

struct magnified {
    struct history history; /* the same items, bad where they are huge */
    double *magnitudes;     /* by item */
};

static int by_identity(const void *left, const void *right, void *context) {
    const struct item *items = context;
    const struct item *a = &items[*(const uint32_t *)left], *b = &items[*(const uint32_t *)right];
    return a->site->name->id != b->site->name->id ? COMPARE(a->site->name->id, b->site->name->id)
                                                  : COMPARE(a->ordinal, b->ordinal);
}

static uint32_t find_item(const struct history *history, const uint32_t *order, size_t count,
                          const struct record *record) {
    size_t at = 0;
    for (size_t end = count; at < end;) {
        const size_t middle = at + (end - at) / 2;
        const struct item *item = &history->items.items[order[middle]];
        const int side = item->site->name->id != record->site->name->id
                             ? COMPARE(item->site->name->id, record->site->name->id)
                             : COMPARE((int64_t)item->ordinal, record->ordinal);
        if (!side)
            return order[middle];
        if (side < 0)
            at = middle + 1;
        else
            end = middle;
    }
    return NONE;
}

static bool read_magnitudes(struct magnified *magnified, struct error *error) {
    const struct history *history = &magnified->history;
    struct step_range steps = {0, (int64_t)history->items.items[history->items.count - 1].step + 1};
    const struct selection selection = {.steps = {&steps, 1, 1}};
    const struct query query = {
        .selection = &selection, .needs = NEEDS_STATS, .takes_ghosts = true};
    uint32_t *order = calloc(history->items.count, sizeof *order);
    if (!order)
        return out_of_memory(error);
    size_t count = 0;
    for (uint32_t i = 0; i < history->items.count; i++) {
        if (history->items.items[i].health == HEALTH_GOOD)
            order[count++] = i;
    }
    qsort_r(order, count, sizeof *order, by_identity, history->items.items);
    struct scan *scan = scan_open(history->dump, &query, error);
    struct entry *entry = NULL;
    bool ok = scan != NULL;
    while (ok && (ok = scan_next(scan, &entry, error)) && entry) {
        const struct record *record = &entry->record;
        const uint32_t item = entry->kind == ENTRY_RECORD && record->stats.has_moments
                                  ? find_item(history, order, count, record)
                                  : NONE;
        if (item != NONE)
            magnified->magnitudes[item] = record->stats.moments.absmax;
    }
    scan_close(scan);
    free(order);
    return ok;
}

static void note_recent_steps(const struct magnified *magnified, uint32_t operand,
                              struct growth *growth) {
    const struct item *items = magnified->history.items.items;
    size_t at = GROWTH_STEPS;
    for (uint32_t i = operand + 1; i--;) {
        if (items[i].site->track != items[operand].site->track || items[i].health == HEALTH_CALL)
            continue;
        if (at == GROWTH_STEPS || growth->steps[at] != items[i].step) {
            if (!at)
                break;
            growth->steps[--at] = items[i].step;
        }
        growth->magnitudes[at] = MAX(growth->magnitudes[at], magnified->magnitudes[i]);
    }
    growth->step_count = GROWTH_STEPS - at;
    memmove(growth->steps, growth->steps + at, growth->step_count * sizeof *growth->steps);
    memmove(growth->magnitudes, growth->magnitudes + at,
            growth->step_count * sizeof *growth->magnitudes);
}

/* The earliest record upstream, leaving out constants where anything else is huge too. */
static bool find_start(const struct flow *flow, uint32_t from, uint32_t *start,
                       struct error *error) {
    struct blame blame;
    flow->history->items.items[from].is_asked = true;
    const bool ok = blame_assign(&blame, flow, error);
    uint32_t constant = NONE;
    *start = NONE;
    if (ok)
        blame_keep_upstream(&blame);
    for (size_t i = 0; ok && i < flow->vertices.count; i++) {
        const struct vertex *vertex = &flow->vertices.items[i];
        uint32_t *earliest = vertex->traits & TRAIT_CONSTANT ? &constant : start;
        if (blame.standings[i] != STANDING_NONE)
            *earliest = MIN(*earliest, vertex->item);
    }
    *start = *start == NONE ? constant : *start;
    blame_release(&blame);
    return ok;
}

static bool trace_back(const struct flow *original, struct magnified *magnified, uint32_t operand,
                       struct growth *growth, struct error *error) {
    struct history *history = &magnified->history;
    for (size_t i = 0; i < history->items.count; i++) {
        struct item *item = &history->items.items[i];
        if (item->health == HEALTH_GOOD || item->health == HEALTH_BAD)
            item->health = magnified->magnitudes[i] > growth->threshold ? HEALTH_BAD : HEALTH_GOOD;
        item->kinds = SEEK_NAN;
        item->vertex = NONE;
        item->is_asked = false;
    }
    struct flow flow = {.history = history,
                        .is_filtered = original->is_filtered,
                        .is_truncated = original->is_truncated,
                        .error = error};
    uint32_t start = NONE;
    const bool ok = flow_link(&flow) && find_start(&flow, operand, &start, error);
    flow_release(&flow);
    if (start != NONE) {
        growth->start = &original->history->items.items[start];
        growth->start_magnitude = magnified->magnitudes[start];
    }
    return ok;
}

/* Leaves `*operand` and `*largest` alone unless some operand is larger than that. */
static bool find_largest_operand(const struct flow *flow, const struct vertex *vertex,
                                 uint32_t *operand, double *largest, struct error *error) {
    for (uint32_t i = 0; i < vertex->operand_count; i++) {
        const uint32_t item = flow->operands.items[vertex->first_operand + i].item;
        struct record record;
        if (item == NONE)
            continue;
        if (!history_reload(flow->history, &flow->history->items.items[item], &record, error))
            return false;
        if (record.stats.has_moments && record.stats.moments.absmax > *largest) {
            *largest = record.stats.moments.absmax;
            *operand = item;
        }
    }
    return true;
}

bool find_growth(const struct flow *flow, const struct vertex *overflow, struct growth *growth,
                 struct error *error) {
    const struct history *history = flow->history;
    uint32_t operand = NONE;
    double largest = LEAST_THRESHOLD;
    *growth = (struct growth){0};
    if (!find_largest_operand(flow, overflow, &operand, &largest, error))
        return false;
    if (operand == NONE)
        return true;
    growth->operand = &history->items.items[operand];
    growth->threshold =
        pow(10, floor(log10(MIN(MAX(sqrt(largest), LEAST_THRESHOLD), GREATEST_THRESHOLD))));
    const size_t count = history_step_end(history, MAX(overflow->item, operand));
    struct magnified magnified = {.history = *history, .magnitudes = calloc(count, sizeof(double))};
    magnified.history.items.items = calloc(count, sizeof(struct item));
    magnified.history.items.count = count;
    bool ok = (magnified.magnitudes && magnified.history.items.items) || out_of_memory(error);
    if (ok) {
        memcpy(magnified.history.items.items, history->items.items, count * sizeof(struct item));
        ok = read_magnitudes(&magnified, error);
    }
    if (ok) {
        note_recent_steps(&magnified, operand, growth);
        ok = trace_back(flow, &magnified, operand, growth, error);
    }
    free(magnified.magnitudes);
    free(magnified.history.items.items);
    return ok;
}
