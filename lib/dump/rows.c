#include "dump/rows.h"

#include "base/json_field.h"
#include "base/text.h"
#include "dump/payload.h"
#include "dump/row_values.h"

struct rows {
    struct source source;
    ARRAY(struct record) records;
    struct map runs; /* by name */
};

struct row_stream {
    struct stream stream;
    const struct rows *rows;
    const struct request *request;
    size_t next;
    struct step_counter steps;
    struct entry entry;
};

static bool describe_tensor(const struct json_object *row, struct tensor_proto *proto) {
    const struct json_object *shape = json_field(row, "shape", json_type_array);
    const struct json_object *values = json_field(row, "values", json_type_array);
    const char *dtype = json_text(row, "dtype");
    struct tensor *tensor = &proto->tensor;
    *tensor = (struct tensor){.dtype = dtype ? dtype_from_name(dtype) : NULL,
                              .encoding = ENCODING_CONTENT};
    if (!shape || !values || !tensor->dtype || json_object_array_length(shape) > MAX_RANK)
        return false;
    proto->rank = (int)json_object_array_length(shape);
    for (int axis = 0; axis < proto->rank; axis++) {
        const struct json_object *extent = json_object_array_get_idx(shape, (size_t)axis);
        proto->dims[axis] =
            json_object_is_type(extent, json_type_int) ? json_object_get_int64(extent) : UNKNOWN;
    }
    struct error ignored;
    return count_elements(proto->dims, proto->rank, &tensor->size, &ignored) &&
           (size_t)tensor->size == json_object_array_length(values);
}

bool row_carries_values(const struct json_object *row) {
    struct tensor_proto proto;
    return describe_tensor(row, &proto);
}

static bool copy_text(const struct json_object *row, const char *key, const char **copy,
                      struct arena *arena, struct error *error) {
    const char *text = json_text(row, key);
    if (text && strlen(text) > MAX_NAME_SIZE)
        return FAIL(error, FAULT_FATAL, "\"%s\" is longer than %d bytes", key, MAX_NAME_SIZE);
    *copy = text ? arena_string(arena, text, error) : NULL;
    return *copy || !text;
}

static bool describe_site(const struct json_object *row, struct site *site, struct arena *arena,
                          struct error *error) {
    const char *kind = json_text(row, "kind");
    site->kind = !kind ? KIND_NONE : text_is(kind, "eager") ? KIND_EAGER : KIND_GRAPH;
    const struct json_object *source = json_field(row, "source", json_type_object);
    if (json_text(source, "file")) {
        struct frame *frame = ARENA_NEW(arena, struct frame, error);
        if (!frame || !copy_text(source, "file", &frame->file, arena, error))
            return false;
        frame->line = (int32_t)json_count(source, "line", 0);
        site->source = frame;
    }
    return copy_text(row, "op", &site->op, arena, error) &&
           copy_text(row, "device", &site->device, arena, error) &&
           copy_text(row, "debug_op", &site->debug_op, arena, error) &&
           copy_text(row, "graph", &site->graph_name, arena, error) &&
           copy_text(row, "graph_id", &site->graph_id, arena, error);
}

/* Only this thread has the dump yet, so the catalog needs no lock. */
static bool name_record(struct dump *dump, const struct json_object *row, struct record *record,
                        struct error *error) {
    const char *name;
    if (!copy_text(row, json_text(row, "ref") ? "ref" : "fetch", &name, &dump->arena, error))
        return false;
    if (!name)
        return FAIL(error, FAULT_FATAL, "the row has values but no \"ref\" or \"fetch\"");
    const char *end = name + strlen(name), *at = strrchr(name, '@');
    if (at && parse_digits(at + 1, end, &record->ordinal))
        end = at;
    else
        record->ordinal = UNKNOWN;
    int32_t slot;
    const char *node =
        arena_copy(&dump->arena, name, split_slot(name, (size_t)(end - name), &slot), error);
    struct site *site =
        node ? catalog_new_site(&dump->catalog, sizeof *site, node, slot, error) : NULL;
    record->site = site;
    return site && describe_site(row, site, &dump->arena, error) &&
           catalog_join_track(&dump->catalog, site, 0, error);
}

static struct run *run_of(struct rows *rows, const struct json_object *row, struct error *error) {
    struct dump *dump = rows->source.dump;
    const char *name = json_text(row, "run");
    struct run *run = map_get_text(&rows->runs, name ? name : "");
    if (run)
        return run;
    if (!copy_text(row, "run", &name, &dump->arena, error))
        return NULL;
    run = dump_add_run(dump, &rows->source, ROWS_FORMAT, name, error);
    if (!run || !map_put_text(&rows->runs, name ? name : "", run, error))
        return NULL;
    run->is_in_order = false;
    return run;
}

bool rows_dump_add(struct dump *dump, const struct json_object *row, struct error *error) {
    struct rows *rows = (struct rows *)dump->sources.items[0];
    struct tensor_proto proto;
    struct record record;
    if (!describe_tensor(row, &proto))
        return FAIL(error, FAULT_FATAL, "the row's values do not fit its dtype and shape");
    record_init(&record, run_of(rows, row, error), 0);
    const char *encoding = json_text(row, "encoding");
    proto.tensor.span.offset = store_appended(dump->store);
    const bool is_opaque = proto.tensor.dtype->class > CLASS_STRING;
    if (!record.run || !name_record(dump, row, &record, error))
        return false;
    if (!is_opaque &&
        !row_values_store(dump->store, proto.tensor.dtype, json_object_object_get(row, "values"),
                          encoding && text_is(encoding, "base64"), error))
        return false;
    proto.tensor.span.size = store_appended(dump->store) - proto.tensor.span.offset;
    record.locator = rows->records.count;
    record.bytes = (int64_t)proto.tensor.span.size;
    record.time_us = json_count(row, "time_us", UNKNOWN);
    record.step = json_count(row, "step", 0);
    record.index = json_count(row, "index", UNKNOWN);
    if (!payload_describe(dump, dump->workspaces, &record, &proto, error))
        return false;
    if (is_opaque) { /* its row only describes it */
        record.contents = CONTENTS_SUMMARY;
        stats_set_counts(&record.stats, 0, 0, 0);
        record.measured = DEPTH_FULL;
    }
    return ARRAY_PUSH(rows->records, record, error);
}

static int by_time(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    return a->time_us != b->time_us ? COMPARE(a->time_us, b->time_us)
                                    : COMPARE(a->locator, b->locator);
}

static int by_ref(const void *left, const void *right) {
    const struct record *a = left, *b = right;
    if (a->site->name != b->site->name)
        return COMPARE(a->site->name->id, b->site->name->id);
    return a->ordinal != b->ordinal ? COMPARE(a->ordinal, b->ordinal)
                                    : COMPARE(a->locator, b->locator);
}

static int by_value(const void *left, const void *right) {
    return COMPARE(*(const size_t *)left, *(const size_t *)right);
}

/* Times may tie or be missing, so each tensor's records trade places until their refs rise. */
static bool order_each_tensor(struct record *records, size_t count, struct error *error) {
    struct record *sorted = calloc(count + 1, sizeof *sorted);
    size_t *places = calloc(count + 1, sizeof *places);
    if (!sorted || !places) {
        free(sorted);
        free(places);
        return out_of_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = records[i];
        sorted[i].locator = i;
    }
    qsort(sorted, count, sizeof *sorted, by_ref);
    for (size_t start = 0, end = 0; start < count; start = end) {
        for (; end < count && sorted[end].site->name == sorted[start].site->name; end++)
            places[end] = sorted[end].locator;
        qsort(places + start, end - start, sizeof *places, by_value);
    }
    for (size_t i = 0; i < count; i++) {
        records[places[i]] = sorted[i];
        records[places[i]].locator = places[i];
    }
    free(sorted);
    free(places);
    return true;
}

/* Rows mostly come as they were printed, and then need no sorting. `latest` is by name. */
static bool is_in_order(const struct record *records, size_t count, const struct record **latest) {
    for (size_t i = 0; i < count; i++) {
        const struct record *record = &records[i];
        const struct record **before = &latest[record->site->name->id];
        if ((i && record->time_us < record[-1].time_us) ||
            (*before && record->ordinal < (*before)->ordinal))
            return false;
        *before = record;
    }
    return true;
}

/* The runs of tfdbg2 each count their own steps; those of v1 share one count. */
bool rows_dump_finish(struct dump *dump, struct error *error) {
    struct rows *rows = (struct rows *)dump->sources.items[0];
    struct record *records = rows->records.items;
    bool all_are_timed = true, shares_steps = true;
    int64_t last_step = 0;
    for (size_t i = 0; i < rows->records.count; i++) {
        all_are_timed &= records[i].time_us != UNKNOWN;
        shares_steps &= records[i].site->kind == KIND_NONE;
        last_step = MAX(last_step, records[i].step);
    }
    for (size_t i = 0; shares_steps && i < dump->runs.count; i++)
        dump->runs.items[i]->step_count = MIN(last_step, INT64_MAX - 1) + 1;
    const struct record **latest =
        arena_array(&dump->arena, dump->catalog.names.count, sizeof(void *), error);
    if (!latest || is_in_order(records, rows->records.count, latest))
        return latest != NULL;
    if (all_are_timed)
        ARRAY_SORT(rows->records, by_time);
    return order_each_tensor(records, rows->records.count, error);
}

static bool next_entry(struct stream *stream, struct entry **entry, struct error *error) {
    (void)error;
    struct row_stream *reading = (struct row_stream *)stream;
    *entry = NULL;
    if (reading->next == reading->rows->records.count)
        return true;
    reading->entry = (struct entry){.record = reading->rows->records.items[reading->next++]};
    *entry = &reading->entry;
    step_counter_take(&reading->steps, reading->request, &reading->entry.record, false);
    return true;
}

static void close_stream(struct stream *stream) {
    free(stream);
}

static struct stream *read_rows(struct source *source, const struct request *request,
                                struct error *error) {
    struct row_stream *reading = malloc(sizeof *reading);
    if (!reading) {
        out_of_memory(error);
        return NULL;
    }
    *reading = (struct row_stream){
        .stream = {next_entry, close_stream}, .rows = (struct rows *)source, .request = request};
    return &reading->stream;
}

static bool reload(struct source *source, struct workspace *workspace, struct record *record,
                   struct error *error) {
    (void)workspace, (void)error;
    *record = ((const struct rows *)source)->records.items[record->locator];
    return true;
}

static void free_rows(struct source *source) {
    struct rows *rows = (struct rows *)source;
    free(rows->records.items);
    map_release(&rows->runs);
    free(rows);
}

struct dump *rows_dump_new(const char *path, unsigned threads, struct error *error) {
    struct store *store = store_in_memory("-", error);
    struct dump *dump = store ? dump_new(path, store, threads, error) : NULL;
    if (!dump)
        return NULL;
    struct rows *rows = calloc(1, sizeof *rows);
    if (rows)
        rows->source = (struct source){.read = read_rows, .reload = reload, .free = free_rows};
    if (rows ? dump_add_source(dump, &rows->source, error) : out_of_memory(error))
        return dump;
    dump_close(dump);
    return NULL;
}
