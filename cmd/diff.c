/* tfdump-diff: where two runs part. */
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "diff/printing.h"

enum { MOST_LINES_EXPLAINED = 10 };

static struct diff_options options = {.selection = &settings.selection};
static const char *map_path;
static bool suggests, quiet;
static char lost_history[sizeof(struct error)]; /* a sign that a dump is not the whole run */

static bool take_bound(const struct flag *flag, const char *argument, struct error *error) {
    return tolerances_set(flag->target, text_is(flag->name, "rtol") ? BOUND_RTOL : BOUND_ATOL,
                          argument, error);
}

static bool take_rule(const struct flag *flag, const char *argument, struct error *error) {
    return tolerances_add_rule(flag->target, argument, error);
}

static bool take_rename(const struct flag *flag, const char *argument, struct error *error) {
    return renames_add(flag->target, argument, error);
}

static bool take_map(const struct flag *flag, const char *argument, struct error *error) {
    return map_path ? FAIL(error, FAULT_FATAL, "it is given twice; join the files")
                    : take_text(flag, argument, error);
}

static bool take_offset(const struct flag *flag, const char *argument, struct error *error) {
    const char *digits = argument + (*argument == '-' || *argument == '+');
    int64_t *offset = flag->target;
    if (!parse_digits(digits, strchr(digits, '\0'), offset))
        return FAIL(error, FAULT_FATAL, "'%s' is not a whole number", argument);
    *offset *= *argument == '-' ? -1 : 1;
    options.has_step_offset = true;
    return true;
}

static const struct flag comparing_flags[] = {
    {"rtol", 0, "X", "relative tolerance (default: 1e-5; more for half precision)", take_bound,
     &options.tolerances},
    {"atol", 0, "X", "absolute tolerance (default: 1e-6; more for half precision)", take_bound,
     &options.tolerances},
    {"tolerance", 0, "RULE", "for some pairs, such as 'rtol=0.05 if step>=10'", take_rule,
     &options.tolerances},
    {"no-equal-nan", 0, NULL, "a NaN differs from a NaN", take_switch,
     &options.tolerances.nan_differs},
    {"shapes", 0, NULL, "compare only names, dtypes and shapes", take_switch, &options.shapes_only},
    {"all", 0, NULL, "print every pair, not just those that differ", take_switch,
     &options.keeps_every_pair},
    {"quiet", 'q', NULL, "print only the summary", take_switch, &quiet},
    {0},
};

static const struct flag pairing_flags[] = {
    {"map", 0, "FILE", "compare just the pairs of tensors in FILE", take_map, &map_path},
    {"suggest-map", 0, NULL, "print a map, found from shapes, values and order", take_switch,
     &suggests},
    {"rename", 0, "REGEX=TEXT", "rewrite B's node names before pairing", take_rename,
     &options.renames},
    {"step-offset", 0, "N", "pair step S of A with step S+N of B", take_offset,
     &options.step_offset},
    {"common", 0, NULL, "pass over records that have no partner", take_switch,
     &options.common_only},
    {0},
};

static const struct command command = {
    .name = "tfdump-diff",
    .operands = "A B",
    .about = "Compare two dumps, checkpoints, sets of arrays or loss curves, tensor by tensor.\n"
             "The status is 0 if they are equal, 1 if they differ, and 2 on trouble.",
    .examples = "  tfdump-diff before after | head\n"
                "  tfdump-diff --suggest-map old ported > map.tsv\n"
                "  tfdump-diff --map map.tsv --tolerance 'rtol=0.05 if step>=10' old ported\n"
                "  tfdump-diff --shapes old/ckpt-1 new/ckpt-1\n",
    .groups = (const struct flag_group[]){{"Comparing", comparing_flags},
                                          {"Pairing", pairing_flags},
                                          {"Selection, of A's records", selection_flags},
                                          {"Output", output_flags},
                                          {0}},
};

static void check_usage(const struct words *operands) {
    if (operands->list.count != SIDE_COUNT)
        usage_error("two DUMPs are needed, A and B; %zu %s given", operands->list.count,
                    operands->list.count == 1 ? "is" : "are");
    if (text_is(operands->list.items[SIDE_A], "-") && text_is(operands->list.items[SIDE_B], "-"))
        usage_error("A and B cannot both be standard input");
    if (suggests && (map_path || options.renames.list.count || options.shapes_only ||
                     options.keeps_every_pair || quiet || settings.fields))
        usage_error("--suggest-map does not go with --map, --rename, --shapes, --all, -q or "
                    "--fields");
}

static void take_problem(void *context, const struct problem *problem) {
    (void)context;
    report_problem(problem);
    if (text_is(problem->kind, TRUNCATED))
        snprintf(lost_history, sizeof lost_history, "%s: warning: %s", problem->file,
                 problem->message);
}

/* False for a pipe with no rows, and after trouble. */
static bool open_side(struct diff *diff, enum side side, struct inputs *inputs,
                      const char *operand) {
    inputs_add(inputs, operand);
    if (inputs->list.count > 1)
        die("standard input: the rows are of %zu dumps; one side is one dump", inputs->list.count);
    struct input *input = inputs->list.count ? inputs->list.items[0] : NULL;
    if (!input || !input_open(input))
        return false;
    const unsigned own_needs = settings.selection.needs | options.tolerances.needs;
    warn_of_gaps(input->dump, options.map.needs[side] | (side == SIDE_A ? own_needs : 0));
    options.targets[side] = input->is_piped ? &input->refs : NULL;
    diff->listings[side] = (struct listing){
        .dump = input->dump, .report = take_problem, .on_progress = report_progress};
    return true;
}

static bool is_npy_file(const struct dump *dump) {
    static const char *const patterns[] = {"*.npy", NULL};
    return dump->store->named_file && matches_one_of(dump->store->named_file, patterns);
}

/* Whether everything that the map and the pipe name is there. */
static bool check_names(const struct diff *diff) {
    size_t unfound = 0;
    struct error why;
    for (size_t i = 0; i < options.map.lines.count * SIDE_COUNT; i++) {
        const struct map_line *line = options.map.lines.items[i / SIDE_COUNT];
        const struct map_term *term = &line->terms[i % SIDE_COUNT];
        const struct listing *listing = &diff->listings[i % SIDE_COUNT];
        if (map_line_is_header(&options.map, line)) {
            if (i % SIDE_COUNT)
                note("%s: line %zu names no tensors, and is taken for a header", map_path,
                     line->number);
        } else if (!term->items.count && ++unfound <= MOST_LINES_EXPLAINED) {
            map_term_explain(term, listing, &why);
            trouble("%s: line %zu: %s: %s", map_path, line->number, listing->dump->path, why.text);
        }
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct targets *refs = options.targets[side];
        for (size_t i = 0; refs && i < refs->all.count; i++) {
            if (refs->all.items[i]->found || ++unfound > MOST_LINES_EXPLAINED)
                continue;
            listing_explain(&diff->listings[side], refs->all.items[i], &why);
            trouble("%s: %s", diff->listings[side].dump->path, why.text);
        }
    }
    if (unfound > MOST_LINES_EXPLAINED)
        trouble("%zu more tensors are not there", unfound - MOST_LINES_EXPLAINED);
    return !unfound;
}

static bool compare(struct diff *diff, struct table *table) {
    struct error error;
    options.pairs_lone_tensors =
        is_npy_file(diff->listings[SIDE_A].dump) && is_npy_file(diff->listings[SIDE_B].dump);
    require(diff_list(diff, &error), &error);
    if (!check_names(diff))
        return false;
    require(diff_compare(diff, &error), &error);
    for (size_t i = 0; !quiet && i < diff->rows.count; i++)
        print_diff_row(table, diff, &diff->rows.items[i]);
    const struct totals *totals = &diff->totals;
    if (*lost_history &&
        (totals->counts[PAIR_ONLY_A] || totals->counts[PAIR_ONLY_B] || totals->out_of_step))
        note("%s", lost_history);
    return print_diff_summary(diff);
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct inputs inputs[SIDE_COUNT] = {0};
    struct diff diff = {.options = &options};
    struct table table;
    struct error error;
    parse_command_line(&command, argc, argv, &operands);
    check_usage(&operands);
    table_open(&table, suggests ? &suggestion_layout : &pair_layout, false);
    table_refuse_earlier_records(&table);
    require(!map_path || map_file_read(&options.map, map_path, &error), &error);

    bool is_open = true;
    for (enum side side = SIDE_A; side < SIDE_COUNT; side++)
        is_open &= open_side(&diff, side, &inputs[side], operands.list.items[side]);
    const bool yes =
        is_open && (suggests ? print_suggestions(&diff, &table) : compare(&diff, &table));
    table_close(&table);
    diff_release(&diff);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        inputs_release(&inputs[side]);
    map_file_release(&options.map);
    renames_release(&options.renames);
    tolerances_release(&options.tolerances);
    free(operands.list.items);
    return finish(yes);
}
