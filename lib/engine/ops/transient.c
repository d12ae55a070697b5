#include "engine/ops/transient.h"

#include "engine/ops/variant.h"
#include "engine/variable.h"

struct stack {
    struct object object;
    struct shelf elements;
    int64_t limit;
    bool is_closed;
};

static void release_stack(struct object *object) {
    drop(((struct stack *)object)->elements.root);
}

static const struct object_type stack_type = {"tensorflow::Stack", release_stack};

bool transient_stack(struct op_call *call) {
    struct stack *stack = call_object(call, &stack_type, sizeof *stack);
    int64_t limit = -1;
    if (!stack || (call->input_count && !call_integer(call, call->inputs[0], "the size", &limit)))
        return false;
    stack->limit = limit < 0 ? INT32_MAX : MIN(limit, INT32_MAX);
    return call_return(call, 0, call_wrap(call, DT_RESOURCE, stack));
}

static struct stack *open_stack(struct op_call *call) {
    struct stack *stack = call_unwrap(call, call->inputs[0], &stack_type);
    return stack && REQUIRE(call, !stack->is_closed, "the stack is closed") ? stack : NULL;
}

/* The gradient of nested loops pushes the handles of TensorArrays, which can hold no others. */
static bool may_hold_stack(const struct ndarray *array) {
    for (int64_t i = 0; ndarray_is(array, DT_RESOURCE) && i < array->size; i++) {
        const struct object *object = ((const struct cell *)array->data)[i].object;
        if (object && object->type == &stack_type)
            return true;
    }
    return variant_has_resource(array);
}

bool transient_push(struct op_call *call) {
    struct stack *stack = open_stack(call);
    struct ndarray *element = call->inputs[1];
    return stack &&
           REQUIRE(call, stack->elements.filled < stack->limit,
                   "the stack is full, with %" PRId64 " elements", stack->limit) &&
           REQUIRE(call, !may_hold_stack(element),
                   "a stack cannot hold a stack, or a list of resources") &&
           shelf_put(call, &stack->elements, stack->elements.filled, element) &&
           call_return(call, 0, element);
}

bool transient_pop(struct op_call *call) {
    struct stack *stack = open_stack(call);
    if (!stack || !REQUIRE(call, stack->elements.filled, "the stack is empty"))
        return false;
    const int64_t top = stack->elements.filled - 1;
    struct ndarray *element = shelf_get(&stack->elements, top);
    /* The handle of an old stack or TensorArray is declared to be a string. */
    return REQUIRE(call,
                   element->dtype == attr_dtype(call, "elem_type", 0) ||
                       ndarray_is(element, DT_RESOURCE),
                   "the element is %s", element->dtype->name) &&
           call_return(call, 0, element) && shelf_put(call, &stack->elements, top, NULL);
}

bool transient_close(struct op_call *call) {
    struct stack *stack = call_unwrap(call, call->inputs[0], &stack_type);
    if (!stack)
        return false;
    drop(stack->elements.root);
    stack->elements = (struct shelf){0};
    stack->is_closed = true;
    return true;
}

bool transient_variable(struct op_call *call) {
    struct live_variable *variable = call_object(call, &variable_type, sizeof *variable);
    struct extents shape;
    if (!variable || !attr_shape(call, "shape", &shape))
        return false;
    variable->name = "(temporary)";
    variable->value = hold(call_zeros(call, attr_dtype(call, "dtype", 0), shape.rank, shape.dims));
    if (!variable->value || !call_return(call, 0, call_wrap(call, DT_RESOURCE, variable)))
        return false;
    call->outputs[0]->is_reference = true;
    return true;
}

bool transient_give_value(struct op_call *call) {
    return call_return(call, 0, call_read_variable(call, 0));
}

struct mutex {
    struct object object;
    bool is_locked;
};

struct lock {
    struct object object;
    struct mutex *mutex; /* NULL once it is consumed */
};

static void release_lock(struct object *object) {
    struct lock *lock = (struct lock *)object;
    if (lock->mutex)
        lock->mutex->is_locked = false;
    drop(lock->mutex);
    lock->mutex = NULL;
}

static const struct object_type mutex_type = {"tensorflow::Mutex", NULL},
                                lock_type = {"tensorflow::MutexLock", release_lock};

bool transient_mutex(struct op_call *call) {
    struct mutex *mutex = call_shared(call, &mutex_type, sizeof *mutex);
    return call_return(call, 0, call_wrap(call, DT_RESOURCE, mutex));
}

/* Nodes run in a fixed order, so nothing could unlock it while this one waited. */
bool transient_lock(struct op_call *call) {
    struct mutex *mutex = call_unwrap(call, call->inputs[0], &mutex_type);
    struct lock *lock = mutex && REQUIRE(call, !mutex->is_locked, "the mutex is already locked")
                            ? call_object(call, &lock_type, sizeof *lock)
                            : NULL;
    if (!lock)
        return false;
    mutex->is_locked = true;
    lock->mutex = hold(mutex);
    return call_return(call, 0, call_wrap(call, DT_VARIANT, lock));
}

bool transient_unlock(struct op_call *call) {
    struct object *lock = call_unwrap(call, call->inputs[0], &lock_type);
    if (lock)
        release_lock(lock);
    return lock != NULL;
}
