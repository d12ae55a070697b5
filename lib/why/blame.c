#include "why/blame.h"

/* A path is looked for among this many vertices, if it can end in one of them at all. */
enum { PATH_SEARCH = 20000 };

enum mark {
    REACHES = 1,          /* a result */
    REACHES_STRONGLY = 2, /* and not only by mixing an infinity into a NaN */
    EXPLAINED = 4,        /* by a root that is not benign */
    NEEDED = 8,           /* it reaches a result that is not explained */
    FROM_ROOT = 16,
    PAST_GAP = 32,
    UPSTREAM = 64,
    VISITED = 128,
};

static const struct vertex *vertex_at(const struct blame *blame, uint32_t number) {
    return &blame->flow->vertices.items[number];
}

static uint32_t vertex_count(const struct blame *blame) {
    return (uint32_t)blame->flow->vertices.count;
}

static uint32_t fed_by(const struct blame *blame, const struct vertex *vertex, uint32_t i) {
    return blame->flow->operands.items[vertex->first_operand + i].vertex;
}

static const struct item *item_of(const struct blame *blame, const struct vertex *vertex) {
    return vertex->item == NONE ? NULL : &blame->flow->history->items.items[vertex->item];
}

static void index_consumers(struct blame *blame) {
    const uint32_t count = vertex_count(blame);
    for (uint32_t number = 0; number < count; number++) {
        for (uint32_t i = 0; i < vertex_at(blame, number)->operand_count; i++) {
            const uint32_t producer = fed_by(blame, vertex_at(blame, number), i);
            if (producer != NONE)
                blame->consumer_starts[producer]++;
        }
    }
    for (uint32_t number = 0; number < count; number++)
        blame->consumer_starts[number + 1] += blame->consumer_starts[number];
    for (uint32_t number = count; number--;) {
        for (uint32_t i = 0; i < vertex_at(blame, number)->operand_count; i++) {
            const uint32_t producer = fed_by(blame, vertex_at(blame, number), i);
            if (producer != NONE)
                blame->consumers[--blame->consumer_starts[producer]] = number;
        }
    }
}

static bool is_result(const struct blame *blame, const struct vertex *vertex) {
    const struct item *item = item_of(blame, vertex);
    /* An eager loop skips a step with an `if` in Python. */
    const bool is_skipped_gradient = vertex->is_tested && item && item->site->gradient_function;
    return vertex->is_result || (!vertex->is_consumed && !vertex->is_spare && !is_skipped_gradient);
}

static bool is_root(const struct vertex *vertex) {
    return vertex->item != NONE && vertex->inputs != STATE_BAD;
}

bool blame_is_fed_nan(const struct blame *blame, const struct vertex *vertex) {
    for (uint32_t i = 0; i < vertex->operand_count; i++) {
        const uint32_t producer = fed_by(blame, vertex, i);
        if (producer != NONE && (vertex_at(blame, producer)->kinds & SEEK_NAN))
            return true;
    }
    return false;
}

/* Spreads a mark from a vertex to all that fed it. */
static void mark_upstream(struct blame *blame, uint32_t start, enum mark mark) {
    size_t pending = 0;
    if (!(blame->marks[start] & mark))
        blame->queue[pending++] = start;
    blame->marks[start] |= (uint8_t)mark;
    while (pending) {
        const uint32_t number = blame->queue[--pending];
        const struct vertex *vertex = vertex_at(blame, number);
        const bool only_nan =
            (mark == REACHES_STRONGLY || mark == UPSTREAM) && blame_is_fed_nan(blame, vertex);
        for (uint32_t i = 0; !(blame->marks[number] & PAST_GAP) && i < vertex->operand_count; i++) {
            const uint32_t producer = fed_by(blame, vertex, i);
            if (producer == NONE || (blame->marks[producer] & mark) ||
                (only_nan && !(vertex_at(blame, producer)->kinds & SEEK_NAN)))
                continue;
            blame->marks[producer] |= (uint8_t)mark;
            blame->queue[pending++] = producer;
        }
    }
}

static void mark_downstream(struct blame *blame, uint32_t start, enum mark mark) {
    size_t pending = 0;
    if (!(blame->marks[start] & mark))
        blame->queue[pending++] = start;
    blame->marks[start] |= (uint8_t)mark;
    while (pending) {
        const uint32_t number = blame->queue[--pending];
        for (uint32_t i = blame->consumer_starts[number]; i < blame->consumer_starts[number + 1];
             i++) {
            const uint32_t consumer = blame->consumers[i];
            if (!(blame->marks[consumer] & mark))
                blame->queue[pending++] = consumer;
            blame->marks[consumer] |= (uint8_t)mark;
        }
    }
}

/* By track: whether a tensor has been bad, and no harm came of it. */
struct chronic {
    ARRAY(bool) tracks;
};

static bool find_chronic(const struct blame *blame, struct chronic *chronic, struct error *error) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        const struct item *item = item_of(blame, vertex_at(blame, number));
        if (!item)
            continue;
        if (!ARRAY_COVER(chronic->tracks, item->site->track, error))
            return false;
        const struct vertex *vertex = vertex_at(blame, number);
        chronic->tracks.items[item->site->track] |=
            !(blame->marks[number] & REACHES) && vertex->is_consumed;
    }
    return true;
}

/* A constant or an infinity that was handed in, or what has done no harm at another time. */
static bool is_benign(const struct blame *blame, const struct chronic *chronic,
                      const struct vertex *vertex) {
    const bool is_given_infinity =
        (vertex->traits & (TRAIT_MOVES | TRAIT_FEED)) && vertex->kinds == SEEK_INF;
    return (vertex->traits & TRAIT_CONSTANT) || is_given_infinity ||
           chronic->tracks.items[item_of(blame, vertex)->site->track];
}

static bool is_fed_only_uncertainly(const struct blame *blame, const struct vertex *vertex) {
    for (uint32_t i = 0; i < vertex->operand_count; i++) {
        const uint32_t producer = fed_by(blame, vertex, i);
        if (producer != NONE && !vertex_at(blame, producer)->is_uncertain)
            return false;
    }
    return true;
}

/*
 * A mask on the far side of unrecorded ops is no proof that it is the cause. The first record
 * after them then stands for whatever is, as does one that no root leads to, in a cycle.
 */
static void promote_past_gaps(struct blame *blame, const struct chronic *chronic) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        const uint8_t marks = blame->marks[number];
        if (vertex->item == NONE || is_root(vertex) || !(marks & REACHES) || (marks & EXPLAINED))
            continue;
        if ((marks & FROM_ROOT) &&
            (!is_fed_only_uncertainly(blame, vertex) || is_benign(blame, chronic, vertex)))
            continue;
        blame->marks[number] |= PAST_GAP;
        mark_downstream(blame, number, EXPLAINED);
    }
}

static void mark_roots(struct blame *blame, const struct chronic *chronic) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        if (!is_root(vertex))
            continue;
        mark_downstream(blame, number, FROM_ROOT);
        if (!is_benign(blame, chronic, vertex))
            mark_downstream(blame, number, EXPLAINED);
    }
    promote_past_gaps(blame, chronic);
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (is_result(blame, vertex_at(blame, number)) && !(blame->marks[number] & EXPLAINED))
            mark_upstream(blame, number, NEEDED);
    }
}

static enum standing standing_of(const struct blame *blame, const struct chronic *chronic,
                                 uint32_t number) {
    const struct vertex *vertex = vertex_at(blame, number);
    const uint8_t marks = blame->marks[number];
    if (!is_root(vertex) && !(marks & PAST_GAP))
        return STANDING_NONE;
    if (!(marks & REACHES) || (!(marks & (NEEDED | PAST_GAP)) && is_benign(blame, chronic, vertex)))
        return STANDING_HARMLESS;
    return marks & REACHES_STRONGLY ? STANDING_FAULT : STANDING_LESSER;
}

/* Once a run has gone bad, a record whose inputs are not known is most likely more of the same. */
static void mark_echoes(struct blame *blame) {
    uint32_t first = NONE;
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (blame->standings[number] == STANDING_FAULT)
            first = MIN(first, vertex_at(blame, number)->item);
    }
    for (uint32_t number = 0; first != NONE && number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        if (blame->standings[number] != STANDING_FAULT &&
            blame->standings[number] != STANDING_LESSER)
            continue;
        const struct item *item = item_of(blame, vertex);
        const bool is_later = item->step > blame->flow->history->items.items[first].step;
        const bool is_unlinked =
            (vertex->traits & TRAIT_READS) || vertex->gap == GAP_NO_GRAPH ||
            (vertex->inputs == STATE_EXTERNAL && item->site->kind == KIND_EAGER) ||
            (vertex->inputs >= STATE_GAP && (vertex->traits & TRAIT_MOVES));
        if (vertex->item > first && (is_unlinked || (is_later && vertex->inputs >= STATE_GAP)))
            blame->standings[number] = STANDING_ECHO;
    }
}

bool blame_assign(struct blame *blame, const struct flow *flow, struct error *error) {
    const size_t count = flow->vertices.count + 1;
    *blame = (struct blame){
        .flow = flow,
        .standings = calloc(count, 1),
        .marks = calloc(count, 1),
        .consumer_starts = calloc(count, sizeof(uint32_t)),
        .consumers = calloc(flow->operands.count + 1, sizeof(uint32_t)),
        .queue = calloc(count, sizeof(uint32_t)),
        .came_from = calloc(count, sizeof(uint32_t)),
    };
    if (!blame->standings || !blame->marks || !blame->consumer_starts || !blame->consumers ||
        !blame->queue || !blame->came_from)
        return out_of_memory(error);
    index_consumers(blame);
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (!is_result(blame, vertex_at(blame, number)))
            continue;
        mark_upstream(blame, number, REACHES);
        mark_upstream(blame, number, REACHES_STRONGLY);
    }
    struct chronic chronic = {0};
    const bool ok = ARRAY_COVER(chronic.tracks, 0, error) && find_chronic(blame, &chronic, error);
    if (ok) {
        mark_roots(blame, &chronic);
        for (uint32_t number = 0; number < vertex_count(blame); number++)
            blame->standings[number] = (uint8_t)standing_of(blame, &chronic, number);
        mark_echoes(blame);
    }
    free(chronic.tracks.items);
    return ok;
}

void blame_release(struct blame *blame) {
    free(blame->standings);
    free(blame->marks);
    free(blame->consumer_starts);
    free(blame->consumers);
    free(blame->queue);
    free(blame->came_from);
}

bool blame_reaches_result(const struct blame *blame, uint32_t vertex) {
    return blame->marks[vertex] & REACHES;
}

static bool is_asked(const struct blame *blame, const struct vertex *vertex) {
    return vertex->item != NONE && item_of(blame, vertex)->is_asked;
}

void blame_keep_upstream(struct blame *blame) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (is_asked(blame, vertex_at(blame, number)))
            mark_upstream(blame, number, UPSTREAM);
    }
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (!(blame->marks[number] & UPSTREAM))
            blame->standings[number] = STANDING_NONE;
        else if (blame->standings[number] == STANDING_ECHO)
            blame->standings[number] = STANDING_LESSER;
    }
}

/* How good an end of a path this is; 0 for none. What the program gets back beats what it stores.
 */
static int worth_as_end(const struct blame *blame, uint32_t root, uint32_t number, bool to_asked) {
    const struct vertex *vertex = vertex_at(blame, number);
    if (to_asked)
        return is_asked(blame, vertex) ? 4 : 0;
    if (blame->standings[root] == STANDING_HARMLESS)
        return vertex->is_skipped ? 4 : vertex->absorber != NONE ? 3 : 0;
    if (!is_result(blame, vertex))
        return 0;
    const uint32_t before = number == root ? root : blame->came_from[number];
    if (number == root || (before == root && vertex->item == NONE))
        return 1;
    const struct item *item = item_of(blame, vertex);
    if (item && item->step == item_of(blame, vertex_at(blame, root))->step &&
        !(vertex->traits & TRAIT_WRITES))
        return vertex->is_result || item->site->kind == KIND_EAGER ? 4 : 2;
    return vertex->is_result ? 3 : 2;
}

size_t blame_path(struct blame *blame, uint32_t root, bool to_asked, const uint32_t **path) {
    const bool is_harmless = blame->standings[root] == STANDING_HARMLESS;
    const uint8_t needed = to_asked ? UPSTREAM : is_harmless ? 0 : REACHES;
    uint32_t end = root;
    int best = 0;
    size_t queued = 1;
    blame->queue[0] = root;
    blame->marks[root] |= VISITED;
    for (size_t at = 0; at < queued && best < 4 && (at < PATH_SEARCH || (!best && !is_harmless));
         at++) {
        const uint32_t number = blame->queue[at];
        const int worth = worth_as_end(blame, root, number, to_asked);
        if (worth > best) {
            best = worth;
            end = number;
        }
        for (uint32_t i = blame->consumer_starts[number]; i < blame->consumer_starts[number + 1];
             i++) {
            const uint32_t consumer = blame->consumers[i];
            if ((blame->marks[consumer] & VISITED) || (blame->marks[consumer] & needed) != needed)
                continue;
            blame->marks[consumer] |= VISITED;
            blame->came_from[consumer] = number;
            blame->queue[queued++] = consumer;
        }
    }
    for (size_t at = 0; at < queued; at++)
        blame->marks[blame->queue[at]] &= (uint8_t)~VISITED;
    size_t length = 1;
    for (uint32_t number = end; number != root; number = blame->came_from[number])
        length++;
    for (size_t at = length; at--; end = blame->came_from[end])
        blame->queue[at] = end;
    *path = blame->queue;
    return length;
}
