/* The arrays and objects that a kernel makes. */
#include "engine/call.h"

#include "base/text.h"

/* Takes the object. */
static void *lend(struct op_call *call, void *object) {
    if (!object || ARRAY_PUSH(call->runtime->lent, object, call->error))
        return object;
    drop(object);
    return NULL;
}

struct ndarray *call_array(struct op_call *call, const struct dtype *dtype, int rank,
                           const int64_t *dims) {
    struct runtime *runtime = call->runtime;
    struct ndarray *array =
        dtype ? lend(call, ndarray_new(&runtime->heap, dtype, rank, dims, call->error)) : NULL;
    return array && (dtype_is_numeric(dtype) || ARRAY_PUSH(runtime->made, array, call->error))
               ? array
               : NULL;
}

struct ndarray *call_zeros(struct op_call *call, const struct dtype *dtype, int rank,
                           const int64_t *dims) {
    struct ndarray *array = call_array(call, dtype, rank, dims);
    if (array)
        memset(array->data, 0, ndarray_bytes(array));
    return array;
}

struct ndarray *call_duplicate(struct op_call *call, const struct ndarray *array) {
    struct ndarray *copy = array ? call_array(call, array->dtype, array->rank, array->dims) : NULL;
    if (copy)
        memcpy(copy->data, array->data, ndarray_bytes(array));
    return copy;
}

static bool can_overwrite(const struct ndarray *array) {
    return ndarray_is_sole(array) && dtype_is_numeric(array->dtype);
}

struct ndarray *call_writable(struct op_call *call, struct ndarray *array) {
    return !array || can_overwrite(array) ? array : call_duplicate(call, array);
}

struct ndarray *call_view(struct op_call *call, struct ndarray *array, int64_t first, int rank,
                          const int64_t *dims) {
    return array ? lend(call, ndarray_view(array, first, rank, dims, call->error)) : NULL;
}

struct ndarray *call_reshape(struct op_call *call, struct ndarray *array, int rank,
                             const int64_t *dims) {
    struct ndarray *view = call_view(call, array, 0, rank, dims);
    return view && REQUIRE(call, view->size == array->size,
                           "%s has too many elements for the shape %s", SHAPE_TEXT(array),
                           SHAPE_TEXT(view))
               ? view
               : NULL;
}

static struct ndarray *convert(struct op_call *call, const struct dtype *to,
                               const struct dtype *from, const void *data, int rank,
                               const int64_t *dims) {
    if (!to || !REQUIRE(call, dtype_is_computable(to) && dtype_is_computable(from),
                        "%s cannot be converted to %s", from->name, to->name))
        return NULL;
    struct ndarray *array = call_array(call, to, rank, dims);
    if (array)
        convert_elements(to, array->data, from, data, array->size);
    return array;
}

struct ndarray *call_cast(struct op_call *call, struct ndarray *array, const struct dtype *dtype) {
    return !array || array->dtype == dtype
               ? array
               : convert(call, dtype, array->dtype, array->data, array->rank, array->dims);
}

struct ndarray *call_from_integer(struct op_call *call, const struct dtype *dtype, int64_t value) {
    return convert(call, dtype, DTYPE(INT64), &value, 0, NULL);
}

struct ndarray *call_from_real(struct op_call *call, const struct dtype *dtype, double value) {
    return convert(call, dtype, DTYPE(FLOAT64), &value, 0, NULL);
}

struct ndarray *call_from_integers(struct op_call *call, const struct dtype *dtype,
                                   const int64_t *values, int64_t count) {
    return convert(call, dtype, DTYPE(INT64), values, 1, &count);
}

bool call_return(struct op_call *call, size_t slot, struct ndarray *array) {
    if (!array || !REQUIRE(call, slot < call->output_count, "it has no output %zu", slot))
        return false;
    hold(array);
    drop(call->outputs[slot]);
    call->outputs[slot] = array;
    return true;
}

struct ndarray *call_output(struct op_call *call, size_t slot, const struct dtype *dtype, int rank,
                            const int64_t *dims) {
    struct ndarray *array = call_array(call, dtype, rank, dims);
    return call_return(call, slot, array) ? array : NULL;
}

struct ndarray *call_output_over(struct op_call *call, size_t slot, struct ndarray *array) {
    if (array && !can_overwrite(array))
        array = call_array(call, array->dtype, array->rank, array->dims);
    return call_return(call, slot, array) ? array : NULL;
}

void *call_scratch(struct op_call *call, int64_t count, size_t item_size) {
    struct ndarray *array =
        call_array(call, DTYPE(UINT8), 2, (int64_t[]){count, (int64_t)item_size});
    return array ? array->data : NULL;
}

bool call_new_string(struct op_call *call, const void *bytes, size_t size, struct cell *cell) {
    struct cell made;
    if (!string_new(&call->runtime->heap, bytes, size, &made, call->error) ||
        !lend(call, made.object))
        return false;
    *cell = made;
    return true;
}

void *call_object(struct op_call *call, const struct object_type *type, size_t size) {
    return lend(call, object_new(&call->runtime->heap, type, size, call->error));
}

static void *object_at(struct op_call *call, struct object **place, const struct object_type *type,
                       size_t size) {
    if (place && !*place)
        *place = object_new(&call->runtime->heap, type, size, call->error);
    return place && *place &&
                   REQUIRE(call, (*place)->type == type, "its name is that of a %s",
                           (*place)->type->name)
               ? *place
               : NULL;
}

void *call_state(struct op_call *call, const struct object_type *type, size_t size) {
    if (!*call->state)
        *call->state = runtime_place(call->runtime, "/node", call->name, call->error);
    return object_at(call, *call->state, type, size);
}

void *call_shared(struct op_call *call, const struct object_type *type, size_t size) {
    /* TensorFlow's name for a resource that is made anew each time. */
    static const char anonymous[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
    if (!*call->state) {
        const char *name = attr_text(call, "shared_name", "");
        if (text_is(name, anonymous))
            return call_object(call, type, size);
        const char *container = attr_text(call, "container", "");
        if (call->has_bad_attr) /* or the node would keep the wrong object */
            return NULL;
        *call->state =
            runtime_place(call->runtime, container, *name ? name : call->name, call->error);
    }
    return object_at(call, *call->state, type, size);
}

struct ndarray *call_wrap(struct op_call *call, enum dtype_number dtype, void *object) {
    struct ndarray *array = object ? call_array(call, dtype_from_number(dtype), 0, NULL) : NULL;
    if (array)
        *(struct cell *)array->data = (struct cell){object, 0};
    return array;
}

void *call_unwrap(struct op_call *call, const struct ndarray *array,
                  const struct object_type *type) {
    if (!array)
        return NULL;
    struct object *object = !dtype_is_numeric(array->dtype) && array->size
                                ? ((struct cell *)array->data)->object
                                : NULL;
    return REQUIRE(call, object && object->type == type, "it needs a %s, and is given %s",
                   type->name, object ? object->type->name : array->dtype->name)
               ? object
               : NULL;
}

struct share {
    struct job job;
    atomic_int_fast64_t *next;
    int64_t count;
    void (*work)(void *context, int64_t part, unsigned thread);
    void *context;
    unsigned number;
};

static void take_parts(struct job *job, unsigned thread) {
    (void)thread;
    const struct share *share = (const struct share *)job;
    const uint64_t mode = float_mode_flush();
    for (int64_t part; (part = atomic_fetch_add(share->next, 1)) < share->count;)
        share->work(share->context, part, share->number);
    float_mode_restore(mode);
}

void call_parallel(struct op_call *call, int64_t count,
                   void (*work)(void *context, int64_t part, unsigned thread), void *context) {
    const int64_t threads = MIN(call->runtime->threads, count);
    struct share shares[MAX_THREADS];
    atomic_int_fast64_t next = 0;
    pool_start(call->runtime->pool, (unsigned)MAX(threads, 0));
    for (int64_t i = 0; i < threads; i++) {
        shares[i] = (struct share){{.run = take_parts}, &next, count, work, context, (unsigned)i};
        if (i)
            pool_submit(call->runtime->pool, &shares[i].job);
    }
    if (threads > 0)
        take_parts(&shares[0].job, 0);
    for (int64_t i = 1; i < threads; i++)
        pool_cancel(call->runtime->pool, &shares[i].job);
}
