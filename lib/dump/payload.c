#include "dump/payload.h"

#include <inttypes.h>
#include <stdio.h>

#include "dump/part.h"

bool payload_describe(struct dump *dump, struct workspace *workspace, struct record *record,
                      const struct tensor_proto *proto, struct error *error) {
    record->tensor = proto->tensor;
    record->rank = (int16_t)proto->rank;
    if (!proto->tensor.dtype) {
        record->contents = CONTENTS_NOTHING; /* a type from a later TensorFlow */
    } else if (proto->tensor.encoding == ENCODING_NONE) {
        record->contents = CONTENTS_UNINITIALIZED;
        stats_set_counts(&record->stats, 0, 0, 0);
    } else {
        record->contents = CONTENTS_VALUES;
        record->measured = DEPTH_NONE;
    }
    record->shape =
        catalog_shape(&dump->catalog, &workspace->cache, proto->dims, proto->rank, error);
    return record->shape != NULL;
}

bool payload_measure_in(const struct dump *dump, struct window *window, struct record *record,
                        enum depth depth, struct error *error) {
    if (record->measured >= depth || measure_from_index(dump, record))
        return true;
    if (!stats_measure(dump->kernels, window, &record->tensor, depth, &record->stats, error))
        return false;
    record->measured = record->stats.bad == TRUTH_TRUE ? DEPTH_FULL : depth;
    return true;
}

/* Not inlined, so that the usual summary needs no room for decoding. */
__attribute__((noinline)) static bool convert_summary(const struct dump *dump,
                                                      struct window *window,
                                                      const struct tensor *summary, double *numbers,
                                                      struct error *error) {
    struct values values;
    struct elements elements;
    values_open(&values, window, summary);
    const bool ok = values_get(&values, 0, summary->size, &elements, error);
    if (ok)
        elements_widen(dump->kernels, summary->dtype, elements, numbers);
    values_close(&values);
    return ok;
}

bool payload_read_summary(const struct dump *dump, struct window *window,
                          const struct tensor *summary, int64_t fewest, int64_t most,
                          double *numbers, struct error *error) {
    if (summary->encoding == ENCODING_NONE || summary->size < fewest || summary->size > most ||
        !dtype_is_numeric(summary->dtype) || summary->dtype->class == CLASS_COMPLEX)
        return FAIL(error, FAULT_MALFORMED, "a summary is not a vector of %" PRId64 "%s numbers",
                    fewest, most > fewest ? " or more" : "");
    if (summary->encoding != ENCODING_CONTENT || summary->dtype->number != DT_FLOAT64)
        return convert_summary(dump, window, summary, numbers, error);
    const uint8_t *bytes = window_at(window, summary->span.offset, summary->span.size, error);
    if (bytes)
        memcpy(numbers, bytes, summary->span.size);
    return bytes != NULL;
}

static bool fail_checksum(struct error *error) {
    return FAIL(error, FAULT_CHECKSUM, "its checksum is wrong");
}

static bool finish_verifying(struct member_reader *reader, struct span span, struct error *error) {
    uint32_t sum;
    if (!member_finish_checksum(reader, &sum, error))
        return false;
    const uint8_t *stored = window_at(&reader->window, span.offset + span.size, sizeof sum, error);
    return stored && (load_u32(stored) == crc32c_mask(sum) || fail_checksum(error));
}

bool payload_verify(crc32c_function *crc32c, struct member_reader *reader, struct span span,
                    struct error *error) {
    member_start_checksum(reader, crc32c, span);
    return finish_verifying(reader, span, error);
}

/* Opens the record's member, and says whether its checksum is still to be taken. */
static bool open_record(struct workspace *workspace, struct member_reader *reader,
                        const struct record *record, bool *unverified, struct error *error) {
    const bool known = workspace->verified.span.size &&
                       workspace->verified.member == record->member &&
                       workspace->verified.span.offset == record->unverified.offset;
    *unverified = record->unverified.size && !known;
    if (record->unverified.size && known && !workspace->verified.passed)
        return fail_checksum(error);
    return member_open(reader, record->member, error);
}

static bool conclude_verifying(struct workspace *workspace, struct member_reader *reader,
                               const struct record *record, struct error *error) {
    const bool passed = finish_verifying(reader, record->unverified, error);
    if (passed || error->fault == FAULT_CHECKSUM) {
        workspace->verified.member = record->member;
        workspace->verified.span = record->unverified;
        workspace->verified.passed = passed;
    }
    return passed;
}

/* Leaves the checksum, if there is one, for the caller to take. */
static struct staging *stage(struct workspace *workspace, struct member_reader *reader,
                             const struct record *record, struct error *error) {
    const struct source *source = record->run->source;
    struct staged *last =
        reader == &workspace->reader ? &workspace->staged : &workspace->second_staged;
    if (last->source == source && last->locator == record->locator &&
        last->openings == reader->openings)
        return &last->staging;
    *last = (struct staged){.locator = record->locator};
    if (!source->stage(source, record, reader, &last->staging, error))
        return NULL;
    last->source = source;
    last->openings = reader->openings;
    return &last->staging;
}

static void start_staged_checksum(const struct dump *dump, struct member_reader *reader,
                                  const struct staging *staging) {
    if (staging->is_unverified)
        member_start_checksum(reader, dump->crc32c, staging->tensor.span);
}

static bool finish_staged_checksum(struct member_reader *reader, struct staging *staging,
                                   struct error *error) {
    uint32_t sum;
    if (!staging->is_unverified)
        return true;
    if (!member_finish_checksum(reader, &sum, error))
        return false;
    staging->is_unverified = crc32c_mask(sum) != staging->checksum;
    return !staging->is_unverified || fail_checksum(error);
}

static bool measure_staged(const struct dump *dump, struct workspace *workspace,
                           struct record *record, enum depth depth, struct error *error) {
    struct member_reader *reader = &workspace->reader;
    struct staging *staging = stage(workspace, reader, record, error);
    if (!staging)
        return false;
    struct record measured = *record;
    measured.tensor = staging->tensor;
    start_staged_checksum(dump, reader, staging);
    const bool ok = payload_measure_in(dump, &reader->window, &measured, depth, error);
    if (!finish_staged_checksum(reader, staging, error) || !ok)
        return false;
    record->stats = measured.stats;
    record->measured = measured.measured;
    record->unverified.size = 0;
    return true;
}

static bool open_staged(const struct dump *dump, struct workspace *workspace,
                        struct member_reader *reader, const struct record *record,
                        struct values *values, struct error *error) {
    struct staging *staging = stage(workspace, reader, record, error);
    if (!staging)
        return false;
    start_staged_checksum(dump, reader, staging);
    if (!finish_staged_checksum(reader, staging, error))
        return false;
    values_open(values, &reader->window, &staging->tensor);
    return true;
}

bool payload_measure(const struct dump *dump, struct workspace *workspace, struct record *record,
                     enum depth depth, struct error *error) {
    struct member_reader *reader = &workspace->reader;
    bool unverified;
    if (record->measured >= depth || measure_from_index(dump, record))
        return true;
    if (record->tensor.encoding == ENCODING_STAGED)
        return measure_staged(dump, workspace, record, depth, error);
    if (!open_record(workspace, reader, record, &unverified, error))
        return false;
    if (unverified)
        member_start_checksum(reader, dump->crc32c, record->unverified);
    struct record measured = *record;
    const bool ok = payload_measure_in(dump, &reader->window, &measured, depth, error);
    /* A wrong checksum explains values that do not decode, so it is the error that stays. */
    if ((unverified && !conclude_verifying(workspace, reader, record, error)) || !ok)
        return false;
    *record = measured;
    record->unverified.size = 0;
    return true;
}

static bool open_values(const struct dump *dump, struct workspace *workspace,
                        struct member_reader *reader, const struct record *record,
                        struct values *values, struct error *error) {
    bool unverified;
    if (record->tensor.encoding == ENCODING_STAGED)
        return open_staged(dump, workspace, reader, record, values, error);
    if (!open_record(workspace, reader, record, &unverified, error))
        return false;
    if (unverified) {
        member_start_checksum(reader, dump->crc32c, record->unverified);
        if (!conclude_verifying(workspace, reader, record, error))
            return false;
    }
    values_open(values, &reader->window, &record->tensor);
    return true;
}

bool payload_open(const struct dump *dump, struct workspace *workspace, const struct record *record,
                  struct values *values, struct error *error) {
    return open_values(dump, workspace, &workspace->reader, record, values, error);
}

bool payload_measure_change(const struct dump *dump, struct workspace *workspace,
                            const struct record *previous, struct record *record,
                            struct error *error) {
    if (previous->contents != CONTENTS_VALUES || record->contents != CONTENTS_VALUES ||
        previous->tensor.dtype != record->tensor.dtype || previous->shape != record->shape ||
        !dtype_is_numeric(record->tensor.dtype))
        return true;
    struct values before, after;
    /* Damage to the previous record is its own, and leaves this one's change unknown. */
    if (!open_values(dump, workspace, &workspace->second_reader, previous, &before, error))
        return error->fault != FAULT_FATAL;
    bool ok = payload_open(dump, workspace, record, &after, error);
    if (ok) {
        if (!stats_largest_change(dump->kernels, &before, &after, &record->change, error)) {
            record->change = __builtin_nan("");
            ok = error->fault != FAULT_FATAL;
        }
        values_close(&after);
    }
    values_close(&before);
    return ok;
}

struct problem *payload_damage(const struct dump *dump, const struct record *record,
                               struct arena *arena, struct error *error) {
    char ref[256];
    snprintf(ref, sizeof ref, "%.200s@%" PRId64, record->site->name->text, record->ordinal);
    if (error->fault != FAULT_FATAL)
        error_prefix(error, ref);
    struct problem *problem = dump_damage(dump, record->member, arena, error);
    if (problem) {
        problem->node = record->site->name->node;
        problem->step = record->step;
    }
    return problem;
}
