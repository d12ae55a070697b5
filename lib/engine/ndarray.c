#include "engine/ndarray.h"

#include <inttypes.h>
#include <stdio.h>

/* Data up to this size shares its array's allocation. */
enum { LARGEST_INLINE = 256 };

/* So that a count of bytes, and the sum of a few extents, fit too. */
#define MOST_ELEMENTS (INT64_C(1) << 56)

_Static_assert(sizeof(struct cell) == sizeof(struct span), "a cell is as wide as its dtype says");

const struct object_type string_type = {"string", NULL};

static void release_array(struct object *object) {
    struct ndarray *array = (struct ndarray *)object;
    for (int64_t i = 0; array->holds_cells && i < array->size; i++)
        drop(((struct cell *)array->data)[i].object);
    if (array->has_block) {
        heap_give(object->heap, array->data, ndarray_bytes(array));
        *array->link = array->older;
        if (array->older)
            array->older->link = array->link;
    }
    drop(array->base);
}

static bool count_extents(int rank, const int64_t *dims, int64_t *size, struct error *error) {
    int64_t product = 1;
    bool is_empty = false;
    if (rank < 0 || rank > MAX_RANK)
        return FAIL(error, FAULT_FATAL, "a tensor cannot have %d axes", rank);
    for (int axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0)
            return FAIL(error, FAULT_FATAL, "an extent of %" PRId64 " is negative", dims[axis]);
        is_empty |= !dims[axis];
        if (__builtin_mul_overflow(product, MAX(dims[axis], 1), &product) ||
            product > MOST_ELEMENTS)
            return FAIL(error, FAULT_FATAL, "the shape %s is too large", DIMS_TEXT(rank, dims));
    }
    *size = is_empty ? 0 : product;
    return true;
}

static struct ndarray *describe(struct heap *heap, const struct dtype *dtype, int rank,
                                const int64_t *dims, bool wants_data, struct error *error) {
    static const struct object_type type = {"tensor", release_array};
    int64_t size;
    if (!count_extents(rank, dims, &size, error))
        return NULL;
    const size_t bytes = (size_t)size * dtype->width;
    const bool is_inline = wants_data && bytes <= LARGEST_INLINE;
    struct ndarray *array = object_new(
        heap, &type, sizeof *array + (size_t)rank * sizeof *dims + (is_inline ? bytes : 0), error);
    if (!array)
        return NULL;
    array->dtype = dtype;
    array->rank = rank;
    array->size = size;
    array->data = is_inline ? array->dims + rank : NULL;
    array->serial = heap->tensor_bytes;
    heap->tensor_bytes += wants_data ? bytes : 0;
    for (int axis = 0; axis < rank; axis++)
        array->dims[axis] = dims[axis];
    return array;
}

struct ndarray *ndarray_without_data(struct heap *heap, const struct dtype *dtype, int rank,
                                     const int64_t *dims, struct error *error) {
    return describe(heap, dtype, rank, dims, false, error);
}

struct ndarray *ndarray_new(struct heap *heap, const struct dtype *dtype, int rank,
                            const int64_t *dims, struct error *error) {
    struct ndarray *array = describe(heap, dtype, rank, dims, true, error);
    if (!array || array->data)
        return array;
    array->data = heap_take(heap, ndarray_bytes(array), error);
    if (!array->data) {
        error_prefix(error, SHAPE_TEXT(array));
        error_prefix(error, "no memory for a tensor");
        drop(array);
        return NULL;
    }
    array->has_block = true;
    array->older = heap->blocks;
    if (array->older)
        array->older->link = &array->older;
    array->link = &heap->blocks;
    heap->blocks = array;
    if (!dtype_is_numeric(dtype))
        memset(array->data, 0, ndarray_bytes(array));
    return array;
}

struct ndarray *ndarray_copy(struct heap *heap, const struct ndarray *array, struct error *error) {
    struct ndarray *copy = ndarray_new(heap, array->dtype, array->rank, array->dims, error);
    if (copy)
        memcpy(copy->data, array->data, ndarray_bytes(array));
    return copy;
}

struct ndarray *ndarray_view(struct ndarray *array, int64_t first, int rank, const int64_t *dims,
                             struct error *error) {
    struct ndarray *view = describe(array->object.heap, array->dtype, rank, dims, false, error);
    if (!view)
        return NULL;
    if (first < 0 || first > array->size - view->size) {
        error_set(error, FAULT_FATAL, "%s has too few elements for the shape %s", SHAPE_TEXT(array),
                  SHAPE_TEXT(view));
        drop(view);
        return NULL;
    }
    view->base = hold(array->base ? array->base : array);
    view->data = (char *)array->data + first * array->dtype->width;
    return view;
}

void ndarray_seal(struct ndarray *array) {
    if (dtype_is_numeric(array->dtype) || array->base || array->holds_cells || !array->data)
        return;
    array->holds_cells = true;
    for (int64_t i = 0; i < array->size; i++)
        hold(((struct cell *)array->data)[i].object);
}

bool string_new(struct heap *heap, const void *bytes, size_t size, struct cell *cell,
                struct error *error) {
    struct object *object =
        object_new(heap, &string_type, sizeof *object + MIN(size, (size_t)INT64_MAX) + 1, error);
    if (object && bytes)
        memcpy(object + 1, bytes, size);
    *cell = (struct cell){object, object ? size : 0};
    return object != NULL;
}

const char *format_extents(char text[SHAPE_TEXT_SIZE], int rank, const int64_t *dims) {
    enum { LONGEST_EXTENT = sizeof ",-9223372036854775808,...]" };
    int at = snprintf(text, SHAPE_TEXT_SIZE, "["), axis = 0;
    for (; axis < rank && at < SHAPE_TEXT_SIZE - LONGEST_EXTENT; axis++) {
        if (dims[axis] == UNKNOWN)
            at += snprintf(text + at, LONGEST_EXTENT, "%s?", axis ? "," : "");
        else
            at += snprintf(text + at, LONGEST_EXTENT, "%s%" PRId64, axis ? "," : "", dims[axis]);
    }
    snprintf(text + at, (size_t)(SHAPE_TEXT_SIZE - at), "%s]", axis < rank ? ",..." : "");
    return text;
}
