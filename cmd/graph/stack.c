/* --source: the stack that created each node, with the text of its lines. */
#include "cli/report.h"
#include "dump/source_text.h"
#include "graph/views.h"

const struct layout stack_layout = {
    .own = {"node", "graph", "graph_id", "file", "line", "function", "user", "text", NULL},
    .json = "node,graph,graph_id,file,line,function,user,text",
    .pipe = "node,graph,file,line,function,user,text",
    .terminal = "node,file,line,function,text",
};

static void print_frame_row(struct table *table, const struct vertex *vertex,
                            const struct frame *frame, const char *text) {
    const struct value row[] = {
        text_value(vertex->node->name),
        text_value(vertex->part->graph->name),
        text_value(vertex->part->graph->id),
        text_value(frame->file),
        count_value(frame->line),
        text_value(frame->function),
        {VALUE_BOOL, .integer = frame->is_users},
        text_value(text),
    };
    table_row(table, NULL, row, false);
}

static void print_frame(const struct frame *frame, const char *text) {
    fputs("  ", stdout);
    print_text(frame->file ? frame->file : "(unknown file)", frame->is_users);
    printf(":%d", frame->line);
    if (frame->function && *frame->function) {
        fputs(" in ", stdout);
        print_text(frame->function, false);
    }
    if (text && *text) {
        fputs("\n      ", stdout);
        print_text(text, frame->is_users);
    }
    putchar('\n');
    check_output();
}

static void print_stack(struct table *table, struct dump *dump, const struct vertex *vertex) {
    struct arena arena = {0};
    struct error error;
    if (!table)
        print_title(vertex);
    for (size_t i = 0; i < vertex->node->stack_size; i++) {
        const struct frame *frame = vertex->node->stack[i];
        const char *text;
        require(source_text(dump, frame, &arena, &text, &error), &error);
        if (table)
            print_frame_row(table, vertex, frame, text);
        else
            print_frame(frame, text);
    }
    arena_release(&arena);
}

void print_stacks(struct table *table, const struct program *program,
                  const struct vertices *chosen) {
    size_t printed = 0;
    for (size_t i = 0; i < chosen->list.count; i++) {
        if (!chosen->list.items[i]->node->stack_size)
            continue;
        if (printed++ && !table)
            putchar('\n');
        print_stack(table, program->input->dump, chosen->list.items[i]);
    }
    const struct vertex *first = chosen->list.items[0];
    if (!printed)
        trouble(
            "%s: no stack is recorded for '%s'%s", program->input->path, first->node->name,
            first->part->is_traced
                ? ""
                : "; stacks come only from enable_dump_debug_info, or from a TensorBoardDebugWrapperSession through tfdump-serve");
}
