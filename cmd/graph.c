/* tfdump-graph: the nodes of a dump or a model, and what connects them. */
#include "cli/report.h"
#include "cli/settings.h"
#include "graph/choose.h"
#include "graph/rows.h"
#include "graph/views.h"

static struct {
    bool inputs, outputs, control, source, summary, dot, pbtxt;
    int64_t depth;
    const char *function;
} options = {.depth = UNKNOWN};

static const struct flag walk_flags[] = {
    {"inputs", 0, NULL, "the tree of what NODE is computed from", take_switch, &options.inputs},
    {"outputs", 0, NULL, "the tree of what is computed from NODE", take_switch, &options.outputs},
    {"depth", 0, "N", "go at most N edges from NODE", take_count, &options.depth},
    {"control", 0, NULL, "follow control edges too", take_switch, &options.control},
    {"function", 0, "NAME", "look only in this function", take_text, &options.function},
    {0},
};

static const struct flag view_flags[] = {
    {"source", 0, NULL, "the stack that created NODE, with its text", take_switch, &options.source},
    {"summary", 0, NULL, "nodes by function, device and op; signatures", take_switch,
     &options.summary},
    {"dot", 0, NULL, "a drawing for Graphviz, with bad tensors coloured", take_switch,
     &options.dot},
    {"step", 0, "RANGE", "colour the drawing by these steps only", take_steps, &settings.selection},
    {"pbtxt", 0, NULL, "a text GraphDef that TensorFlow can import", take_switch, &options.pbtxt},
    {0},
};

static const struct command command = {
    .name = "tfdump-graph",
    .operands = "DUMP|MODEL [NODE]...",
    .about = "List the nodes of a graph and of its functions, or show what is around one.\n"
             "MODEL is a GraphDef, a .meta file or a SavedModel, binary or text.",
    .examples = "  tfdump-graph --inputs --depth 3 dump loss/Log\n"
                "  tfdump-graph --source dump loss/Log\n"
                "  tfdump-graph --dot dump | dot -Tsvg >graph.svg\n"
                "  tfdump-graph --pbtxt saved_model | less\n",
    .groups =
        (const struct flag_group[]){
            {"Nodes", walk_flags}, {"Views", view_flags}, {"Output", output_flags}, {0}},
};

static bool has_direction(void) {
    return options.inputs || options.outputs;
}

static void check_options(bool names_nodes) {
    if (options.source + options.summary + options.dot + options.pbtxt > 1)
        usage_error("--source, --summary, --dot and --pbtxt exclude each other");
    if (options.inputs && options.outputs)
        usage_error("--inputs and --outputs exclude each other");
    if (has_direction() && (options.source || options.summary || options.pbtxt))
        usage_error("--inputs and --outputs go with no view but --dot");
    if ((has_direction() || options.source) && !names_nodes)
        usage_error("--%s needs a NODE", options.source   ? "source"
                                         : options.inputs ? "inputs"
                                                          : "outputs");
    if (options.summary && names_nodes)
        usage_error("--summary takes no NODE");
    if ((options.depth != UNKNOWN || options.control) && !has_direction() &&
        !(options.dot && names_nodes))
        usage_error("--depth and --control need --inputs, --outputs, or --dot and a NODE");
    if ((options.dot || options.pbtxt) && (settings.json || settings.fields))
        usage_error("--dot and --pbtxt take neither --json nor --fields");
    if (settings.selection.steps.count && !options.dot)
        usage_error("--step needs --dot");
    if (options.pbtxt && options.function)
        usage_error("--pbtxt prints every function, so it takes no --function");
}

/* NULL where the output is not made of rows. */
static const struct layout *choose_layout(bool names_nodes) {
    if (options.summary)
        return &summary_layout;
    if (options.dot || options.pbtxt || (names_nodes && is_for_terminal() && !settings.fields))
        return NULL;
    return options.source ? &stack_layout : has_direction() ? &tree_layout : &node_layout;
}

static enum model_detail needed_detail(const struct table *table) {
    if (options.pbtxt)
        return DETAIL_CONSTANTS;
    if (options.dot || options.source || options.summary)
        return DETAIL_FUNCTIONS;
    return (table ? rows_show_attrs(table) : !has_direction()) ? DETAIL_ATTRS : DETAIL_FUNCTIONS;
}

static struct route chosen_route(void) {
    return (struct route){options.outputs ? DOWNSTREAM : UPSTREAM,
                          options.depth == UNKNOWN ? INT64_MAX : options.depth, options.control};
}

/* With no direction, a drawing has what is near on either side. */
static void reach_for_drawing(const struct vertices *chosen, bool names_nodes) {
    struct route route = chosen_route();
    route.follows_control |= !names_nodes;
    if (has_direction()) {
        walk(chosen, &route);
        return;
    }
    route.depth = options.depth == UNKNOWN ? 1 : options.depth;
    walk(chosen, &route);
    route.direction = DOWNSTREAM;
    walk(chosen, &route);
}

static void print_nodes(struct table *table, const struct vertices *chosen) {
    for (size_t i = 0; i < chosen->list.count; i++) {
        if (table) {
            print_node_row(table, chosen->list.items[i], NULL);
        } else {
            fputs(i ? "\n" : "", stdout);
            print_card(chosen->list.items[i]);
        }
    }
}

static void show(struct table *table, struct program *program, const struct vertices *chosen,
                 bool names_nodes) {
    if (options.summary) {
        print_summary(table, program, chosen);
    } else if (options.source) {
        print_stacks(table, program, chosen);
    } else if (options.pbtxt) {
        walk(chosen, &(struct route){UPSTREAM, INT64_MAX, true});
        print_pbtxt(program);
    } else if (options.dot) {
        reach_for_drawing(chosen, names_nodes);
        print_drawing(program, names_nodes);
    } else if (has_direction()) {
        const struct route route = chosen_route();
        print_trees(table, chosen, &route);
    } else {
        print_nodes(table, chosen);
    }
}

/* `targets` is NULL for every node. */
static bool answer(struct input *input, const struct targets *targets) {
    const struct layout *layout = choose_layout(targets);
    struct table storage, *table = layout ? &storage : NULL;
    if (table)
        table_open(table, layout, false);
    struct program program;
    struct vertices chosen = {0};
    if (program_load(&program, input, needed_detail(table)))
        choose_nodes(&program, targets, options.function, &chosen);
    if (chosen.list.count)
        show(table, &program, &chosen, targets);
    if (table)
        table_close(table);
    free(chosen.list.items);
    program_release(&program);
    return chosen.list.count > 0;
}

int main(int argc, char **argv) {
    struct words operands = {0};
    parse_command_line(&command, argc, argv, &operands);
    if (!operands.list.count)
        usage_error("no DUMP or MODEL is given");
    const bool is_piped = text_is(operands.list.items[0], "-");
    const bool names_nodes = operands.list.count > 1 || (is_piped && !options.summary);
    check_options(names_nodes);

    struct inputs inputs = {0};
    struct targets named = {0};
    const bool has_named = take_dump_and_tensors(&operands, &inputs, &named);
    bool found = false;
    if (inputs.list.count) {
        struct input *input = inputs.list.items[0];
        if (inputs.list.count > 1 || text_is(input->path, "-"))
            die("standard input: the rows must name one dump");
        input_close(input); /* rows with values have no graph; their dump has */
        found = answer(input, has_named ? &named : names_nodes ? &input->refs : NULL);
    }
    targets_release(&named);
    inputs_release(&inputs);
    free(operands.list.items);
    return finish(found);
}
