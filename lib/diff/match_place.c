/* The layer that is wrong matches nothing by its values, and it is the one that the user is after.
 */
#include "diff/crowds.h"
#include "diff/matching.h"
#include "lineage/feeders.h"

/* An op with more inputs than this has no place, and one with more consumers gives them none. */
enum { MOST_LINKS = 256, WEIGHT_BIT = 1 << 20, KIN_BIT = 1 << 21 };

static bool has_input(const struct strand *strand, const struct strand *input) {
    for (size_t i = 0; i < strand->inputs.count; i++) {
        if (strand->inputs.items[i] == input)
            return true;
    }
    return false;
}

/* A frozen weight is a constant, and a variable's first read is an alias of its initial value. */
static bool is_mere_constant(const struct strand *fed_by) {
    const struct strand *root = fed_by->root;
    return root->traits & TRAIT_CONSTANT && !strand_is_variable(fed_by) &&
           !(root->partner && !root->sketches->is_uniform);
}

static bool link_strand(const struct strands *strands, struct strand *strand,
                        const struct feeders *feeders, struct error *error) {
    strand->is_backward = strand->site->gradient_function || strand->traits & TRAIT_WRITES ||
                          strstr(strand->site->name->node, "gradient");
    for (size_t i = 0; feeders->list.count <= MOST_LINKS && i < feeders->list.count; i++) {
        const struct strand *fed_by = strands->by_item.items[feeders->list.items[i].item];
        struct strand *input = fed_by ? fed_by->root : NULL;
        if (!input || !input->sketch_count || feeders->list.items[i].is_through_variable ||
            input == strand)
            continue;
        /* Grappler merges equal constants, and may keep the name of a gradient's. */
        strand->is_backward |= input->is_backward && !(input->traits & TRAIT_CONSTANT);
        if (!input->is_floating || is_mere_constant(fed_by) || has_input(strand, input))
            continue;
        if (!ARRAY_PUSH(strand->inputs, input, error) ||
            !ARRAY_PUSH(input->consumers, strand, error))
            return false;
    }
    return true;
}

static bool link_strands(const struct strands *strands, struct error *error) {
    struct wiring wiring = {.listing = strands->listing};
    struct feeders feeders = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < strands->all.count; i++) {
        struct strand *strand = strands->all.items[i];
        if (strand->root == strand && strand->sketch_count && strand->nth != EVERY_CALL)
            ok = feeders_find(&wiring, strand->items[0], &feeders, error) &&
                 link_strand(strands, strand, &feeders, error);
    }
    free(feeders.list.items);
    wiring_release(&wiring);
    return ok;
}

/* Nearly all of it is at its two extremes, as a confident softmax is whatever its logits are. */
static bool is_saturated(const struct sketch *sketch) {
    const double min = sketch->moments[0], max = sketch->moments[1], mean = sketch->moments[2];
    const double greatest_variance = (max - mean) * (mean - min);
    return sketch->size > 2 && sketch->moments[3] * sketch->moments[3] > 0.9 * greatest_variance;
}

/*
 * Two formulas for one result differ on the way to it, and that is no fault. An update is no such
 * result: Adam's first is about the same whatever the gradient.
 */
static void vouch(const struct strands *strands, double rounding) {
    for (size_t i = strands->all.count; i--;) {
        const struct strand *strand = strands->all.items[i];
        const bool agrees = strand->partner && strand->is_distinctive && strand->is_floating &&
                            !strand->is_backward && !is_saturated(strand->sketches) &&
                            strand_agreement(strand, strand->partner, rounding);
        for (size_t k = 0; (agrees || strand->is_vouched_for) && k < strand->inputs.count; k++)
            strand->inputs.items[k]->is_vouched_for = true;
    }
}

static size_t count_paired_inputs(const struct strand *strand) {
    size_t count = 0;
    for (size_t i = 0; i < strand->inputs.count; i++)
        count += strand->inputs.items[i]->partner != NULL;
    return count;
}

/* Like ops need inputs that do not conflict, or the same weights; unlike ones, the same inputs. */
static uint64_t score_of(const struct strand *a, const struct strand *b) {
    size_t shared = 0;
    bool shares_weights = false;
    if (!strand_is_open(b) || !sketch_shapes_agree(a->sketches, b->sketches))
        return 0;
    for (size_t i = 0; i < a->inputs.count; i++) {
        const struct strand *input = a->inputs.items[i];
        if (!input->partner || !has_input(b, input->partner))
            continue;
        shared++;
        shares_weights |= strand_is_variable(input) || strand_is_variable(input->partner);
    }
    if (!strands_are_kin(a, b))
        return shared == a->inputs.count && shared == b->inputs.count ? shared : 0;
    const bool conflicts = shared < MAX(count_paired_inputs(a), count_paired_inputs(b));
    return conflicts && !shares_weights ? 0 : KIN_BIT | (shares_weights ? WEIGHT_BIT : 0) | shared;
}

/* Of the ops that use one weight alike, the first is the layer's. */
static struct strand *best_for(const struct strand *strand) {
    struct best_strand best = {0};
    for (size_t i = 0; i < strand->inputs.count; i++) {
        const struct strand *input = strand->inputs.items[i]->partner;
        if (!input || input->consumers.count > MOST_LINKS)
            continue;
        for (size_t k = 0; k < input->consumers.count; k++)
            best_strand_offer(&best, input->consumers.items[k],
                              score_of(strand, input->consumers.items[k]));
    }
    return best.is_tied && !(best.score & WEIGHT_BIT) ? NULL : best.strand;
}

static struct strand *lone_unpaired_variable(const struct strand *strand) {
    struct best_strand best = {0};
    for (size_t i = 0; i < strand->inputs.count; i++) {
        struct strand *input = strand->inputs.items[i];
        best_strand_offer(&best, input, !input->partner && strand_is_variable(input));
    }
    return best.is_tied ? NULL : best.strand;
}

/* Weights that were loaded wrongly, or biases that start as zeros, go with their ops. */
static void pair_weights(const struct strand *a, const struct strand *b) {
    struct strand *of_a = lone_unpaired_variable(a), *of_b = lone_unpaired_variable(b);
    if (of_a && of_b && strands_are_kin(a, b) &&
        sketch_shapes_agree(of_a->sketches, of_b->sketches))
        strands_pair(of_a, of_b, EVIDENCE_PLACE);
}

/*
 * Arrays and checkpoints have no graph, and a loss is often the only scalar that follows from the
 * paired tensors, by ops that only one side records. Those go by name, or else by shape.
 */
static uint64_t likeness(const struct strand *a, const struct strand *b, bool are_related) {
    const bool is_scalar = a->sketches->size == 1, have_graphs = a->site->op && b->site->op;
    if (!strand_is_open(b) || !sketch_shapes_agree(a->sketches, b->sketches))
        return 0;
    if (is_scalar && strand_is_learning_rate(a) && strand_is_learning_rate(b))
        return 1 + text_is(a->site->name->text, b->site->name->text);
    if (have_graphs && (!is_scalar || (a->traits | b->traits) & TRAIT_CONSTANT))
        return 0;
    if (text_is(a->site->name->text, b->site->name->text) && a->site->kind != KIND_EAGER)
        return 2;
    return have_graphs ? a->follows_pair && b->follows_pair && strands_are_kin(a, b)
                       : are_related && !is_scalar;
}

static bool find_lookalike(struct strand *strand, struct crowds *others, bool are_related,
                           struct strand **found, struct error *error) {
    struct best_strand best = {0};
    if (!crowds_search(others, strand, 0, 0, error))
        return false;
    for (size_t i = 0; i < others->near.count; i++) {
        struct strand *nominees[2];
        for (size_t k = crowd_nominate(others->near.items[i], strand, nominees); k--;)
            best_strand_offer(&best, nominees[k], likeness(strand, nominees[k], are_related));
    }
    *found = best.is_tied ? NULL : best.strand;
    return true;
}

/* Returns whether any is paired. */
static bool mark_followers(const struct strands *strands) {
    bool has_pair = false;
    for (size_t i = 0; i < strands->all.count; i++) {
        struct strand *strand = strands->all.items[i];
        has_pair |= strand->partner != NULL;
        for (size_t k = 0; k < strand->inputs.count; k++)
            strand->follows_pair |=
                strand->inputs.items[k]->partner || strand->inputs.items[k]->follows_pair;
    }
    return has_pair;
}

static bool match_lookalikes(struct strands *sides, struct error *error) {
    const bool are_related = mark_followers(&sides[SIDE_A]) && mark_followers(&sides[SIDE_B]);
    struct crowds crowds[SIDE_COUNT] = {0};
    bool ok = crowds_gather(&crowds[SIDE_A], &sides[SIDE_A], CROWD_LOOKALIKES, error) &&
              crowds_gather(&crowds[SIDE_B], &sides[SIDE_B], CROWD_LOOKALIKES, error);
    for (size_t i = 0; ok && i < sides[SIDE_A].all.count; i++) {
        struct strand *a = sides[SIDE_A].all.items[i], *b = NULL, *chosen_by_b = NULL;
        ok = (!strand_is_open(a) || find_lookalike(a, &crowds[SIDE_B], are_related, &b, error)) &&
             (!b || find_lookalike(b, &crowds[SIDE_A], are_related, &chosen_by_b, error));
        if (b && chosen_by_b == a)
            strands_pair(a, b, EVIDENCE_PLACE);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++)
        crowds_release(&crowds[side]);
    return ok;
}

/* The first of a fused op's parts has its inputs too, but the last has its values. */
static void match_op(struct strand *a) {
    struct strand *b = best_for(a);
    if (b && best_for(b) == a && (strands_are_kin(a, b) || !(has_near_twin(a) || has_near_twin(b))))
        strands_pair(a, b, EVIDENCE_PLACE);
    else
        match_twin(a);
}

bool match_by_place(struct strands sides[SIDE_COUNT], double rounding, struct error *error) {
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (!link_strands(&sides[side], error))
            return false;
        vouch(&sides[side], rounding);
    }
    for (size_t i = 0; i < sides[SIDE_A].all.count; i++) {
        struct strand *a = sides[SIDE_A].all.items[i];
        if (strand_is_open(a))
            match_op(a);
        if (a->partner && !a->is_backward)
            pair_weights(a, a->partner);
    }
    if (!match_lookalikes(sides, error))
        return false;
    match_arrays(&sides[SIDE_A], &sides[SIDE_B]);
    match_arrays(&sides[SIDE_B], &sides[SIDE_A]);
    return true;
}
