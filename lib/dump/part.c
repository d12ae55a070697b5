#include "dump/part.h"

#include <math.h>

#include "store/pack.h"

struct part_stream {
    struct stream stream;
    const struct dump *dump;
    const struct request *request;
    struct request inner_request;
    struct stream *inner;
    struct step_counter steps;
};

static void count_steps(struct dump *dump, const struct pack_index *index) {
    uint64_t last = 0;
    for (size_t i = 0; i < index->places.count; i++) {
        if (!(index->places.items[i].flags & PLACE_IS_HIDDEN))
            last = MAX(last, index->places.items[i].step);
    }
    for (size_t i = 0; i < dump->runs.count; i++) {
        if (dump->runs.items[i]->step_count != UNKNOWN)
            dump->runs.items[i]->step_count = (int64_t)MIN(last + 1, INT64_MAX);
    }
}

void part_recognize(struct dump *dump) {
    const struct store *store = dump->store;
    const uint64_t flags = store->pack ? store->pack->index.flags : 0;
    dump->part = (struct partiality){.is_partial = flags & PACK_IS_PARTIAL,
                                     .is_numbered = flags & PACK_IS_PARTIAL,
                                     .has_whole_steps = flags & PACK_HAS_WHOLE_STEPS,
                                     .has_ghosts = flags & PACK_HAS_GHOSTS,
                                     .was_truncated = flags & PACK_DUMP_WAS_TRUNCATED};
    if (store->pack && dump->part.is_numbered)
        count_steps(dump, &store->pack->index);
    for (size_t i = 0; i < store->members.count; i++)
        dump->part.is_partial |= text_is(store->members.items[i].name, PARTIAL_MARK);
}

static void take_counts(struct stats *stats, const struct packed_counts *counts) {
    stats_set_unknown(stats);
    stats_set_counts(stats, counts->nan, counts->pos_inf, counts->neg_inf);
    stats->zero = counts->zero;
}

bool measure_from_index(const struct dump *dump, struct record *record) {
    const struct pack *pack = dump->distrusts_index ? NULL : dump->store->pack;
    const struct packed_stats *known =
        pack && record->tensor.encoding != ENCODING_STAGED
            ? pack_index_find_stats(&pack->index, record->member, record->tensor.span.offset)
            : NULL;
    if (!known)
        return false;
    _Static_assert(sizeof known->moments == sizeof record->stats.moments, "the index has them all");
    take_counts(&record->stats, &known->counts);
    record->stats.has_moments = known->has_moments;
    memcpy(&record->stats.moments, known->moments, sizeof known->moments);
    record->measured = DEPTH_FULL;
    record->unverified.size = 0; /* it passed before it was packed, and frames have checksums */
    return true;
}

bool is_ghost_file(const struct dump *dump, uint32_t member) {
    return dump->part.has_ghosts && !dump->store->pack->index.files.items[member].address;
}

static const struct packed_place *place_of(const struct dump *dump, const struct record *record) {
    return pack_index_find_place(&dump->store->pack->index, record->member,
                                 record->site->kind == KIND_NONE ? 0 : record->locator,
                                 (uint64_t)record->site->name->slot);
}

static void make_ghost(const struct packed_place *place, struct record *record) {
    struct stats *stats = &record->stats;
    record->is_ghost = true;
    record->contents = place->flags & PLACE_IS_COVERED ? CONTENTS_SUMMARY : CONTENTS_UNCOVERED;
    record->tensor = (struct tensor){.dtype = dtype_from_number(place->dtype), .size = place->size};
    record->measured = DEPTH_FULL;
    take_counts(stats, &place->counts);
    stats->bad = place->flags & PLACE_IS_BAD       ? TRUTH_TRUE
                 : place->flags & PLACE_IS_HEALTHY ? TRUTH_FALSE
                                                   : TRUTH_UNKNOWN;
    stats->has_moments = place->flags & PLACE_HAS_MAGNITUDE;
    stats->moments = (struct moments){NAN, NAN, NAN, NAN, place->magnitude, NAN, NAN};
}

static void take_place(const struct packed_place *place, struct record *record) {
    record->step = (int64_t)place->step;
    record->ordinal = place->ordinal;
    record->index = place->index;
    record->slot_unknown = place->flags & PLACE_SLOT_UNKNOWN;
    record->lacks_input = place->flags & PLACE_LACKS_INPUT;
    if (place->flags & PLACE_IS_GHOST)
        make_ghost(place, record);
}

void part_restore(const struct dump *dump, struct record *record) {
    const struct packed_place *place = dump->part.is_numbered ? place_of(dump, record) : NULL;
    if (place)
        take_place(place, record);
}

/* The signs of lost history are those of the whole dump, which the index has. */
static bool passes(struct part_stream *part, struct entry *entry) {
    struct record *record = &entry->record;
    const struct packed_place *place = record->site ? place_of(part->dump, record) : NULL;
    if (place)
        take_place(place, record);
    if (entry->kind == ENTRY_PROBLEM) {
        entry->problem->step = place ? record->step : UNKNOWN;
        return !text_is(entry->problem->kind, TRUNCATED);
    }
    if (!place || (place->flags & PLACE_IS_HIDDEN && entry->kind != ENTRY_CALL &&
                   !(record->is_ghost && part->request->yields_ghosts)))
        return false;
    if (entry->kind == ENTRY_SKIPPED)
        entry->kind = ENTRY_RECORD;
    step_counter_take(&part->steps, part->request, record, entry->kind != ENTRY_RECORD);
    return true;
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct part_stream *part = (struct part_stream *)stream;
    do {
        if (!part->inner->next(part->inner, entry, error))
            return false;
    } while (*entry && !passes(part, *entry));
    return true;
}

static void close_stream(struct stream *stream) {
    stream_close(((struct part_stream *)stream)->inner);
    free(stream);
}

static bool starts_no_step(void *context, const struct record *record) {
    (void)context, (void)record;
    return false;
}

/* The readers' own steps are wrong here, so they may neither infer any nor skip by them. */
struct stream *part_read(struct dump *dump, const struct request *request, struct error *error) {
    struct part_stream *part = malloc(sizeof *part);
    if (!part) {
        out_of_memory(error);
        return NULL;
    }
    *part = (struct part_stream){.stream = {next_entry, close_stream},
                                 .dump = dump,
                                 .request = request,
                                 .inner_request = *request};
    part->inner_request.abridges_healthy = false;
    part->inner_request.wants = NULL;
    part->inner_request.starts_step = starts_no_step;
    part->inner = dump_read_sources(dump, &part->inner_request, error);
    if (part->inner)
        return &part->stream;
    free(part);
    return NULL;
}
