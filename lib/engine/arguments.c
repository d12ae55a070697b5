/* What steers a kernel: its small inputs, and its node's attributes. */
#include "base/text.h"
#include "engine/call.h"
#include "graph/message.h"

bool call_check_dtype(struct op_call *call, const struct ndarray *array, unsigned types,
                      const char *what) {
    if (!array)
        return false;
    const struct dtype *dtype = array->dtype;
    const bool is_plain = dtype_is_computable(dtype) || !dtype_is_numeric(dtype);
    return REQUIRE(call, types == TYPES_ANY || (is_plain && types >> dtype->class & 1),
                   "%s cannot be %s", what, dtype->name);
}

bool call_check_rank(struct op_call *call, const struct ndarray *array, int rank,
                     const char *what) {
    return array && REQUIRE(call, array->rank == rank, "%s must have %d axes, not the shape %s",
                            what, rank, SHAPE_TEXT(array));
}

bool call_check_same_dtype(struct op_call *call, const struct ndarray *a, const struct ndarray *b) {
    return a && b &&
           REQUIRE(call, a->dtype == b->dtype, "the dtypes %s and %s differ", a->dtype->name,
                   b->dtype->name);
}

bool call_check_same_shape(struct op_call *call, const struct ndarray *a, const struct ndarray *b) {
    return a && b &&
           REQUIRE(call, same_shape(a, b), "the shapes %s and %s differ", SHAPE_TEXT(a),
                   SHAPE_TEXT(b));
}

const int64_t *call_integers(struct op_call *call, struct ndarray *array, const char *what) {
    array = call_check_dtype(call, array, TYPES_INTEGER, what)
                ? call_cast(call, array, DTYPE(INT64))
                : NULL;
    return array ? array->data : NULL;
}

static bool take_one(struct op_call *call, const struct ndarray *array, unsigned types,
                     const char *what, const struct dtype *dtype, void *value) {
    if (!call_check_dtype(call, array, types, what) ||
        !REQUIRE(call, array->size == 1, "%s must be one value, not the shape %s", what,
                 SHAPE_TEXT(array)))
        return false;
    if (dtype_is_numeric(dtype))
        convert_elements(dtype, value, array->dtype, array->data, 1);
    else
        memcpy(value, array->data, dtype->width);
    return true;
}

bool call_integer(struct op_call *call, struct ndarray *array, const char *what, int64_t *value) {
    return take_one(call, array, TYPES_INTEGER, what, DTYPE(INT64), value);
}

bool call_real(struct op_call *call, struct ndarray *array, const char *what, double *value) {
    return take_one(call, array, TYPES_REAL, what, DTYPE(FLOAT64), value);
}

bool call_bool(struct op_call *call, struct ndarray *array, const char *what, bool *value) {
    return take_one(call, array, TYPES_BOOL, what, DTYPE(BOOL), value);
}

bool call_string(struct op_call *call, struct ndarray *array, const char *what,
                 struct cell *value) {
    return take_one(call, array, TYPES_STRING, what, DTYPE(STRING), value);
}

bool call_extents(struct op_call *call, struct ndarray *array, const char *what,
                  struct extents *extents) {
    if (!call_check_dtype(call, array, TYPES_INTEGER, what) ||
        !REQUIRE(call, array->rank <= 1 && array->size <= MAX_RANK,
                 "%s must be a vector of at most %d, not the shape %s", what, MAX_RANK,
                 SHAPE_TEXT(array)))
        return false;
    extents->rank = (int)array->size;
    convert_elements(DTYPE(INT64), extents->dims, array->dtype, array->data, array->size);
    return true;
}

bool call_axis(struct op_call *call, int64_t given, int rank, int *axis) {
    if (given < -rank || given >= rank)
        return REFUSE(call, "there is no axis %" PRId64 " among %d", given, rank);
    *axis = (int)(given < 0 ? given + rank : given);
    return true;
}

bool call_axis_in(struct op_call *call, struct ndarray *array, int rank, int *axis) {
    int64_t given;
    return call_integer(call, array, "the axis", &given) && call_axis(call, given, rank, axis);
}

static void note_bad_attr(struct op_call *call, const char *key, const char *fault) {
    call->has_bad_attr = true;
    error_set(call->error, FAULT_FATAL, "its attribute '%s' %s", key, fault);
}

static const Pb__AttrValue *find_attr(struct op_call *call, const char *key,
                                      Pb__AttrValue__KindCase kind) {
    const Pb__AttrValue *value = node_def_attr(call->definition, key);
    if (value && value->kind_case == kind)
        return value;
    if (value && value->kind_case != PB__ATTR_VALUE__KIND__NOT_SET)
        note_bad_attr(call, key, "is of the wrong kind");
    return NULL;
}

int64_t attr_int(struct op_call *call, const char *key, int64_t fallback) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_I);
    return value ? value->i : fallback;
}

float attr_float(struct op_call *call, const char *key, float fallback) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_F);
    return value ? value->f : fallback;
}

bool attr_bool(struct op_call *call, const char *key, bool fallback) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_B);
    return value ? value->b : fallback;
}

const char *attr_text(struct op_call *call, const char *key, const char *fallback) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_S);
    struct cell copy = {0};
    if (!value)
        return fallback;
    call->lost_attr |= !call_new_string(call, value->s.data, value->s.len, &copy);
    call->has_bad_attr |= call->lost_attr;
    return cell_bytes(copy);
}

int attr_choice(struct op_call *call, const char *key, const char *const *choices) {
    const char *given = attr_text(call, key, choices[0]);
    for (int i = 0; choices[i]; i++) {
        if (text_is(given, choices[i]))
            return i;
    }
    call->has_bad_attr = true;
    error_set(call->error, FAULT_FATAL, "its attribute '%s' cannot be '%.100s'", key, given);
    return 0;
}

const struct dtype *attr_dtype(struct op_call *call, const char *key, enum dtype_number fallback) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_TYPE);
    const struct dtype *dtype = dtype_from_number(value ? (uint64_t)value->type : fallback);
    if (!dtype)
        note_bad_attr(call, key, "must be a dtype");
    return dtype;
}

const Pb__AttrList *attr_list(struct op_call *call, const char *key) {
    static const Pb__AttrList empty = PB__ATTR_LIST__INIT;
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_LIST);
    return value && value->list ? value->list : &empty;
}

bool extents_from_proto(const Pb__Shape *shape, struct extents *extents, struct error *error) {
    extents->rank = UNKNOWN;
    if (!shape || shape->unknown_rank)
        return true;
    if (shape->n_dim > MAX_RANK)
        return FAIL(error, FAULT_FATAL, "a shape has more than %d axes", MAX_RANK);
    extents->rank = (int)shape->n_dim;
    for (int axis = 0; axis < extents->rank; axis++)
        extents->dims[axis] = MAX(shape->dim[axis]->size, UNKNOWN);
    return true;
}

bool attr_shape(struct op_call *call, const char *key, struct extents *extents) {
    const Pb__AttrValue *value = find_attr(call, key, PB__ATTR_VALUE__KIND_SHAPE);
    return extents_from_proto(value ? value->shape : NULL, extents, call->error);
}

bool extents_allow(const struct extents *extents, const struct ndarray *array) {
    for (int axis = 0; extents->rank == array->rank && axis < array->rank; axis++) {
        if (extents->dims[axis] != UNKNOWN && extents->dims[axis] != array->dims[axis])
            return false;
    }
    return extents->rank == UNKNOWN || extents->rank == array->rank;
}
