/* Making, reading and assigning variables. */
#include "engine/variable.h"

enum kind { RESOURCE, REFERENCE };

/* It tells the dtype, and for observers a shape that has elements. */
static bool declare(struct op_call *call, struct live_variable *variable) {
    const struct dtype *dtype = attr_dtype(call, "dtype", 0);
    struct extents shape;
    if (!dtype || !attr_shape(call, "shape", &shape))
        return false;
    shape.rank = MAX(shape.rank, 0);
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = MAX(shape.dims[axis], 0);
    const char *shared = attr_text(call, "shared_name", "");
    const bool is_anonymous = !*call->state;
    variable->name = is_anonymous ? "(anonymous)"
                                  : arena_string(&call->runtime->arena,
                                                 *shared ? shared : call->name, call->error);
    if (!variable->name || call->has_bad_attr)
        return false;
    variable->blank =
        ndarray_without_data(&call->runtime->heap, dtype, shape.rank, shape.dims, call->error);
    return variable->blank != NULL;
}

static bool give_handle(struct op_call *call) {
    struct live_variable *variable = call_shared(call, &variable_type, sizeof *variable);
    if (!variable || (!variable->blank && !declare(call, variable)) ||
        !call_return(call, 0, call_wrap(call, DT_RESOURCE, variable)))
        return false;
    call->outputs[0]->is_reference = call->op->form == REFERENCE;
    return true;
}

static bool read_variable(struct op_call *call) {
    struct ndarray *value = call_read_variable(call, 0);
    return value &&
           REQUIRE(call, value->dtype == attr_dtype(call, "dtype", 0), "the variable is %s",
                   value->dtype->name) &&
           call_return(call, 0, value);
}

/* TensorFlow lets a resource change its shape, unless it is told not to. */
static bool assign(struct op_call *call) {
    const struct live_variable *variable = call_unwrap(call, call->inputs[0], &variable_type);
    if (!variable)
        return false;
    if (variable->value && attr_bool(call, "validate_shape", call->op->form == REFERENCE) &&
        !call_check_same_shape(call, variable->value, call->inputs[1]))
        return false;
    return call_assign_variable(call, 0, call->inputs[1]) && call_return_variable(call);
}

static bool is_initialized(struct op_call *call) {
    const struct live_variable *variable = call_unwrap(call, call->inputs[0], &variable_type);
    return variable &&
           call_return(call, 0, call_from_integer(call, DTYPE(BOOL), variable->value != NULL));
}

static bool give_shape(struct op_call *call) {
    const struct ndarray *value = call_read_variable(call, 0);
    return value && call_return(call, 0,
                                call_from_integers(call, attr_dtype(call, "out_type", DT_INT32),
                                                   value->dims, value->rank));
}

static bool count_up(struct op_call *call) {
    struct ndarray *value = call_read_variable(call, 0);
    const int64_t limit = attr_int(call, "limit", 0);
    int64_t count;
    return call_integer(call, value, "the counter", &count) &&
           REQUIRE(call, count < limit, "it has reached its limit of %" PRId64, limit) &&
           call_return(call, 0, call_duplicate(call, value)) &&
           call_assign_variable(call, 0, call_from_integer(call, value->dtype, count + 1));
}

/* A resource of another type lasts until nothing holds it. */
static bool destroy(struct op_call *call) {
    struct live_variable *variable = call_unwrap(call, call->inputs[0], &variable_type);
    if (variable) {
        drop(variable->value);
        variable->value = NULL;
    }
    return true;
}

static bool leave_alone(struct op_call *call) {
    return call_unwrap(call, call->inputs[0], &variable_type) != NULL;
}

#define ON_VARIABLE .references = INPUT(0)

const struct op_family variable_ops = {
    "Variables",
    (const struct op[]){
        {"Assign", assign, .inputs = 2, .outputs = 1, .form = REFERENCE, ON_VARIABLE,
         .has_effect = true},
        {"AssignVariableOp", assign, .inputs = 2, ON_VARIABLE, .has_effect = true},
        {"CountUpTo", count_up, .inputs = 1, .outputs = 1, ON_VARIABLE, .has_effect = true},
        {"DestroyResourceOp", destroy, .inputs = 1, ON_VARIABLE, .has_effect = true},
        {"DisableCopyOnRead", leave_alone, .inputs = 1, ON_VARIABLE},
        {"IsVariableInitialized", is_initialized, .inputs = 1, .outputs = 1, ON_VARIABLE},
        {"ReadVariableOp", read_variable, .inputs = 1, .outputs = 1, ON_VARIABLE},
        {"ResourceCountUpTo", count_up, .inputs = 1, .outputs = 1, ON_VARIABLE, .has_effect = true},
        {"VarHandleOp", give_handle, .outputs = 1},
        {"VarIsInitializedOp", is_initialized, .inputs = 1, .outputs = 1, ON_VARIABLE},
        {"Variable", give_handle, .outputs = 1, .form = REFERENCE},
        {"VariableShape", give_shape, .inputs = 1, .outputs = 1, ON_VARIABLE},
        {"VariableV2", give_handle, .outputs = 1, .form = REFERENCE},
        {0},
    },
};
