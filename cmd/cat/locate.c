/* --locate: a row for each element that is NaN, infinite or in a range. */
#include <math.h>

#include "cat/piece.h"
#include "cli/elements.h"
#include "cli/report.h"

static struct {
    enum { LOCATE_NAN, LOCATE_INF, LOCATE_RANGE } kind;
    double low, high;
    struct table table;
    struct shape *coordinates;
    /* Of the piece in hand. */
    const struct piece *piece;
    const uint8_t *element;
    bool found;
} state;

static void print_element_column(FILE *out, enum style style) {
    const struct element_printer printer = {.out = out,
                                            .json = style == STYLE_JSON,
                                            .kernels = state.piece->kernels,
                                            .values = state.piece->values};
    struct error unused; /* a number is at hand, so nothing can fail */
    print_element(&printer, state.element, &unused);
}

static bool parse_bound(const char *start, const char *end, double *bound) {
    char *stop;
    if (start == end)
        return true;
    *bound = strtod(start, &stop);
    return stop == end && !isnan(*bound);
}

static void parse_sought(const char *text) {
    const char *colon = strchr(text, ':');
    state.low = -HUGE_VAL;
    state.high = HUGE_VAL;
    if (strcasecmp(text, "nan") == 0)
        state.kind = LOCATE_NAN;
    else if (strcasecmp(text, "inf") == 0)
        state.kind = LOCATE_INF;
    else if (colon && parse_bound(text, colon, &state.low) &&
             parse_bound(colon + 1, text + strlen(text), &state.high))
        state.kind = LOCATE_RANGE;
    else
        die("--locate: '%s' is not nan, inf or a range like -1:1 or 1e4:", text);
    if (state.low > state.high)
        die("--locate: the range '%s' ends before it starts", text);
}

static unsigned open_locate(const char *argument, bool has_several_dumps) {
    static const struct layout layout = {
        .is_of_records = true,
        .own = {"coordinates", "value", NULL},
        .json = RECORD_KEYS ",coordinates,value",
        .pipe = RECORD_COLUMNS ",coordinates,value",
        .terminal = "ref,step,shape,coordinates,value",
        .streamed = "value",
        .print_streamed = print_element_column,
    };
    parse_sought(argument);
    state.coordinates = malloc(sizeof(struct shape) + MAX_RANK * sizeof(int64_t));
    if (!state.coordinates)
        die("out of memory");
    table_open(&state.table, &layout, has_several_dumps);
    return state.table.needs;
}

/* A float32 is in the range if the number that is printed for it is. */
static bool is_sought(double number, bool is_float32) {
    if (state.kind != LOCATE_RANGE)
        return state.kind == LOCATE_NAN ? isnan(number) : isinf(number);
    if (is_float32 && isnormal(number) &&
        (number == (float)state.low || number == (float)state.high))
        return true;
    return number >= state.low && number <= state.high;
}

/* Coordinates are in the whole tensor, also when only a slice is searched. */
static void print_location(int64_t index, const uint8_t *element) {
    struct record record = *state.piece->record;
    record.shape = state.piece->whole_shape;
    record.rank = (int16_t)record.shape->rank;
    record.tensor.size = state.piece->values->tensor.size;
    state.coordinates->rank = record.rank;
    for (int axis = record.rank - 1; axis >= 0; index /= record.shape->dims[axis--])
        state.coordinates->dims[axis] = index % record.shape->dims[axis];
    state.element = element;
    state.found = true;
    table_row(&state.table, &record,
              (struct value[]){{VALUE_SHAPE, .shape = state.coordinates}, {VALUE_NULL}}, false);
}

static bool search(void *context, struct elements elements, int64_t index, struct error *error) {
    (void)context, (void)error;
    const struct dtype *dtype = state.piece->record->tensor.dtype;
    const bool is_float32 = dtype_fits_float32(dtype);
    if (state.kind != LOCATE_RANGE && dtype->special_bits &&
        !state.piece->kernels->any_special(dtype, elements.bytes, elements.count * dtype->width))
        return true;
    double numbers[2 * BLOCK_ELEMENTS];
    elements_widen(state.piece->kernels, dtype, elements, numbers);
    for (size_t i = 0; i < elements.count; i++) {
        if (dtype->class == CLASS_COMPLEX
                ? is_sought(numbers[2 * i], false) || is_sought(numbers[2 * i + 1], false)
                : is_sought(numbers[i], is_float32))
            print_location(index + (int64_t)i, elements.bytes + i * dtype->width);
    }
    return true;
}

static enum outcome show_locations(const struct piece *piece, struct error *error) {
    const struct dtype *dtype = piece->record->tensor.dtype;
    if (state.kind != LOCATE_RANGE && !dtype_is_floating(dtype))
        return OUTCOME_EMPTY;
    if (state.kind == LOCATE_RANGE && (!dtype_is_numeric(dtype) || dtype->class == CLASS_COMPLEX))
        return OUTCOME_WRONG_TYPE;
    state.piece = piece;
    state.found = false;
    if (!view_visit(piece->view, piece->values, search, NULL, error))
        return OUTCOME_FAILED;
    return state.found ? OUTCOME_SHOWN : OUTCOME_EMPTY;
}

static void close_locate(void) {
    table_close(&state.table);
    free(state.coordinates);
}

const struct mode locate_mode = {"locate", open_locate, show_locations, close_locate, false};
