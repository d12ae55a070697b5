#include "dump/scalars.h"

#include <math.h>

#include "base/field_numbers.h"
#include "base/text.h"
#include "dump/payload.h"

/* A position must fit the 16 bits that tfdump-why keeps of it. */
enum { MOST_VALUES = 1 << 16, CHUNK_SIZE = 64 << 10 };

enum plugin { PLUGIN_UNSTATED, PLUGIN_SCALARS, PLUGIN_OTHER };

struct scalars {
    struct source source;
    const struct run *run;
    uint32_t member;
};

/* An Event, and how far its summary's values have been read. */
struct event {
    uint64_t offset;
    int64_t time_us, step;
    struct span rest;
    uint32_t next_position;
};

/* A Summary.Value. The spans of what it lacks have offset 0. */
struct summary_value {
    struct span whole, tag, simple_value, tensor, metadata;
    uint32_t position;
};

struct scalar_stream {
    struct stream stream;
    const struct scalars *scalars;
    const struct request *request;
    struct tfrecord_walker walker;
    struct tfrecord_chunk chunk;
    size_t next_record; /* of the chunk */
    struct member_reader reader;
    struct window in_place, *window;
    struct event event;
    struct map scalar_tags; /* whose tensors are scalars, as only a tag's first event need say */
    struct step_counter steps;
    struct arena scratch;
    struct entry entry;
};

static bool read_event(struct window *window, struct span span, struct event *event,
                       struct error *error) {
    struct wire wire = wire_over(window, span, error);
    *event = (struct event){.offset = span.offset, .time_us = UNKNOWN};
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == FIXED64_FIELD(PB_EVENT_WALL_TIME)) {
            const double time_us = double_from_bits(field.value) * 1e6;
            event->time_us = time_us >= 0 && time_us < 0x1p63 ? llround(time_us) : UNKNOWN;
        } else if (field.tag == VARINT_FIELD(PB_EVENT_STEP)) {
            event->step = (int64_t)field.value;
        } else if (field.tag == BYTES_FIELD(PB_EVENT_SUMMARY)) {
            event->rest = field.span;
        }
    }
    if (wire.failed)
        event->rest.size = 0;
    return !wire.failed;
}

static bool read_value(struct wire wire, struct summary_value *value) {
    for (struct wire_field field; wire_next(&wire, &field);) {
        if (field.tag == BYTES_FIELD(PB_VALUE_TAG))
            value->tag = field.span;
        else if (field.tag == FIXED32_FIELD(PB_VALUE_SIMPLE))
            value->simple_value = field.span;
        else if (field.tag == BYTES_FIELD(PB_VALUE_TENSOR))
            value->tensor = field.span;
        else if (field.tag == BYTES_FIELD(PB_VALUE_METADATA))
            value->metadata = field.span;
    }
    return !wire.failed;
}

/* Takes the summary's next field. If that is no value, `value` is left empty. */
static bool next_value(struct window *window, struct event *event, struct summary_value *value,
                       struct error *error) {
    struct wire wire = wire_over(window, event->rest, error);
    struct wire_field field;
    *value = (struct summary_value){.position = event->next_position};
    event->rest.size = 0;
    if (!wire_next(&wire, &field))
        return !wire.failed;
    if (event->next_position++ == MOST_VALUES)
        return FAIL(error, FAULT_MALFORMED, "an event has more than %d values", MOST_VALUES);
    event->rest = (struct span){wire.at, wire.end - wire.at};
    value->whole = field.span;
    return field.tag != BYTES_FIELD(PB_SUMMARY_VALUE) ||
           read_value(wire_enter(&wire, &field), value);
}

static bool read_plugin(struct window *window, struct span metadata, enum plugin *plugin,
                        struct error *error) {
    static const char wanted[] = "scalars";
    struct span data = {0}, name = {0};
    char text[sizeof wanted] = "";
    if (!wire_find(wire_over(window, metadata, error), BYTES_FIELD(PB_METADATA_PLUGIN), &data) ||
        !wire_find(wire_over(window, data, error), BYTES_FIELD(PB_PLUGIN_NAME), &name) ||
        (name.size < sizeof text && !window_copy(window, name, text, error)))
        return false;
    *plugin = !name.size ? PLUGIN_UNSTATED : text_is(text, wanted) ? PLUGIN_SCALARS : PLUGIN_OTHER;
    return true;
}

/* The record has its site and run. */
static bool describe(struct dump *dump, struct workspace *workspace, struct window *window,
                     const struct event *event, const struct summary_value *value,
                     struct record *record, struct error *error) {
    struct tensor_proto proto;
    proto.tensor =
        (struct tensor){dtype_from_number(DT_FLOAT32), 1, value->simple_value, ENCODING_CONTENT};
    proto.rank = 0;
    record->time_us = event->time_us;
    record->step = event->step;
    record->bytes = (int64_t)value->whole.size;
    record->locator = event->offset;
    record->position = value->position;
    if (!value->simple_value.offset &&
        !tensor_proto_read(wire_over(window, value->tensor, error), &proto))
        return false;
    return payload_describe(dump, workspace, record, &proto, error);
}

/* `*site` is NULL if the value is no scalar. */
static bool find_site(struct scalar_stream *reading, const struct summary_value *value,
                      const struct site **site, struct error *error) {
    struct dump *dump = reading->scalars->source.dump;
    enum plugin plugin = PLUGIN_SCALARS;
    *site = NULL;
    if (!value->simple_value.offset && !value->tensor.offset)
        return true;
    if (value->tensor.offset && !read_plugin(reading->window, value->metadata, &plugin, error))
        return false;
    if (plugin == PLUGIN_OTHER)
        return true;
    const char *tag = window_name(reading->window, value->tag, &reading->scratch, error);
    if (!tag || (plugin == PLUGIN_UNSTATED && !map_get_text(&reading->scalar_tags, tag)))
        return tag != NULL;
    *site = catalog_plain_site(&dump->catalog, &dump->workspaces->cache, tag, error);
    return *site && (!value->tensor.offset ||
                     map_put_text(&reading->scalar_tags, (*site)->name->node, reading, error));
}

/* Leaves the record with no site if the event's next value is no scalar. */
static bool take_value(struct scalar_stream *reading, struct record *record, struct error *error) {
    struct dump *dump = reading->scalars->source.dump;
    const struct request *request = reading->request;
    struct summary_value value;
    if (!next_value(reading->window, &reading->event, &value, error) ||
        !find_site(reading, &value, &record->site, error))
        return false;
    if (!record->site)
        return true;
    record->index = reading->chunk.first_index + (int64_t)reading->next_record - 1;
    if (!describe(dump, dump->workspaces, reading->window, &reading->event, &value, record, error))
        return false;
    step_counter_take(&reading->steps, request, record, false);
    return record->tensor.size > 1 ||
           payload_measure_in(dump, reading->window, record, request->depth, error);
}

static bool take_event(struct scalar_stream *reading, struct error *error) {
    const struct dump *dump = reading->scalars->source.dump;
    const struct tfrecord *framed = &reading->chunk.records.items[reading->next_record++];
    reading->window = framed->bytes ? &reading->in_place : &reading->reader.window;
    return (framed->bytes
                ? tfrecord_open_in_place(framed, dump->crc32c, reading->window, error)
                : member_open(&reading->reader, reading->scalars->member, error) &&
                      payload_verify(dump->crc32c, &reading->reader, framed->data, error)) &&
           read_event(reading->window, framed->data, &reading->event, error);
}

/* NULL is a fatal error. */
static bool yield_problem(struct entry *entry, struct problem *problem) {
    entry->kind = ENTRY_PROBLEM;
    entry->problem = problem;
    return problem != NULL;
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct scalar_stream *reading = (struct scalar_stream *)stream;
    const struct dump *dump = reading->scalars->source.dump;
    const uint32_t member = reading->scalars->member;
    struct tfrecord_chunk *chunk = &reading->chunk;
    struct record *record = &reading->entry.record;
    *entry = &reading->entry;
    reading->entry.kind = ENTRY_RECORD;
    reading->entry.detail = NULL;
    record_init(record, reading->scalars->run, member);
    while (!record->site) {
        if (reading->event.rest.size || reading->next_record < chunk->records.count) {
            if (reading->event.rest.size ? take_value(reading, record, error)
                                         : take_event(reading, error))
                continue;
            const size_t at = reading->next_record - 1;
            tfrecord_name_in_error(&chunk->records.items[at], chunk->first_index + (int64_t)at,
                                   error);
            return yield_problem(*entry, dump_damage(dump, member, &reading->scratch, error));
        }
        if (chunk->damaged) {
            chunk->damaged = false;
            return yield_problem(*entry,
                                 dump_chunk_damage(dump, member, chunk, &reading->scratch, error));
        }
        if (reading->walker.ended) {
            *entry = NULL;
            return true;
        }
        arena_release(&reading->scratch);
        reading->next_record = 0;
        if (!tfrecord_walk(&reading->walker, chunk, error))
            return false;
    }
    return true;
}

static void close_stream(struct stream *stream) {
    struct scalar_stream *reading = (struct scalar_stream *)stream;
    tfrecord_chunk_release(&reading->chunk);
    member_reader_release(&reading->reader);
    map_release(&reading->scalar_tags);
    arena_release(&reading->scratch);
    free(reading);
}

static struct stream *read_scalars(struct source *source, const struct request *request,
                                   struct error *error) {
    const struct scalars *scalars = (const struct scalars *)source;
    const struct dump *dump = source->dump;
    struct scalar_stream *reading = malloc(sizeof *reading);
    if (!reading) {
        out_of_memory(error);
        return NULL;
    }
    *reading = (struct scalar_stream){.stream = {next_entry, close_stream},
                                      .scalars = scalars,
                                      .request = request,
                                      .walker = {.store = dump->store,
                                                 .crc32c = dump->crc32c,
                                                 .member = scalars->member,
                                                 .chunk_size = CHUNK_SIZE},
                                      .reader.store = dump->store};
    return &reading->stream;
}

static bool reload(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error) {
    struct dump *dump = source->dump;
    struct member_reader *reader = &workspace->reader;
    uint64_t size;
    if (!member_open(reader, record->member, error) ||
        !member_read(reader, (struct span){record->locator - TFRECORD_HEADER, sizeof size},
                     (uint8_t *)&size, error))
        return false;
    const struct span data = {record->locator, MIN(size, INT64_MAX)};
    struct event event;
    struct summary_value value;
    if (!payload_verify(dump->crc32c, reader, data, error) ||
        !read_event(&reader->window, data, &event, error))
        return false;
    bool ok; /* an earlier value may be damaged */
    do
        ok = next_value(&reader->window, &event, &value, error);
    while (value.position < record->position && event.rest.size);
    return ok && describe(dump, workspace, &reader->window, &event, &value, record, error);
}

static void free_scalars(struct source *source) {
    free(source);
}

bool is_event_file(struct member_reader *reader, uint32_t member) {
    static const char version[] = "brain.Event:";
    struct error ignored;
    uint64_t size;
    return strstr(reader->store->members.items[member].name, "tfevents") ||
           (member_open(reader, member, &ignored) && member_size(reader, &size, &ignored) &&
            memmem(reader->window.bytes, MIN(reader->window.size, 64), version, strlen(version)));
}

bool scalars_claim(struct dump *dump, struct error *error) {
    uint32_t member;
    if (!store_named_member(dump->store, &member) ||
        !is_event_file(&dump->workspaces->reader, member))
        return true;
    struct scalars *scalars = malloc(sizeof *scalars);
    if (!scalars)
        return out_of_memory(error);
    *scalars = (struct scalars){
        .source = {.read = read_scalars, .reload = reload, .free = free_scalars}, .member = member};
    if (!dump_add_source(dump, &scalars->source, error))
        return false;
    struct run *run = dump_add_run(dump, &scalars->source, "TensorBoard events", NULL, error);
    if (run)
        run->is_in_order = false;
    scalars->run = run;
    return run != NULL;
}
