#include "run/rows.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/nested.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "engine/encode.h"

/* A terminal shows a larger tensor by its edges. */
enum { ROW_ELEMENTS = 12, GRID_ELEMENTS = 1000, EDGE_ITEMS = 3, DEFAULT_WIDTH = 80 };

static struct {
    const struct ndarray *array;
    const struct view *view;
    bool is_grid;
} printed;

static bool print_elements(struct element_printer *printer, enum style style, struct error *error) {
    const struct view *view = printed.view;
    struct winsize terminal = {0};
    if (!printed.is_grid)
        return style == STYLE_TERMINAL && view->size > ROW_ELEMENTS
                   ? print_edges(printer, view, EDGE_ITEMS, error)
                   : print_flat(printer, view, error);
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
    return print_grid(printer, view, view->size > GRID_ELEMENTS ? EDGE_ITEMS : 0,
                      terminal.ws_col ? terminal.ws_col : DEFAULT_WIDTH, is_colored(), error);
}

static void print_values(FILE *out, enum style style) {
    const struct ndarray *array = printed.array;
    struct error error;
    struct encoder message = {.error = &error};
    struct window window;
    struct tensor_proto proto = {.tensor = tensor_of(array, &window)};
    if (!dtype_is_numeric(array->dtype) && array->size) {
        size_t lacking;
        require(encode_ndarray(&message, array, &lacking), &error);
        window = (struct window){message.bytes.items, 0, message.bytes.count, NULL};
        require(
            tensor_proto_read(wire_over(&window, (struct span){0, window.size}, &error), &proto),
            &error);
    }
    struct values values;
    struct element_printer printer = {.out = out,
                                      .json = style == STYLE_JSON,
                                      .kernels = kernels_for(cpu_level()),
                                      .values = &values};
    values_open(&values, &window, &proto.tensor);
    require(print_elements(&printer, style, &error), &error);
    values_close(&values);
    free(message.bytes.items);
}

#define EVERYWHERE(columns) .json = (columns), .pipe = (columns), .terminal = (columns)

const struct layout fetch_layout = {
    .own = {"step", "fetch", "dtype", "shape", "values", NULL},
    EVERYWHERE("step,fetch,dtype,shape,values"),
    .streamed = "values",
    .print_streamed = print_values,
};

const struct layout timing_layout = {
    .own = {"iters", "wall_time", "throughput", "peak_bytes", NULL},
    EVERYWHERE("iters,wall_time,throughput,peak_bytes"),
};

const struct layout tensor_layout = {
    .own = {"step", "tensor", "op", "dtype", "shape", "nan", "pos_inf", "neg_inf", "min", "max",
            NULL},
    EVERYWHERE("step,tensor,op,dtype,shape,nan,pos_inf,neg_inf,min,max"),
};

void reopen_table(struct table *table) {
    table_close(table);
    table_open(table, table->layout, false);
}

static void print_row(struct table *table, const char *name, int64_t step, int rank,
                      const int64_t *dims) {
    int64_t room[1 + MAX_RANK];
    const struct value row[] = {count_value(step),
                                text_value(name),
                                text_value(printed.array->dtype->name),
                                {VALUE_SHAPE, .shape = shape_in(room, rank, dims)},
                                {VALUE_NULL}};
    table_row(table, NULL, row, false);
}

void print_fetches(struct table *table, const struct session *session, int64_t step) {
    for (size_t i = 0; i < session->spellings.list.count; i++) {
        const struct ndarray *array = plan_fetched(session->plan, i);
        struct view flat;
        struct error error;
        require(view_make(&flat, &array->size, 1, (struct slice){0}, &error), &error);
        printed.array = array;
        printed.view = &flat;
        printed.is_grid = false;
        print_row(table, session->spellings.list.items[i], step, array->rank, array->dims);
        printed.view = NULL;
    }
}

void print_view(const char *name, int64_t step, const struct ndarray *array,
                const struct view *view) {
    struct table table;
    printed.array = array;
    printed.view = view;
    printed.is_grid = is_for_terminal();
    if (printed.is_grid) {
        print_values(stdout, STYLE_TERMINAL);
        return;
    }
    table_open(&table, &fetch_layout, false);
    print_row(&table, name, step, view->rank, view->dims);
    table_close(&table);
}

void print_timing(struct table *table, int64_t iterations, double seconds, int64_t batch_size,
                  uint64_t peak_bytes) {
    const struct value row[] = {count_value(iterations),
                                {VALUE_REAL, .real = seconds},
                                {VALUE_REAL, .real = (double)batch_size / seconds},
                                count_value((int64_t)peak_bytes)};
    table_row(table, NULL, row, false);
}

void print_tensor(struct table *table, const struct live_record *live, bool has_slot) {
    static const enum field fields[] = {FIELD_STEP,  FIELD_NODE, FIELD_OP,      FIELD_DTYPE,
                                        FIELD_SHAPE, FIELD_NAN,  FIELD_POS_INF, FIELD_NEG_INF,
                                        FIELD_MIN,   FIELD_MAX};
    const struct record *record = &live->held.record;
    struct value row[COUNT_OF(fields)];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        row[i] = fields[i] == FIELD_NODE && has_slot ? text_value(live->text)
                                                     : field_get(fields[i], record);
    table_row(table, NULL, row, record->stats.bad == TRUTH_TRUE);
}

void list_ops(void) {
    static const struct layout layout = {.own = {"op", "family", NULL}, EVERYWHERE("op,family")};
    struct table table;
    table_open(&table, &layout, false);
    for (const struct op_family *const *family = op_families; *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            if (!is_planners_own(op))
                table_row(&table, NULL,
                          (struct value[]){text_value(op->name), text_value((*family)->title)},
                          false);
        }
    }
    table_close(&table);
}
