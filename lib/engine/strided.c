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

/*
 * A copy in its simplest form. Axes are joined where both sides allow, and what is dense on both
 * is one wide element. The first two axes are the plane that the inner loops copy.
 */
struct copy {
    char *target;
    const char *source;
    int64_t width;
    int count;
    struct run_of_axes axes[64]; /* none has an extent of 1, so a count of elements bounds them */
};

enum { CACHE_LINE = 64, SHORT_ROW = 8, TILE_ROWS = 16, TILE_COLUMNS = 256, PART_BYTES = 1 << 18 };

void copy_spaced_rows(void *target, int64_t to, const void *source, int64_t from, int64_t rows,
                      int64_t bytes) {
    for (int64_t row = 0; row < rows; row++)
        copy_one_row((char *)target + row * to, (const char *)source + row * from, bytes);
}

#define EACH_IN_PLANE(size, step_to, step_from)                       \
    for (int64_t row = 0; row < rows.extent; row++) {                 \
        for (int64_t i = 0; i < columns.extent; i++)                  \
            memcpy(target + row * rows.to + i * (step_to),            \
                   source + row * rows.from + i * (step_from), size); \
    }

/* With constant steps the compiler makes vectors of a fill and of a reversal. */
#define COPY_PLANE(size)                                          \
    if (columns.to == (size) && !columns.from) {                  \
        EACH_IN_PLANE(size, size, 0)                              \
    } else if (columns.to == (size) && columns.from == -(size)) { \
        EACH_IN_PLANE(size, size, -(size))                        \
    } else {                                                      \
        EACH_IN_PLANE(size, columns.to, columns.from)             \
    }

VECTORIZED static void copy_bytes(char *restrict target, const char *restrict source,
                                  struct run_of_axes columns,
                                  struct run_of_axes rows){COPY_PLANE(1)}

VECTORIZED
    static void copy_halves(char *restrict target, const char *restrict source,
                            struct run_of_axes columns, struct run_of_axes rows){COPY_PLANE(2)}

VECTORIZED
    static void copy_words(char *restrict target, const char *restrict source,
                           struct run_of_axes columns, struct run_of_axes rows){COPY_PLANE(4)}

VECTORIZED static void copy_doubles(char *restrict target, const char *restrict source,
                                    struct run_of_axes columns, struct run_of_axes rows) {
    COPY_PLANE(8)
}

static void copy_plane(char *target, const char *source, struct run_of_axes columns,
                       struct run_of_axes rows, int64_t width) {
    switch (width) {
    case 1: copy_bytes(target, source, columns, rows); break;
    case 2: copy_halves(target, source, columns, rows); break;
    case 4: copy_words(target, source, columns, rows); break;
    case 8: copy_doubles(target, source, columns, rows); break;
    default:
        for (int64_t row = 0; row < rows.extent; row++)
            copy_spaced_rows(target + row * rows.to, columns.to, source + row * rows.from,
                             columns.from, columns.extent, width);
    }
}

typedef uint32_t four_words __attribute__((vector_size(16), aligned(1), may_alias));

static inline void transpose_square(char *target, int64_t to, const char *source, int64_t from) {
    const four_words a = *(const four_words *)source, b = *(const four_words *)(source + from),
                     c = *(const four_words *)(source + 2 * from),
                     d = *(const four_words *)(source + 3 * from);
    const four_words ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]},
                     cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    *(four_words *)target = (four_words){ab_low[0], ab_low[1], cd_low[0], cd_low[1]};
    *(four_words *)(target + to) = (four_words){ab_low[2], ab_low[3], cd_low[2], cd_low[3]};
    *(four_words *)(target + 2 * to) = (four_words){ab_high[0], ab_high[1], cd_high[0], cd_high[1]};
    *(four_words *)(target + 3 * to) = (four_words){ab_high[2], ab_high[3], cd_high[2], cd_high[3]};
}

/* The last square of each side overlaps the one before it, so that no edge is left over. */
static void transpose_words(char *target, const char *source, struct run_of_axes columns,
                            struct run_of_axes rows) {
    for (int64_t next_column = 0; next_column < columns.extent; next_column += 4) {
        const int64_t column = MIN(next_column, columns.extent - 4);
        for (int64_t next_row = 0; next_row < rows.extent; next_row += 4) {
            const int64_t row = MIN(next_row, rows.extent - 4);
            transpose_square(target + row * rows.to + column * 4, rows.to,
                             source + column * columns.from + row * 4, columns.from);
        }
    }
}

static void copy_tile(char *target, const char *source, struct run_of_axes columns,
                      struct run_of_axes rows, int64_t width) {
    if (width == 4 && columns.to == 4 && rows.from == 4 && MIN(columns.extent, rows.extent) >= 4)
        transpose_words(target, source, columns, rows);
    else if (columns.extent < MIN(SHORT_ROW, rows.extent))
        copy_plane(target, source, rows, columns, width);
    else
        copy_plane(target, source, columns, rows, width);
}

/* A tile stays in the cache while one side of it is read or written across the grain. */
static void copy_in_tiles(char *target, const char *source, struct run_of_axes columns,
                          struct run_of_axes rows, int64_t width) {
    const int64_t height = columns.extent < SHORT_ROW ? TILE_COLUMNS : TILE_ROWS;
    for (int64_t row = 0; row < rows.extent; row += height) {
        for (int64_t column = 0; column < columns.extent; column += TILE_COLUMNS) {
            struct run_of_axes across = columns, down = rows;
            across.extent = MIN(TILE_COLUMNS, columns.extent - column);
            down.extent = MIN(height, rows.extent - row);
            copy_tile(target + row * rows.to + column * columns.to,
                      source + row * rows.from + column * columns.from, across, down, width);
        }
    }
}

static bool reads_closer(struct run_of_axes axis, struct run_of_axes other) {
    return axis.from && imaxabs(axis.from) < imaxabs(other.from);
}

/* Makes the second axis the one along which the source is densest, if the first is not. */
static void choose_plane(struct copy *copy) {
    int best = 0;
    for (int axis = 1; copy->width < CACHE_LINE && axis < copy->count; axis++)
        best = reads_closer(copy->axes[axis], copy->axes[best]) ? axis : best;
    for (; best > 1; best--) {
        const struct run_of_axes moved = copy->axes[best];
        copy->axes[best] = copy->axes[best - 1];
        copy->axes[best - 1] = moved;
    }
}

/* Returns whether there is anything to copy. */
static bool plan_copy(struct copy *copy, void *target, const struct strides *to, const void *source,
                      const struct strides *from, int rank, const int64_t *dims, int64_t width) {
    for (int axis = 0; axis < rank; axis++) {
        if (!dims[axis])
            return false;
    }
    copy->target = (char *)target + to->first * width;
    copy->source = (const char *)source + from->first * width;
    copy->width = width;
    copy->count = 0;
    for (int axis = rank; axis-- > 0;) {
        if (dims[axis] == 1)
            continue;
        const struct run_of_axes next = {dims[axis], to->steps[axis] * width,
                                         from->steps[axis] * width};
        struct run_of_axes *last = copy->count ? &copy->axes[copy->count - 1] : NULL;
        if (!last && next.to == copy->width && next.from == copy->width)
            copy->width *= next.extent;
        else if (last && next.to == last->to * last->extent &&
                 next.from == last->from * last->extent)
            last->extent *= next.extent;
        else
            copy->axes[copy->count++] = next;
    }
    choose_plane(copy);
    while (copy->count < 2)
        copy->axes[copy->count++] = (struct run_of_axes){1, 0, 0};
    return true;
}

static void copy_below(const struct copy *copy, int axis, char *target, const char *source) {
    const struct run_of_axes columns = copy->axes[0], own = copy->axes[axis];
    if (axis > 1) {
        for (int64_t i = 0; i < own.extent; i++)
            copy_below(copy, axis - 1, target + i * own.to, source + i * own.from);
    } else if (copy->width < CACHE_LINE &&
               (columns.extent < SHORT_ROW || reads_closer(own, columns))) {
        copy_in_tiles(target, source, columns, own, copy->width);
    } else {
        copy_plane(target, source, columns, own, copy->width);
    }
}

static void run_copy(const struct copy *copy) {
    if (copy->axes[0].extent == 1 && copy->axes[1].extent == 1 && copy->count == 2)
        copy_one_row(copy->target, copy->source, copy->width);
    else
        copy_below(copy, copy->count - 1, copy->target, copy->source);
}

void copy_strided(void *target, const struct strides *to, const void *source,
                  const struct strides *from, int rank, const int64_t *dims, size_t width) {
    struct copy copy;
    if (plan_copy(&copy, target, to, source, from, rank, dims, (int64_t)width))
        run_copy(&copy);
}

struct divided_copy {
    const struct copy *whole;
    int axis;
    int64_t each;
};

static void copy_part(void *context, int64_t part, unsigned thread) {
    const struct divided_copy *divided = context;
    struct copy copy = *divided->whole;
    struct run_of_axes *cut = &copy.axes[divided->axis];
    const int64_t first = part * divided->each;
    (void)thread;
    copy.target += first * cut->to;
    copy.source += first * cut->from;
    cut->extent = MIN(divided->each, cut->extent - first);
    run_copy(&copy);
}

void call_copy_strided(struct op_call *call, struct ndarray *target, const struct strides *to,
                       const struct ndarray *source, const struct strides *from, int rank,
                       const int64_t *dims) {
    struct copy copy;
    if (!plan_copy(&copy, target->data, to, source->data, from, rank, dims, target->dtype->width))
        return;
    int64_t bytes = copy.width;
    for (int axis = 0; axis < copy.count; axis++)
        bytes *= copy.axes[axis].extent;
    if (bytes < 4 * PART_BYTES || call->runtime->threads < 2) {
        run_copy(&copy);
        return;
    }
    const int axis = copy.count == 2 && copy.axes[1].extent <= TILE_ROWS ? 0 : copy.count - 1;
    const int64_t extent = copy.axes[axis].extent, grain = axis == 1 ? TILE_ROWS : 1;
    struct divided_copy divided = {&copy, axis,
                                   (extent / (bytes / PART_BYTES) / grain + 1) * grain};
    call_parallel(call, (extent - 1) / divided.each + 1, copy_part, &divided);
}

struct ndarray *call_filled(struct op_call *call, const struct ndarray *value, int rank,
                            const int64_t *dims) {
    struct ndarray *result = value ? call_array(call, value->dtype, rank, dims) : NULL;
    static const struct strides along = {0, {1}}, still = {0, {0}};
    if (result)
        call_copy_strided(call, result, &along, value, &still, 1, &result->size);
    return result;
}

struct ndarray *call_pick(struct op_call *call, const struct ndarray *array,
                          const struct strides *from, int rank, const int64_t *dims) {
    struct ndarray *result = array ? call_array(call, array->dtype, rank, dims) : NULL;
    struct strides to;
    if (!result)
        return NULL;
    strides_of(&to, rank, dims);
    call_copy_strided(call, result, &to, array, from, rank, dims);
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
