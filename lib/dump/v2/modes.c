#include "dump/v2/modes.h"

#include "dump/payload.h"

enum { LONGEST_SUMMARY = 11, SHAPE_DIMS = 6 };

/* Each summary is of this length, and but for the last starts with the tensor's id. */
static const int64_t summary_lengths[] = {
    [MODE_CURT_HEALTH] = 2, [MODE_CONCISE_HEALTH] = 5, [MODE_FULL_HEALTH] = 11,
    [MODE_SHAPE] = 10,      [MODE_THREE_SLOTS] = 3,
};

struct summary {
    struct dump *dump;
    struct workspace *workspace;
    struct record *record;
    double items[LONGEST_SUMMARY];
    int64_t counts[LONGEST_SUMMARY];
    struct error *error;
};

static inline bool take_counts(struct summary *summary, size_t first, size_t end) {
    return summary_counts(summary->items + first, end - first, summary->counts + first) ||
           FAIL(summary->error, FAULT_MALFORMED, "a summary holds an impossible count");
}

/* `counts` are the dtype, the rank and the size. */
static bool take_type(struct summary *summary, const int64_t *counts) {
    if (counts[1] > MAX_RANK)
        return FAIL(summary->error, FAULT_MALFORMED, "a tensor has more than %d axes", MAX_RANK);
    summary->record->tensor.dtype = dtype_from_number((uint64_t)counts[0]);
    summary->record->rank = (int16_t)counts[1];
    summary->record->tensor.size = counts[2];
    return true;
}

static bool take_shape(struct summary *summary, const int64_t *dims) {
    summary->record->shape = catalog_shape(&summary->dump->catalog, &summary->workspace->cache,
                                           dims, summary->record->rank, summary->error);
    return summary->record->shape != NULL;
}

/* id, device, dtype, rank, size, -inf, +inf, NaN, negative, zero, positive */
static bool take_full_health(struct summary *summary, const char **flaw) {
    const int64_t *counts = summary->counts;
    const double *items = summary->items;
    if (!take_counts(summary, 2, 11) || !take_type(summary, counts + 2))
        return false;
    stats_set_counts(&summary->record->stats, counts[7], counts[6], counts[5]);
    summary->record->stats.negative = counts[8];
    summary->record->stats.zero = counts[9];
    if (flaw && items[5] + items[6] + items[7] + items[8] + items[9] + items[10] != items[4])
        *flaw = "the counts of its summary do not add up to its size";
    return summary->record->rank > 1 || take_shape(summary, &counts[4]);
}

/* id, dtype, rank, size, and the last six extents */
static bool take_shape_summary(struct summary *summary) {
    if (!take_counts(summary, 1, 10) || !take_type(summary, summary->counts + 1))
        return false;
    int64_t dims[MAX_RANK];
    const int cut = MAX(summary->record->rank - SHAPE_DIMS, 0);
    for (int axis = 0; axis < summary->record->rank; axis++)
        dims[axis] = axis < cut ? UNKNOWN : summary->counts[4 + axis - cut];
    return take_shape(summary, dims);
}

static bool take_items(struct summary *summary, enum v2_mode mode, const char **flaw) {
    struct stats *stats = &summary->record->stats;
    const double *items = summary->items;
    const int64_t *counts = summary->counts;
    switch (mode) {
    case MODE_FULL_HEALTH: return take_full_health(summary, flaw);
    case MODE_SHAPE: return take_shape_summary(summary);
    case MODE_CONCISE_HEALTH: /* id, size, -inf, +inf, NaN */
        if (!take_counts(summary, 1, 5))
            return false;
        summary->record->tensor.size = counts[1];
        stats_set_counts(stats, counts[4], counts[3], counts[2]);
        return true;
    case MODE_CURT_HEALTH: /* id, whether any is NaN or infinite */
        stats->bad = TRUTH_TRUE;
        if (items[1] == 0)
            stats_set_counts(stats, 0, 0, 0);
        return true;
    default: /* -inf, +inf and NaN, each 0 if there is none */
        stats_set_counts(stats, items[2] == 0 ? 0 : UNKNOWN, items[1] == 0 ? 0 : UNKNOWN,
                         items[0] == 0 ? 0 : UNKNOWN);
        return true;
    }
}

static bool has_its_ops_id(const struct site *site, double id) {
    const size_t slot = (size_t)site->name->slot;
    return !site->node || !site->node->output_ids || slot >= site->node->output_count ||
           site->node->output_ids[slot] == id;
}

bool v2_take_summary(struct dump *dump, struct workspace *workspace, uint64_t mode,
                     struct window *window, const struct tensor *vector, struct record *record,
                     const char **flaw, struct error *error) {
    const int64_t length = mode < COUNT_OF(summary_lengths) ? summary_lengths[mode] : 0;
    record->contents = length ? CONTENTS_SUMMARY : CONTENTS_NOTHING;
    if (!length)
        return true;
    struct summary summary;
    summary.dump = dump;
    summary.workspace = workspace;
    summary.record = record;
    summary.error = error;
    if (!payload_read_summary(dump, window, vector, length, length, summary.items, error))
        return false;
    if (flaw && mode != MODE_THREE_SLOTS && !has_its_ops_id(record->site, summary.items[0]))
        *flaw = "its summary has the id of another tensor";
    return take_items(&summary, (enum v2_mode)mode, flaw);
}

bool v2_take_tensor(struct dump *dump, struct workspace *workspace, uint64_t mode,
                    struct window *window, const struct tensor_proto *proto, struct record *record,
                    const char **flaw, struct error *error) {
    if (!proto->dtype_number)
        return true; /* it only keeps the place of an output that the mode does not cover */
    if (mode == MODE_FULL_TENSOR)
        return payload_describe(dump, workspace, record, proto, error);
    return v2_take_summary(dump, workspace, mode, window, &proto->tensor, record, flaw, error);
}
