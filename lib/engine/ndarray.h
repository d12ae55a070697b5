/* A tensor in the engine's memory: dense, row-major and shared by counting. */
#pragma once

#include "engine/heap.h"
#include "tensor/tensor.h"

struct ndarray {
    struct object object;
    const struct dtype *dtype;
    void *data;           /* NULL only for the stand-in of an uninitialized variable */
    struct ndarray *base; /* whose data this is a view of; or NULL */
    bool has_block;       /* its data is a block of the heap */
    bool holds_cells;     /* see ndarray_seal */
    bool is_reference;    /* a handle that stands for its variable's value, as in TensorFlow 1 */
    /* For the accounts of memory. */
    uint64_t serial;               /* its heap's `tensor_bytes` before it was made */
    struct ndarray *older, **link; /* among those with a block, and what points to this one */
    const char *label;
    int rank;
    int64_t size; /* the product of the extents, which fits also without their zeros */
    int64_t dims[];
};

/*
 * An element of a string, resource or variant tensor. It is as wide as its dtype says, and kernels
 * move it like a number. A zeroed one is an empty string, or holds nothing.
 */
struct cell {
    struct object *object;
    size_t size; /* of a string */
};

/* A string's bytes follow its object, and a NUL follows them. */
static inline const char *cell_bytes(struct cell cell) {
    return cell.object ? (const char *)(cell.object + 1) : "";
}

static inline bool same_string(struct cell a, struct cell b) {
    return a.size == b.size && !memcmp(cell_bytes(a), cell_bytes(b), a.size);
}

extern const struct object_type string_type;

/* A shape in the making. */
struct extents {
    int rank;
    int64_t dims[MAX_RANK];
};

static inline size_t ndarray_bytes(const struct ndarray *array) {
    return (size_t)array->size * array->dtype->width;
}

/* The element of that number, in row-major order. */
static inline void *ndarray_at(const struct ndarray *array, int64_t place) {
    return (char *)array->data + place * array->dtype->width;
}

static inline bool ndarray_is(const struct ndarray *array, enum dtype_number number) {
    return array->dtype->number == number;
}

static inline bool same_shape(const struct ndarray *a, const struct ndarray *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims);
}

/* The product of the extents from `first` up to `end`. */
static inline int64_t ndarray_span(const struct ndarray *array, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= array->dims[axis];
    return product;
}

static inline void extents_copy(struct extents *extents, const struct ndarray *array) {
    extents->rank = array->rank;
    memcpy(extents->dims, array->dims, (size_t)array->rank * sizeof *array->dims);
}

/* The array's elements, which it must have, as the readers' functions take them. */
static inline struct tensor tensor_of(const struct ndarray *array, struct window *window) {
    *window = (struct window){array->data, 0, ndarray_bytes(array), NULL};
    return (struct tensor){array->dtype, array->size, {0, window->size}, ENCODING_CONTENT};
}

/* The one that owns its data. */
static inline const struct ndarray *ndarray_owner(const struct ndarray *array) {
    return array->base ? array->base : array;
}

/* Whether nothing else can see its data. */
static inline bool ndarray_is_sole(const struct ndarray *array) {
    return array->object.holders == 1 && (!array->base || array->base->object.holders == 1);
}

/* These refuse a shape that is negative, too deep or too large. Only cells are zeroed. */
struct ndarray *ndarray_new(struct heap *heap, const struct dtype *dtype, int rank,
                            const int64_t *dims, struct error *error);
struct ndarray *ndarray_without_data(struct heap *heap, const struct dtype *dtype, int rank,
                                     const int64_t *dims, struct error *error);

/* Of an array that has data. It is a new array, and so not sealed. */
struct ndarray *ndarray_copy(struct heap *heap, const struct ndarray *array, struct error *error);

/* Another shape over the array's elements from number `first`, which must be enough. */
struct ndarray *ndarray_view(struct ndarray *array, int64_t first, int rank, const int64_t *dims,
                             struct error *error);

/* A new array only borrows its cells' objects. This makes it hold them; they then never change. */
void ndarray_seal(struct ndarray *array);

/* The caller is the string's one holder. With NULL for `bytes`, they are zeros. */
bool string_new(struct heap *heap, const void *bytes, size_t size, struct cell *cell,
                struct error *error);

/* Such as "[2,?,3]", for messages. It lasts to the end of the block. */
enum { SHAPE_TEXT_SIZE = 128 };
const char *format_extents(char text[SHAPE_TEXT_SIZE], int rank, const int64_t *dims);
#define DIMS_TEXT(rank, dims) format_extents((char[SHAPE_TEXT_SIZE]){0}, rank, dims)
#define SHAPE_TEXT(shaped) DIMS_TEXT((shaped)->rank, (shaped)->dims)
