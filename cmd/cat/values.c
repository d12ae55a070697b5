/* The default mode: a row for each record, or on a terminal a heading and a grid. */
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cat/piece.h"
#include "cli/nested.h"
#include "cli/report.h"
#include "cli/settings.h"

/* A terminal shows a larger tensor by its edges, as numpy does. */
enum { TERMINAL_ELEMENTS = 1000, TERMINAL_EDGE_ITEMS = 3, DEFAULT_LINE_WIDTH = 80 };

static struct {
    struct table table;
    bool is_grid, has_several_dumps, has_shown, has_elided;
    /* The row being printed. */
    const struct piece *piece;
    struct error *error;
    bool ok;
} state;

static struct element_printer printer_for(const struct piece *piece, FILE *out, bool json) {
    return (struct element_printer){
        .out = out, .json = json, .kernels = piece->kernels, .values = piece->values};
}

static void print_values_column(FILE *out, enum style style) {
    const struct piece *piece = state.piece;
    struct element_printer printer = printer_for(piece, out, style == STYLE_JSON);
    const int64_t edge_items = MAX(cat_options.edge_items, 0);
    if (!piece->values) {
        print_value(out, &(struct value){VALUE_NULL}, style);
    } else if (!is_summarized(piece->view, edge_items)) {
        state.ok = print_flat(&printer, piece->view, state.error);
    } else {
        state.ok = print_edges(&printer, piece->view, edge_items, state.error);
        if (style == STYLE_JSON)
            fprintf(out, ",\"summarized\":%" PRId64, edge_items);
    }
}

static unsigned open_values(const char *argument, bool has_several_dumps) {
    static const struct layout layout = {
        .is_of_records = true,
        .own = {"values", NULL},
        .json = RECORD_KEYS ",values",
        .pipe = RECORD_COLUMNS ",values",
        .streamed = "values",
        .print_streamed = print_values_column,
    };
    (void)argument;
    table_open(&state.table, &layout, has_several_dumps);
    state.is_grid = is_for_terminal() && !settings.fields;
    state.has_several_dumps = has_several_dumps;
    return state.table.needs;
}

static void print_heading(const struct record *record) {
    static const enum field shown[] = {FIELD_REF,   FIELD_STEP,   FIELD_OP,  FIELD_DTYPE,
                                       FIELD_SHAPE, FIELD_SOURCE, FIELD_DUMP};
    fputs(state.has_shown ? "\n" : "", stdout);
    fputs(state.table.colored ? ANSI_BOLD : "", stdout);
    for (size_t i = 0; i < COUNT_OF(shown) - !state.has_several_dumps; i++) {
        const struct value value = field_get(shown[i], record);
        if (value.type == VALUE_NULL)
            continue;
        fputs(shown[i] == FIELD_STEP ? "  step " : i ? "  " : "", stdout);
        print_value(stdout, &value, STYLE_TERMINAL);
    }
    puts(state.table.colored ? ANSI_RESET : "");
    state.has_shown = true;
}

static bool show_grid(const struct piece *piece, struct error *error) {
    erase_progress();
    print_heading(piece->record);
    if (!piece->values) {
        puts("uninitialized");
        return true;
    }
    int64_t edge_items = cat_options.edge_items;
    if (edge_items == UNKNOWN) {
        edge_items = piece->view->size > TERMINAL_ELEMENTS ? TERMINAL_EDGE_ITEMS : 0;
        state.has_elided |= is_summarized(piece->view, edge_items);
    }
    struct winsize terminal = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    struct element_printer printer = printer_for(piece, stdout, false);
    return print_grid(&printer, piece->view, edge_items,
                      terminal.ws_col ? terminal.ws_col : DEFAULT_LINE_WIDTH, state.table.colored,
                      error);
}

static enum outcome show_values(const struct piece *piece, struct error *error) {
    if (state.is_grid)
        return show_grid(piece, error) ? OUTCOME_SHOWN : OUTCOME_FAILED;
    state.piece = piece;
    state.error = error;
    state.ok = true;
    table_row(&state.table, piece->record, &(struct value){VALUE_NULL}, false);
    return state.ok ? OUTCOME_SHOWN : OUTCOME_FAILED;
}

static void close_values(void) {
    table_close(&state.table);
    if (state.has_elided)
        note("a pipe or --summarize 0 shows every value");
}

const struct mode values_mode = {"values", open_values, show_values, close_values, true};
