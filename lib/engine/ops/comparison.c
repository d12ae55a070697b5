/* Comparisons, logic, and choosing elements by a condition. */
#include <complex.h>
#include <math.h>

#include "engine/ops/elementwise.h"

enum form { AND, CLOSE, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT, NOT_EQUAL, OR };

#define WHETHER(condition) EACH_OF(2, uint8_t, condition)

#define ORDER_CASES(a, b)                    \
    case EQUAL: WHETHER(x == y);             \
    case GREATER: WHETHER((a) > (b));        \
    case GREATER_EQUAL: WHETHER((a) >= (b)); \
    case LESS: WHETHER((a) < (b));           \
    case LESS_EQUAL: WHETHER((a) <= (b));    \
    default: WHETHER(x != y);

VECTORIZED static void compare_floats(const struct stretch *stretch) {
    typedef float element;
    switch (stretch->form) {
    case CLOSE: WHETHER(fabsf(x - y) <= stretch->parameter); ORDER_CASES(x, y);
    }
}

static void compare_doubles(const struct stretch *stretch) {
    typedef double element;
    switch (stretch->form) {
    case CLOSE: WHETHER(fabs(x - y) <= stretch->parameter); ORDER_CASES(x, y);
    }
}

VECTORIZED static void compare_integers(const struct stretch *stretch) {
    typedef int64_t element;
    const int64_t to_signed_order = stretch->dtype->number == DT_UINT64 ? INT64_MIN : 0;
    switch (stretch->form) { ORDER_CASES(x ^ to_signed_order, y ^ to_signed_order); }
}

static void compare_complexes(const struct stretch *stretch) {
    typedef double complex element;
    switch (stretch->form) {
    case EQUAL: WHETHER(x == y);
    default: WHETHER(x != y);
    }
}

static void compare_strings(const struct stretch *stretch) {
    typedef struct cell element;
    switch (stretch->form) {
    case EQUAL: WHETHER(same_string(x, y));
    default: WHETHER(!same_string(x, y));
    }
}

static const struct element_loops comparisons = {compare_floats, compare_doubles, compare_integers,
                                                 compare_complexes, compare_strings};

VECTORIZED static void combine_bools(const struct stretch *stretch) {
    typedef uint8_t element;
    switch (stretch->form) {
    case AND: EACH_XY((x != 0) & (y != 0));
    case OR: EACH_XY((x | y) != 0);
    default: EACH_X(!x);
    }
}

static const struct element_loops logic = {.verbatim = combine_bools};

#define CHOOSE(type)                                                             \
    INDEPENDENT for (int64_t i = 0; i < count; i++) {                            \
        const type yes = ((const type *)yeses)[i], no = ((const type *)noes)[i]; \
        ((type *)results)[i] = conditions[i] ? yes : no;                         \
    }                                                                            \
    break

VECTORIZED static void choose_elements(const struct stretch *stretch) {
    const uint8_t *conditions = stretch->operands[0];
    const char *yeses = stretch->operands[1], *noes = stretch->operands[2];
    char *results = stretch->result;
    const int64_t count = stretch->count, width = stretch->dtype->width;
    switch (width) {
    case 1: CHOOSE(uint8_t);
    case 2: CHOOSE(uint16_t);
    case 4: CHOOSE(uint32_t);
    case 8: CHOOSE(uint64_t);
    default:
        for (int64_t i = 0; i < count; i++)
            memmove(results + i * width, (conditions[i] ? yeses : noes) + i * width, (size_t)width);
    }
}

static const struct element_loops choice = {.verbatim = choose_elements};

static bool can_broadcast(const struct ndarray *a, const struct ndarray *b) {
    for (int back = 1; back <= MIN(a->rank, b->rank); back++) {
        const int64_t first = a->dims[a->rank - back], second = b->dims[b->rank - back];
        if (first != second && first != 1 && second != 1)
            return false;
    }
    return true;
}

static bool test_equality(struct op_call *call) {
    if (can_broadcast(call->inputs[0], call->inputs[1]) ||
        attr_bool(call, "incompatible_shape_error", true))
        return elementwise_test(call);
    return call_return(call, 0, call_from_integer(call, DTYPE(BOOL), call->op->form == NOT_EQUAL));
}

static bool test_closeness(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    mapping.parameter = attr_float(call, "tolerance", 1e-5f);
    mapping.gives = DTYPE(BOOL);
    return call_check_same_shape(call, call->inputs[0], call->inputs[1]) &&
           call_return(call, 0, elementwise_map(call, &mapping));
}

static bool select_broadcasting(struct op_call *call) {
    return call_check_dtype(call, call->inputs[0], TYPES_BOOL, "the condition") &&
           elementwise_compute(call);
}

/* The condition is a scalar, a vector that chooses rows, or of the others' shape. */
static bool select_rows(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    struct ndarray *condition = call->inputs[0];
    const struct ndarray *yes = call->inputs[1];
    if (!call_check_dtype(call, condition, TYPES_BOOL, "the condition") ||
        !call_check_same_shape(call, yes, call->inputs[2]))
        return false;
    if (!condition->rank)
        return call_return(call, 0, call->inputs[*(uint8_t *)condition->data ? 1 : 2]);
    if (condition->rank == 1 && yes->rank > 1 && condition->size == yes->dims[0]) {
        int64_t dims[MAX_RANK];
        for (int axis = 0; axis < yes->rank; axis++)
            dims[axis] = axis ? 1 : condition->size;
        mapping.operands[0] = call_reshape(call, condition, yes->rank, dims);
    } else if (!call_check_same_shape(call, condition, yes)) {
        return false;
    }
    return mapping.operands[0] && call_return(call, 0, elementwise_map(call, &mapping));
}

#define ROW(count, kinds, test, loops)                                                      \
    .inputs = (count), .outputs = 1, .alike = ALL_INPUTS, .types = (kinds), .form = (test), \
    .aid = &(loops)
#define OF(kinds, test) ROW(2, kinds, test, comparisons)
#define SELECTION .inputs = 3, .outputs = 1, .alike = INPUT(1) | INPUT(2), .aid = &choice

enum { TYPES_EQUATABLE = TYPES_NUMBER | TYPES_BOOL | TYPES_STRING };

const struct op_family comparison_ops = {
    "Comparison, logic and selection",
    (const struct op[]){
        {"ApproximateEqual", test_closeness, OF(TYPES_FLOAT, CLOSE)},
        {"Equal", test_equality, OF(TYPES_EQUATABLE, EQUAL)},
        {"Greater", elementwise_test, OF(TYPES_REAL, GREATER)},
        {"GreaterEqual", elementwise_test, OF(TYPES_REAL, GREATER_EQUAL)},
        {"Less", elementwise_test, OF(TYPES_REAL, LESS)},
        {"LessEqual", elementwise_test, OF(TYPES_REAL, LESS_EQUAL)},
        {"LogicalAnd", elementwise_compute, ROW(2, TYPES_BOOL, AND, logic)},
        {"LogicalNot", elementwise_compute, ROW(1, TYPES_BOOL, NOT, logic)},
        {"LogicalOr", elementwise_compute, ROW(2, TYPES_BOOL, OR, logic)},
        {"NotEqual", test_equality, OF(TYPES_EQUATABLE, NOT_EQUAL)},
        {"Select", select_rows, SELECTION},
        {"SelectV2", select_broadcasting, SELECTION},
        {0},
    },
};
