#include "diff/judge.h"

#include "dump/payload.h"
#include "dump/pipeline.h"

enum { PAIRS_PER_BATCH = 256, KIBIBYTES_PER_BATCH = 1024 };

struct judgment {
    struct pair *pair;
    struct outcome outcome;
    int64_t sizes[SIDE_COUNT];
    struct problem *damage; /* may be NULL */
};

struct pair_batch {
    struct batch batch;
    size_t count;
    struct judgment judgments[PAIRS_PER_BATCH];
};

struct judging {
    struct diff *diff;
    size_t next_pair;
};

static bool compare_pair(const struct diff *diff, const struct comparand *sides,
                         struct judgment *judgment, enum side *failed, struct error *error) {
    const struct diff_options *options = diff->options;
    const struct pair *pair = judgment->pair;
    bool is_whole = true;
    for (*failed = SIDE_A; *failed < SIDE_COUNT; (*failed)++) {
        const struct comparand *side = &sides[*failed];
        const struct listed *listed = pair_listed(diff, pair, *failed);
        if (listed && !listing_reload(&diff->listings[*failed], side->workspace,
                                      pair->items[*failed], side->record, error))
            return false;
        judgment->sizes[*failed] = listed ? side->record->tensor.size : UNKNOWN;
        is_whole &= listed && !listed->is_lost;
    }
    if (!is_whole)
        return true;
    const struct rule_choice choice =
        diff->choices.items ? diff->choices.items[pair->items[SIDE_A]] : (struct rule_choice){{0}};
    const struct comparison_terms terms = {tolerance_for(&options->tolerances, choice,
                                                         sides[SIDE_A].record->tensor.dtype,
                                                         sides[SIDE_B].record->tensor.dtype),
                                           options->shapes_only, options->keeps_every_pair};
    const bool ok = compare_records(sides, terms, &judgment->outcome, failed, error);
    judgment->outcome.is_ruled = choice.rules[BOUND_RTOL] || choice.rules[BOUND_ATOL];
    return ok;
}

/* Two runs of one program record its input pipeline differently. What that gives is compared. */
static void excuse_input_pipeline(const struct diff *diff, struct judgment *judgment) {
    const struct diff_options *options = diff->options;
    const bool is_asked_for = options->map.lines.count || options->targets[SIDE_A] ||
                              options->targets[SIDE_B] ||
                              options->selection->patterns[PATTERN_NODE].count ||
                              options->selection->patterns[PATTERN_OP].count;
    const uint8_t status = judgment->outcome.status;
    if (is_asked_for || status == PAIR_EQUAL || status == PAIR_INCOMPARABLE ||
        !is_in_input_pipeline(pair_listed(diff, judgment->pair, pair_side(judgment->pair))->site))
        return;
    judgment->outcome = bare_outcome(PAIR_INCOMPARABLE);
    judgment->outcome.is_unordered = true;
}

/* Fails only for lack of memory. */
static bool judge(const struct diff *diff, unsigned thread, struct judgment *judgment,
                  struct arena *arena, struct error *error) {
    const enum pair_status status = judgment->pair->status;
    const struct outcome unjudged =
        bare_outcome(status == PAIR_PENDING ? PAIR_INCOMPARABLE : status);
    struct record records[SIDE_COUNT];
    struct comparand sides[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct dump *dump = diff->listings[side].dump;
        sides[side] = (struct comparand){dump, &dump->workspaces[thread], &records[side]};
    }
    enum side failed;
    judgment->outcome = unjudged;
    if (compare_pair(diff, sides, judgment, &failed, error)) {
        excuse_input_pipeline(diff, judgment);
        return true;
    }
    judgment->outcome = unjudged;
    judgment->damage = payload_damage(sides[failed].dump, &records[failed], arena, error);
    return judgment->damage != NULL;
}

static void accept(const struct diff *diff, const struct judgment *judgment) {
    judgment->pair->status = judgment->outcome.status;
    if (judgment->damage)
        diff->listings->report(diff->listings->context, judgment->damage);
}

bool judge_one_pair(struct diff *diff, struct pair *pair, struct error *error) {
    struct judgment judgment = {.pair = pair};
    struct arena arena = {0};
    const bool ok = judge(diff, 0, &judgment, &arena, error);
    if (ok)
        accept(diff, &judgment);
    arena_release(&arena);
    return ok;
}

static bool plan(struct pipeline *pipeline, struct batch *batch, struct error *error) {
    (void)error;
    struct judging *judging = pipeline->owner;
    const struct diff *diff = judging->diff;
    struct pair_batch *planned = (struct pair_batch *)batch;
    planned->count = 0;
    for (uint64_t kibibytes = 0; judging->next_pair < diff->pairing.pairs.count &&
                                 planned->count < PAIRS_PER_BATCH &&
                                 kibibytes < KIBIBYTES_PER_BATCH;) {
        struct pair *pair = &diff->pairing.pairs.items[judging->next_pair++];
        if (!pair->is_selected)
            continue;
        planned->judgments[planned->count++] = (struct judgment){.pair = pair};
        kibibytes += pair_listed(diff, pair, pair_side(pair))->kibibytes;
    }
    batch->needs_work = planned->count > 0;
    pipeline->ended = judging->next_pair == diff->pairing.pairs.count;
    return true;
}

static bool work(struct batch *batch, unsigned thread, struct error *error) {
    const struct judging *judging = batch->pipeline->owner;
    struct pair_batch *planned = (struct pair_batch *)batch;
    for (size_t i = 0; i < planned->count; i++) {
        if (!judge(judging->diff, thread, &planned->judgments[i], &batch->arena, error))
            return false;
    }
    return true;
}

static bool take_batch(struct diff *diff, const struct pair_batch *judged, struct error *error) {
    for (size_t i = 0; i < judged->count; i++) {
        const struct judgment *judgment = &judged->judgments[i];
        const enum pair_status status = judgment->outcome.status;
        const struct diff_row row = {(uint32_t)(judgment->pair - diff->pairing.pairs.items),
                                     CAUSE_UNKNOWN, judgment->outcome};
        const bool is_row = diff->options->keeps_every_pair ||
                            (status != PAIR_EQUAL && status != PAIR_INCOMPARABLE);
        accept(diff, judgment);
        if (!totals_add(&diff->totals, &diff->pairing, judgment->pair, &judgment->outcome,
                        judgment->sizes, error) ||
            (is_row && !ARRAY_PUSH(diff->rows, row, error)))
            return false;
    }
    if (diff->listings->on_progress)
        diff->listings->on_progress(diff->totals.records[SIDE_A] + diff->totals.records[SIDE_B]);
    return true;
}

bool judge_selected_pairs(struct diff *diff, struct error *error) {
    static const struct pipeline_ops ops = {sizeof(struct pair_batch), plan, work, NULL};
    const struct dump *dump = diff->listings[SIDE_A].dump;
    struct judging judging = {diff, 0};
    struct pipeline pipeline = {.ops = &ops,
                                .pool = dump->pool,
                                .owner = &judging,
                                .most_batches = 6 * (size_t)dump->threads};
    struct batch *batch;
    bool ok;
    while ((ok = pipeline_peek(&pipeline, 0, &batch, error)) && batch &&
           (ok = take_batch(diff, (struct pair_batch *)batch, error)))
        pipeline_pop(&pipeline);
    pipeline_release(&pipeline);
    return ok;
}
