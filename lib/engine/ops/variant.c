#include "engine/ops/variant.h"

#include "engine/ops/binary.h"
#include "engine/ops/pieces.h"
#include "engine/ops/ragged.h"

enum { DEEPEST_NESTING = 32 };

static void release_list(struct object *object) {
    drop(((struct tensor_list *)object)->shape);
    drop(((struct tensor_list *)object)->elements.root);
}

const struct object_type tensor_list_type = {"tensorflow::TensorList", release_list},
                         optional_type = {"tensorflow::data::Optional", release_list};

static struct object *object_in(const struct ndarray *array, int64_t cell) {
    return ((const struct cell *)array->data)[cell].object;
}

static bool is_list(const struct object *object) {
    return object->type == &tensor_list_type || object->type == &optional_type;
}

bool variant_has_resource(const struct ndarray *array) {
    for (int64_t i = 0; ndarray_is(array, DT_VARIANT) && i < array->size; i++) {
        const struct object *object = object_in(array, i);
        if (object && is_list(object) && ((const struct tensor_list *)object)->had_resource)
            return true;
    }
    return false;
}

static struct tensor_list *copy_list(struct op_call *call, const struct tensor_list *list) {
    struct tensor_list *copy = call_object(call, list->object.type, sizeof *copy);
    if (copy)
        *copy = (struct tensor_list){
            copy->object, list->dtype, hold(list->shape), shelf_copy(&list->elements),
            list->length, list->limit, list->had_resource};
    return copy;
}

struct tensor_list *tensor_list_writable(struct op_call *call, const struct ndarray *array,
                                         int64_t cell) {
    struct tensor_list *list = (struct tensor_list *)object_in(array, cell);
    return ndarray_is_sole(array) && list->object.holders == 1 ? list : copy_list(call, list);
}

bool tensor_list_put(struct op_call *call, struct tensor_list *list, int64_t index,
                     struct ndarray *element) {
    if (!list || !element ||
        !REQUIRE(call, index >= 0 && index < INT32_MAX, "a list can have no element %" PRId64,
                 index))
        return false;
    list->had_resource |= ndarray_is(element, DT_RESOURCE) || variant_has_resource(element);
    list->length = MAX(list->length, index + 1);
    return shelf_put(call, &list->elements, index, element);
}

static bool check_depth(struct op_call *call, int depth) {
    return REQUIRE(call, depth < DEEPEST_NESTING, "lists are nested more than %d deep",
                   DEEPEST_NESTING);
}

static struct ndarray *add_variants(struct op_call *call, struct ndarray *a, struct ndarray *b,
                                    int depth);

/* Inner lists are held meanwhile, to keep them unchanged: their one holder may be shared. */
static struct ndarray *add_elements(struct op_call *call, struct ndarray *a, struct ndarray *b,
                                    int depth) {
    if (!element_check(call, b, a->dtype, NULL) || !call_check_same_shape(call, a, b))
        return NULL;
    if (!ndarray_is(a, DT_VARIANT))
        return call_add(call, a, b);
    struct ndarray *sum = add_variants(call, hold(a), hold(b), depth + 1);
    drop(a);
    drop(b);
    return sum;
}

static bool add_list(struct op_call *call, struct tensor_list *sum, const struct tensor_list *other,
                     int depth) {
    struct extents shape, others;
    element_shape_load(sum->shape, &shape);
    element_shape_load(other->shape, &others);
    if (!REQUIRE(call, sum->dtype == other->dtype, "the lists' dtypes differ") ||
        !REQUIRE(call, sum->length == other->length,
                 "the lengths %" PRId64 " and %" PRId64 " differ", sum->length, other->length) ||
        !element_shape_merge(call, &shape, others.rank, others.dims) ||
        !element_shape_store(call, &shape, &sum->shape))
        return false;
    struct ndarray *term;
    for (int64_t i = 0; (term = shelf_next(&other->elements, &i)); i++) {
        struct ndarray *old = shelf_get(&sum->elements, i);
        if (!tensor_list_put(call, sum, i, old ? add_elements(call, old, term, depth) : term))
            return false;
    }
    return true;
}

/* The emptier list is added to the fuller, so the time goes by the former. */
static void *add_cells(struct op_call *call, const struct ndarray *a, const struct ndarray *b,
                       int64_t cell, int depth) {
    const struct object *x = object_in(a, cell), *y = object_in(b, cell);
    if (x->type == &ragged_type && y->type == &ragged_type)
        return ragged_sum(call, x, y);
    if (!REQUIRE(call, is_list(x) && x->type == y->type, "a %s and a %s cannot be added",
                 x->type->name, y->type->name))
        return NULL;
    const struct tensor_list *first = (const void *)x, *second = (const void *)y;
    const bool swaps = first->elements.filled < second->elements.filled;
    struct tensor_list *sum = tensor_list_writable(call, swaps ? b : a, cell);
    return sum && add_list(call, sum, swaps ? first : second, depth) ? sum : NULL;
}

static struct ndarray *add_variants(struct op_call *call, struct ndarray *a, struct ndarray *b,
                                    int depth) {
    struct ndarray *sums = check_depth(call, depth) ? call_duplicate(call, a) : NULL;
    for (int64_t i = 0; sums && i < sums->size; i++) {
        struct cell *sum = (struct cell *)sums->data + i;
        if (!sum->object)
            sum->object = object_in(b, i);
        else if (object_in(b, i) && !(sum->object = add_cells(call, a, b, i, depth)))
            return NULL;
    }
    /* A sum that only borrowed a list would let the next addition change it. */
    if (sums)
        ndarray_seal(sums);
    return sums;
}

struct ndarray *variant_add(struct op_call *call, struct ndarray *a, struct ndarray *b) {
    return call_check_dtype(call, a, TYPES_VARIANT, "a term") &&
                   call_check_dtype(call, b, TYPES_VARIANT, "a term") &&
                   call_check_same_shape(call, a, b)
               ? add_variants(call, a, b, 0)
               : NULL;
}

static struct ndarray *zeros_like(struct op_call *call, const struct ndarray *array, int depth);

static void *zero_cell(struct op_call *call, const struct object *object, int depth) {
    if (object->type == &ragged_type)
        return ragged_zeros_like(call, object);
    if (!REQUIRE(call, is_list(object), "a %s has no zero", object->type->name))
        return NULL;
    const struct tensor_list *list = (const void *)object;
    struct tensor_list *copy = copy_list(call, list);
    struct ndarray *element, *zeros = NULL;
    for (int64_t i = 0; copy && (element = shelf_next(&list->elements, &i)); i++) {
        if (!zeros || zeros->dtype != element->dtype || !same_shape(zeros, element) ||
            ndarray_is(element, DT_VARIANT))
            zeros = zeros_like(call, element, depth + 1);
        if (!tensor_list_put(call, copy, i, zeros))
            return NULL;
    }
    return copy;
}

static struct ndarray *zeros_like(struct op_call *call, const struct ndarray *array, int depth) {
    struct ndarray *zeros = !ndarray_is(array, DT_VARIANT) || check_depth(call, depth)
                                ? call_zeros(call, array->dtype, array->rank, array->dims)
                                : NULL;
    for (int64_t i = 0; zeros && ndarray_is(array, DT_VARIANT) && i < array->size; i++) {
        struct cell *zero = (struct cell *)zeros->data + i;
        const struct object *object = object_in(array, i);
        if (object && !(zero->object = zero_cell(call, object, depth)))
            return NULL;
    }
    return zeros;
}

struct ndarray *variant_zeros_like(struct op_call *call, struct ndarray *array) {
    return array ? zeros_like(call, array, 0) : NULL;
}
