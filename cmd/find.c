/* tfdump-find: the records that hold a NaN or an infinity. */
#include <math.h>

#include "base/clock.h"
#include "cli/number.h"
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"
#include "find/vigil.h"

static struct {
    bool nan, inf, count, quiet, follow;
    int64_t most;
    double idle;
} options = {.most = INT64_MAX, .idle = INFINITY};

static bool take_seconds(const struct flag *flag, const char *argument, struct error *error) {
    char *end;
    const double seconds = *(double *)flag->target = strtod(argument, &end);
    return (end != argument && !*end && seconds >= 0 && isfinite(seconds)) ||
           FAIL(error, FAULT_FATAL, "'%s' is not a number of seconds", argument);
}

static const struct flag flags[] = {
    {"nan", 0, NULL, "records that hold a NaN", take_switch, &options.nan},
    {"inf", 0, NULL, "records that hold an infinity (default: either)", take_switch, &options.inf},
    {"max-count", 'm', "N", "stop each dump after N records", take_count, &options.most},
    {"count", 'c', NULL, "print only how many there are", take_switch, &options.count},
    {"quiet", 'q', NULL, "print nothing, and stop at the first", take_switch, &options.quiet},
    {"follow", 0, NULL, "wait for the records of a running job", take_switch, &options.follow},
    {"idle", 0, "SECONDS", "stop following when nothing is written for so long", take_seconds,
     &options.idle},
    {0},
};

static const struct command command = {
    .name = "tfdump-find",
    .operands = "DUMP...",
    .about = "Find the records that hold a NaN or an infinity, earliest first.\n"
             "The status is 0 if there are any, 1 if not, and 2 if the dump cannot tell.",
    .examples = "  tfdump-find --nan dump | head\n"
                "  tfdump-find -m 1 --exclude-node mask dump\n"
                "  tfdump-find --follow -m 1 --nan dump && kill $job\n"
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

static struct query query_for(const struct table *table) {
    return (struct query){
        .needs = table->needs,
        .sought = (options.nan || !options.inf ? SEEK_NAN : 0) |
                  (options.inf || !options.nan ? SEEK_INF : 0),
    };
}

static bool wants_more(const struct reading *reading) {
    return !reading->failed &&
           reading->count < (options.quiet ? MIN(options.most, 1) : options.most);
}

static void print_matches(struct reading *reading, struct table *table) {
    for (const struct record *record; wants_more(reading) && (record = reading_next(reading));) {
        if (!options.count && !options.quiet)
            table_row(table, record, NULL, true);
    }
}

static bool conclude(struct reading *reading, bool has_several_dumps) {
    struct input *input = reading->input;
    const bool is_answer = reading_finish(reading);
    if (is_answer && options.count && !options.quiet)
        print_count(reading->count, input->path, has_several_dumps);
    if (is_answer && reading->ended && !reading->count && !options.nan && !options.inf &&
        (settings.selection.needs & (NEEDS_STATS | NEEDS_CHANGE)))
        note("%s: find shows only NaNs and infinities; tfdump-ls --stats --where lists any record",
             input->path);
    input_close(input);
    return reading->count > 0;
}

static bool search(const struct inputs *inputs, struct table *table) {
    bool found = false;
    for (size_t i = 0; i < inputs->list.count && !(found && options.quiet); i++) {
        struct reading reading;
        if (!reading_start(&reading, inputs->list.items[i], query_for(table)))
            continue;
        print_matches(&reading, table);
        found |= conclude(&reading, inputs->list.count > 1);
    }
    return found;
}

/* Returns whether there is more to wait for. */
static bool read_round(struct reading *readings, size_t count, struct table *table,
                       struct vigil *vigil) {
    bool goes_on = false;
    for (struct reading *reading = readings; reading < readings + count; reading++) {
        if (!wants_more(reading))
            continue;
        const int64_t start = steady_ns();
        reading_resume(reading, vigil->look, &vigil->has_news);
        vigil->looking_ns += steady_ns() - start;
        print_matches(reading, table);
        if (options.quiet && reading->count)
            return false;
        goes_on |= wants_more(reading);
    }
    return goes_on;
}

static bool follow(const struct inputs *inputs, struct table *table) {
    const size_t count = inputs->list.count;
    struct error error;
    struct vigil vigil;
    vigil_start(&vigil, options.idle);
    struct reading *readings = calloc(count, sizeof *readings);
    require(readings || out_of_memory(&error), &error);
    for (size_t i = 0; i < count; i++) {
        struct input *input = inputs->list.items[i];
        input->dump = dump_follow(input->path, thread_count(), &error);
        require(input->dump, &error);
        if (!reading_start(&readings[i], input, query_for(table)))
            exit(STATUS_TROUBLE);
        print_matches(&readings[i], table);
    }
    while (read_round(readings, count, table, &vigil) && vigil.look != LOOK_LAST)
        vigil_wait(&vigil);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= readings[i].count > 0;
    for (size_t i = 0; i < count; i++) {
        readings[i].ended &= !(found && options.quiet); /* so "none" is not called in doubt */
        conclude(&readings[i], count > 1);
    }
    free(readings);
    return found;
}

static void take_operands(int argc, char **argv, struct inputs *inputs) {
    struct words operands = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (!operands.list.count)
        usage_error("no DUMP is given");
    if (!options.follow && isfinite(options.idle))
        usage_error("--idle needs --follow");
    if (options.follow && selection_counts_from_end(&settings.selection))
        usage_error("with --follow, --step cannot count from the end");
    for (size_t i = 0; i < operands.list.count; i++) {
        const char *operand = operands.list.items[i];
        if (options.follow && (text_is(operand, "-") || !*operand))
            usage_error("only a folder can be followed");
        inputs_add(inputs, operand);
    }
    free(operands.list.items);
}

int main(int argc, char **argv) {
    struct inputs inputs = {0};
    take_operands(argc, argv, &inputs);
    struct table table;
    table_open(&table, &stats_layout, inputs.list.count > 1);
    const bool found = (options.follow ? follow : search)(&inputs, &table);
    table_close(&table);
    inputs_release(&inputs);
    return finish(found);
}
