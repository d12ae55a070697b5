/* The views of tfdump-graph, whose names clash with those of tfdump-why. */
#include "cli/settings.h"
#include "graph/choose.h"
#include "graph/rows.h"
#include "graph/views.h"
#include "questions.h"

enum { MOST_NODES_SHOWN = 8 };

static void print_views(struct program *program, const struct vertices *chosen,
                        enum model_detail detail) {
    const struct vertices few = {{chosen->list.items + chosen->list.count / 2,
                                  MIN((chosen->list.count + 1) / 2, MOST_NODES_SHOWN), 0}};
    struct table table;
    table_open(&table, &summary_layout, false);
    print_summary(&table, program, chosen);
    table_close(&table);
    table_open(&table, &stack_layout, false);
    print_stacks(is_for_terminal() ? NULL : &table, program, &few);
    table_close(&table);
    table_open(&table, &tree_layout, false);
    print_trees(is_for_terminal() ? NULL : &table, &few,
                &(struct route){UPSTREAM, INT64_MAX, true});
    table_close(&table);
    for (size_t i = 0; i < chosen->list.count; i++)
        print_card(chosen->list.items[i]);
    walk(chosen, &(struct route){DOWNSTREAM, INT64_MAX, true});
    if (detail == DETAIL_CONSTANTS)
        print_pbtxt(program);
    else
        print_drawing(program, false);
}

void print_graphs(const char *path, struct dump *dump, bool as_text) {
    const enum model_detail detail = as_text ? DETAIL_CONSTANTS : DETAIL_ATTRS;
    struct input input = {.path = path, .dump = dump};
    struct program program;
    struct vertices chosen = {0};
    if (program_load(&program, &input, detail))
        choose_nodes(&program, NULL, NULL, &chosen);
    if (chosen.list.count)
        print_views(&program, &chosen, detail);
    free(chosen.list.items);
    program_release(&program);
    if (!dump)
        input_close(&input);
}
