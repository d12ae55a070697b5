/* tfdump-cat: a tensor's values, in one of the modes under cat/. */
#include <inttypes.h>
#include <math.h>

#include "cat/piece.h"
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "dump/payload.h"
#include "dump/rows.h"

struct cat_options cat_options = {.edge_items = UNKNOWN};

static const struct mode *mode = &values_mode;
static const char *mode_argument;

static bool take_mode(const struct flag *flag, const char *argument, struct error *error) {
    static const struct mode *const modes[] = {&raw_mode, &npy_mode, &export_mode, &locate_mode,
                                               &histogram_mode};
    if (mode != &values_mode)
        return FAIL(error, FAULT_FATAL, "it does not go with --%s", mode->flag);
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        mode = text_is(modes[i]->flag, flag->name) ? modes[i] : mode;
    mode_argument = argument;
    return true;
}

static const struct flag flags[] = {
    {"summarize", 0, "N", "only N from each end of each axis; 0 for all", take_count,
     &cat_options.edge_items},
    {"locate", 0, "nan|inf|LO:HI", "the coordinates of such elements", take_mode, NULL},
    {"hist", 0, NULL, "a histogram", take_mode, NULL},
    {"bins", 0, "N", "bins in the histogram (default: 10)", take_positive, &cat_options.bins},
    {"raw", 0, NULL, "the values as little-endian bytes", take_mode, NULL},
    {"npy", 0, "FILE", "write one record as a .npy file", take_mode, NULL},
    {"export", 0, "DIR", "write a .npy file for each record, and an index", take_mode, NULL},
    {0},
};

static const struct command command = {
    .name = "tfdump-cat",
    .operands = "DUMP [TENSOR[SLICE]]...",
    .about =
        "Print the values of tensors, or of every selected record. In a pipe, none is left out.\n"
        "TENSOR is NODE, NODE:SLOT, a ref such as loss:0@3, or - for refs on standard input.",
    .examples = "  tfdump-cat dump 'dense/Relu:0@3[0, :8]'\n"
                "  tfdump-cat --locate nan dump loss/Log\n"
                "  tfdump-find --nan dump | tfdump-cat --export bad dump -\n",
    .groups =
        (const struct flag_group[]){
            {"Values", flags}, {"Selection", selection_flags}, {"Output", output_flags}, {0}},
};

/* What became of one dump's records. */
struct tally {
    int64_t taken; /* by the mode, whether or not it had anything to show */
    int64_t passed_over;
    struct record example; /* of those passed over */
    bool shown;
};

static bool is_summary(const struct record *record) {
    return record->contents == CONTENTS_SUMMARY || record->contents == CONTENTS_NOTHING;
}

/* A summary is the example that a user can do most about. */
static void pass_over(struct tally *tally, const struct record *record) {
    if (!tally->passed_over++ || (is_summary(record) && !is_summary(&tally->example)))
        tally->example = *record;
}

static const char *why_no_values(const struct record *record) {
    if (record->contents == CONTENTS_UNINITIALIZED)
        return "is uninitialized";
    if (text_is(record->run->format, ROWS_FORMAT))
        return "is a resource or a variant, which only its dump can show";
    if (record->site->debug_op)
        return "has no values in the dump; the debug op DebugIdentity records them";
    if (record->contents == CONTENTS_UNCOVERED)
        return "has no values in the dump; tensor_debug_mode=\"FULL_TENSOR\" records those of all "
               "but resources, variants and what a filter rejects";
    return "has no values in the dump; tensor_debug_mode=\"FULL_TENSOR\" records them, as does tfdump-record --mode values";
}

static void complain(const struct record *record, bool is_trouble, int64_t others) {
    char cause[256], more[64] = "";
    if (record->contents == CONTENTS_VALUES)
        snprintf(cause, sizeof cause, "is of type %s, which --%s cannot take",
                 record->tensor.dtype->name, mode->flag);
    else
        snprintf(cause, sizeof cause, "%s", why_no_values(record));
    if (others)
        snprintf(more, sizeof more, " (%" PRId64 " more %s left out)", others,
                 others == 1 ? "record is" : "records are");
    (is_trouble ? trouble : note)("%s: %s%s@%" PRId64 " %s%s", record->run->dump,
                                  is_trouble ? "" : "warning: ", record->site->name->text,
                                  record->ordinal, cause, more);
}

static enum outcome show_values(struct dump *dump, struct record *record, struct slice slice,
                                struct error *error) {
    struct view view;
    struct values values;
    /* Lists and strings are decoded once before, so that no row breaks off half printed. */
    const bool is_plain =
        record->tensor.encoding == ENCODING_CONTENT && dtype_is_numeric(record->tensor.dtype);
    if (!view_make(&view, record->shape->dims, record->shape->rank, slice, error) ||
        (!is_plain && !payload_measure(dump, dump->workspaces, record, DEPTH_HEALTH, error)))
        return OUTCOME_FAILED;
    struct record sliced = *record;
    sliced.shape =
        catalog_shape(&dump->catalog, &dump->workspaces->cache, view.dims, view.rank, error);
    sliced.rank = (int16_t)view.rank;
    sliced.tensor.size = view.size;
    if (view.size != record->tensor.size) { /* the statistics are of the whole */
        stats_set_unknown(&sliced.stats);
        sliced.change = NAN;
    }
    if (!sliced.shape || !payload_open(dump, dump->workspaces, record, &values, error))
        return OUTCOME_FAILED;
    const enum outcome outcome =
        mode->show(&(struct piece){&sliced, record->shape, dump->kernels, &values, &view}, error);
    values_close(&values);
    return outcome;
}

static void report_failure(const struct dump *dump, const struct record *record,
                           struct error *error) {
    struct arena arena = {0};
    const struct problem *problem = payload_damage(dump, record, &arena, error);
    if (problem)
        report_problem(problem);
    else
        trouble("%s: %s@%" PRId64 ": %s", dump->path, record->site->name->text, record->ordinal,
                error->text);
    arena_release(&arena);
}

/* `target` is NULL if the record was only selected. */
static void show(struct dump *dump, struct record *record, struct target *target,
                 struct tally *tally) {
    struct error error;
    enum outcome outcome = OUTCOME_WRONG_TYPE;
    if (record->contents == CONTENTS_VALUES)
        outcome = show_values(dump, record, target ? target->slice : (struct slice){0}, &error);
    else if (record->contents == CONTENTS_UNINITIALIZED && mode->shows_uninitialized)
        outcome = mode->show(&(struct piece){.record = record}, &error);
    if (target)
        *(outcome == OUTCOME_WRONG_TYPE ? &target->refused : &target->served) = true;
    if (outcome == OUTCOME_WRONG_TYPE) {
        pass_over(tally, record);
        return;
    }
    if (outcome == OUTCOME_FAILED)
        report_failure(dump, record, &error);
    tally->taken++;
    tally->shown |= outcome == OUTCOME_SHOWN;
    check_output();
}

static void show_for_targets(struct dump *dump, struct record *record,
                             const struct targets *targets, struct tally *tally) {
    struct target *chains[TARGET_CHAINS];
    const size_t count = targets_of(targets, record, chains);
    bool shown_whole = false;
    for (size_t i = 0; i < count; i++) {
        for (struct target *target = chains[i]; target; target = target->same) {
            if (target->slice.count || !shown_whole)
                show(dump, record, target, tally);
            shown_whole |= !target->slice.count;
        }
    }
}

/* Whether a tensor that was named has records, and none of them could be shown. */
static bool has_refused_target(const struct targets *targets) {
    for (size_t i = 0; targets && i < targets->all.count; i++) {
        if (targets->all.items[i]->refused && !targets->all.items[i]->served)
            return true;
    }
    return false;
}

static bool cat(struct input *input, struct targets *targets, unsigned needs) {
    struct reading reading;
    struct tally tally = {0};
    if (targets)
        targets_reset(targets);
    if (!reading_start(&reading, input, (struct query){.targets = {targets}, .needs = needs}))
        return false;
    for (struct record *record; (record = reading_next(&reading));) {
        if (targets)
            show_for_targets(input->dump, record, targets, &tally);
        else
            show(input->dump, record, NULL, &tally);
    }
    if (mode == &locate_mode && reading.ended && !scan_verdict(reading.scan)->any_record)
        trouble("%s: cannot tell: the dump has no records", input->path);
    reading_finish(&reading);
    /* Finding nothing is no answer while some records had no values to look in. */
    const bool hides_answer = !tally.shown && is_summary(&tally.example);
    if (tally.passed_over)
        complain(&tally.example, !tally.taken || hides_answer || has_refused_target(targets),
                 tally.passed_over - 1);
    input_close(input);
    return tally.shown;
}

static void check_options(void) {
    const bool prints_rows =
        mode == &values_mode || mode == &locate_mode || mode == &histogram_mode;
    if (cat_options.edge_items != UNKNOWN && mode != &values_mode)
        usage_error("--summarize does not go with --%s", mode->flag);
    if (cat_options.bins && mode != &histogram_mode)
        usage_error("--bins needs --hist");
    if (!prints_rows && (settings.json || settings.fields))
        usage_error("--%s does not go with --json or --fields", mode->flag);
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct inputs inputs = {0};
    struct targets targets = {0};
    parse_command_line(&command, argc, argv, &operands);
    check_options();
    const bool has_targets = take_dump_and_tensors(&operands, &inputs, &targets);

    const unsigned needs = mode->open ? mode->open(mode_argument, inputs.list.count > 1) : 0;
    bool shown = false;
    for (size_t i = 0; i < inputs.list.count; i++)
        shown |= cat(inputs.list.items[i], has_targets ? &targets : NULL, needs);
    if (mode->close)
        mode->close();
    inputs_release(&inputs);
    targets_release(&targets);
    free(operands.list.items);
    return finish(shown);
}
