/* Ragged tensors as the elements of a variant tensor, which is how loops carry them. */
#include "engine/ops/binary.h"
#include "engine/ops/ragged.h"

struct boxed {
    struct object object;
    size_t count;
    struct ndarray *parts[]; /* as ragged_take wants them; the splits are int64 */
};

static void release_boxed(struct object *object) {
    const struct boxed *boxed = (const struct boxed *)object;
    for (size_t i = 0; i < boxed->count; i++)
        drop(boxed->parts[i]);
}

const struct object_type ragged_type = {"RaggedTensorVariant", release_boxed};

static struct boxed *new_boxed(struct op_call *call, size_t parts) {
    return call_object(call, &ragged_type, sizeof(struct boxed) + parts * sizeof(struct ndarray *));
}

static bool add_part(struct boxed *boxed, struct ndarray *part) {
    if (boxed && part)
        boxed->parts[boxed->count++] = hold(part);
    return boxed && part;
}

/* The rows from `first` up to `end` of a level, or of the values, with all that is below them. */
static struct boxed *box_rows(struct op_call *call, const struct ragged *ragged, int level,
                              int64_t first, int64_t end) {
    struct boxed *boxed = new_boxed(call, (size_t)(ragged->levels - level) + 1);
    struct extents shape;
    for (; level < ragged->levels; level++) {
        const int64_t *splits = ragged->level[level].splits;
        struct ndarray *own = call_array(call, DTYPE(INT64), 1, (int64_t[]){end - first + 1});
        if (!add_part(boxed, own))
            return NULL;
        for (int64_t i = first; i <= end; i++)
            ((int64_t *)own->data)[i - first] = splits[i] - splits[first];
        first = splits[first];
        end = splits[end];
    }
    extents_copy(&shape, ragged->values);
    shape.dims[0] = end - first;
    first *= ndarray_span(ragged->values, 1, shape.rank);
    return add_part(boxed, call_view(call, ragged->values, first, shape.rank, shape.dims)) ? boxed
                                                                                           : NULL;
}

static struct boxed *box_row(struct op_call *call, const struct ragged *ragged, int64_t row) {
    struct ndarray *values = ragged->values;
    if (ragged->levels)
        return box_rows(call, ragged, 1, ragged->level[0].splits[row],
                        ragged->level[0].splits[row + 1]);
    struct boxed *boxed = new_boxed(call, 1);
    const int64_t first = row * ndarray_span(values, 1, values->rank);
    return add_part(boxed, call_view(call, values, first, values->rank - 1, values->dims + 1))
               ? boxed
               : NULL;
}

bool ragged_to_variant(struct op_call *call) {
    struct ragged ragged;
    if (!ragged_take(call, call->inputs, call->input_count, &ragged) ||
        !call_check_dtype(call, ragged.values, TYPES_NUMBER | TYPES_BOOL | TYPES_STRING,
                          "the values"))
        return false;
    const int64_t rows = ragged.levels         ? ragged.level[0].rows
                         : ragged.values->rank ? ragged.values->dims[0]
                                               : 0;
    if (!attr_bool(call, "batched_input", false))
        return call_return(call, 0,
                           call_wrap(call, DT_VARIANT, box_rows(call, &ragged, 0, 0, rows)));
    if (!ragged.values->rank)
        return REFUSE(call, "a scalar has no rows");
    struct ndarray *batch = call_output(call, 0, DTYPE(VARIANT), 1, &rows);
    for (int64_t row = 0; batch && row < rows; row++) {
        struct boxed *boxed = box_row(call, &ragged, row);
        if (!boxed)
            return false;
        ((struct cell *)batch->data)[row].object = &boxed->object;
    }
    return batch != NULL;
}

static struct ndarray *part_of(const struct ndarray *batch, int64_t element, size_t part) {
    return ((const struct boxed *)((const struct cell *)batch->data)[element].object)->parts[part];
}

static bool check_elements(struct op_call *call, const struct ndarray *batch, size_t levels,
                           const struct dtype *dtype) {
    for (int64_t i = 0; i < batch->size; i++) {
        const struct object *object = ((const struct cell *)batch->data)[i].object;
        if (!object || object->type != &ragged_type)
            return REFUSE(call, "element %" PRId64 " is not a ragged tensor", i);
        if (((const struct boxed *)object)->count != levels + 1 ||
            part_of(batch, i, levels)->dtype != dtype)
            return REFUSE(call, "element %" PRId64 " is not %s with %zu ragged axes", i,
                          dtype->name, levels);
    }
    return true;
}

/* The level whose rows are the elements. */
static struct ndarray *splits_of_elements(struct op_call *call, const struct ndarray *batch,
                                          size_t levels) {
    struct ndarray *made = call_zeros(call, DTYPE(INT64), 1, (int64_t[]){batch->size + 1});
    for (int64_t i = 0; made && i < batch->size; i++) {
        const struct ndarray *outermost = part_of(batch, i, 0);
        int64_t *splits = made->data;
        if (!REQUIRE(call, outermost->rank, "a scalar has no rows") ||
            !REQUIRE(call,
                     !__builtin_add_overflow(splits[i], outermost->dims[0] - (levels > 0),
                                             &splits[i + 1]),
                     "the result is too large"))
            return NULL;
    }
    return made;
}

/* A total that overflows here is refused with the values. */
static struct ndarray *join_splits(struct op_call *call, const struct ndarray *batch,
                                   size_t level) {
    int64_t count = 1;
    for (int64_t i = 0; i < batch->size; i++)
        count += part_of(batch, i, level)->size - 1;
    struct ndarray *made = call_zeros(call, DTYPE(INT64), 1, &count);
    for (int64_t i = 0, done = 0; made && i < batch->size; i++) {
        const struct ndarray *own = part_of(batch, i, level);
        int64_t *splits = (int64_t *)made->data + done;
        for (int64_t row = 1; row < own->size; row++)
            splits[row] = splits[0] + ((const int64_t *)own->data)[row];
        done += own->size - 1;
    }
    return made;
}

/* Along the values' first axis, or stacked on a new one. */
static struct ndarray *join_values(struct op_call *call, const struct ndarray *batch, size_t levels,
                                   const struct dtype *dtype, bool stacks) {
    const int skipped = !stacks;
    int64_t dims[MAX_RANK + 1] = {0};
    int rank = 1;
    for (int64_t i = 0; i < batch->size; i++) {
        const struct ndarray *own = part_of(batch, i, levels), *first = part_of(batch, 0, levels);
        const size_t bytes = (size_t)(own->rank - skipped) * sizeof *dims;
        if (!REQUIRE(call,
                     own->rank == first->rank &&
                         !memcmp(own->dims + skipped, first->dims + skipped, bytes),
                     "values of the shapes %s and %s cannot be joined", SHAPE_TEXT(first),
                     SHAPE_TEXT(own)) ||
            !REQUIRE(call, !__builtin_add_overflow(dims[0], stacks ? 1 : own->dims[0], dims),
                     "the result is too large"))
            return NULL;
        memcpy(dims + 1, own->dims + skipped, bytes);
        rank = own->rank + stacks;
    }
    struct ndarray *values = call_array(call, dtype, rank, dims);
    for (int64_t i = 0, done = 0; values && i < batch->size; i++) {
        const struct ndarray *own = part_of(batch, i, levels);
        memcpy(ndarray_at(values, done), own->data, ndarray_bytes(own));
        done += own->size;
    }
    return values;
}

/* Each axis of the batch adds a level, but a vector of dense tensors may also be stacked. */
bool ragged_from_variant(struct op_call *call) {
    const struct ndarray *batch = call->inputs[0];
    const struct dtype *dtype = attr_dtype(call, "Tvalues", 0);
    const size_t last = call->output_count - 1, outer = (size_t)batch->rank;
    const int64_t stated = attr_int(call, "input_ragged_rank", UNKNOWN);
    const bool stacks = !last && outer == 1;
    const size_t levels = stacks ? 0 : last - outer;
    if (!dtype ||
        !REQUIRE(call,
                 (stacks || last >= outer) && (stated == UNKNOWN || stated == (int64_t)levels),
                 "its ragged ranks do not fit a batch of %s", SHAPE_TEXT(batch)) ||
        !check_elements(call, batch, levels, dtype))
        return false;
    if (outer && !stacks &&
        !(ragged_return_uniform(call, batch) &&
          ragged_return_splits(call, outer - 1, splits_of_elements(call, batch, levels))))
        return false;
    for (size_t level = 0; level < levels; level++) {
        if (!ragged_return_splits(call, outer + level, join_splits(call, batch, level)))
            return false;
    }
    return call_return(call, last,
                       outer ? join_values(call, batch, levels, dtype, stacks)
                             : part_of(batch, 0, levels));
}

static struct ndarray *values_of(const struct object *object) {
    const struct boxed *boxed = (const struct boxed *)object;
    return boxed->parts[boxed->count - 1];
}

static struct boxed *with_values(struct op_call *call, const struct object *object,
                                 struct ndarray *values) {
    const struct boxed *old = (const struct boxed *)object;
    struct boxed *boxed = values ? new_boxed(call, old->count) : NULL;
    for (size_t i = 0; boxed && i < old->count; i++)
        add_part(boxed, i + 1 < old->count ? old->parts[i] : values);
    return boxed;
}

void *ragged_zeros_like(struct op_call *call, const struct object *object) {
    const struct ndarray *values = values_of(object);
    return with_values(call, object, call_zeros(call, values->dtype, values->rank, values->dims));
}

void *ragged_sum(struct op_call *call, const struct object *a, const struct object *b) {
    const struct boxed *x = (const struct boxed *)a, *y = (const struct boxed *)b;
    bool fits = x->count == y->count && same_shape(values_of(a), values_of(b));
    for (size_t i = 0; fits && i + 1 < x->count; i++)
        fits = same_shape(x->parts[i], y->parts[i]) &&
               !memcmp(x->parts[i]->data, y->parts[i]->data, ndarray_bytes(x->parts[i]));
    return REQUIRE(call, fits, "the ragged tensors differ in shape")
               ? with_values(call, a, call_add(call, values_of(a), values_of(b)))
               : NULL;
}

/* The elements of the gradient that an empty variant stands for, or UNKNOWN. */
static int64_t size_of_missing(struct op_call *call, const int64_t *splits, int64_t element,
                               const struct ndarray *gradient) {
    if (!call->inputs[0]->rank)
        return gradient->size;
    if (call->inputs[1]->size != call->inputs[0]->size + 1 || !gradient->rank)
        return UNKNOWN;
    const int64_t rows = splits[element + 1] - splits[element];
    return rows < 0 || rows > gradient->dims[0] ? UNKNOWN
                                                : rows * ndarray_span(gradient, 1, gradient->rank);
}

bool ragged_variant_gradient(struct op_call *call) {
    const struct ndarray *batch = call->inputs[0];
    const int64_t *splits = call_integers(call, call->inputs[1], "the splits");
    struct extents shape;
    if (!splits || !call_extents(call, call->inputs[2], "the shape", &shape))
        return false;
    struct ndarray *gradient =
        call_zeros(call, attr_dtype(call, "Tvalues", 0), shape.rank, shape.dims);
    int64_t done = 0;
    for (int64_t i = 0; gradient && i < batch->size; i++) {
        const struct object *object = ((const struct cell *)batch->data)[i].object;
        if (object && (object->type != &ragged_type || values_of(object)->dtype != gradient->dtype))
            return REFUSE(call, "element %" PRId64 " is not a ragged tensor of %s", i,
                          gradient->dtype->name);
        const int64_t size =
            object ? values_of(object)->size : size_of_missing(call, splits, i, gradient);
        if (size < 0 || size > gradient->size - done)
            return REFUSE(call, "element %" PRId64 " does not fit %s", i, SHAPE_TEXT(gradient));
        if (object)
            memcpy(ndarray_at(gradient, done), values_of(object)->data,
                   ndarray_bytes(values_of(object)));
        done += size;
    }
    return gradient &&
           REQUIRE(call, done == gradient->size, "the elements do not fill %s",
                   SHAPE_TEXT(gradient)) &&
           call_return(call, 0, gradient);
}
