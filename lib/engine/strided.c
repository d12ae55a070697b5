#include "engine/strided.h"

void strides_of(struct strides *strides, int rank, const int64_t *dims) {
    strides->first = 0;
    for (int64_t axis = rank, step = 1; axis--; step *= MAX(dims[axis], 1))
        strides->steps[axis] = step;
}

/* In bytes. */
struct run_of_axes {
    int64_t extent, to, from;
};

#define COPY_EACH(size)                                             \
    for (int64_t i = 0; i < axis.extent; i++)                       \
        memcpy(target + i * axis.to, source + i * axis.from, size); \
    break

static void copy_row(char *target, const char *source, struct run_of_axes axis, size_t width) {
    if (axis.to == (int64_t)width && axis.from == axis.to) {
        memcpy(target, source, (size_t)axis.extent * width);
        return;
    }
    if (axis.to == sizeof(uint32_t) && width == sizeof(uint32_t) && !axis.from) {
        const uint32_t value = load_u32((const uint8_t *)source);
        for (int64_t i = 0; i < axis.extent; i++)
            memcpy(target + i * (int64_t)sizeof value, &value, sizeof value);
        return;
    }
    switch (width) {
    case 1: COPY_EACH(1);
    case 2: COPY_EACH(2);
    case 4: COPY_EACH(4);
    case 8: COPY_EACH(8);
    default: COPY_EACH(width);
    }
}

void copy_strided(void *target, const struct strides *to, const void *source,
                  const struct strides *from, int rank, const int64_t *dims, size_t width) {
    struct run_of_axes axes[MAX_RANK + 1]; /* innermost first, joined where both sides allow */
    int64_t at[MAX_RANK + 1];
    const int64_t bytes = (int64_t)width;
    int count = 1;
    axes[0] = (struct run_of_axes){1, bytes, bytes};
    for (int axis = 0; axis < rank; axis++) {
        if (!dims[axis])
            return;
    }
    for (int axis = rank; axis--;) {
        if (dims[axis] == 1)
            continue;
        const struct run_of_axes next = {dims[axis], to->steps[axis] * bytes,
                                         from->steps[axis] * bytes};
        struct run_of_axes *last = &axes[count - 1];
        at[count] = 0;
        if (last->extent == 1)
            *last = next;
        else if (next.to == last->to * last->extent && next.from == last->from * last->extent)
            last->extent *= next.extent;
        else
            axes[count++] = next;
    }
    int64_t written = to->first * bytes, read = from->first * bytes;
    for (int axis = 0; axis < count;) {
        copy_row((char *)target + written, (const char *)source + read, axes[0], width);
        for (axis = 1; axis < count && ++at[axis] == axes[axis].extent; axis++) {
            at[axis] = 0;
            written -= axes[axis].to * (axes[axis].extent - 1);
            read -= axes[axis].from * (axes[axis].extent - 1);
        }
        if (axis < count) {
            written += axes[axis].to;
            read += axes[axis].from;
        }
    }
}

struct ndarray *call_pick(struct op_call *call, const struct ndarray *array,
                          const struct strides *from, int rank, const int64_t *dims) {
    struct ndarray *result = array ? call_array(call, array->dtype, rank, dims) : NULL;
    struct strides to;
    if (!result)
        return NULL;
    strides_of(&to, rank, dims);
    copy_strided(result->data, &to, array->data, from, rank, dims, array->dtype->width);
    return result;
}

struct ndarray *call_transpose(struct op_call *call, struct ndarray *array, const int64_t *order) {
    struct strides own, from;
    int64_t dims[MAX_RANK], last = -1;
    bool keeps_order = true;
    if (!array)
        return NULL;
    strides_of(&own, array->rank, array->dims);
    from.first = 0;
    for (int axis = 0; axis < array->rank; axis++) {
        dims[axis] = array->dims[order[axis]];
        from.steps[axis] = own.steps[order[axis]];
        keeps_order &= dims[axis] == 1 || order[axis] > last;
        last = dims[axis] == 1 ? last : order[axis];
    }
    return keeps_order ? call_reshape(call, array, array->rank, dims)
                       : call_pick(call, array, &from, array->rank, dims);
}

struct ndarray *call_broadcast(struct op_call *call, struct ndarray *array, int rank,
                               const int64_t *dims) {
    struct strides own, from;
    if (!array)
        return NULL;
    const int added = rank - array->rank;
    bool fits = added >= 0 && rank <= MAX_RANK, is_same = !added;
    strides_of(&own, array->rank, array->dims);
    from.first = 0;
    for (int axis = 0; fits && axis < rank; axis++) {
        const int64_t extent = axis < added ? 1 : array->dims[axis - added];
        fits = extent == 1 || extent == dims[axis];
        is_same &= extent == dims[axis];
        from.steps[axis] = extent == 1 ? 0 : own.steps[axis - added];
    }
    if (!REQUIRE(call, fits, "%s cannot be broadcast to %s", SHAPE_TEXT(array),
                 DIMS_TEXT(rank, dims)))
        return NULL;
    return is_same ? array : call_pick(call, array, &from, rank, dims);
}

bool call_broadcast_shape(struct op_call *call, struct extents *shape, int rank,
                          const int64_t *dims) {
    for (int back = 1; back <= MIN(rank, shape->rank); back++) {
        const int64_t a = shape->dims[shape->rank - back], b = dims[rank - back];
        if (a != b && a != 1 && b != 1)
            return REFUSE(call, "the shapes %s and %s cannot be broadcast together",
                          SHAPE_TEXT(shape), DIMS_TEXT(rank, dims));
    }
    const int wider = MAX(rank, shape->rank);
    for (int back = 1; back <= wider; back++) {
        const int64_t own = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        shape->dims[wider - back] = own == 1 && back <= rank ? dims[rank - back] : own;
    }
    shape->rank = wider;
    return true;
}
