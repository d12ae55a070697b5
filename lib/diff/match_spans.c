/*
 * One side may have a single op, or a saved array, where the other has a span of several ops. Its
 * partner is the op of that span which it most resembles.
 */
#include <math.h>

#include "diff/matching.h"

/* No walk through a graph takes in more strands, after its first. */
enum { LONGEST_SPAN = 32 };

/* Values this close are no coincidence. Moments that are further apart are not even alike. */
static const double NEAR_VALUES = 0.25, LIKE_MOMENTS = 0.9;

/* How unlike two strands are is one of these, plus a distance of less than 1. */
static const double RANK_NEAR = 0, RANK_KIN = 1, RANK_ALIKE = 2, RANK_UNLIKE = 3;

struct strand_set {
    struct strand *items[1 + LONGEST_SPAN];
    size_t count;
};

static bool set_has(const struct strand_set *set, const struct strand *strand) {
    for (size_t i = 0; i < set->count; i++) {
        if (set->items[i] == strand)
            return true;
    }
    return false;
}

/* False if there is no room for it. */
static bool set_add(struct strand_set *set, struct strand *strand) {
    if (set_has(set, strand))
        return true;
    if (set->count == COUNT_OF(set->items))
        return false;
    set->items[set->count++] = strand;
    return true;
}

/* The strand, then what the forward pass makes of it, short of anything paired; nearest first. */
static struct strand_set span_from(struct strand *start) {
    struct strand_set span = {{start}, 1};
    for (size_t i = 0; i < span.count; i++) {
        const struct strand *strand = span.items[i];
        for (size_t k = 0; strand->consumers.count <= LONGEST_SPAN && k < strand->consumers.count;
             k++) {
            struct strand *consumer = strand->consumers.items[k];
            if (!consumer->partner && !consumer->is_backward && !set_add(&span, consumer))
                return span;
        }
    }
    return span;
}

/* What a strand is computed from. */
struct sources {
    struct strand_set paired;
    size_t unpaired; /* such as weights that are zeros, or were loaded wrongly */
    bool are_inputs; /* of its own op */
};

/* False if none is paired, or they are too far away. */
static bool find_sources(struct strand *strand, struct sources *sources) {
    struct strand_set trail = {{strand}, 1};
    *sources = (struct sources){0};
    for (size_t i = 0; i < trail.count; i++) {
        const struct strand *reached = trail.items[i];
        sources->unpaired += !reached->inputs.count;
        for (size_t k = 0; k < reached->inputs.count; k++) {
            struct strand *input = reached->inputs.items[k];
            if (!set_add(input->partner ? &sources->paired : &trail, input))
                return false;
        }
    }
    sources->are_inputs = trail.count == sources->unpaired + 1;
    return sources->paired.count > 0;
}

static bool are_partners(const struct strand_set *a, const struct strand_set *b) {
    for (size_t i = 0; i < a->count; i++) {
        if (!set_has(b, a->items[i]->partner))
            return false;
    }
    return a->count == b->count;
}

static double unlikeness(const struct strand *a, const struct strand *b) {
    struct sketch x = a->sketches[0];
    const struct sketch *y = b->sketches;
    const double distance = sketch_distance(&x, y);
    if (MIN(x.detail, y->detail) == DETAIL_VALUES && !x.is_uniform && distance <= NEAR_VALUES)
        return RANK_NEAR + distance;
    if (strands_are_kin(a, b))
        return RANK_KIN;
    x.detail = MIN(x.detail, DETAIL_MOMENTS);
    const double gap = MIN(x.detail, y->detail) == DETAIL_MOMENTS ? sketch_distance(&x, y) : 1;
    return gap <= LIKE_MOMENTS ? RANK_ALIKE + gap : RANK_UNLIKE;
}

/* A zeroed one has been offered none. Of those that tie, the first is kept. */
struct likest {
    struct strand *strand;
    double unlikeness;
};

static void likest_offer(struct likest *likest, struct strand *strand, double unlike) {
    if (!likest->strand || unlike < likest->unlikeness)
        *likest = (struct likest){strand, unlike};
}

static bool may_pair(const struct strand *strand, const struct strand *other) {
    return strand_is_open(other) && sketch_shapes_agree(strand->sketches, other->sketches);
}

/* Whether some op goes on from it, in its shape and with no other input that is paired. */
static bool goes_on(const struct strand *strand, const struct sources *sources) {
    for (size_t i = 0; i < MIN(strand->consumers.count, LONGEST_SPAN); i++) {
        struct strand *consumer = strand->consumers.items[i];
        struct sources next;
        if (may_pair(strand, consumer) && find_sources(consumer, &next) &&
            next.paired.count == sources->paired.count && next.unpaired == sources->unpaired)
            return true;
    }
    return false;
}

/* Of two with the same paired sources; infinity if they are no twins. */
static double twin_unlikeness(const struct strand *a, const struct sources *of_a,
                              const struct strand *b, const struct sources *of_b) {
    const size_t apart = MAX(of_a->unpaired, of_b->unpaired) - MIN(of_a->unpaired, of_b->unpaired);
    const double unlike = unlikeness(a, b);
    if (unlike < RANK_KIN)
        return unlike;
    if (strands_are_kin(a, b)) /* one may have lost a bias on the way */
        return apart <= 1 ? unlike : HUGE_VAL;
    if (apart || (a->traits | b->traits) & TRAIT_MOVES) /* a slice is no fused op */
        return HUGE_VAL;
    return unlike + (goes_on(a, of_a) == goes_on(b, of_b) ? 0 : RANK_UNLIKE);
}

/* Twins have the same sources, and one of them is a single op. */
static struct likest likest_twin(struct strand *strand) {
    struct likest likest = {0};
    struct sources own, others;
    if (!find_sources(strand, &own))
        return likest;
    const struct strand_set span = span_from(own.paired.items[0]->partner);
    for (size_t i = 1; i < span.count; i++) {
        struct strand *other = span.items[i];
        if (!may_pair(strand, other) || !find_sources(other, &others) ||
            !(own.are_inputs || others.are_inputs) || !are_partners(&own.paired, &others.paired))
            continue;
        const double unlike = twin_unlikeness(strand, &own, other, &others);
        if (isfinite(unlike))
            likest_offer(&likest, other, unlike);
    }
    return likest;
}

bool has_near_twin(struct strand *strand) {
    const struct likest likest = likest_twin(strand);
    return likest.strand && likest.unlikeness < RANK_KIN;
}

void match_twin(struct strand *a) {
    struct strand *b = likest_twin(a).strand;
    if (b && likest_twin(b).strand == a)
        strands_pair(a, b, EVIDENCE_PLACE);
}

static void offer_span(struct likest *likest, const struct strand *array, struct strand *start) {
    const struct strand_set span = start ? span_from(start) : (struct strand_set){0};
    for (size_t i = 1; i < span.count; i++) {
        if (may_pair(array, span.items[i]))
            likest_offer(likest, span.items[i], unlikeness(array, span.items[i]));
    }
}

static struct strand *last_paired_op(const struct strands *graph) {
    for (size_t i = graph->all.count; i--;) {
        struct strand *strand = graph->all.items[i];
        if (strand->partner && strand->inputs.count && !strand->is_backward)
            return strand;
    }
    return NULL;
}

void match_arrays(const struct strands *arrays, const struct strands *graph) {
    struct strand *previous = NULL, *last = last_paired_op(graph);
    for (size_t i = 0; i < arrays->all.count; i++) {
        struct strand *array = arrays->all.items[i];
        struct likest likest = {0};
        if (!array->site->op && strand_is_open(array) && !array->sketches->is_uniform) {
            offer_span(&likest, array, previous);
            offer_span(&likest, array, last);
        }
        if (likest.strand && likest.unlikeness < RANK_UNLIKE)
            strands_pair(array, likest.strand, EVIDENCE_PLACE);
        previous = array->partner ? array->partner : previous;
    }
}
