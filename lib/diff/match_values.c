/* A fault spoils every tensor from the next step on, so the first record has to be enough. */
#include <math.h>

#include "diff/matching.h"

/* Each round pairs what the one before left with a single candidate. */
enum { MOST_ROUNDS = 8, AGREEMENT_SHIFT = 8 };

/* What two float32 programs that compute the same thing stay within. */
static const double ROUNDING = 1e-5;

static bool varies(const struct strand *strand) {
    return strand->sketch_count > 1 && sketch_distance(strand->sketches, strand->sketches + 1) > 0;
}

/* A number by itself, or a count of signs, can agree by chance. */
static bool is_enough(const struct strand *a, const struct strand *b, size_t agreement) {
    const bool is_whole = agreement == MIN(a->sketch_count, b->sketch_count);
    const struct sketch *x = a->sketches, *y = b->sketches;
    if (MIN(x->detail, y->detail) == DETAIL_SIGNS)
        return !x->is_uniform && !y->is_uniform && (agreement > 1 || x->size > 1000);
    if (a->is_distinctive && b->is_distinctive &&
        (!x->is_uniform || sketch_distance(x, y) <= ROUNDING))
        return true;
    const bool is_fraction = x->is_uniform && x->moments[0] != round(x->moments[0]);
    return is_whole && ((agreement > 1 && varies(a) && varies(b)) ||
                        (is_fraction && sketch_distance(x, y) <= ROUNDING));
}

/* An eager line that also ran the set-up has other tensors in its first step than in the next. */
static bool keep_one_shape(const struct strand *a, const struct strand *b) {
    for (size_t i = 0; i < MIN(a->sketch_count, b->sketch_count); i++) {
        if (!sketch_shapes_agree(&a->sketches[i], &b->sketches[i]))
            return false;
    }
    return true;
}

/* A loop's tensor is no partner for one that is made once a step. Steps may be inferred wrongly. */
static bool keep_pace(const struct strand *a, const struct strand *b) {
    if (a->nth == EVERY_CALL && b->nth == EVERY_CALL) /* their single calls say more */
        return false;
    return a->count == b->count || a->first_step_count == b->first_step_count;
}

static const char *last_part(const struct strand *strand) {
    const char *name = strand->site->name->text, *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

static uint64_t score_of(const struct strand *a, const struct strand *b, double leeway) {
    const size_t agreement = keep_pace(a, b) ? strand_agreement(a, b, leeway) : 0;
    if (!agreement || !is_enough(a, b, agreement) || !keep_one_shape(a, b))
        return 0;
    const bool preferences[] = {
        a->count == b->count,
        strand_agreement(a, b, ROUNDING) == agreement,
        strands_are_kin(a, b),
        text_is(a->site->name->text, b->site->name->text),
        text_is(last_part(a), last_part(b)),
    };
    uint64_t score = 0;
    for (size_t i = 0; i < COUNT_OF(preferences); i++)
        score = score << 1 | preferences[i];
    return agreement << AGREEMENT_SHIFT | score;
}

/* Once its best candidate is taken, a strand does not settle for one that agrees for less long. */
static struct strand *best_for(struct strand *strand, const struct strands *others, double leeway) {
    const struct strand_range near = strands_near(others, strand->sketches, leeway);
    struct best_strand best = {0};
    for (size_t i = 0; i < near.count; i++) {
        struct strand *other = near.items[i];
        const uint64_t score = other->root == other ? score_of(strand, other, leeway) : 0;
        strand->best_agreement = MAX(strand->best_agreement, score >> AGREEMENT_SHIFT);
        if (!other->partner)
            best_strand_offer(&best, other, score);
    }
    const bool is_second_best = best.score >> AGREEMENT_SHIFT < strand->best_agreement;
    return best.is_tied || is_second_best ? NULL : best.strand;
}

static bool parts_early(const struct strand *strand) {
    return strand->best_agreement < MIN(strand->sketch_count, strand->partner->sketch_count);
}

/* Where the runs stay together, two unlike ops that agree only at first are a coincidence. */
static void drop_coincidences(const struct strands *strands) {
    int64_t balance = 0;
    for (size_t i = 0; i < strands->all.count; i++) {
        const struct strand *strand = strands->all.items[i];
        if (strand->partner && varies(strand))
            balance += parts_early(strand) ? -1 : 1;
    }
    for (size_t i = 0; balance > 0 && i < strands->all.count; i++) {
        struct strand *a = strands->all.items[i], *b = a->partner;
        if (b && parts_early(a) && a->site->op && b->site->op && !strands_are_kin(a, b))
            a->partner = b->partner = NULL;
    }
}

void match_by_values(struct strands sides[SIDE_COUNT], double leeway) {
    bool has_grown = true;
    for (size_t round = 0; has_grown && round < MOST_ROUNDS; round++) {
        has_grown = false;
        for (size_t i = 0; i < sides[SIDE_A].all.count; i++) {
            struct strand *a = sides[SIDE_A].all.items[i];
            if (a->partner || a->root != a || !a->sketch_count)
                continue;
            struct strand *b = best_for(a, &sides[SIDE_B], leeway);
            if (!b || best_for(b, &sides[SIDE_A], leeway) != a)
                continue;
            strands_pair(a, b, EVIDENCE_VALUES);
            has_grown = true;
        }
    }
    drop_coincidences(&sides[SIDE_A]);
}
