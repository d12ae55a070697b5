#include "reading.h"

#include "dump/payload.h"

static void keep_problem(struct reading *reading, struct problem problem) {
    problem.file = problem.file ? scratch_format("%s", problem.file) : NULL;
    problem.message = scratch_format("%s", problem.message);
    CHECK_OK(ARRAY_PUSH(reading->problems, problem, &last_error));
    reading->count_by_severity[problem.severity]++;
}

struct reading read_dump(const char *path, unsigned threads, unsigned needs) {
    static const struct selection everything;
    const struct query query = {.selection = &everything, .needs = needs, .audit = true};
    struct reading reading = {.dump = dump_open(path, threads, &last_error)};
    CHECK_OK(reading.dump);
    struct scan *scan = scan_open(reading.dump, &query, &last_error);
    CHECK_OK(scan);
    for (;;) {
        struct entry *entry;
        CHECK_OK(scan_next(scan, &entry, &last_error));
        if (!entry)
            break;
        if (entry->kind == ENTRY_PROBLEM)
            keep_problem(&reading, *entry->problem);
        else
            CHECK_OK(ARRAY_PUSH(reading.records, entry->record, &last_error));
    }
    scan_close(scan);
    return reading;
}

void release_reading(struct reading *reading) {
    free(reading->records.items);
    free(reading->problems.items);
    dump_close(reading->dump);
}

const char *field_text(const struct record *record, enum field field) {
    static char buffers[2][VALUE_TEXT_SIZE];
    static size_t turn;
    char *buffer = buffers[turn++ % COUNT_OF(buffers)];
    const struct value value = field_get(field, record);
    if (value.type == VALUE_NULL || value.type >= VALUE_TEXT)
        return value_as_text(&value, buffer);
    if (value.type <= VALUE_INTEGER)
        snprintf(buffer, VALUE_TEXT_SIZE, "%" PRId64, value.integer);
    else
        snprintf(buffer, VALUE_TEXT_SIZE, "%a", value.real);
    return buffer;
}

static void check_same_field(const struct record *got, const struct record *wanted,
                             enum field field) {
    const struct place place = PLACE(field_infos[field].name);
    const struct value a = field_get(field, got), b = field_get(field, wanted);
    check_integer(place, a.type, b.type);
    check_integer(place, a.integer, b.integer);
    if (a.type == VALUE_REAL || a.type == VALUE_FLOAT32)
        check_real(place, a.real, b.real, 0);
    else if (a.type >= VALUE_TEXT)
        check_text(place, field_text(got, field), field_text(wanted, field));
}

void check_same_records(const struct reading *got, const struct reading *wanted) {
    CHECK_INT(got->records.count, wanted->records.count);
    for (size_t i = 0; i < MIN(got->records.count, wanted->records.count); i++) {
        note("record %zu, read with %u threads", i, got->dump->threads);
        for (enum field field = FIELD_DUMP + 1; field < FIELD_COUNT; field++)
            check_same_field(&got->records.items[i], &wanted->records.items[i], field);
    }
}

static void check_same_reading(const struct reading *got, const struct reading *wanted) {
    check_same_records(got, wanted);
    CHECK_INT(got->problems.count, wanted->problems.count);
    for (size_t i = 0; i < MIN(got->problems.count, wanted->problems.count); i++) {
        CHECK_TEXT(got->problems.items[i].file, wanted->problems.items[i].file);
        CHECK_TEXT(got->problems.items[i].message, wanted->problems.items[i].message);
    }
}

struct reading read_with_any_threads(void) {
    struct reading alone = read_dump(test_folder(), 1, NEEDS_ALL);
    for (unsigned threads = 2; threads <= 5; threads += 3) {
        struct reading shared = read_dump(test_folder(), threads, NEEDS_ALL);
        check_same_reading(&shared, &alone);
        release_reading(&shared);
    }
    return alone;
}

/* As a consumer on a thread of its own has it. */
static struct workspace *own_workspace(const struct dump *dump) {
    static struct workspace workspace;
    workspace = (struct workspace){.reader.store = dump->store};
    return &workspace;
}

struct bytes values_of(const struct dump *dump, const struct record *record) {
    struct workspace *workspace = own_workspace(dump);
    const struct dtype *dtype = record->tensor.dtype;
    const bool is_numeric = dtype_is_numeric(dtype);
    struct bytes all = {0};
    struct values values;
    struct elements elements;
    CHECK_OK(payload_open(dump, workspace, record, &values, &last_error));
    for (int64_t at = 0; at < record->tensor.size; at += (int64_t)elements.count) {
        CHECK_OK(values_get(&values, at, is_numeric ? INT64_MAX : 1, &elements, &last_error));
        if (is_numeric) {
            put_raw(&all, elements.bytes, elements.count * dtype->width);
            continue;
        }
        const struct span string = load_span(elements.bytes);
        const uint8_t *bytes = window_at(values.window, string.offset, string.size, &last_error);
        CHECK_OK(bytes);
        put_bytes(&all, 1, bytes_of(bytes, string.size));
    }
    values_close(&values);
    member_reader_release(&workspace->reader);
    return all;
}

void check_values(const struct dump *dump, const struct record *record, struct bytes wanted) {
    const struct bytes got = values_of(dump, record);
    CHECK_INT(got.size, wanted.size);
    if (got.size)
        CHECK_BYTES(got.data, wanted.data, got.size);
}

size_t count_damage(const struct reading *reading) {
    return reading->count_by_severity[SEVERITY_DAMAGE] + reading->count_by_severity[SEVERITY_TAIL];
}

void refuse_damage(void *context, const struct problem *problem) {
    (void)context;
    if (problem->severity <= SEVERITY_TAIL)
        fail_at(PLACE("the dump"), "has a problem: %s", problem->message);
}

const struct problem *only_problem(const struct reading *reading) {
    CHECK(reading->problems.count > 0);
    if (reading->problems.count > 1)
        fail_at(PLACE("the dump"), "has %zu problems: '%s', '%s'", reading->problems.count,
                reading->problems.items[0].message, reading->problems.items[1].message);
    return &reading->problems.items[0];
}

void check_no_problem(const struct reading *reading) {
    if (reading->problems.count)
        fail_at(PLACE("the dump"), "has a problem: %s", reading->problems.items[0].message);
}
