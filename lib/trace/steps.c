#include "trace/steps.h"

#include <sys/stat.h>

#include "base/field_numbers.h"
#include "base/file.h"
#include "base/text.h"
#include "base/wire.h"
#include "dump/payload.h"
#include "dump/scalars.h"
#include "dump/tfrecord.h"

#define HOW_TO_RECORD                                                                       \
    "pass options=tf.compat.v1.RunOptions(trace_level=tf.compat.v1.RunOptions.FULL_TRACE) " \
    "and run_metadata to Session.run, or use tfdump-run --trace"

enum { LAST_RUN_METADATA_FIELD = 5 };

enum holding { FOREIGN, NO_STATISTICS, RUN_METADATA, STEP_STATS };

/* The search of one operand. */
struct search {
    struct trace_steps *steps;
    struct member_reader reader;
    const char *path; /* of the file that is open */
    crc32c_function *crc32c;
    size_t without_statistics; /* the RunMetadata in events that were passed over */
    struct error *error;
};

/* Whether the message's first field holds a device's name. As a tag, its "/" would be invalid. */
static bool starts_with_device(struct wire wire) {
    if (!wire_enter_first(&wire, 1) || wire.at == wire.end)
        return false;
    const uint8_t *first = window_at(wire.window, wire.at, 1, wire.error);
    return first && *first == '/';
}

/* Whether every field is a message whose number is at most `last`. The final one may be cut. */
static bool has_only_messages(struct wire wire, uint64_t last) {
    for (struct wire_field field; wire_next_or_rest(&wire, &field);) {
        if ((field.tag & 7) != WIRE_BYTES || field.tag > BYTES_FIELD(last))
            return false;
    }
    return !wire.failed || wire.overran;
}

static bool has_records(struct wire step_stats) {
    for (struct wire_field field; wire_next_or_rest(&step_stats, &field);) {
        struct wire device = wire_enter(&step_stats, &field);
        if (field.tag == BYTES_FIELD(PB_STEP_DEVICE) && wire_enter_first(&device, PB_DEVICE_RECORD))
            return true;
    }
    return false;
}

static bool is_whole(struct wire wire) {
    struct span ignored;
    return wire_find(wire, 0, &ignored);
}

static enum holding holding_of(struct wire message) {
    struct wire first = message, inner = message;
    struct wire_field field;
    if (wire_next_or_rest(&first, &field) &&
        ((field.tag & 7) != WIRE_BYTES || field.tag > BYTES_FIELD(LAST_RUN_METADATA_FIELD)))
        return FOREIGN;
    if (wire_enter_first(&inner, 1)) {
        if (starts_with_device(inner))
            return has_records(message) ? STEP_STATS : NO_STATISTICS;
        if (!has_only_messages(inner, 1))
            return FOREIGN;
        if (has_records(inner))
            return RUN_METADATA;
    }
    return is_whole(message) && has_only_messages(message, LAST_RUN_METADATA_FIELD) ? NO_STATISTICS
                                                                                    : FOREIGN;
}

/* Turns the search's error into a problem with the open file. */
static bool add_problem(struct search *search, enum severity severity) {
    struct problem *problem =
        problem_from_error(&search->steps->arena, search->path, search->error);
    if (!problem)
        return false;
    problem->severity = severity;
    return ARRAY_PUSH(search->steps->problems, problem, search->error);
}

static bool refuse(struct search *search, const char *why) {
    error_set(search->error, FAULT_MALFORMED, "%s", why);
    return add_problem(search, SEVERITY_DAMAGE);
}

static bool add_tagged(struct search *search, struct wire event, struct span tag,
                       struct trace_step step) {
    const enum holding holding = holding_of(wire_over(event.window, step.span, event.error));
    search->without_statistics += holding == NO_STATISTICS;
    if (holding == NO_STATISTICS)
        return true;
    if (holding != RUN_METADATA)
        return FAIL(event.error, FAULT_MALFORMED, "what it holds is not a RunMetadata");
    step.tag = window_name(event.window, tag, &search->steps->arena, event.error);
    return step.tag && ARRAY_PUSH(search->steps->list, step, event.error);
}

/* TensorFlow 2 has no tagged RunMetadata; it writes a string tensor for TensorBoard's graph page.
 */
static bool is_for_graph_page(struct wire value) {
    static const char wanted[] = "graph_run_metadata";
    if (!wire_enter_first(&value, PB_VALUE_METADATA) ||
        !wire_enter_first(&value, PB_METADATA_PLUGIN) ||
        !wire_enter_first(&value, PB_PLUGIN_NAME) || value.end - value.at < strlen(wanted))
        return false;
    const uint8_t *plugin = window_at(value.window, value.at, strlen(wanted), value.error);
    return plugin && memcmp(plugin, wanted, strlen(wanted)) == 0;
}

static bool read_summary(struct search *search, struct wire summary, struct trace_step step) {
    for (struct wire_field field; wire_next(&summary, &field);) {
        struct wire value = wire_enter(&summary, &field);
        struct span tag = {0};
        if (field.tag != BYTES_FIELD(PB_SUMMARY_VALUE) || !is_for_graph_page(value))
            continue;
        if (!wire_find(value, BYTES_FIELD(PB_VALUE_TAG), &tag))
            return false;
        if (wire_enter_first(&value, PB_VALUE_TENSOR) &&
            (!wire_find(value, BYTES_FIELD(PB_TENSOR_STRINGS), &step.span) ||
             !add_tagged(search, value, tag, step)))
            return false;
    }
    return !summary.failed;
}

static bool read_event(struct search *search, struct wire event) {
    struct trace_step step = {.path = search->path};
    struct wire_field what = {0};
    for (struct wire_field field; wire_next(&event, &field);) {
        if (field.tag == VARINT_FIELD(PB_EVENT_STEP))
            step.number = (int64_t)field.value;
        else if (field.tag == BYTES_FIELD(PB_EVENT_SUMMARY) ||
                 field.tag == BYTES_FIELD(PB_EVENT_TAGGED_RUN))
            what = field;
    }
    if (event.failed || !what.tag)
        return !event.failed;
    const struct wire inner = wire_enter(&event, &what);
    if (what.tag == BYTES_FIELD(PB_EVENT_SUMMARY))
        return read_summary(search, inner, step);
    struct span tag = {0};
    return wire_find(inner, BYTES_FIELD(PB_TAGGED_TAG), &tag) &&
           wire_find(inner, BYTES_FIELD(PB_TAGGED_RUN), &step.span) &&
           add_tagged(search, inner, tag, step);
}

static bool read_chunk(struct search *search, const struct tfrecord_chunk *chunk) {
    struct error *error = search->error;
    for (size_t i = 0; i < chunk->records.count; i++) {
        const struct tfrecord *record = &chunk->records.items[i];
        struct window in_place, *window = record->bytes ? &in_place : &search->reader.window;
        if ((record->bytes
                 ? tfrecord_open_in_place(record, search->crc32c, window, error)
                 : payload_verify(search->crc32c, &search->reader, record->data, error)) &&
            read_event(search, wire_over(window, record->data, error)))
            continue;
        tfrecord_name_in_error(record, chunk->first_index + (int64_t)i, error);
        if (!add_problem(search, SEVERITY_DAMAGE))
            return false;
    }
    if (!chunk->damaged)
        return true;
    *error = chunk->damage;
    return add_problem(search, error->fault == FAULT_TORN ? SEVERITY_TAIL : SEVERITY_DAMAGE);
}

static bool search_events(struct search *search, uint32_t member) {
    struct tfrecord_walker walker = {.store = search->reader.store,
                                     .crc32c = search->crc32c,
                                     .member = member,
                                     .chunk_size = LARGEST_CHUNK};
    struct tfrecord_chunk chunk = {0};
    bool ok = true;
    while (ok && !walker.ended)
        ok = tfrecord_walk(&walker, &chunk, search->error) && read_chunk(search, &chunk);
    tfrecord_chunk_release(&chunk);
    return ok;
}

static const char *describe_foreign(const char *path, struct wire file) {
    const size_t size = MIN(file.end, 64);
    const uint8_t *start = window_at(file.window, 0, size, file.error);
    if (start && memmem(start, size, "traceEvents", strlen("traceEvents")))
        return "a Chrome trace, which Perfetto opens as it is; name the RunMetadata that it was "
               "made from";
    if (start && memmem(start, size, "_stats {", strlen("_stats {")))
        return "a RunMetadata as text, which is not read; write run_metadata.SerializeToString()";
    if (ends_with(path, ".xplane.pb"))
        return "a profile by tf.profiler.experimental, which is not read; for a RunMetadata, " HOW_TO_RECORD;
    return "neither a RunMetadata nor an event file, or cut before its first record";
}

/* In a folder, only what is surely a trace is taken for one. */
static bool is_surely_trace(struct wire file, enum holding holding) {
    return holding == RUN_METADATA && wire_enter_first(&file, PB_RUN_STEP_STATS) &&
           wire_enter_first(&file, PB_STEP_DEVICE) && starts_with_device(file);
}

static bool search_file(struct search *search, uint32_t member, bool is_named) {
    struct member_reader *reader = &search->reader;
    struct trace_step step = {.path = search->path};
    if (!member_open(reader, member, search->error) ||
        !member_size(reader, &step.span.size, search->error))
        return add_problem(search, SEVERITY_DAMAGE);
    const struct wire file = wire_over(&reader->window, step.span, search->error);
    const enum holding holding = holding_of(file);
    /* The contents come first, as a trace may be named anything. */
    if (!is_surely_trace(file, holding)) {
        if (is_named ? is_event_file(reader, member)
                     : strstr(reader->store->members.items[member].name, "tfevents") != NULL)
            return search_events(search, member);
        if (!is_named)
            return true;
    }
    if (holding == FOREIGN)
        return refuse(search, describe_foreign(search->path, file));
    if (holding == NO_STATISTICS)
        return refuse(search, step.span.size ? "the RunMetadata has no statistics; " HOW_TO_RECORD
                                             : "the file is empty, as a RunMetadata with no "
                                               "statistics is; " HOW_TO_RECORD);
    step.number = search->steps->plain_files++;
    step.is_bare = holding == STEP_STATS;
    return ARRAY_PUSH(search->steps->list, step, search->error);
}

struct listed_file {
    const char *path;
    uint32_t member;
};

static int compare_files(const void *left, const void *right) {
    const struct listed_file *a = left, *b = right;
    return compare_naturally(a->path, b->path);
}

static bool report_unlisted_folders(struct search *search) {
    const struct store *store = search->reader.store;
    for (size_t i = 0; i < store->folders.count; i++) {
        const struct folder *folder = &store->folders.items[i];
        if (!folder->failure)
            continue;
        search->path = store_path_in(store, folder->parent, folder->name, &search->steps->arena,
                                     search->error);
        if (!search->path || !refuse(search, strerror(folder->failure)))
            return false;
    }
    return true;
}

static bool search_folder(struct search *search) {
    const struct store *store = search->reader.store;
    ARRAY(struct listed_file) files = {0};
    bool ok = report_unlisted_folders(search);
    for (uint32_t member = 0; ok && member < store->members.count; member++) {
        if (store_is_litter(store, member))
            continue;
        const struct listed_file file = {
            store_member_path(store, member, &search->steps->arena, search->error), member};
        ok = file.path && ARRAY_PUSH(files, file, search->error);
    }
    ARRAY_SORT(files, compare_files);
    for (size_t i = 0; ok && i < files.count; i++) {
        search->path = files.items[i].path;
        ok = search_file(search, files.items[i].member, false);
    }
    free(files.items);
    return ok;
}

static bool has_damage(const struct trace_steps *steps, size_t first) {
    while (first < steps->problems.count &&
           steps->problems.items[first]->severity != SEVERITY_DAMAGE)
        first++;
    return first < steps->problems.count;
}

static bool explain_no_steps(struct search *search) {
    return refuse(search, search->without_statistics
                              ? "no RunMetadata in it has statistics; " HOW_TO_RECORD
                              : "there is no trace in it; " HOW_TO_RECORD
                                ". FileWriter.add_run_metadata puts one in an event file");
}

bool trace_steps_add(struct trace_steps *steps, const char *path, struct error *error) {
    const size_t steps_before = steps->list.count, problems_before = steps->problems.count;
    struct stat status;
    const bool exists = stat(path, &status) == 0, is_folder = exists && S_ISDIR(status.st_mode);
    if (!exists) {
        file_fail(error);
        error_prefix(error, path);
        return false;
    }
    const char *copy = arena_string(&steps->arena, path, error);
    if (!copy)
        return false;
    struct search search = {
        .steps = steps, .path = copy, .crc32c = crc32c_for(cpu_level()), .error = error};
    struct store *store = is_folder ? store_open_path(path, error) : store_open_file(path, error);
    if (!store)
        return false;
    search.reader.store = store;
    const bool ok = is_folder ? search_folder(&search) : search_file(&search, 0, true);
    member_reader_release(&search.reader);
    store_free(store);
    search.path = copy;
    return ok && (steps->list.count > steps_before || has_damage(steps, problems_before) ||
                  explain_no_steps(&search));
}

void trace_steps_release(struct trace_steps *steps) {
    free(steps->list.items);
    free(steps->problems.items);
    arena_release(&steps->arena);
}
