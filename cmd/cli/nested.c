#include "cli/nested.h"

#include <math.h>

#include "cli/report.h"
#include "cli/value.h"

enum { WIDEST_CELL = 32 };

/* Receives the elements in order. `boundary` is how many axes ended just before the element. */
struct walk {
    struct element_printer *printer;
    const struct view *view;
    int64_t edge_items;
    bool (*element)(struct walk *walk, const uint8_t *element, int boundary, bool after_gap);
    struct error *error;
    bool started;
    /* For a grid. */
    FILE *cell_stream;
    char cell[WIDEST_CELL + 2];
    size_t cell_width, line_width, column;
    bool colored;
};

static bool has_gap(int64_t extent, int64_t edge_items) {
    return edge_items && extent - edge_items > edge_items;
}

bool is_summarized(const struct view *view, int64_t edge_items) {
    for (int axis = 0; view->size && axis < view->rank; axis++) {
        if (has_gap(view->dims[axis], edge_items))
            return true;
    }
    return false;
}

static bool walk_elements(struct walk *walk) {
    const struct view *view = walk->view;
    int64_t at[MAX_RANK] = {0};
    int boundary = 0;
    bool after_gap = false;
    for (walk->started = false; view->size; walk->started = true) {
        int64_t index = view->offset;
        for (int axis = 0; axis < view->rank; axis++)
            index += at[axis] * view->strides[axis];
        struct elements element;
        if (!values_get(walk->printer->values, index, 1, &element, walk->error) ||
            !walk->element(walk, element.bytes, boundary, after_gap))
            return false;
        int axis = view->rank - 1;
        while (axis >= 0 && ++at[axis] == view->dims[axis])
            at[axis--] = 0;
        if (axis < 0)
            break;
        boundary = view->rank - 1 - axis;
        after_gap = at[axis] == walk->edge_items && has_gap(view->dims[axis], walk->edge_items);
        if (after_gap)
            at[axis] = view->dims[axis] - walk->edge_items;
    }
    return true;
}

static bool print_in_line(struct walk *walk, const uint8_t *element, int boundary, bool after_gap) {
    (void)boundary;
    if (walk->started)
        fputs(walk->printer->json ? "," : after_gap ? " ... " : " ", walk->printer->out);
    return print_element(walk->printer, element, walk->error);
}

bool print_edges(struct element_printer *printer, const struct view *view, int64_t edge_items,
                 struct error *error) {
    struct walk walk = {.printer = printer,
                        .view = view,
                        .edge_items = edge_items,
                        .element = print_in_line,
                        .error = error};
    fputs(printer->json ? "[" : "", printer->out);
    const bool ok = choose_encoding(printer, view, error) && walk_elements(&walk);
    fputs(printer->json ? "]" : "", printer->out);
    fputs(printer->in_base64 ? ",\"encoding\":\"base64\"" : "", printer->out);
    return ok;
}

/* The element's width in columns; more than WIDEST_CELL for any that is wider. */
static size_t measure_cell(struct walk *walk, const uint8_t *element) {
    struct element_printer measurer = *walk->printer;
    if (measurer.values->tensor.dtype->class > CLASS_STRING)
        return WIDEST_CELL + 1;
    measurer.out = walk->cell_stream;
    memset(walk->cell, 0, sizeof walk->cell);
    rewind(walk->cell_stream);
    /* A failure is met again when the element is printed. */
    print_element(&measurer, element, walk->error);
    fflush(walk->cell_stream);
    return text_width(walk->cell);
}

static bool widen_cells(struct walk *walk, const uint8_t *element, int boundary, bool after_gap) {
    (void)boundary, (void)after_gap;
    const size_t width = measure_cell(walk, element);
    walk->cell_width = MAX(walk->cell_width, MIN(width, WIDEST_CELL));
    return true;
}

static void repeat(char character, int count) {
    while (count-- > 0)
        putchar(character);
}

/* Closes the axes that ended, and opens as many on a new line. */
static void break_row(struct walk *walk, int boundary, bool after_gap) {
    const int indent = walk->view->rank - boundary;
    repeat(']', boundary);
    repeat('\n', MIN(boundary, 2));
    if (after_gap) {
        printf("%*s...", indent, "");
        repeat('\n', MIN(boundary, 2));
    }
    repeat(' ', indent);
    repeat('[', boundary);
    walk->column = (size_t)walk->view->rank;
    check_output();
}

static void continue_row(struct walk *walk, size_t width) {
    if (walk->column + 1 + width + (size_t)walk->view->rank > walk->line_width) {
        printf("\n%*s", walk->view->rank, "");
        walk->column = (size_t)walk->view->rank;
    } else {
        putchar(' ');
        walk->column++;
    }
}

static bool is_bad(const struct element_printer *printer, const uint8_t *element) {
    const struct dtype *dtype = printer->values->tensor.dtype;
    double parts[2] = {0};
    if (dtype_is_floating(dtype))
        elements_widen(printer->kernels, dtype, (struct elements){element, 1}, parts);
    return !isfinite(parts[0]) || !isfinite(parts[1]);
}

static bool print_in_grid(struct walk *walk, const uint8_t *element, int boundary, bool after_gap) {
    const size_t width = measure_cell(walk, element);
    if (boundary) {
        break_row(walk, boundary, after_gap);
    } else if (walk->started) {
        if (after_gap) {
            continue_row(walk, 3);
            walk->column += (size_t)printf("...");
        }
        continue_row(walk, MAX(width, walk->cell_width));
    }
    const bool is_red = walk->colored && is_bad(walk->printer, element);
    repeat(' ', (int)walk->cell_width - (int)width);
    walk->column += MAX(width, walk->cell_width);
    fputs(is_red ? ANSI_RED : "", stdout);
    const bool ok = print_element(walk->printer, element, walk->error);
    fputs(is_red ? ANSI_RESET : "", stdout);
    return ok;
}

bool print_grid(struct element_printer *printer, const struct view *view, int64_t edge_items,
                size_t line_width, bool colored, struct error *error) {
    struct walk walk = {.printer = printer,
                        .view = view,
                        .edge_items = edge_items,
                        .element = widen_cells,
                        .error = error,
                        .line_width = line_width,
                        .column = (size_t)view->rank,
                        .colored = colored};
    walk.cell_stream = fmemopen(walk.cell, sizeof walk.cell, "w");
    if (!walk.cell_stream)
        return out_of_memory(error);
    const int brackets = view->size ? view->rank : 1;
    bool ok = walk_elements(&walk);
    walk.element = print_in_grid;
    repeat('[', brackets);
    ok = ok && walk_elements(&walk);
    repeat(']', brackets);
    putchar('\n');
    fclose(walk.cell_stream);
    return ok;
}
