/* --memory: each allocator's peak, and the tensors that are live at it. */
#include <inttypes.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"
#include "prof/amounts.h"
#include "prof/outputs.h"
#include "prof/reading.h"
#include "trace/peaks.h"

#define COLUMNS "allocator,num_bytes,tensors,tensor_bytes,timestamp,step,tag,trace"

static const struct layout layout = {
    .own = {"allocator", "num_bytes", "tensors", "tensor_bytes", "timestamp", "step", "tag",
            "trace"},
    .json = COLUMNS,
    .pipe = COLUMNS,
    .terminal = COLUMNS,
};

struct survey {
    struct timeline timeline;
    struct memory_changes changes;
    struct peaks peaks;
};

static bool survey_step(void *context, struct trace_reader *reader, struct error *error) {
    struct survey *survey = context;
    const bool whole = timeline_add_step(&survey->timeline, reader, error);
    return (whole || error->fault != FAULT_FATAL) &&
           memory_changes_of(&survey->timeline, &survey->changes, error) &&
           peaks_add_step(&survey->peaks, &survey->changes, reader->step, error) && whole;
}

/* The caller frees it. */
static char *list_tensors(const struct peak *peak, bool by_size) {
    struct printout list;
    printout_start(&list);
    fputs(settings.json ? "[" : "", list.out);
    for (size_t i = 0; i < peak->tensors.count; i++) {
        const struct held_tensor *tensor = &peak->tensors.items[i];
        const struct value value =
            by_size ? integer_value(tensor->bytes) : text_value(tensor->name);
        fputs(i ? "," : "", list.out);
        print_value(list.out, &value, settings.json ? STYLE_JSON : STYLE_PIPE);
    }
    fputs(settings.json ? "]" : "", list.out);
    printout_finish(&list);
    return list.text;
}

static void print_rows(const struct peak *peaks, size_t count) {
    struct table table;
    table_open(&table, &layout, false);
    for (size_t i = 0; i < count; i++) {
        const struct peak *peak = &peaks[i];
        char *names = list_tensors(peak, false), *sizes = list_tensors(peak, true);
        const struct value values[] = {
            text_value(peak->allocator),     integer_value(peak->bytes),
            {VALUE_VERBATIM, .text = names}, {VALUE_VERBATIM, .text = sizes},
            integer_value(peak->time),       integer_value(peak->step->number),
            text_value(peak->step->tag),     text_value(peak->step->path)};
        table_row(&table, NULL, values, false);
        free(names);
        free(sizes);
    }
    table_close(&table);
}

static int compare_by_size(const void *left, const void *right) {
    const struct held_tensor *a = left, *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : strcmp(a->name, b->name);
}

static void print_heading(const struct peak *peak, bool names_step) {
    const char *name = *peak->allocator ? peak->allocator : "(no allocator)";
    char size[NUMBER_SIZE];
    fputs(is_colored() ? ANSI_BOLD : "", stdout);
    print_escaped(stdout, name, strlen(name), ESCAPE_FIELD);
    printf("%s peaks at %s", is_colored() ? ANSI_RESET : "",
           format_signed_bytes(size, peak->bytes));
    if (names_step)
        printf(", in step %" PRId64, peak->step->number);
    puts(":");
}

static void print_page(struct peak *peak, int64_t most_tensors) {
    struct page page = {.colored = is_colored()};
    char size[NUMBER_SIZE];
    int64_t listed = 0, others = 0, other_bytes = 0;
    add_column(&page, "size");
    add_share_columns(&page);
    add_column(&page, "tensor");
    ARRAY_SORT(peak->tensors, compare_by_size);
    for (size_t i = 0; i < peak->tensors.count && peak->tensors.items[i].bytes; i++) {
        const struct held_tensor *tensor = &peak->tensors.items[i];
        if (listed++ >= most_tensors) {
            others++;
            other_bytes = add_saturating(other_bytes, tensor->bytes);
            continue;
        }
        page_add(&page, format_signed_bytes(size, tensor->bytes), true, false);
        add_share(&page, tensor->bytes, peak->bytes);
        add_name(&page, "", snippet_of(tensor->name));
    }
    page_close(&page);
    if (others)
        printf("and %s in %" PRId64 " more; -m lists more\n",
               format_signed_bytes(size, other_bytes), others);
}

static int compare_peaks(const void *left, const void *right) {
    const struct peak *a = left, *b = right;
    return a->bytes != b->bytes || !a->bytes ? COMPARE(b->bytes, a->bytes)
                                             : strcmp(a->allocator, b->allocator);
}

bool print_peaks(const struct trace_steps *steps, int64_t most_tensors) {
    struct survey survey = {0};
    read_steps(steps, survey_step, &survey);
    ARRAY_SORT(survey.peaks.list, compare_peaks);
    struct peak *peaks = survey.peaks.list.items;
    size_t count = 0;
    while (count < survey.peaks.list.count && peaks[count].bytes)
        count++;
    if (!count && !had_trouble())
        trouble("%s: no record has an output's size; was it traced with FULL_TRACE?",
                steps->list.items[0].path);
    if (is_for_terminal() && !settings.fields) {
        erase_progress();
        for (size_t i = 0; i < count; i++) {
            fputs(i ? "\n" : "", stdout);
            print_heading(&peaks[i], steps->list.count > 1);
            print_page(&peaks[i], most_tensors);
        }
    } else {
        print_rows(peaks, count);
    }
    peaks_release(&survey.peaks);
    free(survey.changes.list.items);
    timeline_release(&survey.timeline);
    return count > 0;
}
