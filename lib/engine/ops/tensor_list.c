/* TensorLists and optionals. An element that was never set reads as zeros. */
#include "engine/ops/pieces.h"
#include "engine/ops/variant.h"

static const struct tensor_list *read_list(struct op_call *call, const struct ndarray *array) {
    const struct tensor_list *list = call_unwrap(call, array, &tensor_list_type);
    const struct dtype *dtype =
        list ? attr_dtype(call, "element_dtype", list->dtype->number) : NULL;
    return dtype && call_check_rank(call, array, 0, "the list") &&
                   REQUIRE(call, dtype == list->dtype, "the elements are %s, not %s",
                           list->dtype->name, dtype->name)
               ? list
               : NULL;
}

/* Input 0, to be changed, and already returned as output 0. */
static struct tensor_list *change_list(struct op_call *call) {
    struct ndarray *array = call->inputs[0];
    const struct tensor_list *given = read_list(call, array);
    struct tensor_list *list = given ? tensor_list_writable(call, array, 0) : NULL;
    return list && call_return(call, 0, list == given ? array : call_wrap(call, DT_VARIANT, list))
               ? list
               : NULL;
}

/* The scalar -1 stands for an unknown rank. */
static bool read_shape(struct op_call *call, struct ndarray *array, struct extents *shape) {
    if (!call_extents(call, array, "the elements' shape", shape))
        return false;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < UNKNOWN || (!array->rank && shape->dims[axis] != UNKNOWN))
            return REFUSE(call, "the elements' shape cannot be %" PRId64, shape->dims[axis]);
    }
    shape->rank = array->rank ? shape->rank : UNKNOWN;
    return true;
}

/* What the list and an input tell between them. */
static bool known_shape(struct op_call *call, const struct tensor_list *list, size_t input,
                        struct extents *shape) {
    struct extents given;
    element_shape_load(list->shape, shape);
    return read_shape(call, call->inputs[input], &given) &&
           element_shape_merge(call, shape, given.rank, given.dims);
}

/* It is already returned. */
static struct tensor_list *new_list(struct op_call *call, size_t shape_input) {
    struct tensor_list *list = call_object(call, &tensor_list_type, sizeof *list);
    struct extents shape;
    if (!list || !(list->dtype = attr_dtype(call, "element_dtype", 0)))
        return NULL;
    list->limit = -1;
    return read_shape(call, call->inputs[shape_input], &shape) &&
                   element_shape_store(call, &shape, &list->shape) &&
                   call_return(call, 0, call_wrap(call, DT_VARIANT, list))
               ? list
               : NULL;
}

static bool put(struct op_call *call, struct tensor_list *list, int64_t index,
                struct ndarray *element) {
    return element_check(call, element, list->dtype, list->shape) &&
           tensor_list_put(call, list, index, element);
}

static bool push(struct op_call *call, struct tensor_list *list, struct ndarray *element) {
    return list &&
           REQUIRE(call, list->limit < 0 || list->length < list->limit,
                   "the list is full, with %" PRId64 " elements", list->length) &&
           put(call, list, list->length, element);
}

static bool set_length(struct op_call *call, struct tensor_list *list, int64_t length) {
    if (length < 0 || length > INT32_MAX)
        return REFUSE(call, "a list cannot have %" PRId64 " elements", length);
    for (int64_t i = length; list->length > i && shelf_next(&list->elements, &i); i++) {
        if (!shelf_put(call, &list->elements, i, NULL))
            return false;
    }
    list->length = length;
    return true;
}

static bool check_index(struct op_call *call, const struct tensor_list *list, int64_t index) {
    return REQUIRE(call, index >= 0 && index < list->length,
                   "there is no element %" PRId64 " among %" PRId64, index, list->length);
}

static struct ndarray *element_at(struct op_call *call, const struct tensor_list *list,
                                  int64_t index, size_t shape_input) {
    if (!check_index(call, list, index))
        return NULL;
    struct ndarray *element = shelf_get(&list->elements, index);
    struct extents shape;
    if (element || !known_shape(call, list, shape_input, &shape))
        return element;
    const struct ndarray *other =
        element_shape_is_known(&shape) ? NULL : shelf_next(&list->elements, &(int64_t){0});
    return !other || element_shape_merge(call, &shape, other->rank, other->dims)
               ? element_zeros(call, list->dtype, &shape)
               : NULL;
}

static bool make_empty(struct op_call *call) {
    struct tensor_list *list = new_list(call, 0);
    return list && call_integer(call, call->inputs[1], "the greatest length", &list->limit);
}

static bool resize_to_input(struct op_call *call, struct tensor_list *list) {
    int64_t length;
    return list && call_integer(call, call->inputs[1], "the length", &length) &&
           set_length(call, list, length);
}

static bool reserve(struct op_call *call) {
    return resize_to_input(call, new_list(call, 0));
}

static bool resize(struct op_call *call) {
    return resize_to_input(call, change_list(call));
}

static bool give_length(struct op_call *call) {
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    return list && call_return(call, 0, call_from_integer(call, DTYPE(INT32), list->length));
}

static bool give_shape(struct op_call *call) {
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    const struct dtype *dtype = attr_dtype(call, "shape_type", 0);
    return list && call_return(call, 0,
                               list->shape ? call_cast(call, list->shape, dtype)
                                           : call_from_integer(call, dtype, UNKNOWN));
}

static bool get_item(struct op_call *call) {
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    int64_t index;
    return list && call_integer(call, call->inputs[1], "the index", &index) &&
           call_return(call, 0, element_at(call, list, index, 2));
}

static bool set_item(struct op_call *call) {
    struct tensor_list *list = change_list(call);
    int64_t index;
    return list && call_integer(call, call->inputs[1], "the index", &index) &&
           (attr_bool(call, "resize_if_index_out_of_bounds", false) ||
            check_index(call, list, index)) &&
           put(call, list, index, call->inputs[2]);
}

static bool push_back(struct op_call *call) {
    return push(call, change_list(call), call->inputs[1]);
}

static bool pop_back(struct op_call *call) {
    struct tensor_list *list = change_list(call);
    return list && REQUIRE(call, list->length, "the list is empty") &&
           call_return(call, 1, element_at(call, list, list->length - 1, 1)) &&
           set_length(call, list, list->length - 1);
}

/* Without `indices`, it takes them in order. */
static bool pick(struct op_call *call, const struct tensor_list *list, const int64_t *indices,
                 int64_t count, struct pieces *pieces) {
    if (!pieces_reserve(call, count, pieces))
        return false;
    for (int64_t i = 0; i < count; i++) {
        if (indices && !check_index(call, list, indices[i]))
            return false;
        pieces->items[i] = shelf_get(&list->elements, indices ? indices[i] : i);
    }
    return true;
}

static bool return_stacked(struct op_call *call, const struct tensor_list *list,
                           const int64_t *indices, int64_t count) {
    struct extents shape;
    struct pieces pieces;
    return known_shape(call, list, call->input_count - 1, &shape) &&
           pick(call, list, indices, count, &pieces) &&
           call_return(call, 0, pieces_stack(call, pieces, list->dtype, &shape));
}

static bool stack(struct op_call *call) {
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    const int64_t wanted = attr_int(call, "num_elements", -1);
    return list &&
           REQUIRE(call, wanted == -1 || wanted == list->length,
                   "the list has %" PRId64 " elements, not %" PRId64, list->length, wanted) &&
           return_stacked(call, list, NULL, list->length);
}

static bool gather(struct op_call *call) {
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    const int64_t *indices = list ? call_integers(call, call->inputs[1], "the indices") : NULL;
    return indices && return_stacked(call, list, indices, call->inputs[1]->size);
}

static bool put_all(struct op_call *call, struct tensor_list *list, struct pieces pieces,
                    const int64_t *indices) {
    for (int64_t i = 0; i < pieces.count; i++) {
        if (!put(call, list, indices ? indices[i] : i, pieces.items[i]))
            return false;
    }
    return true;
}

static bool from_tensor(struct op_call *call) {
    struct tensor_list *list = new_list(call, 1);
    struct pieces pieces;
    return list && pieces_unstack(call, call->inputs[0], &pieces) &&
           put_all(call, list, pieces, NULL);
}

static bool split(struct op_call *call) {
    struct tensor_list *list = new_list(call, 1);
    struct pieces pieces;
    return list && pieces_split(call, call->inputs[0], call->inputs[2], &pieces) &&
           put_all(call, list, pieces, NULL);
}

/* The indices are the input after the tensor. */
static bool scatter_input(struct op_call *call, struct tensor_list *list, size_t input) {
    struct ndarray *places = call->inputs[input + 1];
    const int64_t *indices = list ? call_integers(call, places, "the indices") : NULL;
    struct pieces pieces;
    return indices && pieces_unstack(call, call->inputs[input], &pieces) &&
           REQUIRE(call, places->size == pieces.count, "it needs an index for each row") &&
           put_all(call, list, pieces, indices);
}

static bool scatter(struct op_call *call) {
    struct tensor_list *list = new_list(call, 2);
    int64_t length = -1;
    if (!scatter_input(call, list, 0) ||
        (call->input_count > 3 && !call_integer(call, call->inputs[3], "the length", &length)))
        return false;
    return length == -1 ||
           (REQUIRE(call, list->length <= length, "there is no element %" PRId64 " among %" PRId64,
                    list->length - 1, length) &&
            set_length(call, list, length));
}

static bool scatter_into(struct op_call *call) {
    return scatter_input(call, change_list(call), 1);
}

/* The length that all the elements have, as far as they are set; or UNKNOWN. */
static int64_t common_length(struct pieces pieces) {
    int64_t length = UNKNOWN;
    for (int64_t i = 0; i < pieces.count; i++) {
        const struct ndarray *piece = pieces.items[i];
        if (!piece || !piece->rank)
            continue;
        if (length != UNKNOWN && length != piece->dims[0])
            return UNKNOWN;
        length = piece->dims[0];
    }
    return length;
}

/* The first form has an attribute for the shape. The second has inputs for it and for lengths. */
static bool concat(struct op_call *call) {
    const bool has_inputs = call->input_count > 1;
    const struct tensor_list *list = read_list(call, call->inputs[0]);
    struct extents given, kept, row = {.rank = UNKNOWN};
    struct pieces pieces;
    if (!list || !(has_inputs ? read_shape(call, call->inputs[1], &given)
                              : attr_shape(call, "element_shape", &given)))
        return false;
    element_shape_load(list->shape, &kept);
    if (!element_shape_merge_row(call, &row, given.rank, given.dims) ||
        !element_shape_merge_row(call, &row, kept.rank, kept.dims) ||
        !pick(call, list, NULL, list->length, &pieces))
        return false;
    const int64_t *told = has_inputs ? call_integers(call, call->inputs[2], "the lengths") : NULL;
    struct ndarray *lengths = call_array(call, DTYPE(INT64), 1, &pieces.count);
    if (!lengths || (has_inputs && !told))
        return false;
    int64_t usual = kept.rank > 0 ? kept.dims[0] : UNKNOWN;
    if (usual == UNKNOWN && !element_shape_is_known(&row))
        usual = common_length(pieces);
    for (int64_t i = 0; i < pieces.count; i++)
        ((int64_t *)lengths->data)[i] =
            usual == UNKNOWN && told && i < call->inputs[2]->size ? told[i] : usual;
    return pieces_return_joined(call, pieces, list->dtype, &row, lengths);
}

static const struct tensor_list *list_in_batch(struct op_call *call, struct ndarray *batch,
                                               int64_t cell) {
    return read_list(call, call_view(call, batch, cell, 0, NULL));
}

/* One of input 0, to be changed, and already in its place in output 0. */
static struct tensor_list *change_in_batch(struct op_call *call, int64_t cell) {
    struct tensor_list *list = list_in_batch(call, call->inputs[0], cell)
                                   ? tensor_list_writable(call, call->inputs[0], cell)
                                   : NULL;
    ((struct cell *)call->outputs[0]->data)[cell].object = (struct object *)list;
    return list;
}

static bool push_back_batch(struct op_call *call) {
    const struct ndarray *batch = call->inputs[0];
    struct pieces pieces;
    bool ok = call_check_rank(call, batch, 1, "the lists") &&
              pieces_unstack(call, call->inputs[1], &pieces) &&
              REQUIRE(call, pieces.count == batch->size, "it needs a row for each list") &&
              call_output(call, 0, batch->dtype, batch->rank, batch->dims);
    for (int64_t i = 0; ok && i < batch->size; i++)
        ok = push(call, change_in_batch(call, i), pieces.items[i]);
    return ok;
}

static bool append(struct op_call *call, struct tensor_list *list, const struct tensor_list *tail) {
    if (!list || !tail)
        return false;
    const int64_t start = list->length;
    struct ndarray *element;
    bool ok = set_length(call, list, start + tail->length);
    for (int64_t i = 0; ok && (element = shelf_next(&tail->elements, &i)); i++)
        ok = put(call, list, start + i, element);
    return ok;
}

static bool concat_lists(struct op_call *call) {
    const struct ndarray *batch = call->inputs[0];
    bool ok = call_check_same_shape(call, batch, call->inputs[1]) &&
              call_output(call, 0, batch->dtype, batch->rank, batch->dims);
    for (int64_t i = 0; ok && i < batch->size; i++)
        ok = append(call, change_in_batch(call, i), list_in_batch(call, call->inputs[1], i));
    return ok;
}

static bool make_optional(struct op_call *call) {
    struct tensor_list *optional = call_object(call, &optional_type, sizeof *optional);
    for (size_t i = 0; i < call->input_count; i++) {
        if (!tensor_list_put(call, optional, (int64_t)i, call->inputs[i]))
            return false;
    }
    return call_return(call, 0, call_wrap(call, DT_VARIANT, optional));
}

static bool has_value(struct op_call *call) {
    const struct tensor_list *optional = call_unwrap(call, call->inputs[0], &optional_type);
    return optional && call_return(call, 0, call_from_integer(call, DTYPE(BOOL), optional->length));
}

static bool get_value(struct op_call *call) {
    const struct tensor_list *optional = call_unwrap(call, call->inputs[0], &optional_type);
    const Pb__AttrList *types = attr_list(call, "output_types");
    bool ok = optional && REQUIRE(call, optional->length, "the optional has no value") &&
              REQUIRE(call, (size_t)optional->length == types->n_type,
                      "the optional has %" PRId64 " components", optional->length);
    for (size_t i = 0; ok && i < types->n_type; i++) {
        struct ndarray *component = shelf_get(&optional->elements, (int64_t)i);
        ok = REQUIRE(call, component->dtype == dtype_from_number((uint64_t)types->type[i]),
                     "component %zu is %s", i, component->dtype->name) &&
             call_return(call, i, component);
    }
    return ok;
}

/* It stands for what only the other branch of an If makes. */
static bool fake_param(struct op_call *call) {
    struct extents shape;
    if (!attr_shape(call, "shape", &shape))
        return false;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = MAX(shape.dims[axis], 0);
    return call_return(
        call, 0, call_zeros(call, attr_dtype(call, "dtype", 0), MAX(shape.rank, 0), shape.dims));
}

const struct op_family tensor_list_ops = {
    "TensorLists and optionals",
    (const struct op[]){
        {"EmptyTensorList", make_empty, .inputs = 2, .outputs = 1},
        {"FakeParam", fake_param, .outputs = 1},
        {"OptionalFromValue", make_optional, .inputs = 1, .outputs = 1, .is_variadic = true},
        {"OptionalGetValue", get_value, .inputs = 1, .outputs = 1, .output_attr = "output_types"},
        {"OptionalHasValue", has_value, .inputs = 1, .outputs = 1},
        {"OptionalNone", make_optional, .outputs = 1},
        {"TensorListConcat", concat, .inputs = 1, .outputs = 2},
        {"TensorListConcatLists", concat_lists, .inputs = 2, .outputs = 1, .alike = ALL_INPUTS,
         .types = TYPES_VARIANT},
        {"TensorListConcatV2", concat, .inputs = 3, .outputs = 2},
        {"TensorListElementShape", give_shape, .inputs = 1, .outputs = 1},
        {"TensorListFromTensor", from_tensor, .inputs = 2, .outputs = 1},
        {"TensorListGather", gather, .inputs = 3, .outputs = 1},
        {"TensorListGetItem", get_item, .inputs = 3, .outputs = 1},
        {"TensorListLength", give_length, .inputs = 1, .outputs = 1},
        {"TensorListPopBack", pop_back, .inputs = 2, .outputs = 2},
        {"TensorListPushBack", push_back, .inputs = 2, .outputs = 1},
        {"TensorListPushBackBatch", push_back_batch, .inputs = 2, .outputs = 1, .alike = INPUT(0),
         .types = TYPES_VARIANT},
        {"TensorListReserve", reserve, .inputs = 2, .outputs = 1},
        {"TensorListResize", resize, .inputs = 2, .outputs = 1},
        {"TensorListScatter", scatter, .inputs = 3, .outputs = 1},
        {"TensorListScatterIntoExistingList", scatter_into, .inputs = 3, .outputs = 1},
        {"TensorListScatterV2", scatter, .inputs = 4, .outputs = 1},
        {"TensorListSetItem", set_item, .inputs = 3, .outputs = 1},
        {"TensorListSplit", split, .inputs = 3, .outputs = 1},
        {"TensorListStack", stack, .inputs = 2, .outputs = 1},
        {0},
    },
};
