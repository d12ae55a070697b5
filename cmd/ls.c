/* tfdump-ls: lists records, sorts them, or sums them up. */
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"
#include "ls/print_summary.h"
#include "ls/sorter.h"

static struct {
    bool stats, reverse, summary;
    int sort;
    int64_t depth;
} options = {.sort = UNKNOWN};

static const struct flag flags[] = {
    {"stats", 0, NULL, "add statistics, which reads the values", take_switch, &options.stats},
    {"sort", 0, "time|size|op|name", "sort by this, least first", take_choice, &options.sort},
    {"reverse", 'r', NULL, "reverse the order", take_switch, &options.reverse},
    {"summary", 0, NULL, "show runs, steps, devices and bytes by scope", take_switch,
     &options.summary},
    {"depth", 0, "N", "levels of scope in the summary (default: 1)", take_positive, &options.depth},
    {0},
};

static const struct command command = {
    .name = "tfdump-ls",
    .operands = "DUMP...",
    .about = "List a dump's records in order of time.\n"
             "The status is 0 if any is listed, 1 if none, and 2 on trouble.",
    .examples = "  tfdump-ls --step -1 --stats dump\n"
                "  tfdump-ls --summary dump\n"
                "  tfdump-ls --node gradient --where 'absmean < 1e-7' dump\n",
    .groups =
        (const struct flag_group[]){
            {"Listing", flags}, {"Selection", selection_flags}, {"Output", output_flags}, {0}},
};

static bool summarize(struct input *input, bool has_several_dumps) {
    struct reading reading;
    struct error error;
    if (!reading_start(&reading, input, (struct query){0}))
        return false;
    struct summary summary = {.depth = MAX(options.depth, 1),
                              .is_partial = input->dump->part.is_partial};
    for (const struct record *record; (record = reading_next(&reading));)
        require(summary_add(&summary, record, &error), &error);
    reading_finish(&reading);
    if (reading.count) {
        summary_sort(&summary);
        print_summary(&summary, input->path, has_several_dumps);
    }
    summary_release(&summary);
    input_close(input);
    return reading.count > 0;
}

/* With a sorter the dump stays open, since its records point into it. */
static bool list(struct input *input, struct table *table, struct sorter *sorter) {
    struct reading reading;
    if (!reading_start(&reading, input, (struct query){.needs = table->needs}))
        return false;
    for (const struct record *record; (record = reading_next(&reading));) {
        if (sorter)
            sorter_add(sorter, record);
        else
            table_row(table, record, NULL, record->stats.bad == TRUTH_TRUE);
    }
    reading_finish(&reading);
    if (!sorter)
        input_close(input);
    return reading.count > 0;
}

static bool list_all(const struct inputs *inputs) {
    struct table table;
    table_open(&table, options.stats ? &stats_layout : &listing_layout, inputs->list.count > 1);
    const bool sorts = options.sort != UNKNOWN || options.reverse;
    struct sorter sorter = {
        .key = options.sort == UNKNOWN ? SORT_TIME : (enum sort_key)options.sort,
        .reverse = options.reverse,
        .keeps_figures = table.needs & (NEEDS_HEALTH | NEEDS_STATS | NEEDS_EARLIER_RECORDS),
    };
    bool listed = false;
    for (size_t i = 0; i < inputs->list.count; i++)
        listed |= list(inputs->list.items[i], &table, sorts ? &sorter : NULL);
    sorter_print(&sorter, &table);
    table_close(&table);
    return listed;
}

int main(int argc, char **argv) {
    struct inputs inputs = {0};
    parse_dump_operands(&command, argc, argv, &inputs);
    if (options.summary &&
        (options.stats || options.reverse || options.sort != UNKNOWN || settings.fields))
        usage_error("--summary does not go with --stats, --sort, -r or --fields");
    if (options.depth && !options.summary)
        usage_error("--depth needs --summary");
    bool listed = !options.summary && list_all(&inputs);
    for (size_t i = 0; options.summary && i < inputs.list.count; i++)
        listed |= summarize(inputs.list.items[i], inputs.list.count > 1);
    inputs_release(&inputs);
    return finish(listed);
}
