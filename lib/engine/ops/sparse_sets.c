#include "engine/ops/sparse_sets.h"

#include "engine/ops/draft.h"
#include "engine/ops/sparse_tensor.h"

enum { IN_A = 1, IN_B = 2 };

struct member {
    int64_t set, number;
    struct chars text;
    const void *element;
    unsigned operands; /* that have it */
};

struct members {
    struct member *items;
    int64_t count;
    const struct ndarray *first; /* the first operand's values */
    struct extents shape;        /* of the sets */
};

static int compare_members(const void *first, const void *second) {
    const struct member *a = first, *b = second;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    const int order = memcmp(a->text.start, b->text.start, MIN(a->text.size, b->text.size));
    return order ? order : COMPARE(a->text.size, b->text.size);
}

/* Each value's place in a dense tensor of the operand's shape. */
static const int64_t *take_places(struct op_call *call, size_t input, struct sparse *operand) {
    int64_t size;
    if (!sparse_take(call, input, 1, operand) ||
        !count_elements(operand->shape.dims, operand->shape.rank, &size, call->error))
        return NULL;
    const int64_t *places = sparse_places(call, operand->indices, operand->shape.dims);
    return places && sparse_check_order(call, places, operand->indices.count) ? places : NULL;
}

static bool add_operand(struct op_call *call, size_t input, bool is_sparse, unsigned side,
                        struct members *members) {
    struct sparse operand = {.values = call->inputs[input]};
    extents_copy(&operand.shape, operand.values);
    const int64_t *places = is_sparse ? take_places(call, input, &operand) : NULL;
    if ((is_sparse && !places) ||
        !REQUIRE(call, operand.shape.rank >= 2, "sets need two axes or more"))
        return false;
    struct ndarray *values = operand.values;
    const int rank = --operand.shape.rank;
    if (side == IN_A) {
        members->shape = operand.shape;
        members->first = values;
    }
    const bool is_text = ndarray_is(values, DT_STRING);
    const int64_t *numbers = is_text ? NULL : call_integers(call, values, "the sets");
    if ((!is_text && !numbers) || !call_check_same_dtype(call, members->first, values) ||
        !REQUIRE(call,
                 rank == members->shape.rank &&
                     !index_compare(operand.shape.dims, members->shape.dims, rank),
                 "the sets have the shapes %s and %s", SHAPE_TEXT(&members->shape),
                 SHAPE_TEXT(&operand.shape)))
        return false;
    for (int64_t i = 0; i < values->size; i++)
        members->items[members->count++] = (struct member){
            (places ? places[i] : i) / operand.shape.dims[rank], numbers ? numbers[i] : 0,
            is_text ? chars_at(values, i) : (struct chars){"", 0}, ndarray_at(values, i), side};
    return true;
}

static bool make_room(struct op_call *call, int64_t count, struct members *members) {
    members->items = call_scratch(call, count, sizeof *members->items);
    members->count = 0;
    return members->items != NULL;
}

static void sort_and_merge(struct members *members) {
    struct member *items = members->items;
    int64_t count = 0;
    qsort(items, (size_t)members->count, sizeof *items, compare_members);
    for (int64_t i = 0; i < members->count; i++) {
        if (count && !compare_members(&items[count - 1], &items[i]))
            items[count - 1].operands |= items[i].operands;
        else
            items[count++] = items[i];
    }
    members->count = count;
}

static bool return_members(struct op_call *call, struct members *members) {
    struct extents *shape = &members->shape;
    const int last = shape->rank++;
    if (!call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){members->count, shape->rank}) ||
        !call_output(call, 1, members->first->dtype, 1, &members->count))
        return false;
    shape->dims[last] = 0;
    for (int64_t i = 0, column = 0; i < members->count; i++) {
        const struct member *member = &members->items[i];
        int64_t *index = ndarray_at(call->outputs[0], i * shape->rank), rest = member->set;
        index[last] = column = i && member[-1].set == member->set ? column + 1 : 0;
        shape->dims[last] = MAX(shape->dims[last], column + 1);
        for (int axis = last; axis--; rest /= shape->dims[axis])
            index[axis] = rest % shape->dims[axis];
        memcpy(ndarray_at(call->outputs[1], i), member->element, members->first->dtype->width);
    }
    return sparse_return_shape(call, 2, shape);
}

bool sparse_set_operation(struct op_call *call) {
    /* But for the first, an operation's place is the `operands` of the members that it keeps. */
    static const char *const operations[] = {"union", "a-b", "b-a", "intersection", NULL};
    const unsigned wanted = (unsigned)attr_choice(call, "set_operation", operations);
    const bool a_is_sparse = call->input_count == 6, b_is_sparse = call->input_count > 2;
    const size_t second = a_is_sparse ? 3 : 1;
    struct members members;
    if (!make_room(call, call->inputs[a_is_sparse]->size + call->inputs[second + b_is_sparse]->size,
                   &members) ||
        !add_operand(call, 0, a_is_sparse, IN_A, &members) ||
        !add_operand(call, second, b_is_sparse, IN_B, &members))
        return false;
    sort_and_merge(&members);
    int64_t count = 0;
    for (int64_t i = 0; i < members.count; i++) {
        if (!wanted || members.items[i].operands == wanted)
            members.items[count++] = members.items[i];
    }
    members.count = count;
    return return_members(call, &members);
}

bool sparse_set_size(struct op_call *call) {
    struct members members;
    if (!make_room(call, call->inputs[1]->size, &members) ||
        !add_operand(call, 0, true, IN_A, &members))
        return false;
    sort_and_merge(&members);
    struct ndarray *sizes = call_zeros(call, DTYPE(INT32), members.shape.rank, members.shape.dims);
    for (int64_t i = 0; sizes && i < members.count; i++)
        ((int32_t *)sizes->data)[members.items[i].set]++;
    return call_return(call, 0, sizes);
}
