#include "dump/roster.h"

struct roster_stream {
    struct stream stream;
    struct roster_source *source;
    const struct request *request;
    size_t next;
    struct step_counter steps;
    struct member_reader reader;
    struct problem *sequel; /* of the record that was yielded last */
    struct arena arena;
    struct entry entry;
};

bool roster_add(struct roster_source *source, const char *node, const struct run *run, int64_t step,
                const void *detail, struct error *error) {
    struct dump *dump = source->source.dump;
    const struct roster_tensor tensor = {
        catalog_plain_site(&dump->catalog, &dump->workspaces->cache, node, error), run, step,
        detail};
    return tensor.site && ARRAY_PUSH(source->tensors, tensor, error);
}

static void name_record(const struct roster_source *source, uint64_t locator,
                        struct record *record) {
    const struct roster_tensor *tensor = &source->tensors.items[locator];
    record_init(record, tensor->run, 0);
    record->site = tensor->site;
    record->locator = locator;
    record->time_us = UNKNOWN;
    record->step = tensor->step;
}

static bool read_next(struct roster_stream *reading, struct error *error) {
    const struct request *request = reading->request;
    struct entry *entry = &reading->entry;
    struct record *record = &entry->record;
    name_record(reading->source, reading->next++, record);
    entry->kind = ENTRY_SKIPPED;
    if (!request->starts_step && request->wants &&
        !request->wants(request->context, record->site, record->run, record->step))
        return true;
    struct problem *problem = NULL;
    arena_release(&reading->arena);
    if (!reading->source->describe(reading->source, reading->source->source.dump->workspaces,
                                   &reading->reader, record, &problem, &reading->arena, error))
        return false;
    const bool is_lost = problem && problem->severity == SEVERITY_DAMAGE;
    step_counter_take(&reading->steps, request, record, is_lost);
    if (problem) {
        problem->node = record->site->name->node;
        problem->step = record->step;
    }
    entry->kind = is_lost ? ENTRY_PROBLEM : ENTRY_RECORD;
    entry->problem = is_lost ? problem : NULL;
    reading->sequel = is_lost ? NULL : problem;
    return true;
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    struct roster_stream *reading = (struct roster_stream *)stream;
    *entry = &reading->entry;
    if (reading->sequel) {
        reading->entry.kind = ENTRY_PROBLEM;
        reading->entry.problem = reading->sequel;
        reading->entry.record.site = NULL;
        reading->sequel = NULL;
        return true;
    }
    if (reading->next < reading->source->tensors.count)
        return read_next(reading, error);
    *entry = NULL;
    return true;
}

static void close_stream(struct stream *stream) {
    struct roster_stream *reading = (struct roster_stream *)stream;
    member_reader_release(&reading->reader);
    arena_release(&reading->arena);
    free(reading);
}

struct stream *roster_read(struct source *source, const struct request *request,
                           struct error *error) {
    struct roster_stream *reading = malloc(sizeof *reading);
    if (!reading) {
        out_of_memory(error);
        return NULL;
    }
    *reading = (struct roster_stream){.stream = {next_entry, close_stream},
                                      .source = (struct roster_source *)source,
                                      .request = request,
                                      .reader.store = source->dump->store};
    return &reading->stream;
}

bool roster_reload(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error) {
    struct roster_source *roster = (struct roster_source *)source;
    struct problem *problem = NULL;
    struct arena arena = {0};
    name_record(roster, record->locator, record);
    const bool ok =
        roster->describe(roster, workspace, &workspace->reader, record, &problem, &arena, error) &&
        (!problem || problem->severity != SEVERITY_DAMAGE ||
         FAIL(error, FAULT_UNREADABLE, "%s: %s", problem->file, problem->message));
    arena_release(&arena);
    return ok;
}
