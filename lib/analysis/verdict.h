/* Whether a scan that found nothing has shown that there is nothing. */
#pragma once

#include "dump/dump.h"

enum { SEEK_NAN = 1, SEEK_INF = 2 };

/* Whether the record holds what is sought. One that is known only to be bad holds both. */
static inline enum truth record_holds(const struct record *record, unsigned sought) {
    const struct stats *stats = &record->stats;
    if (stats->bad == TRUTH_FALSE)
        return TRUTH_FALSE;
    const bool explained = stats->nan > 0 || stats->pos_inf > 0 || stats->neg_inf > 0;
    const enum truth uncounted =
        stats->bad == TRUTH_TRUE && !explained ? TRUTH_TRUE : TRUTH_UNKNOWN;
    const int64_t counts[] = {sought & SEEK_NAN ? stats->nan : 0,
                              sought & SEEK_INF ? stats->pos_inf : 0,
                              sought & SEEK_INF ? stats->neg_inf : 0};
    enum truth holds = TRUTH_FALSE;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        holds = MAX(holds, counts[i] == UNKNOWN ? uncounted : truth_of(counts[i] > 0));
    return holds;
}

/* What a scan has learnt from the records that it did not yield. A zeroed one has seen none. */
struct verdict {
    bool any_record;
    int64_t
        unverified;   /* records that were passed over on the word of bytes with no checksum yet */
    bool is_filtered; /* an op that is always floating-point has no health */
    /* Of the selection's tests that depend on more than a record's name and place. */
    bool some_decided, some_undecided;
    bool origin_unknown, facts_unrecorded, change_untold;
    bool steps_untold; /* what starts one is true of no record, and unknown of some */
    /* Of the selected records, in a search. */
    bool some_healthy, some_untold, float_untold;
    bool is_v1; /* the last record that could not tell */
};

#define FILTERED_WARNING "some floating-point or complex tensors have no health in this dump"

bool op_is_always_float(const char *op);

static inline void verdict_note_health(struct verdict *verdict, const struct record *record,
                                       enum truth holds) {
    verdict->some_healthy |= holds == TRUTH_FALSE;
    if (holds != TRUTH_UNKNOWN)
        return;
    const struct dtype *dtype = record->tensor.dtype;
    verdict->some_untold = true;
    verdict->is_filtered |=
        record->contents == CONTENTS_UNCOVERED && op_is_always_float(record->site->op);
    verdict->float_untold |=
        dtype ? dtype_is_floating(dtype) : record->contents == CONTENTS_NOTHING;
    verdict->is_v1 = record->site->debug_op != NULL;
}

/* If "none" would be a guess, says why and returns false. `searching` is for NaNs or infinities. */
bool verdict_is_sure(const struct verdict *verdict, const struct dump *dump, bool searching,
                     struct error *why);
