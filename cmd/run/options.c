#include "run/options.h"

#include "cli/report.h"
#include "cli/settings.h"

static void warn(const char *message) {
    note("%s", message);
}

struct run_options options = {.steps = UNKNOWN,
                              .watches.warn = warn,
                              .burn_iters = UNKNOWN,
                              .min_iters = UNKNOWN,
                              .batch_size = UNKNOWN};

static bool take_pattern(const struct flag *flag, const char *argument, struct error *error) {
    return patterns_add(flag->target, argument, error);
}

static bool take_tensor(const struct flag *flag, const char *argument, struct error *error) {
    return ARRAY_PUSH(((struct watch_request *)flag->target)->tensors, argument, error);
}

static bool take_debug_op(const struct flag *flag, const char *argument, struct error *error) {
    int choice;
    struct flag chooser = *flag;
    chooser.target = &choice;
    if (!take_choice(&chooser, argument, error))
        return false;
    *(unsigned *)flag->target |= 1u << choice;
    return true;
}

static bool take_condition(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_condition(flag->target, argument, error);
}

static bool take_exclusion(const struct flag *flag, const char *argument, struct error *error) {
    return selection_add_pattern(flag->target, PATTERN_EXCLUDED_NODE, argument, error);
}

static const struct flag loading_flags[] = {
    {"checkpoint", 0, "PREFIX", "restore the variables from this", take_text, &options.checkpoint},
    {"signature", 0, "KEY", "the signature whose keys name feeds and fetches", take_text,
     &options.signature},
    {"init", 0, "NODE", "run this once before the steps, unwatched", take_word, &options.inits},
    {"list-ops", 0, NULL, "list the ops that can be run, and exit", take_switch,
     &options.lists_ops},
    {0},
};

static const struct flag step_flags[] = {
    {"feed", 0, "NAME=VALUE", "feed a .npy file, or JSON", take_word, &options.feeding.fixed},
    {"feed-steps", 0, "NAME=VALUE", "the same, a slice of axis 0 for each step", take_word,
     &options.feeding.stepped},
    {"fetch", 0, "TENSOR", "print this (default: the signature's outputs)", take_word,
     &options.fetches},
    {"target", 0, "NODE", "run this too", take_word, &options.targets},
    {"steps", 0, "N", "run N steps (default: 1)", take_positive, &options.steps},
    {0},
};

static const struct flag dump_flags[] = {
    {"output", 'o', "DIR", "dump tensors into DIR: by default, all", take_text,
     &options.watches.root},
    {"watch", 0, "REGEX", "only nodes whose names start so", take_pattern, &options.watches.nodes},
    {"watch-op", 0, "REGEX", "only ops whose types start so", take_pattern, &options.watches.ops},
    {"watch-dtype", 0, "REGEX", "only dtypes whose names start so", take_pattern,
     &options.watches.dtypes},
    {"watch-tensor", 0, "TENSOR", "this one, whatever the three above say", take_tensor,
     &options.watches},
    {"debug-op", 0, "DebugIdentity|DebugNanCount|DebugNumericSummary",
     "what to keep of each (default: its values)", take_debug_op, &options.watches.debug_ops},
    {"max-bytes", 0, "SIZE", "stop before the dump is larger", take_size, &options.watches.limit},
    {"keep", 0, "N", "keep only the last N steps (with --until: 1)", take_positive,
     &options.watches.keep},
    {0},
};

static const struct flag stop_flags[] = {
    {"check-numerics", 0, NULL, "stop at the first op that makes a NaN or an infinity", take_switch,
     &options.checks_numerics},
    {"until", 0, "EXPR", "stop after the step in which a record matches", take_condition,
     &options.stops},
    {"exclude-node", 0, "REGEX", "nodes that those two pass over", take_exclusion, &options.stops},
    {"interactive", 0, NULL, "step through the graph, by commands on standard input", take_switch,
     &options.is_interactive},
    {"max-memory", 0, "SIZE", "fail if tensors need more, and list them", take_size,
     &options.max_memory},
    {0},
};

static const struct flag measure_flags[] = {
    {"trace", 0, "FILE", "write times and allocations, for tfdump-prof", take_text, &options.trace},
    {"trace-steps", 0, "N|A:B", "trace only these steps", take_steps, &options.traced},
    {"bench", 0, NULL, "time a step, and print that in place of the fetches", take_switch,
     &options.benches},
    {"burn-iters", 0, "N", "untimed steps first (default: 2)", take_count, &options.burn_iters},
    {"min-iters", 0, "N", "timed steps (default: 10)", take_positive, &options.min_iters},
    {"mbs", 0, "N", "examples in a step, for the throughput (default: 1)", take_positive,
     &options.batch_size},
    {0},
};

static const struct command command = {
    .name = "tfdump-run",
    .operands = "MODEL",
    .about = "Run a GraphDef, a .meta file or a SavedModel, and print each fetch of each step.\n"
             "The status is 0, or 1 if --check-numerics or --until stops the run, or 2 on trouble.",
    .examples =
        "  tfdump-run saved_model --feed x=bad.npy -o dump && tfdump-why dump\n"
        "  tfdump-run graph.pb --init init --feed 'x=[[1,2]]' --fetch loss --target train --steps 9\n"
        "  tfdump-run model.meta --checkpoint model --feed-steps x=batches.npy --steps 9 --fetch y\n"
        "  tfdump-run graph.pb --init init --target train --steps 100000 --until bad -o dump\n"
        "  tfdump-run saved_model --feed x=x.npy --trace trace.pb && tfdump-prof trace.pb\n",
    .groups = (const struct flag_group[]){{"Loading", loading_flags},
                                          {"Steps", step_flags},
                                          {"Dumping", dump_flags},
                                          {"Stopping", stop_flags},
                                          {"Measuring", measure_flags},
                                          {"Output", output_flags},
                                          {0}},
};

static void check_combination(void) {
    const struct watch_request *watches = &options.watches;
    const bool stops = options.checks_numerics || options.stops.conditions.count;
    const struct {
        bool is_wrong;
        const char *message;
    } rules[] = {
        {!watches->root &&
             (watches->nodes.list.count || watches->ops.list.count || watches->dtypes.list.count ||
              watches->tensors.count || watches->debug_ops || watches->limit || watches->keep),
         "the options of dumping need -o DIR"},
        {!stops && options.stops.patterns[PATTERN_EXCLUDED_NODE].count,
         "--exclude-node needs --check-numerics or --until"},
        {!options.trace && options.traced.steps.count, "--trace-steps needs --trace FILE"},
        {!options.benches && (options.burn_iters != UNKNOWN || options.min_iters != UNKNOWN ||
                              options.batch_size != UNKNOWN),
         "--burn-iters, --min-iters and --mbs need --bench"},
        {options.benches && options.steps != UNKNOWN,
         "--bench counts its steps by --min-iters, not --steps"},
        {options.benches && options.traced.steps.count,
         "--bench traces one further step, and takes no --trace-steps"},
        {options.burn_iters > INT32_MAX || options.min_iters > INT32_MAX,
         "--bench runs at most 2147483647 steps of each kind"},
        {options.is_interactive && (options.benches || settings.fields),
         "--interactive does not go with --bench or --fields"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].is_wrong)
            usage_error("%s", rules[i].message);
    }
}

const char *read_options(int argc, char **argv) {
    struct words operands = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (operands.list.count != !options.lists_ops)
        usage_error(options.lists_ops ? "--list-ops takes no MODEL" : "one MODEL is needed");
    const char *path = options.lists_ops ? NULL : operands.list.items[0];
    free(operands.list.items);
    check_combination();
    if (options.stops.conditions.count && !options.watches.keep)
        options.watches.keep = 1;
    return path;
}

void release_options(void) {
    free(options.inits.list.items);
    free(options.fetches.list.items);
    free(options.targets.list.items);
    watch_request_release(&options.watches);
    selection_release(&options.stops);
    selection_release(&options.traced);
}
