/* tfdump-run: executes a TensorFlow model, prints what is fetched, and dumps what is watched. */
#include <inttypes.h>
#include <signal.h>

#include "cli/escape.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "engine/gemm.h"
#include "engine/watcher.h"
#include "run/feeds.h"
#include "run/rows.h"

static void warn(const char *message) {
    note("%s", message);
}

static struct {
    const char *checkpoint, *signature;
    struct words inits, fetches, targets;
    int64_t steps;
    bool lists_ops;
} options = {.steps = UNKNOWN};
static struct feeding feeding;
static struct watch_request watches = {.warn = warn};
static struct session session;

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
    {"feed", 0, "NAME=VALUE", "feed a .npy file, or JSON", take_word, &feeding.fixed},
    {"feed-steps", 0, "NAME=VALUE", "the same, a slice of axis 0 for each step", take_word,
     &feeding.stepped},
    {"fetch", 0, "TENSOR", "print this (default: the signature's outputs)", take_word,
     &options.fetches},
    {"target", 0, "NODE", "run this too", take_word, &options.targets},
    {"steps", 0, "N", "run N steps (default: 1)", take_positive, &options.steps},
    {0},
};

static const struct flag dump_flags[] = {
    {"output", 'o', "DIR", "dump tensors into DIR: by default, all", take_text, &watches.root},
    {"watch", 0, "REGEX", "only nodes whose names start so", take_pattern, &watches.nodes},
    {"watch-op", 0, "REGEX", "only ops whose types start so", take_pattern, &watches.ops},
    {"watch-dtype", 0, "REGEX", "only dtypes whose names start so", take_pattern, &watches.dtypes},
    {"watch-tensor", 0, "TENSOR", "this one, whatever the three above say", take_tensor, &watches},
    {"debug-op", 0, "DebugIdentity|DebugNanCount|DebugNumericSummary",
     "what to keep of each (default: its values)", take_debug_op, &watches.debug_ops},
    {"max-bytes", 0, "SIZE", "stop before the dump is larger", take_size, &watches.limit},
    {0},
};

static const struct command command = {
    .name = "tfdump-run",
    .operands = "MODEL",
    .about = "Run a GraphDef, a .meta file or a SavedModel, and print each fetch of each step.\n"
             "The status is 0, or 2 on trouble.",
    .examples =
        "  tfdump-run saved_model --feed x=bad.npy -o dump && tfdump-why dump\n"
        "  tfdump-run graph.pb --init init --feed 'x=[[1,2]]' --fetch loss --target train --steps 9\n"
        "  tfdump-run model.meta --checkpoint model --feed-steps x=batches.npy --steps 9 --fetch y\n",
    .groups = (const struct flag_group[]){{"Loading", loading_flags},
                                          {"Steps", step_flags},
                                          {"Dumping", dump_flags},
                                          {"Output", output_flags},
                                          {0}},
};

/* Lines and tabs are the graph's to lay out; other control characters are not. */
static void print_for_graph(void *context, const char *text, size_t size) {
    (void)context;
    erase_progress();
    for (size_t start = 0, end = 0; end <= size; end++) {
        if (end < size && text[end] != '\n' && text[end] != '\t')
            continue;
        print_escaped(stderr, text + start, end - start, ESCAPE_MESSAGE);
        fwrite(text + end, 1, end < size, stderr);
        start = end + 1;
    }
}

static void add_names(const struct words *names,
                      bool (*add)(struct session *, const char *, struct error *)) {
    struct error error;
    for (size_t i = 0; i < names->list.count; i++)
        require(add(&session, names->list.items[i], &error), &error);
    free(names->list.items);
}

static void prepare(const char *path) {
    struct error error;
    require(
        session_load(&session, path, options.checkpoint, options.signature, thread_count(), &error),
        &error);
    session.engine->runtime.print = print_for_graph;
    add_names(&options.inits, session_add_init);
    add_names(&options.fetches, session_add_fetch);
    add_names(&options.targets, session_add_target);
    feeding_start(&feeding, &session, options.steps);
    require(session_plan(&session, &error), &error);
}

static void run_steps(struct table *table, struct watcher *watcher) {
    const int64_t steps = MAX(options.steps, 1);
    struct error error;
    for (int64_t step = 0; step < steps; step++) {
        feeding_advance(&feeding, &session, step);
        if ((watcher && !watcher_start_step(watcher, step, &error)) ||
            !session_step(&session, watcher ? &watcher->observer : NULL, &error)) {
            trouble("%s: step %" PRId64 ": %s%s", session.path, step, error.text,
                    error.fault == FAULT_MISSING && strstr(error.text, "not initialized")
                        ? "; give --init or --checkpoint"
                        : "");
            return;
        }
        print_fetches(table, &session, step);
        report_steps(step + 1, steps);
    }
}

static void run(const char *path) {
    struct watcher watcher;
    struct table table;
    struct error error;
    open_fetch_table(&table);
    prepare(path);
    if ((!watches.root || watcher_open(&watcher, &watches, session.plan, &error)) &&
        session_start(&session, &error))
        run_steps(&table, watches.root ? &watcher : NULL);
    else
        trouble("%s", error.text);
    table_close(&table);
    if (watches.root)
        watcher_close(&watcher);
    feeding_release(&feeding);
    session_close(&session);
}

int main(int argc, char **argv) {
    struct words operands = {0};
    gemm_choose_kernels();
    parse_command_line(&command, argc, argv, &operands);
    if (operands.list.count != !options.lists_ops)
        usage_error(options.lists_ops ? "--list-ops takes no MODEL" : "one MODEL is needed");
    if (!watches.root &&
        (watches.nodes.list.count || watches.ops.list.count || watches.dtypes.list.count ||
         watches.tensors.count || watches.debug_ops || watches.limit))
        usage_error("the options of dumping need -o DIR");
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on size is an error like a full disk */
    if (options.lists_ops)
        list_ops();
    else
        run(operands.list.items[0]);
    watch_request_release(&watches);
    free(operands.list.items);
    return finish(true);
}
