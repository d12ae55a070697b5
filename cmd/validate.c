/* tfdump-validate: everything that is wrong with a dump, as findings. */
#include <inttypes.h>

#include "analysis/validate.h"
#include "cli/inputs.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "cli/table.h"
#include "graph/model_file.h"

static struct {
    bool strict, finite;
    struct words graphs;
} options;

static const struct flag flags[] = {
    {"strict", 0, NULL, "make warnings errors", take_switch, &options.strict},
    {"finite", 0, NULL, "make each NaN or infinity an error", take_switch, &options.finite},
    {"graph", 0, "FILE", "a model or RunMetadata with the graph that the dump lacks", take_word,
     &options.graphs},
    {0},
};

static const struct command command = {
    .name = "tfdump-validate",
    .operands = "DUMP...",
    .about = "Check that a dump is whole and causally consistent, and print what is not.\n"
             "The status is 0 if there is no error, 1 if there is one, and 2 on trouble.",
    .examples = "  tfdump-validate --strict --finite dump\n"
                "  tfdump-validate --graph run_metadata.pb dump\n",
    .groups = (const struct flag_group[]){{"Checks", flags}, {"Output", output_flags}, {0}},
};

static const struct layout layout = {
    .own = {"severity", "kind", "node", "step", "file", "message", "dump", NULL},
    .json = "dump,severity,kind,node,step,file,message",
    .pipe = "severity,kind,node,step,file,message",
    .terminal = "severity,kind,node,step,message,file",
};

struct findings {
    struct table table;
    const char *dump;
    int64_t errors, warnings;
};

static void print_finding(void *context, const struct problem *problem) {
    struct findings *findings = context;
    const bool is_error = problem->severity != SEVERITY_DOUBT || options.strict;
    *(is_error ? &findings->errors : &findings->warnings) += 1;
    const struct value row[] = {
        text_value(is_error ? "error" : "warning"),
        text_value(problem->kind),
        text_value(problem->node),
        count_value(problem->step),
        text_value(problem->file),
        text_value(problem->message),
        text_value(findings->dump),
    };
    table_row(&findings->table, NULL, row, is_error);
}

/* Rows with values are no dump to check; the one that they came from is. */
static bool check(struct input *input, const struct graph *graph, struct findings *findings) {
    const struct validation validation = {options.finite, graph, print_finding, findings,
                                          report_progress};
    struct error error;
    int64_t records;
    findings->dump = input->path;
    findings->errors = findings->warnings = 0;
    if (!text_is(input->path, "-"))
        input_close(input);
    if (!input_open(input))
        return false;
    if (!validate(input->dump, &validation, &records, &error))
        trouble("%s: %s", input->path, error.text);
    else if (is_for_terminal())
        note("%s: %s: %" PRId64 " records, %" PRId64 " error%s, %" PRId64 " warning%s", input->path,
             findings->errors ? "not valid" : "valid", records, findings->errors,
             findings->errors == 1 ? "" : "s", findings->warnings,
             findings->warnings == 1 ? "" : "s");
    if (findings->errors) /* it is not valid, whatever else went unread */
        store_check_reads(input->dump->store, &error);
    input_close(input);
    return !findings->errors;
}

int main(int argc, char **argv) {
    struct inputs inputs = {0};
    struct error error;
    struct graph *graph = NULL;
    parse_dump_operands(&command, argc, argv, &inputs);
    if (options.graphs.list.count) {
        graph = graph_load_files(options.graphs.list.items, options.graphs.list.count, &error);
        require(graph, &error);
    }
    struct findings findings;
    table_open(&findings.table, &layout, inputs.list.count > 1);
    bool valid = inputs.list.count > 0;
    for (size_t i = 0; i < inputs.list.count; i++)
        valid &= check(inputs.list.items[i], graph, &findings);
    table_close(&findings.table);
    inputs_release(&inputs);
    graph_free(graph);
    return finish(valid);
}
