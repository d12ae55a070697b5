#include "engine/variable.h"

static void release_variable(struct object *object) {
    drop(((struct live_variable *)object)->value);
    drop(((struct live_variable *)object)->blank);
}

const struct object_type variable_type = {"tensorflow::Var", release_variable};

struct ndarray *variable_value(const struct live_variable *variable, struct error *error) {
    if (variable && !variable->value)
        error_set(error, FAULT_MISSING, "the variable '%s' is not initialized", variable->name);
    return variable ? variable->value : NULL;
}

struct ndarray *call_read_variable(struct op_call *call, size_t input) {
    return variable_value(call_unwrap(call, call->inputs[input], &variable_type), call->error);
}

static bool replace_value(struct live_variable *variable, struct ndarray *value) {
    if (!hold(value))
        return false;
    drop(variable->value);
    variable->value = value;
    return true;
}

struct ndarray *call_update_variable(struct op_call *call, size_t input) {
    struct ndarray *value = call_read_variable(call, input);
    if (!value)
        return NULL;
    referent_of(call->inputs[input])->writes++;
    if (call->inputs[input]->is_reference && dtype_is_numeric(value->dtype))
        return value;
    value = call_writable(call, value);
    return replace_value(referent_of(call->inputs[input]), value) ? value : NULL;
}

/* A reference is changed in place though others see it, so it shares its data with no input. */
bool call_assign_variable(struct op_call *call, size_t input, struct ndarray *value) {
    struct live_variable *variable = call_unwrap(call, call->inputs[input], &variable_type);
    if (!variable || !value ||
        !REQUIRE(call, !ndarray_is(value, DT_RESOURCE), "a variable cannot hold a resource"))
        return false;
    struct ndarray *old = variable->value, *declared = old ? old : variable->blank;
    if (declared && declared->dtype != value->dtype)
        return REFUSE(call, "the variable '%s' is %s, not %s", variable->name,
                      declared->dtype->name, value->dtype->name);
    variable->writes++;
    if (!call->inputs[input]->is_reference)
        return replace_value(variable, value);
    if (!old || !same_shape(old, value) || !dtype_is_numeric(old->dtype))
        return replace_value(variable, call_writable(call, value));
    memmove(old->data, value->data, ndarray_bytes(old));
    return true;
}
