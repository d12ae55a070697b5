/* tfdump-find: the records that hold a NaN or an infinity. */
#include "cli/number.h"
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"

static struct {
    bool nan, inf, count, quiet;
    int64_t most;
} options = {.most = INT64_MAX};

static const struct flag flags[] = {
    {"nan", 0, NULL, "records that hold a NaN", take_switch, &options.nan},
    {"inf", 0, NULL, "records that hold an infinity (default: either)", take_switch, &options.inf},
    {"max-count", 'm', "N", "stop each dump after N records", take_count, &options.most},
    {"count", 'c', NULL, "print only how many there are", take_switch, &options.count},
    {"quiet", 'q', NULL, "print nothing, and stop at the first", take_switch, &options.quiet},
    {0},
};

static const struct command command = {
    .name = "tfdump-find",
    .operands = "DUMP...",
    .about = "Find the records that hold a NaN or an infinity, earliest first.\n"
             "The status is 0 if there are any, 1 if not, and 2 if the dump cannot tell.",
    .examples = "  tfdump-find --nan dump | head\n"
                "  tfdump-find -m 1 --exclude-node mask dump\n"
                "  tfdump-find --nan -m 1 --json dump | tfdump-cat --locate nan -\n",
    .groups =
        (const struct flag_group[]){
            {"Search", flags}, {"Selection", selection_flags}, {"Output", output_flags}, {0}},
};

static void print_count(int64_t count, const char *path, bool names_dump) {
    const struct value dump = text_value(path);
    erase_progress();
    if (settings.json) {
        fputs("{\"dump\":", stdout);
        print_value(stdout, &dump, STYLE_JSON);
        fputs(",\"count\":", stdout);
    }
    print_integer(stdout, count);
    if (names_dump && !settings.json) {
        putchar('\t');
        print_value(stdout, &dump, STYLE_PIPE);
    }
    puts(settings.json ? "}" : "");
}

static bool search(struct input *input, struct table *table, bool has_several_dumps) {
    const struct query query = {
        .needs = table->needs,
        .sought = (options.nan || !options.inf ? SEEK_NAN : 0) |
                  (options.inf || !options.nan ? SEEK_INF : 0),
    };
    struct reading reading;
    if (!reading_start(&reading, input, query))
        return false;
    const int64_t most = options.quiet ? MIN(options.most, 1) : options.most;
    for (const struct record *record; reading.count < most && (record = reading_next(&reading));) {
        if (!options.count && !options.quiet)
            table_row(table, record, NULL, true);
    }
    const bool is_answer = reading_finish(&reading);
    if (is_answer && options.count && !options.quiet)
        print_count(reading.count, input->path, has_several_dumps);
    if (is_answer && reading.ended && !reading.count && !options.nan && !options.inf &&
        (settings.selection.needs & (NEEDS_STATS | NEEDS_CHANGE)))
        note("%s: find shows only NaNs and infinities; tfdump-ls --stats --where lists any record",
             input->path);
    input_close(input);
    return reading.count > 0;
}

int main(int argc, char **argv) {
    struct inputs inputs = {0};
    parse_dump_operands(&command, argc, argv, &inputs);
    struct table table;
    table_open(&table, &stats_layout, inputs.list.count > 1);
    bool found = false;
    for (size_t i = 0; i < inputs.list.count && !(found && options.quiet); i++)
        found |= search(inputs.list.items[i], &table, inputs.list.count > 1);
    table_close(&table);
    inputs_release(&inputs);
    return finish(found);
}
