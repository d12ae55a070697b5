#include "why/blame.h"

#include "why/evidence.h"

/* A path is looked for among this many vertices, if it can end in one of them at all. */
enum { PATH_SEARCH = 20000 };

enum mark {
    REACHES = 1,          /* a result */
    REACHES_STRONGLY = 2, /* and not only by mixing with something worse */
    EXPLAINED = 4,        /* by a root that is not benign */
    NEEDED = 8,           /* it reaches a result that is not explained */
    FROM_ROOT = 16,
    PAST_GAP = 32,
    UPSTREAM = 64,
    VISITED = 128,
    MAKES_MORE = 256, /* bad values than it was fed */
    PROMOTED = PAST_GAP | MAKES_MORE,
    CHRONIC = 512,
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

/* A NaN is worse than +inf, and that than -inf, which is what masks are made of. */
static int severity_of(const struct vertex *vertex) {
    return vertex->kinds & SEEK_NAN ? 2 : vertex->has_nan_or_plus_inf;
}

static int worst_fed(const struct blame *blame, const struct vertex *vertex) {
    int worst = 0;
    for (uint32_t i = 0; i < vertex->operand_count; i++) {
        const uint32_t producer = fed_by(blame, vertex, i);
        if (producer != NONE)
            worst = MAX(worst, severity_of(vertex_at(blame, producer)));
    }
    return worst;
}

bool blame_is_fed_nan(const struct blame *blame, const struct vertex *vertex) {
    return worst_fed(blame, vertex) == 2;
}

/* Marks a vertex, and queues it unless it had the mark already. */
static void mark_and_queue(struct blame *blame, uint32_t number, enum mark mark, size_t *pending) {
    if (!(blame->marks[number] & mark))
        blame->queue[(*pending)++] = number;
    blame->marks[number] |= (uint16_t)mark;
}

/* Spreads a mark from a vertex to all that fed it; two of the marks only to the worst of those. */
static void mark_upstream(struct blame *blame, uint32_t start, enum mark mark) {
    size_t pending = 0;
    mark_and_queue(blame, start, mark, &pending);
    while (pending) {
        const uint32_t number = blame->queue[--pending];
        const struct vertex *vertex = vertex_at(blame, number);
        const int least =
            mark == REACHES_STRONGLY || mark == UPSTREAM ? worst_fed(blame, vertex) : 0;
        for (uint32_t i = 0; !(blame->marks[number] & PROMOTED) && i < vertex->operand_count; i++) {
            const uint32_t producer = fed_by(blame, vertex, i);
            if (producer != NONE && severity_of(vertex_at(blame, producer)) >= least)
                mark_and_queue(blame, producer, mark, &pending);
        }
    }
}

static void mark_downstream(struct blame *blame, uint32_t start, enum mark mark) {
    size_t pending = 0;
    mark_and_queue(blame, start, mark, &pending);
    while (pending) {
        const uint32_t number = blame->queue[--pending];
        for (uint32_t i = blame->consumer_starts[number]; i < blame->consumer_starts[number + 1];
             i++)
            mark_and_queue(blame, blame->consumers[i], mark, &pending);
    }
}

/* Marks the records of each tensor that has been bad at some time with no harm coming of it. */
static bool mark_chronic(struct blame *blame, struct error *error) {
    ARRAY(bool) tracks = {0};
    bool ok = ARRAY_COVER(tracks, 0, error);
    for (uint32_t number = 0; ok && number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        const struct item *item = item_of(blame, vertex);
        ok = !item || ARRAY_COVER(tracks, item->site->track, error);
        if (ok && item)
            tracks.items[item->site->track] |=
                !(blame->marks[number] & REACHES) && vertex->is_consumed;
    }
    for (uint32_t number = 0; ok && number < vertex_count(blame); number++) {
        const struct item *item = item_of(blame, vertex_at(blame, number));
        if (item && tracks.items[item->site->track])
            blame->marks[number] |= CHRONIC;
    }
    free(tracks.items);
    return ok;
}

/* A constant or an infinity that was handed in, or what has done no harm at another time. */
static bool is_benign(const struct blame *blame, uint32_t number) {
    const struct vertex *vertex = vertex_at(blame, number);
    const bool is_given_infinity =
        (vertex->traits & (TRAIT_MOVES | TRAIT_FEED)) && vertex->kinds == SEEK_INF;
    const bool may_be_one = !item_of(blame, vertex)->kinds_known &&
                            vertex->inputs == STATE_EXTERNAL && (vertex->traits & TRAIT_MOVES) &&
                            !(vertex->traits & (TRAIT_FEED | TRAIT_READS));
    return (vertex->traits & TRAIT_CONSTANT) || is_given_infinity || may_be_one ||
           (blame->marks[number] & CHRONIC);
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
 * Where only masks lead to a result, looks for a better cause on the way: an op that makes more bad
 * values than it is fed, or the first record past unrecorded ops, which may have done anything. A
 * record in a cycle, which no root leads to, stands for itself too.
 */
static bool promote(struct blame *blame, struct error *error) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        const unsigned marks = blame->marks[number];
        bool makes_more = false;
        if (vertex->item == NONE || is_root(vertex) || !(marks & REACHES) || (marks & EXPLAINED))
            continue;
        if (!(vertex->traits & TRAIT_MOVES) &&
            !makes_more_bad_values(blame->flow, vertex, &makes_more, error))
            return false;
        if (!makes_more && (marks & FROM_ROOT) &&
            (!is_fed_only_uncertainly(blame, vertex) || is_benign(blame, number)))
            continue;
        blame->marks[number] |= makes_more ? MAKES_MORE : PAST_GAP;
        mark_downstream(blame, number, EXPLAINED);
    }
    return true;
}

/* A mask is not blamed for a gradient that nobody takes up, or for what an argmax made use of. */
static bool is_doubtful_result(const struct blame *blame, const struct vertex *vertex) {
    const struct item *item = item_of(blame, vertex);
    return !vertex->is_result && item &&
           (item->site->gradient_function || (vertex->is_compared && !item->kinds_known));
}

static bool mark_roots(struct blame *blame, struct error *error) {
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        if (!is_root(vertex_at(blame, number)))
            continue;
        mark_downstream(blame, number, FROM_ROOT);
        if (!is_benign(blame, number))
            mark_downstream(blame, number, EXPLAINED);
    }
    if (!promote(blame, error))
        return false;
    for (uint32_t number = 0; number < vertex_count(blame); number++) {
        const struct vertex *vertex = vertex_at(blame, number);
        if (is_result(blame, vertex) && !is_doubtful_result(blame, vertex) &&
            !(blame->marks[number] & EXPLAINED))
            mark_upstream(blame, number, NEEDED);
    }
    return true;
}

static enum standing standing_of(const struct blame *blame, uint32_t number) {
    const unsigned marks = blame->marks[number];
    if (!is_root(vertex_at(blame, number)) && !(marks & PROMOTED))
        return STANDING_NONE;
    if (!(marks & REACHES) || (!(marks & (NEEDED | PROMOTED)) && is_benign(blame, number)))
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
        const bool is_spoiled_variable =
            (vertex->traits & TRAIT_READS) && (vertex->kinds & SEEK_NAN);
        if (blame->standings[number] == STANDING_NONE || (blame->marks[number] & MAKES_MORE) ||
            (blame->standings[number] == STANDING_HARMLESS && !is_spoiled_variable))
            continue;
        const struct item *item = item_of(blame, vertex);
        const bool is_later = item->step > blame->flow->history->items.items[first].step;
        const bool is_unlinked =
            (vertex->traits & TRAIT_READS) || vertex->gap == GAP_NO_GRAPH ||
            (vertex->inputs == STATE_EXTERNAL && item->site->kind == KIND_EAGER) ||
            (vertex->inputs != STATE_EXTERNAL && (vertex->traits & TRAIT_MOVES));
        if (vertex->item > first && (is_unlinked || (is_later && vertex->inputs >= STATE_GAP)))
            blame->standings[number] = STANDING_ECHO;
    }
}

bool blame_assign(struct blame *blame, const struct flow *flow, struct error *error) {
    const size_t count = flow->vertices.count + 1;
    *blame = (struct blame){
        .flow = flow,
        .standings = calloc(count, 1),
        .marks = calloc(count, sizeof(uint16_t)),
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
    if (!mark_chronic(blame, error) || !mark_roots(blame, error))
        return false;
    for (uint32_t number = 0; number < vertex_count(blame); number++)
        blame->standings[number] = (uint8_t)standing_of(blame, number);
    mark_echoes(blame);
    return true;
}

void blame_release(struct blame *blame) {
    free(blame->standings);
    free(blame->marks);
    free(blame->consumer_starts);
    free(blame->consumers);
    free(blame->queue);
    free(blame->came_from);
}

bool blame_makes_more(const struct blame *blame, uint32_t vertex) {
    return blame->marks[vertex] & MAKES_MORE;
}

bool blame_is_chronic(const struct blame *blame, uint32_t vertex) {
    return blame->marks[vertex] & CHRONIC;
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
    const unsigned needed = to_asked ? UPSTREAM : is_harmless ? 0 : REACHES;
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
        blame->marks[blame->queue[at]] &= (uint16_t)~VISITED;
    size_t length = 1;
    for (uint32_t number = end; number != root; number = blame->came_from[number])
        length++;
    for (size_t at = length; at--; end = blame->came_from[end])
        blame->queue[at] = end;
    *path = blame->queue;
    return length;
}
