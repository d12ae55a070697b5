/* The public interface: a handle over one scan. */
#include "tfdump.h"

#include <inttypes.h>

#include "analysis/scan.h"
#include "dump/payload.h"

struct tfdump {
    unsigned threads;
    unsigned needs;
    struct selection selection;
    struct dump *dump;
    struct scan *scan;
    bool ended, yielded;
    struct record *record; /* NULL unless the last tfdump_next gave one */
    bool has_values;
    struct values values;
    struct error error;
    char text[VALUE_TEXT_SIZE];
};

#define REFUSE(handle, ...) (error_set(&(handle)->error, FAULT_FATAL, __VA_ARGS__), TFDUMP_FAILED)

const char *tfdump_version(void) {
    return TFDUMP_VERSION;
}

tfdump *tfdump_new(void) {
    return calloc(1, sizeof(tfdump));
}

static void drop_record(tfdump *dump) {
    if (dump->has_values)
        values_close(&dump->values);
    dump->has_values = false;
    dump->record = NULL;
}

void tfdump_free(tfdump *dump) {
    if (!dump)
        return;
    drop_record(dump);
    scan_close(dump->scan);
    dump_close(dump->dump);
    selection_release(&dump->selection);
    free(dump);
}

const char *tfdump_message(const tfdump *dump) {
    return dump->error.text;
}

static bool is_unopened(tfdump *dump) {
    return !dump->dump || FAIL(&dump->error, FAULT_FATAL, "the dump is open already");
}

static bool find_field(tfdump *dump, const char *name, enum field *field) {
    *field = field_named(name, strlen(name));
    return *field != FIELD_COUNT ||
           FAIL(&dump->error, FAULT_FATAL, "unknown field '%s'; the nearest is '%s'", name,
                field_nearest(name, strlen(name)));
}

tfdump_status tfdump_set_threads(tfdump *dump, unsigned threads) {
    if (!is_unopened(dump))
        return TFDUMP_FAILED;
    dump->threads = threads;
    return TFDUMP_OK;
}

tfdump_status tfdump_select(tfdump *dump, const char *expr) {
    return is_unopened(dump) && selection_add_condition(&dump->selection, expr, &dump->error)
               ? TFDUMP_OK
               : TFDUMP_FAILED;
}

tfdump_status tfdump_prefetch(tfdump *dump, const char *field) {
    enum field found;
    if (!is_unopened(dump) || !find_field(dump, field, &found))
        return TFDUMP_FAILED;
    dump->needs |= field_infos[found].needs;
    return TFDUMP_OK;
}

tfdump_status tfdump_open(tfdump *dump, const char *path) {
    if (!is_unopened(dump))
        return TFDUMP_FAILED;
    const struct query query = {.selection = &dump->selection, .needs = dump->needs};
    dump->dump = dump_open(path, dump->threads, &dump->error);
    dump->scan = dump->dump ? scan_open(dump->dump, &query, &dump->error) : NULL;
    dump->ended = false;
    if (dump->scan)
        return TFDUMP_OK;
    dump_close(dump->dump);
    dump->dump = NULL;
    return TFDUMP_FAILED;
}

static tfdump_status report(tfdump *dump, const struct problem *problem) {
    error_set(&dump->error, FAULT_FATAL, "%s: %s", problem->file, problem->message);
    return problem->severity == SEVERITY_TAIL ? TFDUMP_TORN : TFDUMP_DAMAGED;
}

tfdump_status tfdump_next(tfdump *dump) {
    drop_record(dump);
    if (dump->ended)
        return TFDUMP_END;
    dump->ended = true;
    if (!dump->scan)
        return REFUSE(dump, "no dump is open");
    struct entry *entry;
    do {
        if (!scan_next(dump->scan, &entry, &dump->error))
            return TFDUMP_FAILED;
    } while (entry && entry->kind == ENTRY_PROBLEM && entry->problem->severity > SEVERITY_TAIL);
    if (!entry && !store_check_reads(dump->dump->store, &dump->error)) {
        error_prefix(&dump->error, dump->dump->path);
        return TFDUMP_DAMAGED;
    }
    if (!entry)
        return dump->yielded ||
                       verdict_is_sure(scan_verdict(dump->scan), dump->dump, false, &dump->error)
                   ? TFDUMP_END
                   : TFDUMP_UNKNOWN;
    dump->ended = false;
    if (entry->kind == ENTRY_PROBLEM)
        return report(dump, entry->problem);
    dump->record = &entry->record;
    dump->yielded = true;
    return TFDUMP_OK;
}

static bool has_record(tfdump *dump) {
    return dump->record || FAIL(&dump->error, FAULT_FATAL, "there is no current record");
}

static tfdump_status report_unreadable_values(tfdump *dump) {
    struct arena arena = {0};
    const struct problem *problem = payload_damage(dump->dump, dump->record, &arena, &dump->error);
    const tfdump_status status = problem ? report(dump, problem) : TFDUMP_FAILED;
    arena_release(&arena);
    return status;
}

static tfdump_status get_field(tfdump *dump, const char *name, bool is_text, struct value *value) {
    enum field field;
    if (!has_record(dump) || !find_field(dump, name, &field))
        return TFDUMP_FAILED;
    if (field_infos[field].is_text != is_text)
        return REFUSE(dump, "'%s' is %s", name, is_text ? "a number" : "text");
    if (field_infos[field].needs & NEEDS_EARLIER_RECORDS & ~(dump->needs | dump->selection.needs))
        return REFUSE(dump, "'%s' needs tfdump_prefetch", field_infos[field].name);
    if (!payload_measure(dump->dump, dump->dump->workspaces, dump->record,
                         depth_for(field_infos[field].needs), &dump->error))
        return report_unreadable_values(dump);
    *value = field_get(field, dump->record);
    return value->type == VALUE_NULL ? TFDUMP_UNKNOWN : TFDUMP_OK;
}

tfdump_status tfdump_integer(tfdump *dump, const char *field, int64_t *value) {
    struct value found;
    const tfdump_status status = get_field(dump, field, false, &found);
    if (status != TFDUMP_OK)
        return status;
    if (found.type > VALUE_INTEGER)
        return REFUSE(dump, "'%s' is not an integer", field);
    *value = found.integer;
    return TFDUMP_OK;
}

tfdump_status tfdump_real(tfdump *dump, const char *field, double *value) {
    struct value found;
    const tfdump_status status = get_field(dump, field, false, &found);
    if (status == TFDUMP_OK)
        *value = found.type > VALUE_INTEGER ? found.real : (double)found.integer;
    return status;
}

tfdump_status tfdump_text(tfdump *dump, const char *field, const char **value) {
    struct value found;
    const tfdump_status status = get_field(dump, field, true, &found);
    if (status == TFDUMP_OK)
        *value = value_as_text(&found, dump->text);
    return status;
}

tfdump_status tfdump_shape(tfdump *dump, const int64_t **dims, size_t *rank) {
    if (!has_record(dump))
        return TFDUMP_FAILED;
    if (!dump->record->shape)
        return TFDUMP_UNKNOWN;
    *dims = dump->record->shape->dims;
    *rank = (size_t)dump->record->shape->rank;
    return TFDUMP_OK;
}

tfdump_status tfdump_read(tfdump *dump, uint64_t first, size_t count, void *buffer, size_t size) {
    if (!has_record(dump))
        return TFDUMP_FAILED;
    const struct tensor *tensor = &dump->record->tensor;
    if (dump->record->contents != CONTENTS_VALUES)
        return TFDUMP_UNKNOWN;
    if (!dtype_is_numeric(tensor->dtype))
        return REFUSE(dump, "a %s tensor has no numbers to read", tensor->dtype->name);
    if (first > (uint64_t)tensor->size || count > (uint64_t)tensor->size - first)
        return REFUSE(dump, "the tensor has only %" PRId64 " elements", tensor->size);
    const size_t width = tensor->dtype->width;
    if (count > size / width)
        return REFUSE(dump, "the buffer is too small for elements of %zu bytes", width);
    if (!dump->has_values && !payload_open(dump->dump, dump->dump->workspaces, dump->record,
                                           &dump->values, &dump->error))
        return report_unreadable_values(dump);
    dump->has_values = true;
    struct elements elements;
    for (size_t done = 0; done < count; done += elements.count) {
        if (!values_get(&dump->values, (int64_t)(first + done), (int64_t)(count - done), &elements,
                        &dump->error))
            return report_unreadable_values(dump);
        memcpy((uint8_t *)buffer + done * width, elements.bytes, elements.count * width);
    }
    return TFDUMP_OK;
}
