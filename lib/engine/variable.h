/* Variables. A reference and a resource are both a handle, so one kernel serves ops of each kind.
 */
#pragma once

#include "engine/call.h"

struct live_variable {
    struct object object;
    struct ndarray *value; /* NULL until it is assigned */
    struct ndarray *blank; /* what observers are shown until then; may be NULL */
    const char *name;
    uint64_t writes; /* by ops */
};

extern const struct object_type variable_type;

/* The variable that a reference stands for. */
static inline struct live_variable *referent_of(const struct ndarray *reference) {
    return (struct live_variable *)((struct cell *)reference->data)->object;
}

/* The array, or for a reference what observers are shown of its variable. Either may be NULL. */
static inline struct ndarray *shown_value(struct ndarray *array) {
    if (!array || !array->is_reference)
        return array;
    return referent_of(array)->value ? referent_of(array)->value : referent_of(array)->blank;
}

/* The variable of a reference or a handle; NULL for any other array. */
static inline struct live_variable *variable_behind(const struct ndarray *array) {
    const bool has_object = array && ndarray_is(array, DT_RESOURCE) && array->size == 1 &&
                            array->data && referent_of(array);
    return has_object && referent_of(array)->object.type == &variable_type ? referent_of(array)
                                                                           : NULL;
}

/* Fails if it was never assigned. */
struct ndarray *variable_value(const struct live_variable *variable, struct error *error);

/* In these, the input is a handle, and must be among the `references` of the op's row. */
struct ndarray *call_read_variable(struct op_call *call, size_t input);

/*
 * The value, to be changed in place. What was read from a resource stays as it was; what was read
 * from a reference changes too, as in TensorFlow.
 */
struct ndarray *call_update_variable(struct op_call *call, size_t input);

bool call_assign_variable(struct op_call *call, size_t input, struct ndarray *value);

/* Ends an update: the op for references gives its first input back, and the other nothing. */
static inline bool call_return_variable(struct op_call *call) {
    return !call->output_count || call_return(call, 0, call->inputs[0]);
}
