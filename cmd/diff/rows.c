/* A row for a pair: the record of A, or else of B, and how the two compare. */
#include <math.h>

#include "cli/report.h"
#include "diff/printing.h"
#include "dump/payload.h"

#define PAIR_COLUMNS \
    "status,a,b,dump_b,ref_b,max_abs_diff,max_rel_diff,mismatched,cosine,cause,scale,differs_in"

const struct layout pair_layout = {
    .is_of_records = true,
    .own = {"status", "a", "b", "dump_b", "ref_b", "max_abs_diff", "max_rel_diff", "mismatched",
            "cosine", "cause", "scale", "differs_in", "basis", "step_b", "dtype_b", "shape_b",
            "source_b"},
    .json = RECORD_KEYS "," PAIR_COLUMNS ",basis,step_b,dtype_b,shape_b,source_b",
    .pipe = RECORD_COLUMNS "," PAIR_COLUMNS,
    .terminal = "ref,step,status,cause,max_abs_diff,max_rel_diff,mismatched,differs_in,ref_b",
};

static struct value figure(double number) {
    return (struct value){isnan(number) ? VALUE_NULL : VALUE_REAL, .real = number};
}

/* Damage was reported when the pair was compared, and leaves its fields null. */
static const struct record *reload(const struct diff *diff, const struct pair *pair, enum side side,
                                   enum depth depth, struct record *record) {
    const struct listing *listing = &diff->listings[side];
    struct workspace *workspace = listing->dump->workspaces;
    struct error error;
    if (pair->items[side] == NO_ITEM)
        return NULL;
    if (listing_reload(listing, workspace, pair->items[side], record, &error) &&
        !payload_measure(listing->dump, workspace, record, depth, &error))
        trouble("%s: %s: %s", listing->dump->path, record->site->name->text, error.text);
    return record;
}

static struct value field_of(const struct record *record, enum field field) {
    return record ? field_get(field, record) : text_value(NULL);
}

void print_diff_row(struct table *table, const struct diff *diff, const struct diff_row *row) {
    static const char *const statuses[] = {[PAIR_EQUAL] = "equal",
                                           [PAIR_DIFFERS] = "differs",
                                           [PAIR_ONLY_A] = "only_a",
                                           [PAIR_ONLY_B] = "only_b",
                                           [PAIR_INCOMPARABLE] = "incomparable"};
    static const char *const causes[] = {[CAUSE_NEW] = "new", [CAUSE_INHERITED] = "inherited"};
    static const char *const bases[] = {
        [BASIS_SHAPES] = "shapes", [BASIS_STATISTICS] = "statistics", [BASIS_VALUES] = "values"};
    const struct pair *pair = &diff->pairing.pairs.items[row->pair];
    const struct outcome *outcome = &row->outcome;
    const enum depth depth = depth_for(table->needs);
    struct record records[SIDE_COUNT];
    const struct record *a = reload(diff, pair, SIDE_A, depth, &records[SIDE_A]);
    const struct record *b = reload(diff, pair, SIDE_B, a ? DEPTH_NONE : depth, &records[SIDE_B]);
    const struct value own[] = {
        text_value(statuses[outcome->status]),
        text_value(a ? a->site->name->text : NULL),
        text_value(b ? b->site->name->text : NULL),
        text_value(diff->listings[SIDE_B].dump->path),
        field_of(b, FIELD_REF),
        figure(outcome->max_abs),
        figure(outcome->max_rel),
        count_value(outcome->mismatched),
        figure(outcome->cosine),
        text_value(causes[row->cause]),
        figure(outcome->scale),
        text_value(outcome->differs_in),
        text_value(bases[outcome->basis]),
        field_of(b, FIELD_STEP),
        field_of(b, FIELD_DTYPE),
        field_of(b, FIELD_SHAPE),
        field_of(b, FIELD_SOURCE),
    };
    table_row(table, a ? a : b, own, row->cause == CAUSE_NEW);
}
