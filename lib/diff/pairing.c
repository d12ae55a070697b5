#include "diff/pairing.h"

static bool add_pair(struct pairing *pairing, uint32_t a, uint32_t b, struct error *error) {
    const enum pair_status status = b == NO_ITEM   ? PAIR_ONLY_A
                                    : a == NO_ITEM ? PAIR_ONLY_B
                                                   : PAIR_PENDING;
    return ARRAY_PUSH(pairing->pairs, ((struct pair){{a, b}, (uint8_t)status, false}), error);
}

static const struct listed *listed_at(const struct pairing *pairing, enum side side,
                                      struct series series, size_t at) {
    return &pairing->listings[side].items.items[series.items[at]];
}

static int by_step(const void *left, const void *right, void *items) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct listed *listed = items;
    return listed[a].step != listed[b].step ? COMPARE(listed[a].step, listed[b].step)
                                            : COMPARE(a, b);
}

static bool sort_by_step(struct pairing *pairing, enum side side, struct series *series,
                         struct error *error) {
    if (!ARRAY_RESERVE(pairing->sorted[side], series->count + 1, error))
        return false;
    uint32_t *sorted = pairing->sorted[side].items;
    if (series->count)
        memcpy(sorted, series->items, series->count * sizeof *sorted);
    qsort_r(sorted, series->count, sizeof *sorted, by_step, pairing->listings[side].items.items);
    series->items = sorted;
    return true;
}

/* Below 0 if A's record is of an earlier step than B's. */
static int compare_steps(const struct pairing *pairing, const struct listed *a,
                         const struct listed *b) {
    int64_t expected;
    if (__builtin_add_overflow(a->step, pairing->step_offset, &expected))
        return COMPARE(pairing->step_offset, 0);
    return COMPARE(expected, b->step);
}

/* In a series that is sorted by step, the first record that is not before that one. */
static size_t first_from(const struct pairing *pairing, enum side side, struct series series,
                         int64_t step, uint32_t ordinal) {
    size_t low = 0;
    for (size_t high = series.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const struct listed *listed = listed_at(pairing, side, series, middle);
        if (listed->step != step ? listed->step < step : listed->ordinal < ordinal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/*
 * Whether the partner of this side's next record is one that a partial pack left out of the step:
 * the step has more to come on this side, and a later one of them has the ref of the other's next.
 */
static bool meets_gap(const struct pairing *pairing, enum side side, const struct series *series,
                      const size_t *next) {
    const enum side other = side == SIDE_A ? SIDE_B : SIDE_A;
    const struct partiality *part = &pairing->listings[other].dump->part;
    if (!part->is_numbered || part->has_whole_steps)
        return false;
    const int64_t step = listed_at(pairing, side, series[side], next[side])->step;
    const struct listed *kept = listed_at(pairing, other, series[other], next[other]);
    const size_t end = first_from(pairing, side, series[side], step, UINT32_MAX);
    const size_t other_end = first_from(pairing, other, series[other], kept->step, UINT32_MAX);
    const size_t namesake = first_from(pairing, side, series[side], step, kept->ordinal);
    return end - next[side] > other_end - next[other] && next[side] < namesake && namesake < end &&
           listed_at(pairing, side, series[side], namesake)->ordinal == kept->ordinal;
}

static int compare_next(const struct pairing *pairing, const struct series *series,
                        const size_t *next) {
    const int order =
        compare_steps(pairing, listed_at(pairing, SIDE_A, series[SIDE_A], next[SIDE_A]),
                      listed_at(pairing, SIDE_B, series[SIDE_B], next[SIDE_B]));
    if (order)
        return order;
    return meets_gap(pairing, SIDE_A, series, next) ? -1 : meets_gap(pairing, SIDE_B, series, next);
}

static bool pair_in_order(struct pairing *pairing, struct series a, struct series b,
                          struct error *error) {
    const bool within_steps = pairing->by_step || a.count != b.count;
    if (within_steps &&
        (!sort_by_step(pairing, SIDE_A, &a, error) || !sort_by_step(pairing, SIDE_B, &b, error)))
        return false;
    for (size_t i = 0, k = 0; i < a.count || k < b.count;) {
        int order = k == b.count ? -1 : i == a.count;
        if (!order && within_steps)
            order = compare_next(pairing, (struct series[]){a, b}, (size_t[]){i, k});
        const uint32_t of_a = order <= 0 ? a.items[i++] : NO_ITEM;
        if (!add_pair(pairing, of_a, order >= 0 ? b.items[k++] : NO_ITEM, error))
            return false;
    }
    return true;
}

static const char *debug_op_of(const struct listed *listed) {
    return listed->site->debug_op ? listed->site->debug_op : "";
}

static bool has_several_debug_ops(const struct pairing *pairing, enum side side,
                                  struct series series) {
    for (size_t i = 1; i < series.count; i++) {
        if (!text_is(debug_op_of(listed_at(pairing, side, series, i)),
                     debug_op_of(listed_at(pairing, side, series, 0))))
            return true;
    }
    return false;
}

static int by_debug_op(const void *left, const void *right, void *items) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct listed *listed = items;
    const int order = strcmp(debug_op_of(&listed[a]), debug_op_of(&listed[b]));
    return order ? order : COMPARE(a, b);
}

/* Takes the records of this debug op off the front of a series. */
static struct series take_debug_op(const struct pairing *pairing, enum side side,
                                   struct series *rest, const char *debug_op) {
    struct series taken = {rest->items, 0};
    while (taken.count < rest->count &&
           text_is(debug_op_of(listed_at(pairing, side, *rest, taken.count)), debug_op))
        taken.count++;
    *rest = (struct series){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

/* Two debug ops on one tensor write in either order, and values should meet values. */
static bool pair_by_debug_op(struct pairing *pairing, struct series *rest, struct arena *arena,
                             struct error *error) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        void *copy =
            arena_copy(arena, rest[side].items, rest[side].count * sizeof(uint32_t), error);
        if (!copy)
            return false;
        qsort_r(copy, rest[side].count, sizeof(uint32_t), by_debug_op,
                pairing->listings[side].items.items);
        rest[side].items = copy;
    }
    while (rest[SIDE_A].count || rest[SIDE_B].count) {
        const char *first = NULL;
        for (enum side side = SIDE_A; side < SIDE_COUNT; side++) {
            const char *next =
                rest[side].count ? debug_op_of(listed_at(pairing, side, rest[side], 0)) : NULL;
            if (!first || (next && strcmp(next, first) < 0))
                first = next;
        }
        if (!pair_in_order(pairing, take_debug_op(pairing, SIDE_A, &rest[SIDE_A], first),
                           take_debug_op(pairing, SIDE_B, &rest[SIDE_B], first), error))
            return false;
    }
    return true;
}

bool pairing_add(struct pairing *pairing, struct series a, struct series b, struct error *error) {
    if (!has_several_debug_ops(pairing, SIDE_A, a) || !has_several_debug_ops(pairing, SIDE_B, b))
        return pair_in_order(pairing, a, b, error);
    struct arena arena = {0};
    const bool ok = pair_by_debug_op(pairing, (struct series[]){a, b}, &arena, error);
    arena_release(&arena);
    return ok;
}

struct namesakes {
    ARRAY(uint32_t) items[SIDE_COUNT];
};

/* A checkpoint's record of its Python objects is no variable, and differs between equal models. */
static bool is_object_graph(const struct site *site) {
    return text_is(site->name->node, "_CHECKPOINTABLE_OBJECT_GRAPH");
}

static bool gather_namesakes(const struct listing *listing, enum side side, struct naming *naming,
                             struct map *by_name, struct arena *arena, struct error *error) {
    for (uint32_t item = 0; item < listing->items.count; item++) {
        struct paired_name name;
        if (listing->items.items[item].is_call || is_object_graph(listing->items.items[item].site))
            continue;
        if (!naming_get(naming, listing->items.items[item].site->name, &name, error))
            return false;
        struct namesakes *namesakes = map_get_text(by_name, name.plain);
        if (!namesakes) {
            namesakes = ARENA_NEW(arena, struct namesakes, error);
            if (!namesakes || !map_put_text(by_name, name.plain, namesakes, error))
                return false;
        }
        if (!ARRAY_PUSH(namesakes->items[side], item, error))
            return false;
    }
    return true;
}

bool pairing_add_namesakes(struct pairing *pairing, struct naming namings[SIDE_COUNT],
                           struct error *error) {
    struct map by_name = {0};
    struct arena arena = {0};
    bool ok = true;
    for (enum side side = SIDE_A; ok && side < SIDE_COUNT; side++)
        ok = gather_namesakes(&pairing->listings[side], side, &namings[side], &by_name, &arena,
                              error);
    for (size_t i = 0; i < by_name.capacity; i++) {
        const struct namesakes *both = by_name.slots[i].value;
        if (!both)
            continue;
        ok = ok && pairing_add(pairing, SERIES_OF(both->items[SIDE_A]),
                               SERIES_OF(both->items[SIDE_B]), error);
        free(both->items[SIDE_A].items);
        free(both->items[SIDE_B].items);
    }
    map_release(&by_name);
    arena_release(&arena);
    return ok;
}

static int by_items(const void *left, const void *right) {
    const uint32_t *a = ((const struct pair *)left)->items,
                   *b = ((const struct pair *)right)->items;
    return a[SIDE_A] != b[SIDE_A] ? COMPARE(a[SIDE_A], b[SIDE_A]) : COMPARE(a[SIDE_B], b[SIDE_B]);
}

void pairing_finish(struct pairing *pairing) {
    struct pair *pairs = pairing->pairs.items;
    size_t kept = 0;
    ARRAY_SORT(pairing->pairs, by_items);
    for (size_t i = 0; i < pairing->pairs.count; i++) {
        if (!kept || by_items(&pairs[kept - 1], &pairs[i]))
            pairs[kept++] = pairs[i];
    }
    pairing->pairs.count = kept;
}

void pairing_release(struct pairing *pairing) {
    free(pairing->pairs.items);
    free(pairing->sorted[SIDE_A].items);
    free(pairing->sorted[SIDE_B].items);
}
