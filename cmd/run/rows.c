#include "run/rows.h"

#include "cli/nested.h"
#include "cli/report.h"
#include "engine/encode.h"

/* A terminal shows a larger tensor by its edges. */
enum { TERMINAL_ELEMENTS = 12, TERMINAL_EDGE_ITEMS = 3 };

static const struct ndarray *printed;

static void print_values(FILE *out, enum style style) {
    struct error error;
    struct encoder message = {.error = &error};
    struct window window = {printed->data, 0, ndarray_bytes(printed), NULL};
    struct tensor_proto proto = {
        .tensor = {printed->dtype, printed->size, {0, window.size}, ENCODING_CONTENT}};
    if (!dtype_is_numeric(printed->dtype) && printed->size) {
        size_t lacking;
        require(encode_ndarray(&message, printed, &lacking), &error);
        window = (struct window){message.bytes.items, 0, message.bytes.count, NULL};
        require(
            tensor_proto_read(wire_over(&window, (struct span){0, window.size}, &error), &proto),
            &error);
    }
    struct values values;
    struct view view;
    struct element_printer printer = {.out = out,
                                      .json = style == STYLE_JSON,
                                      .kernels = kernels_for(cpu_level()),
                                      .values = &values};
    values_open(&values, &window, &proto.tensor);
    require(view_make(&view, &printed->size, 1, (struct slice){0}, &error) &&
                (style == STYLE_TERMINAL && printed->size > TERMINAL_ELEMENTS
                     ? print_edges(&printer, &view, TERMINAL_EDGE_ITEMS, &error)
                     : print_flat(&printer, &view, &error)),
            &error);
    values_close(&values);
    free(message.bytes.items);
}

void open_fetch_table(struct table *table) {
    static const char columns[] = "step,fetch,dtype,shape,values";
    static const struct layout layout = {.own = {"step", "fetch", "dtype", "shape", "values", NULL},
                                         .json = columns,
                                         .pipe = columns,
                                         .terminal = columns,
                                         .streamed = "values",
                                         .print_streamed = print_values};
    table_open(table, &layout, false);
}

void print_fetches(struct table *table, const struct session *session, int64_t step) {
    for (size_t i = 0; i < session->spellings.list.count; i++) {
        union {
            struct shape shape;
            int64_t room[1 + MAX_RANK];
        } of;
        printed = plan_fetched(session->plan, i);
        of.shape.rank = printed->rank;
        memcpy(of.room + 1, printed->dims, (size_t)printed->rank * sizeof *printed->dims);
        const struct value row[] = {count_value(step),
                                    text_value(session->spellings.list.items[i]),
                                    text_value(printed->dtype->name),
                                    {VALUE_SHAPE, .shape = &of.shape},
                                    {VALUE_NULL}};
        table_row(table, NULL, row, false);
    }
}

/* Those that begin with an underscore are the planner's own. */
void list_ops(void) {
    static const struct layout layout = {.own = {"op", "family", NULL},
                                         .json = "op,family",
                                         .pipe = "op,family",
                                         .terminal = "op,family"};
    struct table table;
    table_open(&table, &layout, false);
    for (const struct op_family *const *family = op_families; *family; family++) {
        for (const struct op *op = (*family)->ops; op->name; op++) {
            if (*op->name != '_')
                table_row(&table, NULL,
                          (struct value[]){text_value(op->name), text_value((*family)->title)},
                          false);
        }
    }
    table_close(&table);
}
