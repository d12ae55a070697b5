/* The tensors of one dump that a line of a map can name, each with sketches of its first records.
 */
#pragma once

#include "diff/sketch.h"
#include "graph/traits.h"
#include "lineage/listing.h"

enum { MOST_SKETCHES = 4, EVERY_CALL = -1 };

enum evidence { EVIDENCE_NONE, EVIDENCE_VALUES, EVIDENCE_PLACE };

struct strand {
    const struct site *site; /* of its first record */
    int64_t nth; /* of an eager op, or EVERY_CALL for a line that may be a loop's; else 0 */
    int64_t count, first_step_count; /* of its records */
    int64_t first_step;
    int64_t further_calls; /* of EVERY_CALL: those of a step that have no strand of their own */
    uint32_t items[MOST_SKETCHES];
    size_t sketch_count;
    struct sketch *sketches;
    unsigned traits;
    bool is_floating, is_selected, is_repeated;
    bool is_distinctive; /* its values could hardly be another tensor's by chance */
    bool is_crowded;     /* a search for its like gave up */
    /* What a condition must test, to tell it from the other strands of its name. */
    bool needs_kind, needs_graph, needs_line, needs_file, needs_nth;
    struct strand *line; /* of an eager op: the strand of EVERY_CALL */
    struct strand *root; /* what it is an alias of, or itself */
    /* The rest is for roots. */
    struct strand *partner;
    enum evidence evidence;
    size_t best_agreement;
    ARRAY(struct strand *) inputs, consumers;
    bool is_vouched_for; /* something computed from it agrees with the other dump */
    bool follows_pair;   /* it is computed from something that has a partner */
    bool is_backward;    /* a gradient, or part of an update */
};

/* Zeroed but for the first two fields, it is empty. */
struct strands {
    const struct listing *listing;
    int64_t first_step;
    ARRAY(struct strand *) all;     /* in order of time */
    ARRAY(struct strand *) by_item; /* NULL for a record that is in none */
    double rounding;                /* the default rtol of its coarsest dtype */
    struct map by_key;
    struct arena arena;
};

/* A listing's visitor; it needs NEEDS_NTH. */
bool strands_visit(void *strands, const struct record *record, uint32_t item, struct error *error);

/* Once the listing is read: makes the sketches, and finds the aliases. */
bool strands_finish(struct strands *strands, struct error *error);

/* For how many records, from the first on, two strands stay within `leeway` of each other. */
size_t strand_agreement(const struct strand *a, const struct strand *b, double leeway);

/* Whether their ops do the same job. */
bool strands_are_kin(const struct strand *a, const struct strand *b);

static inline const char *strand_last_part(const struct strand *strand) {
    const char *name = strand->site->name->text, *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* Whether it may yet be paired by its place. */
static inline bool strand_is_open(const struct strand *strand) {
    return !strand->partner && strand->root == strand && strand->sketch_count &&
           strand->nth != EVERY_CALL && strand->is_floating && !strand->is_vouched_for &&
           !strand->is_backward;
}

static inline bool strand_is_variable(const struct strand *strand) {
    return (strand->traits & (TRAIT_READS | TRAIT_STASH)) == TRAIT_READS;
}

static inline bool strand_is_learning_rate(const struct strand *strand) {
    static const char *const names[] = {"*learning_rate", "lr", "*/lr", NULL};
    return matches_one_of(strand->site->name->node, names);
}

void strands_release(struct strands *strands);
