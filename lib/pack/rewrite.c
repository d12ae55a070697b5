#include "pack/rewrite.h"

#include "dump/payload.h"
#include "dump/tracebacks.h"
#include "pack/splice.h"

/* The fields of a DebugEvent, and of the messages in it. */
enum { SOURCE_FILE = 4, EXECUTION = 9, TRACE = 10 };
enum { SOURCE_LINES = 3, EXECUTION_TENSORS = 7, TRACE_MODE = 4, TRACE_TENSOR = 5 };

struct rewriter {
    struct splice splice;
    ARRAY(struct span) dropped; /* the values of the fields that were left out */
};

/* Adds a message's fields as they are, but for those from `first` to `last`. */
static bool copy_fields(struct rewriter *rewriter, struct span message, uint64_t first,
                        uint64_t last) {
    struct splice *splice = &rewriter->splice;
    struct wire wire = wire_over(&splice->reader->window, message, splice->error);
    struct wire_field field;
    rewriter->dropped.count = 0;
    for (uint64_t start = wire.at; wire_next(&wire, &field); start = wire.at) {
        const bool is_dropped = field.tag >> 3 >= first && field.tag >> 3 <= last;
        if (is_dropped
                ? !ARRAY_PUSH(rewriter->dropped, field.span, splice->error)
                : !splice_add_part(splice, (struct splice_part){.span = {start, wire.at - start}}))
            return false;
    }
    return !wire.failed;
}

/* Starts a record with an event less some fields of its body. `*body` is the part that opens that.
 */
static bool copy_event(struct rewriter *rewriter, struct span data, uint32_t number, uint64_t first,
                       uint64_t last, size_t *body) {
    struct splice *splice = &rewriter->splice;
    splice->parts.count = 0;
    if (!copy_fields(rewriter, data, number, number))
        return false;
    const struct span message = rewriter->dropped.count
                                    ? rewriter->dropped.items[rewriter->dropped.count - 1]
                                    : (struct span){0};
    *body = splice->parts.count;
    return splice_add_part(splice, (struct splice_part){.number = number}) &&
           copy_fields(rewriter, message, first, last);
}

static bool end_event(struct splice *splice, size_t body, unsigned homes) {
    splice->parts.items[body].length = splice_measure_parts(splice, body + 1);
    return splice_end_record(splice, homes);
}

static bool rewrite_trace(struct rewriter *rewriter, struct span data, enum fate fate) {
    size_t body;
    if (fate == FATE_KEPT)
        return splice_copy_record(&rewriter->splice, data);
    return copy_event(rewriter, data, TRACE, TRACE_MODE, TRACE_TENSOR, &body) &&
           end_event(&rewriter->splice, body, IN_EXCERPTS);
}

static size_t slot_of(const struct framed_item *item) {
    return (size_t)item->listed->site->name->slot;
}

/* Each output gets a tensor, if only an empty one: the traces that told their slots may be gone. */
static bool rewrite_execution(struct rewriter *rewriter, struct span data,
                              const struct framed_item *call, size_t output_count) {
    struct splice *splice = &rewriter->splice;
    size_t body;
    if (!copy_event(rewriter, data, EXECUTION, EXECUTION_TENSORS, EXECUTION_TENSORS, &body))
        return false;
    const size_t tensor_count = rewriter->dropped.count;
    /* A partial pack does not list the outputs that it left out. */
    const struct framed_item *next = call + 1, *end = next + output_count;
    const size_t slot_count = MAX(tensor_count, output_count ? slot_of(end - 1) + 1 : 0);
    bool is_unchanged = call->fate == FATE_KEPT && (!tensor_count || tensor_count == slot_count);
    for (size_t slot = 0; tensor_count && slot < slot_count; slot++) {
        const struct framed_item *output = next < end && slot_of(next) == slot ? next++ : NULL;
        const bool stays =
            output && output->fate == FATE_KEPT && output->listed->position < tensor_count;
        const struct span tensor =
            stays ? rewriter->dropped.items[output->listed->position] : (struct span){0};
        is_unchanged &= stays;
        if (!splice_add_part(splice, (struct splice_part){EXECUTION_TENSORS, tensor.size, tensor}))
            return false;
    }
    return is_unchanged ? splice_copy_record(splice, data)
                        : end_event(splice, body, call->fate == FATE_KEPT ? IN_TAR : IN_EXCERPTS);
}

/* The items are those of one TFRecord. A call's place is that of its output 0, if that is listed.
 */
static bool rewrite_record(struct rewriter *rewriter, const struct framed_item *items,
                           size_t count) {
    struct splice *splice = &rewriter->splice;
    struct span data = {items->listed->locator, 0};
    const bool is_call = items->listed->is_call;
    for (size_t i = is_call && count > 1 && !slot_of(&items[1]); i < count; i++) {
        struct packed_place place = items[i].place;
        place.offset = splice->size + TFRECORD_HEADER;
        if (!ARRAY_PUSH(splice->plan->index.places, place, splice->error))
            return false;
    }
    if (!window_copy(&splice->reader->window,
                     (struct span){data.offset - TFRECORD_HEADER, sizeof data.size}, &data.size,
                     splice->error))
        return false;
    return is_call ? rewrite_execution(rewriter, data, items, count - 1)
                   : rewrite_trace(rewriter, data, items->fate);
}

bool rewrite_records(struct pack_plan *plan, struct planned_file *file,
                     const struct framed_item *items, size_t count, struct error *error) {
    struct rewriter rewriter = {
        .splice = {.plan = plan, .reader = &plan->dump->workspaces->reader, .error = error}};
    bool ok = !count || member_open(rewriter.splice.reader, file->member, error);
    file->rank = RANK_SMALL_RECORDS;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && items[end].listed->locator == items[first].listed->locator)
            end++;
        ok = rewrite_record(&rewriter, items + first, end - first);
    }
    free(rewriter.dropped.items);
    return splice_finish(&rewriter.splice, file, ok);
}

/* Frames name a file by its place here, so one that is damaged leaves an empty record. */
static bool strip_chunk(struct rewriter *rewriter, const struct tfrecord_chunk *chunk) {
    struct splice *splice = &rewriter->splice;
    for (size_t i = 0; i < chunk->records.count + chunk->has_spoiled_length; i++) {
        size_t body;
        const bool is_whole = i < chunk->records.count &&
                              payload_verify(splice->plan->dump->crc32c, splice->reader,
                                             chunk->records.items[i].data, splice->error) &&
                              copy_event(rewriter, chunk->records.items[i].data, SOURCE_FILE,
                                         SOURCE_LINES, SOURCE_LINES, &body);
        if (!is_whole && i < chunk->records.count && splice->error->fault == FAULT_FATAL)
            return false;
        splice->parts.count = is_whole ? splice->parts.count : 0;
        if (!(is_whole ? end_event(splice, body, IN_TAR) : splice_end_record(splice, IN_TAR)))
            return false;
    }
    return true;
}

bool rewrite_source_files(struct pack_plan *plan, struct planned_file *file, struct error *error) {
    struct dump *dump = plan->dump;
    struct rewriter rewriter = {
        .splice = {.plan = plan, .reader = &dump->workspaces->reader, .error = error}};
    struct tfrecord_walker walker = {.store = dump->store,
                                     .crc32c = dump->crc32c,
                                     .member = file->member,
                                     .chunk_size = LARGEST_CHUNK};
    bool ok = member_open(rewriter.splice.reader, file->member, error);
    while (ok && !walker.ended)
        ok = tfrecord_walk(&walker, &dump->workspaces->chunk, error) &&
             strip_chunk(&rewriter, &dump->workspaces->chunk);
    free(rewriter.dropped.items);
    return splice_finish(&rewriter.splice, file, ok);
}

/* What cannot be parsed may hold text anywhere, so none of it stays. */
static struct piece *strip_tracebacks(struct pack_plan *plan, const struct planned_file *file,
                                      struct error *error) {
    struct member_reader *reader = &plan->dump->workspaces->reader;
    struct encoder copy = {.error = error};
    struct piece *piece = ARENA_NEW(&plan->arena, struct piece, error);
    bool ok =
        piece && member_open(reader, file->member, error) &&
        tracebacks_strip(wire_over(&reader->window, (struct span){0, file->size}, error), &copy);
    if (ok && copy.bytes.count) {
        *piece = (struct piece){
            (uint8_t *)arena_copy(&plan->arena, copy.bytes.items, copy.bytes.count, error),
            .size = copy.bytes.count, .homes = IN_TAR};
        ok = piece->literal != NULL;
    }
    free(copy.bytes.items);
    return ok || error->fault != FAULT_FATAL ? piece : NULL;
}

bool rewrite_served_source(struct pack_plan *plan, struct planned_file *file, struct map *stripped,
                           struct error *error) {
    const char *name = plan->dump->store->members.items[file->member].name;
    struct piece nothing = {0}, *piece = &nothing;
    if (starts_with(name, TRACEBACKS_PREFIX)) {
        piece = map_get_text(stripped, name);
        piece = piece ? piece : strip_tracebacks(plan, file, error);
        if (!piece || !map_put_text(stripped, name, piece, error))
            return false;
    }
    file->is_rewritten = true;
    return plan_pieces(plan, file, piece, piece->size > 0, error);
}
