/* TensorArrays: the lists of TensorFlow 1, which are resources. A "flow" only orders their ops. */
#include "base/text.h"
#include "engine/ops/binary.h"
#include "engine/ops/pieces.h"
#include "engine/ops/transient.h"
#include "engine/ops/variant.h"

struct tensor_array {
    struct object object;
    const struct dtype *dtype;
    struct ndarray *shape; /* see element_shape_store */
    struct shelf elements; /* one that was cleared has a shape but no data */
    int64_t length;
    int64_t split_length; /* of its last split, or 0 */
    bool grows, clears, has_one_shape, is_closed;
    struct tensor_array *gradients; /* its first; each holds the next */
    /* Only a gradient has these. An element's shape is the prefix and then its original's. */
    struct tensor_array *next;
    struct cell source;
    struct shelf originals;
    struct ndarray *prefix;
};

static void release_array(struct object *object) {
    struct tensor_array *array = (struct tensor_array *)object;
    drop(array->shape);
    drop(array->elements.root);
    drop(array->gradients);
    drop(array->next);
    drop(array->source.object);
    drop(array->originals.root);
    drop(array->prefix);
}

static const struct object_type tensor_array_type = {"tensorflow::TensorArray", release_array};

static bool is_gradient(const struct tensor_array *array) {
    return array->source.object != NULL;
}

static struct tensor_array *open_array(struct op_call *call) {
    struct tensor_array *array = call_unwrap(call, call->inputs[0], &tensor_array_type);
    const struct dtype *dtype = array ? attr_dtype(call, "dtype", array->dtype->number) : NULL;
    return dtype && REQUIRE(call, !array->is_closed, "the TensorArray is closed") &&
                   REQUIRE(call, dtype == array->dtype, "the elements are %s, not %s",
                           array->dtype->name, dtype->name)
               ? array
               : NULL;
}

static bool pass_flow(struct op_call *call) {
    return call_return(call, 0, call->inputs[call->input_count - 1]);
}

static bool create(struct op_call *call) {
    struct tensor_array *array = call_object(call, &tensor_array_type, sizeof *array);
    struct extents shape;
    if (!array || !(array->dtype = attr_dtype(call, "dtype", 0)))
        return false;
    array->grows = attr_bool(call, "dynamic_size", false);
    array->clears = attr_bool(call, "clear_after_read", true);
    array->has_one_shape = attr_bool(call, "identical_element_shapes", false);
    return call_integer(call, call->inputs[0], "the size", &array->length) &&
           REQUIRE(call, array->length >= 0 && array->length <= INT32_MAX,
                   "the size cannot be %" PRId64, array->length) &&
           attr_shape(call, "element_shape", &shape) &&
           element_shape_store(call, &shape, &array->shape) &&
           call_return(call, 0, call_wrap(call, DT_RESOURCE, array)) &&
           call_return(call, 1, call_zeros(call, DTYPE(FLOAT32), 0, NULL));
}

static bool prefixed(struct op_call *call, const struct tensor_array *gradient, int rank,
                     const int64_t *dims, struct extents *shape) {
    element_shape_load(gradient->prefix, shape);
    const int start = MAX(shape->rank, 0);
    if (start + rank > MAX_RANK)
        return REFUSE(call, "a tensor cannot have %d axes", start + rank);
    for (int axis = 0; axis < rank; axis++)
        shape->dims[start + axis] = dims[axis];
    shape->rank = rank == UNKNOWN ? UNKNOWN : start + rank;
    return true;
}

/* What is known of an element that has not been written. */
static bool expected_shape(struct op_call *call, const struct tensor_array *array, int64_t index,
                           struct extents *shape) {
    const struct ndarray *original = shelf_get(&array->originals, index);
    if (original)
        return prefixed(call, array, original->rank, original->dims, shape);
    element_shape_load(array->shape, shape);
    return true;
}

static bool take_prefix(struct op_call *call, struct tensor_array *gradient) {
    struct extents prefix;
    if (!call_extents(call, call->inputs[2], "the shape to prepend", &prefix))
        return false;
    for (int axis = 0; axis < prefix.rank; axis++) {
        if (prefix.dims[axis] < 0)
            return REFUSE(call, "the shape to prepend cannot be %s", SHAPE_TEXT(&prefix));
    }
    return element_shape_store(call, &prefix, &gradient->prefix);
}

static struct tensor_array *add_gradient(struct op_call *call, struct tensor_array *array,
                                         const char *source) {
    struct tensor_array *gradient = call_object(call, &tensor_array_type, sizeof *gradient);
    struct extents original, shape;
    element_shape_load(array->shape, &original);
    if (!gradient || (call->input_count > 2 && !take_prefix(call, gradient)) ||
        !prefixed(call, gradient, original.rank, original.dims, &shape) ||
        !element_shape_store(call, &shape, &gradient->shape) ||
        !string_new(&call->runtime->heap, source, strlen(source), &gradient->source, call->error))
        return NULL;
    gradient->dtype = array->dtype;
    gradient->length = array->length;
    gradient->split_length = array->split_length;
    gradient->clears = true;
    gradient->originals = shelf_copy(&array->elements);
    gradient->next = array->gradients;
    array->gradients = hold(gradient);
    array->grows = false;
    return gradient;
}

static bool give_gradient(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    if (!array)
        return false;
    const char *source = attr_text(call, "source", "");
    struct tensor_array *gradient = array->gradients;
    while (gradient && !text_is(cell_bytes(gradient->source), source))
        gradient = gradient->next;
    gradient = gradient ? gradient : add_gradient(call, array, source);
    return call_return(call, 0, call_wrap(call, DT_RESOURCE, gradient)) &&
           call_return(call, 1, call->inputs[1]);
}

static bool check_index(struct op_call *call, int64_t index, int64_t length) {
    return REQUIRE(call, index >= 0 && index < length,
                   "there is no element %" PRId64 " among %" PRId64, index, length);
}

static struct ndarray *accumulate(struct op_call *call, const struct tensor_array *array,
                                  int64_t index, struct ndarray *old, struct ndarray *element) {
    if (!REQUIRE(call, old->data, "element %" PRId64 " has already been read", index) ||
        !REQUIRE(call, is_gradient(array), "element %" PRId64 " has already been written", index) ||
        !call_check_same_shape(call, old, element))
        return NULL;
    return call_add(call, old, element);
}

static bool write_element(struct op_call *call, struct tensor_array *array, int64_t index,
                          struct ndarray *element) {
    struct extents shape;
    if (!check_index(call, index, array->grows ? INT32_MAX : array->length) ||
        !element_check(call, element, array->dtype, NULL) ||
        !REQUIRE(call, !ndarray_is(element, DT_RESOURCE) && !variant_has_resource(element),
                 "a TensorArray cannot hold a resource") ||
        !expected_shape(call, array, index, &shape))
        return false;
    const bool learns_shape = array->has_one_shape && !element_shape_is_known(&shape);
    if (!element_shape_merge(call, &shape, element->rank, element->dims) ||
        (learns_shape && !element_shape_store(call, &shape, &array->shape)))
        return false;
    struct ndarray *old = shelf_get(&array->elements, index);
    if (old && !(element = accumulate(call, array, index, old, element)))
        return false;
    array->length = MAX(array->length, index + 1);
    return shelf_put(call, &array->elements, index, element);
}

/* The result outlasts the clearing. */
static struct ndarray *read_element(struct op_call *call, struct tensor_array *array,
                                    int64_t index) {
    struct extents shape;
    if (!check_index(call, index, is_gradient(array) ? INT32_MAX : array->length))
        return NULL;
    struct ndarray *element = shelf_get(&array->elements, index);
    if (!element)
        return expected_shape(call, array, index, &shape)
                   ? element_zeros(call, array->dtype, &shape)
                   : NULL;
    if (!REQUIRE(call, element->data, "element %" PRId64 " was cleared when it was first read",
                 index))
        return NULL;
    if (!array->clears)
        return element;
    struct ndarray *view = call_reshape(call, element, element->rank, element->dims);
    struct ndarray *outline = ndarray_without_data(&call->runtime->heap, element->dtype,
                                                   element->rank, element->dims, call->error);
    const bool ok = view && outline && shelf_put(call, &array->elements, index, outline);
    drop(outline);
    return ok ? view : NULL;
}

static bool write_one(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    int64_t index;
    return array && call_integer(call, call->inputs[1], "the index", &index) &&
           write_element(call, array, index, call->inputs[2]) && pass_flow(call);
}

static bool read_one(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    int64_t index;
    return array && call_integer(call, call->inputs[1], "the index", &index) &&
           call_return(call, 0, read_element(call, array, index));
}

/* Without `indices`, these two go in order. */
static bool write_many(struct op_call *call, struct tensor_array *array, const int64_t *indices,
                       struct pieces pieces) {
    for (int64_t i = 0; i < pieces.count; i++) {
        if (!write_element(call, array, indices ? indices[i] : i, pieces.items[i]))
            return false;
    }
    return pass_flow(call);
}

static bool read_many(struct op_call *call, struct tensor_array *array, const int64_t *indices,
                      int64_t count, struct pieces *pieces) {
    bool ok = pieces_reserve(call, count, pieces);
    for (int64_t i = 0; ok && i < count; i++)
        ok = (pieces->items[i] = read_element(call, array, indices ? indices[i] : i)) != NULL;
    return ok;
}

static const int64_t *read_indices(struct op_call *call) {
    return call_check_rank(call, call->inputs[1], 1, "the indices")
               ? call_integers(call, call->inputs[1], "the indices")
               : NULL;
}

static bool scatter(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    const int64_t *indices = array ? read_indices(call) : NULL;
    struct pieces pieces;
    return indices && pieces_unstack(call, call->inputs[2], &pieces) &&
           REQUIRE(call, call->inputs[1]->size == pieces.count, "it needs an index for each row") &&
           write_many(call, array, indices, pieces);
}

static bool gather(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    const int64_t *indices = array ? read_indices(call) : NULL;
    struct extents shape, given;
    struct pieces pieces;
    if (!indices || !attr_shape(call, "element_shape", &given))
        return false;
    element_shape_load(array->shape, &shape);
    return element_shape_merge(call, &shape, given.rank, given.dims) &&
           element_shape_store(call, &shape, &array->shape) &&
           read_many(call, array, indices, call->inputs[1]->size, &pieces) &&
           call_return(call, 0, pieces_stack(call, pieces, array->dtype, &shape));
}

static bool split(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    struct pieces pieces;
    if (!array || !pieces_split(call, call->inputs[1], call->inputs[2], &pieces))
        return false;
    array->split_length = pieces.count;
    return REQUIRE(call, pieces.count >= array->length,
                   "it needs a length for each of %" PRId64 " elements", array->length) &&
           write_many(call, array, NULL, pieces);
}

static bool concat(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    struct extents row;
    struct pieces pieces;
    if (!array || !attr_shape(call, "element_shape_except0", &row))
        return false;
    const int64_t count =
        is_gradient(array) && array->split_length ? array->split_length : array->length;
    struct ndarray *lengths = read_many(call, array, NULL, count, &pieces)
                                  ? call_zeros(call, DTYPE(INT64), 1, &count)
                                  : NULL;
    return lengths && pieces_return_joined(call, pieces, array->dtype, &row, lengths);
}

static bool give_size(struct op_call *call) {
    const struct tensor_array *array = open_array(call);
    return array && call_return(call, 0, call_from_integer(call, DTYPE(INT32), array->length));
}

static bool close_array(struct op_call *call) {
    struct tensor_array *array = open_array(call);
    if (!array)
        return false;
    drop(array->elements.root);
    array->elements = (struct shelf){0};
    array->is_closed = true;
    return true;
}

const struct op_family tensor_array_ops = {
    "TensorArrays, stacks and locks",
    (const struct op[]){
        {"ConsumeMutexLock", transient_unlock, .inputs = 1, .has_effect = true},
        {"DestroyTemporaryVariable", transient_give_value, .inputs = 1, .outputs = 1,
         .references = INPUT(0)},
        {"MutexLock", transient_lock, .inputs = 1, .outputs = 1, .has_effect = true},
        {"MutexV2", transient_mutex, .outputs = 1},
        {"Stack", transient_stack, .outputs = 1},
        {"StackClose", transient_close, .inputs = 1, .has_effect = true},
        {"StackCloseV2", transient_close, .inputs = 1, .has_effect = true},
        {"StackPop", transient_pop, .inputs = 1, .outputs = 1, .has_effect = true},
        {"StackPopV2", transient_pop, .inputs = 1, .outputs = 1, .has_effect = true},
        {"StackPush", transient_push, .inputs = 2, .outputs = 1, .has_effect = true},
        {"StackPushV2", transient_push, .inputs = 2, .outputs = 1, .has_effect = true},
        {"StackV2", transient_stack, .inputs = 1, .outputs = 1},
        {"TemporaryVariable", transient_variable, .outputs = 1},
        {"TensorArrayCloseV3", close_array, .inputs = 1, .has_effect = true},
        {"TensorArrayConcatV3", concat, .inputs = 2, .outputs = 2},
        {"TensorArrayGatherV3", gather, .inputs = 3, .outputs = 1},
        {"TensorArrayGradV3", give_gradient, .inputs = 2, .outputs = 2},
        {"TensorArrayGradWithShape", give_gradient, .inputs = 3, .outputs = 2},
        {"TensorArrayReadV3", read_one, .inputs = 3, .outputs = 1},
        {"TensorArrayScatterV3", scatter, .inputs = 4, .outputs = 1, .has_effect = true},
        {"TensorArraySizeV3", give_size, .inputs = 2, .outputs = 1},
        {"TensorArraySplitV3", split, .inputs = 4, .outputs = 1, .has_effect = true},
        {"TensorArrayV3", create, .inputs = 1, .outputs = 2},
        {"TensorArrayWriteV3", write_one, .inputs = 4, .outputs = 1, .has_effect = true},
        {0},
    },
};
