/* A fault spoils every tensor from the next step on, so the first record has to be enough. */
#include <math.h>

#include "diff/crowds.h"
#include "diff/matching.h"

/* Each round pairs what the one before left with a single candidate. */
enum { MOST_ROUNDS = 8 };

/* A score is the agreement, then preferences, then these bits for the name. */
enum { AGREEMENT_SHIFT = 8, NAME_BITS = 2, NAME_POINTS = (1 << NAME_BITS) - 1 };

/* In a tensor of up to this size, the count of signs says little. */
enum { FEW_SIGNS = 1000 };

/* What two float32 programs that compute the same thing stay within. */
static const double ROUNDING = 1e-5;

static bool varies(const struct strand *strand) {
    return strand->sketch_count > 1 && sketch_distance(strand->sketches, strand->sketches + 1) > 0;
}

static bool is_fraction(const struct sketch *sketch) {
    return sketch->is_uniform && sketch->moments[0] != round(sketch->moments[0]);
}

/* A number by itself, or a count of signs, can agree by chance. */
static bool is_enough(const struct strand *a, const struct strand *b, size_t agreement) {
    const bool is_whole = agreement == MIN(a->sketch_count, b->sketch_count);
    const struct sketch *x = a->sketches, *y = b->sketches;
    if (MIN(x->detail, y->detail) == DETAIL_SIGNS)
        return !x->is_uniform && !y->is_uniform && (agreement > 1 || x->size > FEW_SIGNS);
    if (a->is_distinctive && b->is_distinctive &&
        (!x->is_uniform || sketch_distance(x, y) <= ROUNDING))
        return true;
    return is_whole && ((agreement > 1 && varies(a) && varies(b)) ||
                        (is_fraction(x) && sketch_distance(x, y) <= ROUNDING));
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

static uint64_t score_by_values(const struct strand *a, const struct strand *b, double leeway) {
    const size_t agreement = keep_pace(a, b) ? strand_agreement(a, b, leeway) : 0;
    if (!agreement || !is_enough(a, b, agreement) || !keep_one_shape(a, b))
        return 0;
    const bool preferences[] = {
        a->count == b->count,
        strand_agreement(a, b, ROUNDING) == agreement,
        strands_are_kin(a, b),
    };
    uint64_t score = 0;
    for (size_t i = 0; i < COUNT_OF(preferences); i++)
        score = score << 1 | preferences[i];
    return agreement << AGREEMENT_SHIFT | score << NAME_BITS;
}

static uint64_t score_by_name(const struct strand *a, const struct strand *b) {
    return 2u * text_is(a->site->name->text, b->site->name->text) +
           text_is(strand_last_part(a), strand_last_part(b));
}

/* The fewest records in which a partner must agree, by is_enough; or 0 if none will do. */
static size_t least_agreement(const struct strand *strand) {
    const struct sketch *first = strand->sketches;
    if (first->detail == DETAIL_SIGNS && first->is_uniform)
        return 0;
    if (first->detail == DETAIL_SIGNS ? first->size > FEW_SIGNS
                                      : strand->is_distinctive || is_fraction(first))
        return 1;
    return strand->sketch_count > 1 && (!first->is_uniform || varies(strand)) ? 2 : 0;
}

/* Once its best candidate is taken, a strand does not settle for one that agrees for less long. */
static bool find_best(struct strand *strand, struct crowds *others, double leeway,
                      struct strand **found, struct error *error) {
    const size_t least = least_agreement(strand);
    struct best_strand best = {0};
    *found = NULL;
    if (!least || strand->is_crowded)
        return true;
    if (!crowds_search(others, strand, least - 1, leeway, error))
        return false;
    for (size_t i = 0; i < others->near.count; i++) {
        struct crowd *crowd = others->near.items[i];
        struct strand *nominees[2];
        const uint64_t score = score_by_values(strand, crowd->members[0], leeway);
        strand->best_agreement = MAX(strand->best_agreement, score >> AGREEMENT_SHIFT);
        if (!score || (score | NAME_POINTS) < best.score)
            continue;
        for (size_t k = crowd_nominate(crowd, strand, nominees); k--;)
            best_strand_offer(&best, nominees[k], score | score_by_name(strand, nominees[k]));
    }
    const bool is_second_best = best.score >> AGREEMENT_SHIFT < strand->best_agreement;
    *found = best.is_tied || is_second_best ? NULL : best.strand;
    return true;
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

static bool match_once(const struct strands *strands, struct crowds crowds[SIDE_COUNT],
                       double leeway, bool *has_grown, struct error *error) {
    *has_grown = false;
    for (size_t i = 0; i < strands->all.count; i++) {
        struct strand *a = strands->all.items[i], *b, *chosen_by_b = NULL;
        if (a->partner || a->root != a || !a->sketch_count)
            continue;
        if (!find_best(a, &crowds[SIDE_B], leeway, &b, error) ||
            (b && !find_best(b, &crowds[SIDE_A], leeway, &chosen_by_b, error)))
            return false;
        if (chosen_by_b != a)
            continue;
        strands_pair(a, b, EVIDENCE_VALUES);
        *has_grown = true;
    }
    return true;
}

bool match_by_values(struct strands sides[SIDE_COUNT], double leeway, struct error *error) {
    struct crowds crowds[SIDE_COUNT] = {0};
    bool has_grown = true;
    bool ok = crowds_gather(&crowds[SIDE_A], &sides[SIDE_A], CROWD_ROOTS, error) &&
              crowds_gather(&crowds[SIDE_B], &sides[SIDE_B], CROWD_ROOTS, error);
    for (size_t round = 0; ok && has_grown && round < MOST_ROUNDS; round++)
        ok = match_once(&sides[SIDE_A], crowds, leeway, &has_grown, error);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        crowds_release(&crowds[side]);
    drop_coincidences(&sides[SIDE_A]);
    return ok;
}
