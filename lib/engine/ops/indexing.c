#include "engine/ops/indexing.h"

#include <complex.h>

#include "engine/ops/variant.h"
#include "engine/variable.h"

static bool refuse_index(struct op_call *call, int64_t index, int64_t place, int64_t limit) {
    return REFUSE(call, "the index %" PRId64 ", at place %" PRId64 ", is not in [0,%" PRId64 ")",
                  index, place, limit);
}

const int64_t *indexing_below(struct op_call *call, struct ndarray *indices, int64_t limit) {
    const int64_t *values = call_integers(call, indices, "the indices");
    for (int64_t i = 0; values && i < indices->size; i++) {
        if ((uint64_t)values[i] >= (uint64_t)limit) {
            refuse_index(call, values[i], i, limit);
            return NULL;
        }
    }
    return values;
}

bool indexing_append(struct op_call *call, struct extents *shape, const struct ndarray *array,
                     int first, int end) {
    if (shape->rank + end - first > MAX_RANK)
        return REFUSE(call, "a tensor cannot have more than %d axes", MAX_RANK);
    for (int axis = first; axis < end; axis++)
        shape->dims[shape->rank++] = array->dims[axis];
    return true;
}

static bool number_rows(struct op_call *call, const struct ndarray *array, const int64_t *values,
                        int depth, struct indexed_rows *rows) {
    enum { IGNORE = 3 };
    static const char *const policies[] = {"", "DEFAULT", "ERROR", [IGNORE] = "IGNORE", NULL};
    for (int64_t row = 0; row < rows->count; row++) {
        int64_t number = 0;
        int axis = 0;
        const int64_t *index = values + row * depth;
        for (; axis < depth && (uint64_t)index[axis] < (uint64_t)array->dims[axis]; axis++)
            number = number * array->dims[axis] + index[axis];
        if (axis < depth && attr_choice(call, "bad_indices_policy", policies) != IGNORE)
            return refuse_index(call, index[axis], row * depth + axis, array->dims[axis]);
        rows->numbers[row] = axis < depth ? UNKNOWN : number;
    }
    return true;
}

bool indexing_rows(struct op_call *call, const struct ndarray *array, struct ndarray *indices,
                   bool are_vectors, struct indexed_rows *rows) {
    const int64_t *values = array ? call_integers(call, indices, "the indices") : NULL;
    const int outer = indices->rank - are_vectors;
    if (!values || !REQUIRE(call, outer >= 0, "the indices cannot be a scalar"))
        return false;
    const int64_t depth = are_vectors ? indices->dims[outer] : 1;
    rows->shape.rank = 0;
    if (!REQUIRE(call, depth <= array->rank, "%s has fewer than the %" PRId64 " axes of an index",
                 SHAPE_TEXT(array), depth) ||
        !indexing_append(call, &rows->shape, indices, 0, outer) ||
        !indexing_append(call, &rows->shape, array, (int)depth, array->rank))
        return false;
    rows->count = ndarray_span(indices, 0, outer);
    rows->length = ndarray_span(array, (int)depth, array->rank);
    rows->numbers = call_scratch(call, rows->count, sizeof *rows->numbers);
    return rows->numbers && number_rows(call, array, values, (int)depth, rows);
}

struct ndarray *indexing_subject(struct op_call *call) {
    return call->op->references ? call_read_variable(call, 0) : call->inputs[0];
}

struct ndarray *indexing_target(struct op_call *call, struct ndarray **updates) {
    struct ndarray *target = indexing_subject(call);
    const bool is_variable = call->op->references;
    if (!REQUIRE(call, !is_variable || !variant_has_resource(*updates),
                 "a variable cannot hold a resource"))
        return NULL;
    if (target && !(indexing_holds_cells(target) && ndarray_is_sole(target)))
        target = is_variable ? call_update_variable(call, 0) : call_writable(call, target);
    if (target && ndarray_owner(target) == ndarray_owner(*updates))
        *updates = call_duplicate(call, *updates);
    return target && *updates &&
                   (is_variable ? call_return_variable(call) : call_return(call, 0, target))
               ? target
               : NULL;
}

bool indexing_check_divisors(struct op_call *call, struct ndarray *divisors) {
    const struct ndarray *wide = call_cast(call, divisors, DTYPE(COMPLEX128));
    for (int64_t i = 0; wide && i < wide->size; i++) {
        if (((const double complex *)wide->data)[i] == 0)
            return REFUSE(call, "a value is divided by zero");
    }
    return wide != NULL;
}

#define WHEN(kind, result)                                  \
    for (int64_t i = 0; update == (kind) && i < count; i++) \
    a[i] = (result)

#define ARITHMETIC(quotient)       \
    WHEN(UPDATE_ADD, a[i] + b[i]); \
    WHEN(UPDATE_SUB, a[i] - b[i]); \
    WHEN(UPDATE_MUL, a[i] * b[i]); \
    WHEN(UPDATE_DIV, quotient)

#define ARITHMETIC_AND_EXTREMES(quotient)        \
    ARITHMETIC(quotient);                        \
    WHEN(UPDATE_MIN, b[i] < a[i] ? b[i] : a[i]); \
    WHEN(UPDATE_MAX, b[i] > a[i] ? b[i] : a[i])

VECTORIZED static void combine_floats(enum update update, float *restrict a,
                                      const float *restrict b, int64_t count) {
    ARITHMETIC_AND_EXTREMES(a[i] / b[i]);
}

static void combine_doubles(enum update update, double *a, const double *b, int64_t count) {
    ARITHMETIC_AND_EXTREMES(a[i] / b[i]);
}

static void combine_signed(enum update update, int64_t *a, const int64_t *b, int64_t count) {
    ARITHMETIC_AND_EXTREMES(b[i] == -1 ? -a[i] : a[i] / b[i]);
}

static void combine_unsigned(enum update update, uint64_t *a, const uint64_t *b, int64_t count) {
    ARITHMETIC_AND_EXTREMES(a[i] / b[i]);
}

static void combine_complex(enum update update, double complex *a, const double complex *b,
                            int64_t count) {
    ARITHMETIC(a[i] / b[i]);
}

static enum dtype_number widest_like(const struct dtype *dtype) {
    switch (dtype->class) {
    case CLASS_FLOAT: return dtype_fits_float32(dtype) ? DT_FLOAT32 : DT_FLOAT64;
    case CLASS_COMPLEX: return DT_COMPLEX128;
    case CLASS_UNSIGNED: return DT_UINT64;
    default: return DT_INT64;
    }
}

static void combine_widened(enum update update, const struct dtype *dtype, char *target,
                            const char *source, int64_t count) {
    enum { CHUNK = 128 };
    const struct dtype *wide = dtype_from_number(widest_like(dtype));
    union {
        float floats[CHUNK];
        int64_t integers[CHUNK];
        double complex widest[CHUNK];
    } a, b;
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t some = MIN(CHUNK, count - done), at = done * dtype->width;
        convert_elements(wide, &a, dtype, target + at, some);
        convert_elements(wide, &b, dtype, source + at, some);
        indexing_combine(update, wide, &a, &b, some);
        convert_elements(dtype, target + at, wide, &a, some);
    }
}

void indexing_combine(enum update update, const struct dtype *dtype, void *target,
                      const void *source, int64_t count) {
    switch (dtype->number) {
    case DT_FLOAT32: combine_floats(update, target, source, count); break;
    case DT_FLOAT64: combine_doubles(update, target, source, count); break;
    case DT_INT64: combine_signed(update, target, source, count); break;
    case DT_UINT64: combine_unsigned(update, target, source, count); break;
    case DT_COMPLEX128: combine_complex(update, target, source, count); break;
    default: combine_widened(update, dtype, target, source, count);
    }
}
