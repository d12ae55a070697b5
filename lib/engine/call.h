/*
 * All that a kernel sees: one execution of one node.
 *
 * Whatever these functions return is lent until the kernel ends, so a kernel frees nothing and may
 * return at any point. It holds only what it stores in an object. A function that is given NULL
 * for an array fails with the error as it is, so calls can be nested.
 */
#pragma once

#include <inttypes.h>

#include "engine/convert.h"
#include "engine/op.h"
#include "engine/runtime.h"
#include "graph.pb-c.h"

struct op_call {
    const struct op *op;
    const char *name;
    const Pb__NodeDef *definition;
    struct ndarray **inputs; /* never written to, but through call_writable and call_output_over */
    struct ndarray **outputs;
    size_t input_count, output_count;
    struct runtime *runtime;
    struct error *error;
    struct object ***state; /* for call_state */
    bool has_bad_attr;      /* then the node fails, whatever its kernel returns */
    bool lost_attr;         /* for want of memory, which is then the cause of that */
};

/* The executor adds the node, its op and its inputs' shapes. */
#define REFUSE(call, ...) FAIL((call)->error, FAULT_FATAL, __VA_ARGS__)
#define REQUIRE(call, condition, ...) ((condition) || REFUSE(call, __VA_ARGS__))

#define DTYPE(name) dtype_from_number(DT_##name)

/* ---- Arrays. Each refuses a shape that is negative or too large. */

struct ndarray *call_array(struct op_call *call, const struct dtype *dtype, int rank,
                           const int64_t *dims);
struct ndarray *call_zeros(struct op_call *call, const struct dtype *dtype, int rank,
                           const int64_t *dims);
struct ndarray *call_duplicate(struct op_call *call, const struct ndarray *array);

/* The array itself if nothing else can see it and it has no cells; otherwise a copy. */
struct ndarray *call_writable(struct op_call *call, struct ndarray *array);

/* These two share the array's data. The first needs a shape of the same size. */
struct ndarray *call_reshape(struct op_call *call, struct ndarray *array, int rank,
                             const int64_t *dims);
struct ndarray *call_view(struct op_call *call, struct ndarray *array, int64_t first, int rank,
                          const int64_t *dims);

/* The array itself if it has that dtype. */
struct ndarray *call_cast(struct op_call *call, struct ndarray *array, const struct dtype *dtype);

/* A scalar or a vector of any computable dtype. */
struct ndarray *call_from_integer(struct op_call *call, const struct dtype *dtype, int64_t value);
struct ndarray *call_from_real(struct op_call *call, const struct dtype *dtype, double value);
struct ndarray *call_from_integers(struct op_call *call, const struct dtype *dtype,
                                   const int64_t *values, int64_t count);

/* ---- Outputs */

bool call_return(struct op_call *call, size_t slot, struct ndarray *array);

static inline bool call_return_as(struct op_call *call, size_t slot, struct ndarray *array,
                                  const struct dtype *dtype) {
    return call_return(call, slot, call_cast(call, array, dtype));
}

/* A new array, to be filled, that is already returned. */
struct ndarray *call_output(struct op_call *call, size_t slot, const struct dtype *dtype, int rank,
                            const int64_t *dims);

/* The same with the array's dtype and shape. It is that array if nothing else can see it. */
struct ndarray *call_output_over(struct op_call *call, size_t slot, struct ndarray *array);

/* ---- Inputs that steer an op. Each refuses another dtype or rank; `what` is for the message. */

bool call_check_dtype(struct op_call *call, const struct ndarray *array, unsigned types,
                      const char *what);
bool call_check_rank(struct op_call *call, const struct ndarray *array, int rank, const char *what);
bool call_check_same_dtype(struct op_call *call, const struct ndarray *a, const struct ndarray *b);
bool call_check_same_shape(struct op_call *call, const struct ndarray *a, const struct ndarray *b);

/* All the elements of an integer array of any rank. */
const int64_t *call_integers(struct op_call *call, struct ndarray *array, const char *what);

/* These take an array of one element. */
bool call_integer(struct op_call *call, struct ndarray *array, const char *what, int64_t *value);
bool call_real(struct op_call *call, struct ndarray *array, const char *what, double *value);
bool call_bool(struct op_call *call, struct ndarray *array, const char *what, bool *value);
bool call_string(struct op_call *call, struct ndarray *array, const char *what, struct cell *value);

/* An integer vector, or a scalar as one of length 1. Its values are not checked. */
bool call_extents(struct op_call *call, struct ndarray *array, const char *what,
                  struct extents *extents);

/* An axis of that rank, counted from the end if negative. */
bool call_axis(struct op_call *call, int64_t given, int rank, int *axis);
/* The same from an array of one element. */
bool call_axis_in(struct op_call *call, struct ndarray *array, int rank, int *axis);

/* ---- Attributes. A default is TensorFlow's. One of the wrong kind sets `has_bad_attr`. */

int64_t attr_int(struct op_call *call, const char *key, int64_t fallback);
float attr_float(struct op_call *call, const char *key, float fallback);
bool attr_bool(struct op_call *call, const char *key, bool fallback);

/* Up to its first NUL, if it has one. Never NULL, unless the fallback is. */
const char *attr_text(struct op_call *call, const char *key, const char *fallback);

/* The place of a string among choices that end with NULL. The first is the default. */
int attr_choice(struct op_call *call, const char *key, const char *const *choices);

/* With 0 for a fallback it is required. NULL on failure. */
const struct dtype *attr_dtype(struct op_call *call, const char *key, enum dtype_number fallback);

/* Empty if it is absent; never NULL. */
const Pb__AttrList *attr_list(struct op_call *call, const char *key);

/* The rank is UNKNOWN if it is absent or says so, and an extent may be. */
bool attr_shape(struct op_call *call, const char *key, struct extents *extents);
bool extents_from_proto(const Pb__Shape *shape, struct extents *extents, struct error *error);

/* Whether the array has a shape that these, with their unknowns, allow. */
bool extents_allow(const struct extents *extents, const struct ndarray *array);

/* ---- Other memory */

/* Aligned for any vector, and not zeroed. */
void *call_scratch(struct op_call *call, int64_t count, size_t item_size);

/* With NULL for `bytes`, they are zeros that the kernel may fill in through `cell->object + 1`. */
bool call_new_string(struct op_call *call, const void *bytes, size_t size, struct cell *cell);

/* Zeroed. `size` is that of a struct that begins with the object. */
void *call_object(struct op_call *call, const struct object_type *type, size_t size);

/* The node's own object, which lasts across steps. It is zeroed at first. */
void *call_state(struct op_call *call, const struct object_type *type, size_t size);

/* The same for one that nodes share by their attributes `container` and `shared_name`. */
void *call_shared(struct op_call *call, const struct object_type *type, size_t size);

/* From an object to a scalar resource or variant, and back. The latter refuses another type. */
struct ndarray *call_wrap(struct op_call *call, enum dtype_number dtype, void *object);
void *call_unwrap(struct op_call *call, const struct ndarray *array,
                  const struct object_type *type);

/* ---- Threads */

/*
 * Runs `work` for each part below `count`, on threads that are numbered below both that and
 * `runtime->threads`. It may call nothing above. Parts must not depend on the number of threads, so
 * that no result does.
 */
void call_parallel(struct op_call *call, int64_t count,
                   void (*work)(void *context, int64_t part, unsigned thread), void *context);
