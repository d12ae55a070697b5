/* --list: a row for each traced step. */
#include "cli/table.h"
#include "prof/amounts.h"
#include "prof/outputs.h"
#include "prof/reading.h"

#define COLUMNS "step,tag,records,timestamp,wall_micros,trace"

static const struct layout layout = {
    .own = {"step", "tag", "records", "timestamp", "wall_micros", "trace"},
    .json = COLUMNS,
    .pipe = COLUMNS,
    .terminal = "step,tag,records,wall_micros,trace",
};

struct tally {
    int64_t records, start, end;
};

static bool pass_device(void *context, const char *name, struct error *error) {
    (void)context, (void)name, (void)error;
    return true;
}

static bool count_record(void *context, struct trace_record *record, struct error *error) {
    struct tally *tally = context;
    (void)error;
    tally->records++;
    if (record->start) {
        tally->start = tally->start == UNKNOWN ? record->start : MIN(tally->start, record->start);
        tally->end = MAX(tally->end, record->start + record->duration);
    }
    return true;
}

static bool list_step(void *table, struct trace_reader *reader, struct error *error) {
    const struct trace_step *step = reader->step;
    struct tally tally = {.start = UNKNOWN};
    const bool whole =
        trace_walk(reader, &(struct trace_visitor){pass_device, count_record, &tally}, error);
    const struct value values[] = {
        integer_value(step->number),
        text_value(step->tag),
        integer_value(tally.records),
        count_value(tally.start),
        count_value(tally.start == UNKNOWN ? UNKNOWN : tally.end - tally.start),
        text_value(step->path)};
    table_row(table, NULL, values, false);
    return whole;
}

bool print_list(const struct trace_steps *steps) {
    struct table table;
    table_open(&table, &layout, false);
    read_steps(steps, list_step, &table);
    table_close(&table);
    return true;
}
