/* tfdump-why: where a dump's NaNs and infinities came from. */
#include "cli/reading.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "why/answer.h"

static bool draws;

static const struct flag flags[] = {
    {"dot", 0, NULL, "draw the path for Graphviz", take_switch, &draws},
    {0},
};

static const struct command command = {
    .name = "tfdump-why",
    .operands = "DUMP [TENSOR]",
    .about = "Walk back from the bad results, or from TENSOR, to the op and line that began them.\n"
             "The status is 0 for a fault, 1 for none or only harmless values, and 2 on trouble.",
    .examples = "  tfdump-why dump\n"
                "  tfdump-find --nan -m 1 dump | tfdump-why dump -\n"
                "  tfdump-why --dot dump | dot -Tsvg > path.svg\n",
    .groups = (const struct flag_group[]){{"Report", flags}, {"Output", output_flags}, {0}},
};

static void take_problem(void *context, const struct problem *problem) {
    report_problem(problem);
    if (text_is(problem->kind, TRUNCATED))
        note("%s: warning: %s", ((const struct input *)context)->path, problem->message);
}

static void print_answer(const struct why_answer *answer, struct table *table) {
    if (draws) {
        print_drawing(answer);
    } else if (is_for_terminal() && !settings.fields) {
        print_report(answer);
    } else {
        for (size_t i = 0; i < answer->findings.count; i++)
            print_finding_row(table, &answer->findings.items[i]);
    }
}

/* `targets` is NULL to explain whatever is bad. */
static bool explain(struct input *input, struct targets *targets, struct table *table) {
    const struct why_question question = {.targets = targets,
                                          .report = take_problem,
                                          .context = input,
                                          .on_progress = report_progress};
    struct why_answer answer = {0};
    struct error error;
    /* Rows with values have no links; the dump that they came from has. */
    if (!text_is(input->path, "-"))
        input_close(input);
    if (!input_open(input))
        return false;
    if (!why_ask(input->dump, &question, &answer, &error)) {
        trouble("%s: %s", input->path, error.text);
    } else {
        if (answer.findings.count)
            print_answer(&answer, table);
        if (targets)
            report_unfound(answer.scan, targets, input->path);
        if (!answer.has_fault && !answer.is_sure)
            trouble("%s: %s", input->path, answer.doubt.text);
        else if (!answer.has_fault && input->dump->part.is_partial && !targets)
            note("%s: warning: this is only a part of a dump", input->path);
        else if (!answer.has_fault && answer.is_filtered)
            note("%s: warning: " FILTERED_WARNING, input->path);
        else if (!answer.findings.count && is_for_terminal() && !had_trouble())
            note("%s: %s no NaN or infinity", input->path,
                 targets ? "that tensor has" : "the dump has");
    }
    const bool has_fault = answer.has_fault;
    why_release(&answer);
    input_close(input);
    return has_fault;
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct inputs inputs = {0};
    struct targets named = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (operands.list.count > 2)
        usage_error("there is more than one TENSOR; pipe several in with -");
    if (draws && (settings.json || settings.fields))
        usage_error("--dot does not go with --json or --fields");
    const bool has_tensor = take_dump_and_tensors(&operands, &inputs, &named);
    for (size_t i = 0; i < named.all.count; i++) {
        if (named.all.items[i]->slice.count)
            usage_error("a TENSOR to explain takes no slice");
    }

    struct table table;
    table_open(&table, &finding_layout, inputs.list.count > 1);
    table_refuse_earlier_records(&table);
    bool has_fault = false;
    for (size_t i = 0; i < inputs.list.count; i++) {
        struct input *input = inputs.list.items[i];
        targets_reset(&named);
        has_fault |= explain(input,
                             has_tensor              ? &named
                             : input->refs.all.count ? &input->refs
                                                     : NULL,
                             &table);
    }
    table_close(&table);
    inputs_release(&inputs);
    targets_release(&named);
    free(operands.list.items);
    return finish(has_fault);
}
