/* tfdump-prof: where a traced step spent its time and memory. */
#include "cli/report.h"
#include "cli/settings.h"
#include "graph/model_file.h"
#include "prof/outputs.h"
#include "prof/reading.h"

enum { USUAL_TENSORS = 20 };

static struct {
    int view, order;
    bool reversed, memory, chrome, list;
    struct figures minimums;
    struct extent extent;
    struct words graphs, tags;
} options = {.view = UNKNOWN, .order = UNKNOWN, .extent = {INT64_MAX, INT64_MAX}};

/* As take_size, but a minimum may be 0. */
static bool take_bytes(const struct flag *flag, const char *argument, struct error *error) {
    return take_count(flag, argument, error) || take_size(flag, argument, error);
}

static const struct flag view_flags[] = {
    {"view", 0, "node|op|scope|graph", "what a row is (default: node)", take_choice, &options.view},
    {"graph", 0, "FILE", "take op types and edges from this model", take_word, &options.graphs},
    {"sort", 0, "count|time|cpu|accelerator|bytes|peak|residual|output|name",
     "the order, and what shares are of", take_choice, &options.order},
    {"reverse", 'r', NULL, "reverse the order", take_switch, &options.reversed},
    {"max-count", 'm', "N", "print at most N rows", take_positive, &options.extent.rows},
    {"depth", 0, "N", "go at most N levels below a tree's roots", take_count,
     &options.extent.depth},
    {"memory", 0, NULL, "each allocator's peak, and the tensors live at it", take_switch,
     &options.memory},
    {"chrome", 0, NULL, "a trace for Perfetto; with --memory, counters too", take_switch,
     &options.chrome},
    {"list", 0, NULL, "the traced steps and their tags", take_switch, &options.list},
    {0},
};

static const struct flag minimum_flags[] = {
    {"min-micros", 0, "N", "of time", take_count, &options.minimums.of[FIGURE_EXEC_MICROS]},
    {"min-cpu-micros", 0, "N", "of time on the host", take_count,
     &options.minimums.of[FIGURE_CPU_MICROS]},
    {"min-accelerator-micros", 0, "N", "of time in GPU kernels", take_count,
     &options.minimums.of[FIGURE_ACCELERATOR_MICROS]},
    {"min-bytes", 0, "SIZE", "of memory requested, such as 4096 or 10M", take_bytes,
     &options.minimums.of[FIGURE_REQUESTED_BYTES]},
    {"min-peak-bytes", 0, "SIZE", "of memory held at once", take_bytes,
     &options.minimums.of[FIGURE_PEAK_BYTES]},
    {"min-residual-bytes", 0, "SIZE", "of memory still held afterwards", take_bytes,
     &options.minimums.of[FIGURE_RESIDUAL_BYTES]},
    {"min-output-bytes", 0, "SIZE", "of outputs", take_bytes,
     &options.minimums.of[FIGURE_OUTPUT_BYTES]},
    {0},
};

static const struct flag choice_flags[] = {
    {"step", 0, "RANGE", "step N, or A:B without B; negative from the end", take_steps,
     &settings.selection},
    {"tag", 0, "NAME", "an event file's traces with this tag", take_word, &options.tags},
    {"node", 0, "REGEX", "nodes whose name matches", take_selection_pattern,
     &pattern_kinds[PATTERN_NODE]},
    {"op", 0, "REGEX", "nodes whose op type matches", take_selection_pattern,
     &pattern_kinds[PATTERN_OP]},
    {"device", 0, "REGEX", "nodes whose device matches", take_selection_pattern,
     &pattern_kinds[PATTERN_DEVICE]},
    {"exclude-node", 0, "REGEX", "leave out nodes whose name matches", take_selection_pattern,
     &pattern_kinds[PATTERN_EXCLUDED_NODE]},
    {"exclude-op", 0, "REGEX", "leave out nodes whose op type matches", take_selection_pattern,
     &pattern_kinds[PATTERN_EXCLUDED_OP]},
    {0},
};

static const struct command command = {
    .name = "tfdump-prof",
    .operands = "TRACE...",
    .about = "Show where a traced step spent its time and memory; of several steps, the mean.\n"
             "TRACE is a RunMetadata file, an event file that holds some, or a folder of either.",
    .examples = "  tfdump-prof -m 10 run_metadata.pb\n"
                "  tfdump-prof --view scope --depth 1 --sort bytes logs\n"
                "  tfdump-prof --memory --step -1 logs\n"
                "  tfdump-prof --chrome run_metadata.pb >timeline.json\n",
    .groups = (const struct flag_group[]){{"Views", view_flags},
                                          {"Rows with at least this total", minimum_flags},
                                          {"Selection", choice_flags},
                                          {"Output", output_flags},
                                          {0}},
};

static bool shapes_a_view(void) {
    bool shapes = options.view != UNKNOWN || options.order != UNKNOWN || options.reversed ||
                  options.graphs.list.count;
    for (size_t i = 0; i < FIGURES; i++)
        shapes |= options.minimums.of[i] != 0;
    for (size_t i = 0; i < PATTERN_KIND_COUNT; i++)
        shapes |= settings.selection.patterns[i].count != 0;
    return shapes;
}

static void check_options(void) {
    const char *other = options.list     ? "list"
                        : options.chrome ? "chrome"
                        : options.memory ? "memory"
                                         : NULL;
    if (options.list && (options.chrome || options.memory))
        usage_error("--list goes with neither --chrome nor --memory");
    if (other && shapes_a_view())
        usage_error("--%s covers whole steps, so it takes no view, order, minimum or pattern",
                    other);
    if ((options.list || options.chrome) && options.extent.rows != INT64_MAX)
        usage_error("--%s takes no --max-count", other);
    if (options.extent.depth != INT64_MAX && options.view < VIEW_SCOPE)
        usage_error("--depth needs --view scope or --view graph");
    if (options.chrome && settings.fields)
        usage_error("--chrome takes no --fields");
}

static bool show_view(const struct trace_steps *steps) {
    struct error error;
    struct graph *graph = NULL;
    if (options.graphs.list.count) {
        graph = graph_load_files(options.graphs.list.items, options.graphs.list.count, &error);
        require(graph, &error);
    }
    const struct view_request request = {
        .kind = options.view == UNKNOWN ? VIEW_NODE : (enum view_kind)options.view,
        .graph = graph,
        .graph_is_clients = graph != NULL,
        .selection = &settings.selection,
        .minimums = options.minimums,
        .order = options.order == UNKNOWN ? FIGURE_EXEC_MICROS : options.order,
        .reversed = options.reversed};
    const bool found = print_view(steps, request, options.extent);
    require(selection_check(request.selection, &error), &error);
    graph_free(graph);
    return found;
}

static bool show(const struct trace_steps *steps) {
    if (options.list)
        return print_list(steps);
    if (options.chrome)
        return print_chrome(steps, options.memory);
    if (options.memory)
        return print_peaks(steps,
                           options.extent.rows == INT64_MAX ? USUAL_TENSORS : options.extent.rows);
    return show_view(steps);
}

int main(int argc, char **argv) {
    struct words operands = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (!operands.list.count)
        usage_error("no TRACE is given");
    check_options();

    struct trace_steps steps = {0};
    find_steps(&operands, &settings.selection, &options.tags, &steps);
    const bool found = steps.list.count && show(&steps);
    trace_steps_release(&steps);
    free(operands.list.items);
    return finish(found);
}
