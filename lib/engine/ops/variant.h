/* What a variant tensor holds: TensorLists and optionals. Both are values. */
#pragma once

#include "engine/ops/shelf.h"

/* An optional is one too, of its components; it has no dtype or shape. */
struct tensor_list {
    struct object object;
    const struct dtype *dtype;
    struct ndarray *shape; /* see element_shape_store */
    struct shelf elements;
    int64_t length;
    int64_t limit;     /* to pushing; negative for none */
    bool had_resource; /* at any depth */
};

extern const struct object_type tensor_list_type, optional_type;

/* For AddN and ZerosLike. The sum may be made of either array, if nothing else can see it. */
struct ndarray *variant_add(struct op_call *call, struct ndarray *a, struct ndarray *b);
struct ndarray *variant_zeros_like(struct op_call *call, struct ndarray *array);

/* A resource must not keep such an array, which might hold it in turn: neither would be freed. */
bool variant_has_resource(const struct ndarray *array);

/* The list of one cell, to be changed: itself if nothing else can see it, or else a copy. */
struct tensor_list *tensor_list_writable(struct op_call *call, const struct ndarray *array,
                                         int64_t cell);

/* It lengthens the list if need be, and does not check the element. NULL is a failure. */
bool tensor_list_put(struct op_call *call, struct tensor_list *list, int64_t index,
                     struct ndarray *element);
