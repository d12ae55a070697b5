#include "diff/crowds.h"

static int compare_numbers(const int64_t (*pairs)[2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (pairs[i][0] != pairs[i][1])
            return COMPARE(pairs[i][0], pairs[i][1]);
    }
    return 0;
}

static int compare_shapes(const struct sketch *a, const struct sketch *b) {
    const int64_t pairs[][2] = {{a->size, b->size}, {a->rank, b->rank}, {!a->shape, !b->shape}};
    const int order = compare_numbers(pairs, COUNT_OF(pairs));
    if (order || !a->shape || !b->shape)
        return order;
    return memcmp(a->shape->dims, b->shape->dims, (size_t)a->shape->rank * sizeof(int64_t));
}

/* By their bits, since NaN has no order. */
static int compare_reals(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (bits_of_double(a[i]) != bits_of_double(b[i]))
            return COMPARE(bits_of_double(a[i]), bits_of_double(b[i]));
    }
    return 0;
}

static int compare_values(const struct sketch *a, const struct sketch *b) {
    const int64_t pairs[][2] = {{a->detail, b->detail},
                                {a->negative, b->negative},
                                {a->zero, b->zero},
                                {a->non_finite, b->non_finite}};
    int order = compare_reals(&a->norm, &b->norm, 1);
    order = order ? order : compare_numbers(pairs, COUNT_OF(pairs));
    order = order ? order : compare_reals(a->moments, b->moments, COUNT_OF(a->moments));
    return order ? order : compare_reals(a->buckets, b->buckets, SKETCH_BUCKETS);
}

static int compare_ops(const struct strand *a, const struct strand *b) {
    const char *x = a->site->op, *y = b->site->op;
    return x && y ? strcmp(x, y) : !y - !x;
}

static int compare_looks(const struct strand *a, const struct strand *b) {
    const int64_t pairs[][2] = {{a->follows_pair, b->follows_pair},
                                {strand_is_learning_rate(a), strand_is_learning_rate(b)}};
    const int order = compare_shapes(a->sketches, b->sketches);
    return order ? order : compare_numbers(pairs, COUNT_OF(pairs));
}

static int compare_records(const struct strand *a, const struct strand *b) {
    const int64_t pairs[][2] = {{a->count, b->count},
                                {a->first_step_count, b->first_step_count},
                                {(int64_t)a->sketch_count, (int64_t)b->sketch_count},
                                {a->nth == EVERY_CALL, b->nth == EVERY_CALL},
                                {a->is_distinctive, b->is_distinctive}};
    int order = compare_numbers(pairs, COUNT_OF(pairs));
    for (size_t i = 0; !order && i < a->sketch_count; i++) {
        order = compare_shapes(&a->sketches[i], &b->sketches[i]);
        order = order ? order : compare_values(&a->sketches[i], &b->sketches[i]);
    }
    return order;
}

/* 0 within a crowd. It must cover all that a match looks at, but for names. */
static int compare_crowds(const struct strand *a, const struct strand *b, enum crowding crowding) {
    const int order = crowding == CROWD_LOOKALIKES ? compare_looks(a, b) : compare_records(a, b);
    return order || crowding == CROWD_COPIES ? order : compare_ops(a, b);
}

enum likeness { SAME_NAME, SAME_LAST_PART, ANY_NAME, LIKENESS_COUNT };

static int compare_names(const struct strand *a, const struct strand *b, enum likeness likeness) {
    const int order = likeness == ANY_NAME ? 0 : strcmp(strand_last_part(a), strand_last_part(b));
    return order || likeness != SAME_NAME ? order
                                          : strcmp(a->site->name->text, b->site->name->text);
}

static int by_crowd(const void *left, const void *right, void *context) {
    const struct strand *a = *(struct strand *const *)left, *b = *(struct strand *const *)right;
    const enum crowding crowding = *(const enum crowding *)context;
    int order = compare_crowds(a, b, crowding);
    if (!order && crowding != CROWD_COPIES)
        order = compare_names(a, b, SAME_NAME);
    return order ? order : COMPARE(a->items[0], b->items[0]);
}

static bool is_taken_in(const struct strand *strand, enum crowding crowding) {
    if (crowding == CROWD_LOOKALIKES)
        return strand_is_open(strand);
    return strand->sketch_count && (crowding == CROWD_COPIES || strand->root == strand);
}

bool crowds_gather(struct crowds *crowds, const struct strands *strands, enum crowding crowding,
                   struct error *error) {
    *crowds = (struct crowds){.crowding = crowding, .near.room = MOST_NEIGHBOURS};
    struct arena *arena = &crowds->arena;
    struct strand **members = arena_array(arena, strands->all.count, sizeof(void *), error);
    uint32_t *skips = arena_array(arena, strands->all.count, sizeof *skips, error);
    crowds->near.items = arena_array(arena, MOST_NEIGHBOURS, sizeof(void *), error);
    if (!members || !skips || !crowds->near.items)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < strands->all.count; i++) {
        if (is_taken_in(strands->all.items[i], crowding))
            members[count++] = strands->all.items[i];
    }
    qsort_r(members, count, sizeof(void *), by_crowd, &crowding);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && !compare_crowds(members[start], members[end], crowding))
            end++;
        const struct crowd crowd = {members + start, skips + start, end - start};
        if (!ARRAY_PUSH(crowds->all, crowd, error))
            return false;
    }
    return true;
}

static const struct sketch_tree *tree_of(struct crowds *crowds, size_t number,
                                         enum sketch_detail own, enum sketch_detail compared,
                                         struct error *error) {
    struct lazy_tree *lazy = &crowds->trees[number][own][compared];
    if (lazy->is_made)
        return &lazy->tree;
    for (size_t i = 0; i < crowds->all.count; i++) {
        struct crowd *crowd = &crowds->all.items[i];
        const struct strand *first = crowd->members[0];
        if (number < first->sketch_count && first->sketches[number].detail == own &&
            !ARRAY_PUSH(lazy->tree.points,
                        ((struct tree_point){&first->sketches[number], crowd, 0}), error))
            return NULL;
    }
    lazy->tree.detail = compared;
    lazy->is_made = true;
    sketch_tree_arrange(&lazy->tree);
    return &lazy->tree;
}

bool crowds_search(struct crowds *crowds, struct strand *strand, size_t number, double leeway,
                   struct error *error) {
    const struct sketch *sketch = &strand->sketches[number];
    crowds->near.count = 0;
    for (enum sketch_detail own = DETAIL_SIGNS; own <= DETAIL_VALUES; own++) {
        const enum sketch_detail compared =
            crowds->crowding == CROWD_LOOKALIKES ? DETAIL_NONE : MIN(own, sketch->detail);
        const struct sketch_tree *tree = tree_of(crowds, number, own, compared, error);
        if (!tree)
            return false;
        if (!sketch_tree_search(tree, sketch, leeway, &crowds->near)) {
            strand->is_crowded = true;
            crowds->near.count = 0;
            break;
        }
    }
    return true;
}

struct strand *crowd_last_before(const struct crowd *crowd, uint32_t item) {
    size_t low = 0;
    for (size_t high = crowd->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (crowd->members[middle]->items[0] < item)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? crowd->members[low - 1] : NULL;
}

static size_t first_like(const struct crowd *crowd, const struct strand *strand,
                         enum likeness likeness) {
    size_t low = 0;
    for (size_t high = crowd->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_names(crowd->members[middle], strand, likeness) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first member from `start` on that has no partner. The way there is kept for next time. */
static size_t next_single(struct crowd *crowd, size_t start) {
    size_t end = start;
    while (end < crowd->count && crowd->members[end]->partner)
        end += MAX(crowd->skips[end], 1);
    while (start < end) {
        const size_t next = start + MAX(crowd->skips[start], 1);
        crowd->skips[start] = (uint32_t)(end - start);
        start = next;
    }
    return end;
}

size_t crowd_nominate(struct crowd *crowd, const struct strand *strand,
                      struct strand *nominees[2]) {
    size_t count = 0;
    for (enum likeness likeness = crowd->count > 2 ? SAME_NAME : ANY_NAME;
         count < 2 && likeness < LIKENESS_COUNT; likeness++) {
        for (size_t at = next_single(crowd, first_like(crowd, strand, likeness));
             count < 2 && at < crowd->count && !compare_names(crowd->members[at], strand, likeness);
             at = next_single(crowd, at + 1)) {
            if (!count || nominees[0] != crowd->members[at])
                nominees[count++] = crowd->members[at];
        }
    }
    return count;
}

void crowds_release(struct crowds *crowds) {
    for (size_t number = 0; number < MOST_SKETCHES; number++) {
        for (size_t own = 0; own <= DETAIL_VALUES; own++) {
            for (size_t compared = 0; compared <= own; compared++)
                free(crowds->trees[number][own][compared].tree.points.items);
        }
    }
    free(crowds->all.items);
    arena_release(&crowds->arena);
}
