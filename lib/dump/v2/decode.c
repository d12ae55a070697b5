#include "dump/v2/decode.h"

#include "base/text.h"
#include "dump/payload.h"
#include "dump/v2/modes.h"
#include "dump/v2/pattern.h"
#include "dump/v2/sites.h"

enum { MAX_OUTPUTS = 1 << 16, MAX_INPUTS = 1 << 20 };

/* The state of decoding one chunk. */
struct decoding {
    const struct v2_decoder *decoder;
    struct dump *dump;
    struct workspace *workspace;
    struct batch *batch;
    uint32_t member;
    struct error *error;
    struct trace_pattern *pattern; /* of the latest trace that had one */
                                   /* Of the record in hand. */
    const struct tfrecord *framed;
    uint64_t locator;
    int64_t index, time_us;
    const char *flaw;
    bool has_leading_time; /* and no other, so that it can be a pattern */
    ARRAY(int64_t) inputs, outputs, devices;
    ARRAY(struct span) protos;
};

static inline struct entry *add_entry(struct decoding *decoding, const struct site *site) {
    struct entry *entry =
        batch_add(decoding->batch, decoding->decoder->run->run, decoding->member, decoding->error);
    if (entry) {
        entry->record.site = site;
        entry->record.time_us = decoding->time_us;
        entry->record.index = decoding->index;
        entry->record.locator = decoding->locator;
    }
    return entry;
}

static int64_t framed_size(const struct decoding *decoding) {
    return (int64_t)decoding->framed->data.size + TFRECORD_HEADER + TFRECORD_FOOTER;
}

static const char **flaw_of(struct decoding *decoding) {
    return decoding->decoder->request->audit ? &decoding->flaw : NULL;
}

static bool take_time(struct decoding *decoding, double seconds) {
    if (!(seconds >= 0 && seconds < 1e12))
        return FAIL(decoding->error, FAULT_MALFORMED, "its time is impossible");
    decoding->time_us = (int64_t)(seconds * 1e6 + 0.5);
    return true;
}

static struct record *add_trace(struct decoding *decoding, const struct site *site) {
    struct entry *entry = site ? add_entry(decoding, site) : NULL;
    if (!entry)
        return NULL;
    entry->record.bytes = framed_size(decoding);
    entry->record.contents = CONTENTS_NOTHING;
    return &entry->record;
}

static bool decode_by_pattern(struct decoding *decoding, struct window *window) {
    const struct trace_pattern *pattern = decoding->pattern;
    if (!take_time(decoding, load_double(decoding->framed->bytes + PATTERN_TIME_AT)))
        return false;
    struct tensor summary = pattern->summary;
    summary.span.offset += decoding->framed->data.offset;
    struct record *record = add_trace(decoding, pattern->site);
    return record && v2_take_summary(decoding->dump, decoding->workspace, pattern->mode, window,
                                     &summary, record, flaw_of(decoding), decoding->error);
}

static bool learn_pattern(struct decoding *decoding, const struct site *site, uint64_t mode,
                          const struct tensor *summary) {
    if (mode == MODE_FULL_TENSOR || summary->encoding != ENCODING_CONTENT ||
        !decoding->framed->bytes || !decoding->has_leading_time)
        return true;
    struct trace_pattern *pattern =
        trace_pattern_of(decoding->dump, decoding->workspace, decoding->framed, site, mode, summary,
                         decoding->error);
    if (decoding->pattern)
        atomic_store_explicit(&decoding->pattern->follower, pattern, memory_order_release);
    decoding->pattern = pattern;
    return pattern != NULL;
}

static bool follow_pattern(struct decoding *decoding) {
    struct trace_pattern *follower = decoding->pattern ? decoding->pattern->follower : NULL;
    if (!follower || !trace_pattern_fits(follower, decoding->framed))
        return false;
    decoding->pattern = follower;
    return true;
}

static bool decode_trace(struct decoding *decoding, struct wire trace) {
    struct trace_place place = {.set = decoding->decoder->set};
    struct span tensor = {trace.at, 0};
    uint64_t mode = 0, slot = 0;
    for (struct wire_field field; wire_next(&trace, &field);) {
        if (field.tag == BYTES_FIELD(1))
            place.graph_id = field.span;
        else if (field.tag == BYTES_FIELD(2))
            place.op_name = field.span;
        else if (field.tag == VARINT_FIELD(3))
            slot = field.value;
        else if (field.tag == VARINT_FIELD(4))
            mode = field.value;
        else if (field.tag == BYTES_FIELD(5))
            tensor = field.span;
        else if (field.tag == BYTES_FIELD(6))
            place.device = field.span;
    }
    if (trace.failed)
        return false;
    if (!place.op_name.size || slot > INT32_MAX)
        return FAIL(trace.error, FAULT_MALFORMED, "it is no trace of an op's output");
    place.slot = (int32_t)slot;
    const struct site *site = v2_trace_site(decoding->decoder->run, decoding->workspace,
                                            trace.window, &place, trace.error);
    struct record *record = add_trace(decoding, site);
    struct tensor_proto proto;
    return record && tensor_proto_read(wire_over(trace.window, tensor, trace.error), &proto) &&
           v2_take_tensor(decoding->dump, decoding->workspace, mode, trace.window, &proto, record,
                          flaw_of(decoding), trace.error) &&
           learn_pattern(decoding, site, mode, &proto.tensor);
}

/* A repeated number's field is one of them, or a packed list. */
#define TAKE_NUMBERS(array, wire, field) \
    take_numbers(&(array).items, &(array).count, &(array).capacity, wire, field)

static bool take_numbers(int64_t **items, size_t *count, size_t *capacity, const struct wire *wire,
                         const struct wire_field *field) {
    if ((field->tag & 7) != WIRE_BYTES && (field->tag & 7) != WIRE_VARINT)
        return true;
    struct wire packed = wire_enter(wire, field);
    for (uint64_t number; wire_next_packed(&packed, 0, &number);) {
        if (*count == MAX_INPUTS)
            return FAIL(wire->error, FAULT_MALFORMED, "an op has more than %d inputs", MAX_INPUTS);
        if (*count == *capacity &&
            !array_grow(items, capacity, *count + 1, sizeof **items, false, wire->error))
            return false;
        (*items)[(*count)++] = (int64_t)number;
    }
    return !packed.failed;
}

struct execution {
    struct eager_place place;
    uint64_t output_count, mode;
};

static bool read_execution(struct decoding *decoding, struct wire wire,
                           struct execution *execution) {
    decoding->inputs.count = decoding->outputs.count = decoding->devices.count = 0;
    decoding->protos.count = 0;
    bool ok = true;
    for (struct wire_field field; ok && wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(1))
            execution->place.op = field.span;
        else if (field.tag == VARINT_FIELD(2))
            execution->output_count = field.value;
        else if (field.tag == BYTES_FIELD(3))
            execution->place.graph_id = field.span;
        else if (field.tag >> 3 == 4)
            ok = TAKE_NUMBERS(decoding->inputs, &wire, &field);
        else if (field.tag >> 3 == 5)
            ok = TAKE_NUMBERS(decoding->outputs, &wire, &field);
        else if (field.tag == VARINT_FIELD(6))
            execution->mode = field.value;
        else if (field.tag == BYTES_FIELD(7) && decoding->protos.count <= MAX_OUTPUTS)
            ok = ARRAY_PUSH(decoding->protos, field.span, wire.error);
        else if (field.tag == BYTES_FIELD(8))
            execution->place.stack = field.span;
        else if (field.tag >> 3 == 9)
            ok = TAKE_NUMBERS(decoding->devices, &wire, &field);
    }
    if (!ok || wire.failed)
        return false;
    if (!execution->place.op.size)
        return FAIL(wire.error, FAULT_MALFORMED, "it is no execution of an op");
    if (execution->output_count > MAX_OUTPUTS)
        return FAIL(wire.error, FAULT_MALFORMED, "an op has more than %d outputs", MAX_OUTPUTS);
    if (execution->output_count != decoding->outputs.count ||
        execution->output_count < decoding->protos.count)
        return FAIL(wire.error, FAULT_MALFORMED, "its outputs, ids and tensors differ in number");
    execution->place.stack_hash = 0;
    return window_hash(wire.window, execution->place.stack, &execution->place.stack_hash,
                       wire.error);
}

static const struct call *keep_call(struct decoding *decoding) {
    const struct call call = {decoding->inputs.items, decoding->outputs.items,
                              decoding->inputs.count, decoding->outputs.count,
                              decoding->protos.count};
    return call_copy(&decoding->batch->arena, &call, decoding->error);
}

static struct entry *add_output(struct decoding *decoding, struct window *window,
                                struct eager_place *place, size_t slot) {
    place->slot = (int32_t)slot;
    place->device =
        slot < decoding->devices.count ? (int32_t)decoding->devices.items[slot] : UNKNOWN;
    const struct site *site =
        v2_eager_site(decoding->decoder->run, decoding->workspace, window, place, decoding->error);
    return site ? add_entry(decoding, site) : NULL;
}

static bool decode_execution(struct decoding *decoding, struct wire wire) {
    struct execution execution = {0};
    if (!read_execution(decoding, wire, &execution))
        return false;
    const struct call *call = keep_call(decoding);
    struct entry *entry = call ? add_output(decoding, wire.window, &execution.place, 0) : NULL;
    if (!entry)
        return false;
    entry->kind = ENTRY_CALL;
    entry->detail = call;

    /* Each output counts its own tensor's bytes, and the first also the rest of the record's. */
    int64_t overhead = framed_size(decoding);
    for (size_t i = 0; i < call->proto_count; i++)
        overhead -= (int64_t)decoding->protos.items[i].size;
    for (size_t slot = 0; slot < call->output_count; slot++) {
        entry = add_output(decoding, wire.window, &execution.place, slot);
        if (!entry)
            return false;
        entry->record.bytes = slot ? 0 : overhead;
        entry->record.position = (uint32_t)slot;
        if (call->input_count && text_is(entry->record.site->op, "ReadVariableOp"))
            entry->record.variable = (uint32_t)call->input_ids[0] + 1;
        if (execution.mode == MODE_NO_TENSOR)
            entry->record.contents = CONTENTS_NOTHING;
        if (slot >= call->proto_count)
            continue;
        const struct span message = decoding->protos.items[slot];
        struct tensor_proto proto;
        entry->record.bytes += (int64_t)message.size;
        if (!tensor_proto_read(wire_over(wire.window, message, wire.error), &proto) ||
            !v2_take_tensor(decoding->dump, decoding->workspace, execution.mode, wire.window,
                            &proto, &entry->record, flaw_of(decoding), wire.error))
            return false;
    }
    return true;
}

static bool decode_event(struct decoding *decoding, struct window *window) {
    const bool is_trace = decoding->decoder->file == V2_TRACES;
    struct wire event = wire_over(window, decoding->framed->data, decoding->error);
    struct span body = {event.at, 0};
    double seconds = 0;
    decoding->has_leading_time = false;
    for (struct wire_field field; wire_next(&event, &field);) {
        if (field.tag == FIXED64_FIELD(1)) {
            seconds = double_from_bits(field.value);
            decoding->has_leading_time =
                field.span.offset == decoding->framed->data.offset + PATTERN_TIME_AT;
        } else if (field.tag == BYTES_FIELD(is_trace ? 10 : 9)) {
            body = field.span;
        }
    }
    if (event.failed || !take_time(decoding, seconds))
        return false;
    const struct wire message = wire_over(window, body, decoding->error);
    return is_trace ? decode_trace(decoding, message) : decode_execution(decoding, message);
}

static bool decode_in_place(struct decoding *decoding) {
    struct batch *batch = decoding->batch;
    const enum depth depth = decoding->decoder->request->depth;
    struct window window;
    size_t at = batch->entries.count;
    if (!tfrecord_open_in_place(decoding->framed, decoding->dump->crc32c, &window, decoding->error))
        return false;
    if (follow_pattern(decoding))
        return decode_by_pattern(decoding, &window);
    if (!decode_event(decoding, &window))
        return false;
    for (; at < batch->entries.count; at++) {
        struct record *record = &batch->entries.items[at].record;
        if (record->measured < depth &&
            !payload_measure_in(decoding->dump, &window, record, depth, decoding->error))
            return false;
    }
    return true;
}

/* The checksum is left to whoever reads the values, unless what was decoded looks wrong. */
static bool decode_large(struct decoding *decoding) {
    struct member_reader *reader = &decoding->workspace->reader;
    struct batch *batch = decoding->batch;
    size_t at = batch->entries.count;
    if (!member_open(reader, decoding->member, decoding->error))
        return false;
    const bool decoded = decode_event(decoding, &reader->window);
    if (!decoded && decoding->error->fault == FAULT_FATAL)
        return false;
    bool deferred = false;
    for (; decoded && at < batch->entries.count; at++) {
        struct record *record = &batch->entries.items[at].record;
        if (record->contents == CONTENTS_VALUES && record->site->op) {
            record->unverified = decoding->framed->data;
            deferred = true;
        }
    }
    return deferred || (payload_verify(decoding->dump->crc32c, reader, decoding->framed->data,
                                       decoding->error) &&
                        decoded);
}

static bool add_problem(struct decoding *decoding, struct problem *problem) {
    struct entry *entry = problem ? add_entry(decoding, NULL) : NULL;
    if (!entry)
        return false;
    entry->kind = ENTRY_PROBLEM;
    entry->problem = problem;
    return true;
}

static bool add_record_problem(struct decoding *decoding, enum severity severity,
                               const char *node) {
    tfrecord_name_in_error(decoding->framed, decoding->index, decoding->error);
    struct problem *problem =
        dump_damage(decoding->dump, decoding->member, &decoding->batch->arena, decoding->error);
    if (problem) {
        problem->severity = severity;
        problem->node = node;
    }
    return add_problem(decoding, problem);
}

static bool decode_record(struct decoding *decoding) {
    struct batch *batch = decoding->batch;
    const size_t first = batch->entries.count;
    const int64_t previous_time = decoding->time_us;
    decoding->flaw = NULL;
    decoding->locator = decoding->framed->data.offset;
    if (!(decoding->framed->bytes ? decode_in_place(decoding) : decode_large(decoding))) {
        batch->entries.count = first;
        decoding->time_us = previous_time;
        return add_record_problem(decoding, SEVERITY_DAMAGE, NULL);
    }
    if (!decoding->flaw)
        return true;
    error_set(decoding->error, FAULT_MALFORMED, "%s", decoding->flaw);
    return add_record_problem(decoding, SEVERITY_INCONSISTENCY,
                              batch->entries.items[first].record.site->name->node);
}

static void release_decoding(struct decoding *decoding) {
    free(decoding->inputs.items);
    free(decoding->outputs.items);
    free(decoding->devices.items);
    free(decoding->protos.items);
}

/* Marks the entries from `first` on. Another core reads them, so the less of them the better. */
static bool mark_entries(const struct decoding *decoding, struct v2_batch *decoded, size_t first) {
    struct batch *batch = &decoded->batch;
    const struct v2_decoder *decoder = decoding->decoder;
    for (size_t at = first; at < batch->entries.count; at++) {
        const struct record *record = &batch->entries.items[at].record;
        struct v2_mark mark = {record->time_us, record->site, record->locator,
                               (uint32_t)(record->index - decoded->first_index), (uint32_t)at};
        if (decoder->request->abridges_healthy && decoder->file == V2_TRACES &&
            record->contents == CONTENTS_SUMMARY && record->stats.bad == TRUTH_FALSE &&
            at + 1 == batch->entries.count) {
            mark.entry = NO_ENTRY;
            batch->entries.count--;
        }
        if (!ARRAY_PUSH(decoded->marks, mark, decoding->error))
            return false;
    }
    return true;
}

bool v2_decode_chunk(const struct v2_decoder *decoder, struct workspace *workspace,
                     struct v2_batch *decoded, struct error *error) {
    const struct tfrecord_chunk *chunk = &workspace->chunk;
    struct batch *batch = &decoded->batch;
    struct decoding decoding = {
        .decoder = decoder,
        .dump = decoder->run->source.dump,
        .workspace = workspace,
        .batch = batch,
        .member = decoder->run->sets.items[decoder->set]->members[decoder->file],
        .error = error,
    };
    decoded->first_index = chunk->first_index;
    bool ok = true;
    for (size_t i = 0; ok && i < chunk->records.count + chunk->damaged; i++) {
        const size_t first = batch->entries.count;
        decoding.index = chunk->first_index + (int64_t)i;
        if (i < chunk->records.count) {
            decoding.framed = &chunk->records.items[i];
            ok = decode_record(&decoding);
        } else {
            ok = add_problem(&decoding, dump_chunk_damage(decoding.dump, decoding.member, chunk,
                                                          &batch->arena, error));
        }
        ok = ok && mark_entries(&decoding, decoded, first);
    }
    release_decoding(&decoding);
    return ok;
}

/* A scan tests the checksum of each record that it yields, unless it is large and has values. */
bool v2_reload(struct source *source, struct workspace *workspace, struct record *record,
               struct error *error) {
    const struct request request = {.depth = DEPTH_NONE};
    const bool is_trace = record->site->kind == KIND_GRAPH;
    const struct v2_decoder decoder = {(const struct v2_run *)source, &request,
                                       record->site->process, is_trace ? V2_TRACES : V2_EXECUTION};
    struct tfrecord framed = {.data.offset = record->locator};
    struct batch batch = {0};
    struct decoding decoding = {.decoder = &decoder,
                                .dump = source->dump,
                                .workspace = workspace,
                                .batch = &batch,
                                .member = record->member,
                                .error = error,
                                .framed = &framed,
                                .locator = record->locator};
    const size_t place = is_trace ? 0 : 1 + (size_t)record->position;
    const bool ok =
        member_open(&workspace->reader, record->member, error) &&
        window_copy(&workspace->reader.window,
                    (struct span){record->locator - TFRECORD_HEADER, sizeof framed.data.size},
                    &framed.data.size, error) &&
        decode_event(&decoding, &workspace->reader.window) &&
        (place < batch.entries.count ||
         FAIL(error, FAULT_MALFORMED, "the file changed while it was being read"));
    if (ok) {
        const struct site *site = record->site; /* the slot may have been put right */
        *record = batch.entries.items[place].record;
        record->site = site;
        if (record->contents == CONTENTS_VALUES && framed.data.size > LARGEST_IN_PLACE)
            record->unverified = framed.data;
    }
    release_decoding(&decoding);
    free(batch.entries.items);
    arena_release(&batch.arena);
    return ok;
}
