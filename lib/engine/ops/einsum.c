/* Einsum: each operand is arranged as a stack of matrices, and the product is arranged back. */
#include <limits.h>

#include "engine/ops/matmul.h"
#include "engine/strided.h"

/* A label is a character, or for an axis under an ellipsis a number from the ellipsis's end. */
enum { FIRST_UNNAMED = UCHAR_MAX + 1, LABELS = FIRST_UNNAMED + MAX_RANK };

enum term_name { LEFT, RIGHT, RESULT, TERMS };

enum role { STACKED, KEPT, CONTRACTED, SUMMED };

struct term {
    int rank;
    int labels[LABELS];
};

struct equation {
    struct term terms[TERMS];
    struct term all;         /* the operands' labels, each once */
    uint8_t users[LABELS];   /* a bit for each term */
    int64_t extents[LABELS]; /* of those in `all` */
    int unnamed;             /* the axes under the widest ellipsis */
};

static void append(struct term *term, int label) {
    term->labels[term->rank++] = label;
}

/* The result's rank is not given: it follows from the operands. */
static bool parse_term(struct op_call *call, struct equation *equation, enum term_name name,
                       const char *text, const char *end) {
    const char *dot = memchr(text, '.', (size_t)(end - text));
    if (dot && (strncmp(dot, "...", 3) != 0 || memchr(dot + 3, '.', (size_t)(end - dot - 3))))
        return REFUSE(call, "a term of the equation has dots that are not one ellipsis");
    const int64_t named = end - text - (dot ? 3 : 0);
    const int64_t unnamed = name == RESULT ? equation->unnamed : call->inputs[name]->rank - named;
    if (unnamed < 0 || (unnamed && !dot) || named + unnamed > MAX_RANK)
        return REFUSE(call, "the term '%.*s' does not fit the number of axes",
                      (int)MIN(end - text, 100), text);
    equation->unnamed = MAX(equation->unnamed, (int)unnamed);
    for (const char *at = text; at < end; at++) {
        for (int back = (int)unnamed; at == dot && back--;)
            append(&equation->terms[name], FIRST_UNNAMED + back);
        if (*at != '.')
            append(&equation->terms[name], (unsigned char)*at);
    }
    return true;
}

static bool note_label(struct op_call *call, struct equation *equation, enum term_name name,
                       int axis) {
    const int label = equation->terms[name].labels[axis];
    const bool is_new = !equation->users[label];
    equation->users[label] |= (uint8_t)(1 << name);
    if (name == RESULT)
        return REQUIRE(call, !is_new, "the label '%c' is in no operand", label);
    const int64_t extent = call->inputs[name]->dims[axis];
    int64_t *known = &equation->extents[label];
    if (is_new)
        append(&equation->all, label);
    if (is_new || (label >= FIRST_UNNAMED && *known == 1))
        *known = extent;
    return label >= FIRST_UNNAMED ||
           REQUIRE(call, *known == extent, "the label '%c' is both %" PRId64 " and %" PRId64, label,
                   *known, extent);
}

static bool parse_equation(struct op_call *call, struct equation *equation) {
    const char *text = attr_text(call, "equation", ""), *arrow = strstr(text, "->");
    if (!arrow)
        return REFUSE(call, "the equation '%.100s' has no '->'", text);
    const char *comma = memchr(text, ',', (size_t)(arrow - text));
    bool ok = REQUIRE(call, call->input_count == (comma ? 2 : 1),
                      "the equation '%.100s' is not for %zu operands", text, call->input_count) &&
              parse_term(call, equation, LEFT, text, comma ? comma : arrow) &&
              (!comma || parse_term(call, equation, RIGHT, comma + 1, arrow)) &&
              parse_term(call, equation, RESULT, arrow + 2, arrow + strlen(arrow));
    for (enum term_name name = LEFT; name < TERMS; name++) {
        for (int axis = 0; ok && axis < equation->terms[name].rank; axis++)
            ok = note_label(call, equation, name, axis);
    }
    return ok;
}

static enum role role_of(const struct equation *equation, int label) {
    const unsigned users = equation->users[label], both = 1 << LEFT | 1 << RIGHT;
    if (users >> RESULT)
        return (users & both) == both || label >= FIRST_UNNAMED ? STACKED : KEPT;
    return users == both ? CONTRACTED : SUMMED;
}

/* Appends the operand's labels of that role. Every operand has all the stacked ones. */
static void select_labels(const struct equation *equation, enum term_name name, enum role role,
                          struct term *selected) {
    for (int i = 0; i < equation->all.rank; i++) {
        const int label = equation->all.labels[i];
        if (role_of(equation, label) == role &&
            (role == STACKED || equation->users[label] >> name & 1))
            append(selected, label);
    }
}

/* How the labels in `order` walk an array of those in `own`. A repeated one walks a diagonal. */
static void find_steps(const struct ndarray *array, const struct term *own,
                       const struct term *order, int64_t *dims, struct strides *steps) {
    struct strides dense;
    strides_of(&dense, array->rank, array->dims);
    steps->first = 0;
    for (int i = 0; i < order->rank; i++) {
        dims[i] = 1;
        steps->steps[i] = 0;
        for (int axis = 0; axis < own->rank; axis++) {
            if (own->labels[axis] != order->labels[i])
                continue;
            dims[i] = array->dims[axis];
            steps->steps[i] += dense.steps[axis];
        }
    }
}

static struct ndarray *rearrange(struct op_call *call, struct ndarray *array,
                                 const struct term *own, const struct term *order) {
    struct strides from, dense;
    int64_t dims[MAX_RANK];
    bool is_in_order = true;
    if (!array || !REQUIRE(call, order->rank <= MAX_RANK - 2, "the equation has too many labels"))
        return NULL;
    find_steps(array, own, order, dims, &from);
    strides_of(&dense, order->rank, dims);
    for (int i = 0; i < order->rank; i++)
        is_in_order &= dims[i] == 1 || from.steps[i] == dense.steps[i];
    return is_in_order ? call_view(call, array, 0, order->rank, dims)
                       : call_pick(call, array, &from, order->rank, dims);
}

/* Sums over the axes from `first` on, as a product with ones. */
static struct ndarray *sum_last_axes(struct op_call *call, struct ndarray *array, int first) {
    const int64_t rows = ndarray_span(array, 0, first);
    const int64_t length = rows ? ndarray_span(array, first, array->rank) : 0;
    if (length == 1)
        return array;
    struct ndarray *ones =
        call_broadcast(call, call_from_integer(call, array->dtype, 1), 2, (int64_t[]){length, 1});
    struct ndarray *matrix = call_reshape(call, array, 2, (int64_t[]){rows, length});
    return matmul_stacks(call, (struct factor){matrix, false}, (struct factor){ones, false});
}

/* It is transposed if that keeps its innermost axis in place, which often spares a copy. */
static struct factor make_factor(struct op_call *call, const struct equation *equation,
                                 enum term_name name) {
    const struct term *own = &equation->terms[name];
    const bool ends_kept = own->rank && role_of(equation, own->labels[own->rank - 1]) == KEPT;
    const enum role roles[] = {STACKED, ends_kept ? CONTRACTED : KEPT,
                               ends_kept ? KEPT : CONTRACTED, SUMMED};
    struct term order = {0};
    int ends[4];
    for (int i = 0; i < 4; i++) {
        select_labels(equation, name, roles[i], &order);
        ends[i] = order.rank;
    }
    struct ndarray *array = call->inputs[name];
    array = rearrange(call, call_cast(call, array, matmul_dtype(array->dtype)), own, &order);
    if (!array)
        return (struct factor){0};
    struct extents shape;
    extents_copy(&shape, array);
    shape.dims[ends[0]] = ndarray_span(array, ends[0], ends[1]);
    shape.dims[ends[0] + 1] = ndarray_span(array, ends[1], ends[2]);
    array = call_reshape(call, sum_last_axes(call, array, ends[2]), ends[0] + 2, shape.dims);
    return (struct factor){array, ends_kept == (name == LEFT)};
}

static bool find_shape(struct op_call *call, const struct equation *equation,
                       const struct term *term, struct extents *shape) {
    if (term->rank > MAX_RANK)
        return REFUSE(call, "the equation has too many labels");
    shape->rank = term->rank;
    for (int axis = 0; axis < term->rank; axis++)
        shape->dims[axis] = equation->extents[term->labels[axis]];
    return true;
}

/* A label that the result repeats is a diagonal among zeros. */
static struct ndarray *arrange_result(struct op_call *call, const struct equation *equation,
                                      struct ndarray *product) {
    const struct term *wanted = &equation->terms[RESULT];
    struct term own = {0};
    struct extents shape;
    struct strides from, to;
    select_labels(equation, LEFT, STACKED, &own);
    select_labels(equation, LEFT, KEPT, &own);
    select_labels(equation, RIGHT, KEPT, &own);
    if (!product || !find_shape(call, equation, &own, &shape))
        return NULL;
    product = call_reshape(call, product, shape.rank, shape.dims);
    if (own.rank == wanted->rank)
        return rearrange(call, product, &own, wanted);
    struct ndarray *result = product && find_shape(call, equation, wanted, &shape)
                                 ? call_zeros(call, product->dtype, shape.rank, shape.dims)
                                 : NULL;
    if (!result)
        return NULL;
    find_steps(result, wanted, &own, shape.dims, &to);
    strides_of(&from, product->rank, product->dims);
    copy_strided(result->data, &to, product->data, &from, product->rank, product->dims,
                 product->dtype->width);
    return result;
}

bool matmul_einsum(struct op_call *call) {
    struct equation equation = {0};
    if (!parse_equation(call, &equation))
        return false;
    const struct factor left = make_factor(call, &equation, LEFT);
    struct ndarray *product = left.array && call->input_count > 1
                                  ? matmul_stacks(call, left, make_factor(call, &equation, RIGHT))
                                  : left.array;
    return call_return_as(call, 0, arrange_result(call, &equation, product),
                          call->inputs[0]->dtype);
}
