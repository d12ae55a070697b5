#include "engine/ops/elementwise.h"

#include "engine/strided.h"

/* A block of each operand fits the first cache. A part outlasts the waking of a thread. */
enum { BLOCK_BYTES = 4096, BLOCKS_IN_PART = 32, FEWEST_PARTS = 4 };

/* Axes of extent 1 are left out, and no tensor has 2^64 elements. */
enum { MOST_AXES = 64 };

struct walk {
    struct stretch stretch;
    element_loop *loop;
    const struct dtype *working, *written; /* what the loop reads and writes; NULL if verbatim */
    struct ndarray *const *operands, *result;
    int operand_count, axis_count;
    int64_t block;               /* in elements */
    bool repeats[MOST_OPERANDS]; /* then it is the same in every block */
    struct {
        int64_t extent, steps[MOST_OPERANDS];
    } axes[MOST_AXES]; /* innermost first, joined where every operand allows */
};

struct buffer {
    _Alignas(64) char bytes[BLOCK_BYTES];
};

#define FILL(size)                                    \
    for (int64_t i = 0; i < count; i++)               \
        memcpy(target + i * (size), element, (size)); \
    break

VECTORIZED static void fill(char *restrict target, const char *restrict element, int64_t count,
                            int64_t width) {
    switch (width) {
    case 1: FILL(1);
    case 2: FILL(2);
    case 4: FILL(4);
    case 8: FILL(8);
    default: FILL(16);
    }
}

/* The elements of a broadcast operand that go with `count` results from number `first`. */
static const void *gather(const struct walk *walk, int operand, int64_t first, int64_t count,
                          char *buffer) {
    const int64_t width = walk->operands[operand]->dtype->width;
    const int64_t row = walk->axes[0].extent, step = walk->axes[0].steps[operand];
    const char *data = walk->operands[operand]->data;
    int64_t at[MOST_AXES], column = first % row, offset = 0;
    first /= row;
    for (int axis = 1; axis < walk->axis_count; axis++) {
        at[axis] = first % walk->axes[axis].extent;
        first /= walk->axes[axis].extent;
        offset += at[axis] * walk->axes[axis].steps[operand];
    }
    if (step && column + count <= row)
        return data + (offset + column) * width;
    for (int64_t done = 0, run; done < count; done += run, column = 0) {
        run = MIN(count - done, row - column);
        if (step)
            memcpy(buffer + done * width, data + (offset + column) * width, (size_t)(run * width));
        else
            fill(buffer + done * width, data + offset * width, run, width);
        for (int axis = 1; axis < walk->axis_count; axis++) {
            offset += walk->axes[axis].steps[operand];
            if (++at[axis] < walk->axes[axis].extent)
                break;
            offset -= at[axis] * walk->axes[axis].steps[operand];
            at[axis] = 0;
        }
    }
    return buffer;
}

static const void *load(const struct walk *walk, int operand, int64_t first, int64_t count,
                        struct buffer buffers[2]) {
    const struct ndarray *array = walk->operands[operand];
    const void *elements = array->size == walk->result->size
                               ? (const char *)array->data + first * array->dtype->width
                               : gather(walk, operand, first, count, buffers[0].bytes);
    if (!walk->working || walk->working == array->dtype)
        return elements;
    convert_elements(walk->working, &buffers[1], array->dtype, elements, count);
    return &buffers[1];
}

static void walk_range(const struct walk *walk, int64_t first, int64_t end) {
    struct buffer loaded[MOST_OPERANDS][2], computed;
    struct stretch stretch = walk->stretch;
    const struct dtype *dtype = walk->result->dtype;
    const bool converts = walk->written && walk->written != dtype;
    for (int64_t at = first; at < end; at += walk->block) {
        char *place = (char *)walk->result->data + at * dtype->width;
        stretch.count = MIN(walk->block, end - at);
        stretch.result = converts ? computed.bytes : place;
        for (int i = 0; i < walk->operand_count; i++) {
            if (at == first || !walk->repeats[i])
                stretch.operands[i] = load(walk, i, at, stretch.count, loaded[i]);
        }
        walk->loop(&stretch);
        if (converts)
            convert_elements(dtype, place, walk->written, &computed, stretch.count);
    }
}

static void walk_part(void *context, int64_t part, unsigned thread) {
    const struct walk *walk = context;
    const int64_t size = walk->block * BLOCKS_IN_PART;
    (void)thread;
    walk_range(walk, part * size, MIN((part + 1) * size, walk->result->size));
}

static void join_axes(struct walk *walk) {
    const struct ndarray *result = walk->result;
    int64_t spans[MOST_OPERANDS] = {1, 1, 1};
    walk->axis_count = 0;
    for (int back = 1; back <= result->rank; back++) {
        const int64_t extent = result->dims[result->rank - back];
        const int next = walk->axis_count;
        bool joins = next > 0;
        if (extent == 1)
            continue;
        for (int i = 0; i < walk->operand_count; i++) {
            const struct ndarray *array = walk->operands[i];
            const bool moves = back <= array->rank && array->dims[array->rank - back] > 1;
            walk->axes[next].steps[i] = moves ? spans[i] : 0;
            spans[i] *= moves ? extent : 1;
            joins = joins && moves == (walk->axes[next - 1].steps[i] != 0);
        }
        if (joins)
            walk->axes[next - 1].extent *= extent;
        else
            walk->axes[walk->axis_count++].extent = extent;
    }
}

/* A block of whole periods lets a scalar or a bias be laid out once. Periods divide each other. */
static void fit_block(struct walk *walk) {
    int64_t longest = 1;
    for (int i = 0; i < walk->operand_count; i++) {
        int64_t period = 1, span = 1;
        for (int axis = 0; axis < walk->axis_count; axis++) {
            span *= walk->axes[axis].extent;
            period = walk->axes[axis].steps[i] ? span : period;
        }
        walk->repeats[i] = period <= walk->block;
        longest = walk->repeats[i] ? MAX(longest, period) : longest;
    }
    if (longest > 1)
        walk->block -= walk->block % longest;
}

static void choose_loop(struct walk *walk, const struct element_loops *loops) {
    const struct dtype *dtype = walk->stretch.dtype;
    enum dtype_number working = DT_INT64;
    walk->loop = dtype_is_numeric(dtype) ? loops->integers : NULL;
    if (dtype->class == CLASS_COMPLEX) {
        walk->loop = loops->complexes;
        working = DT_COMPLEX128;
    } else if (dtype->class == CLASS_FLOAT) {
        const bool is_single = loops->floats && dtype_fits_float32(dtype);
        walk->loop = is_single ? loops->floats : loops->doubles;
        working = is_single ? DT_FLOAT32 : DT_FLOAT64;
    }
    walk->working = walk->loop ? dtype_from_number(working) : NULL;
    walk->loop = walk->loop ? walk->loop : loops->verbatim;
}

static struct ndarray *make_result(struct op_call *call, const struct mapping *mapping, int count,
                                   const struct dtype *dtype) {
    struct extents shape;
    shape.rank = 0;
    for (int i = 0; i < count; i++) {
        const struct ndarray *array = mapping->operands[i];
        if (!call_broadcast_shape(call, &shape, array->rank, array->dims))
            return NULL;
    }
    for (int i = 0; mapping->may_overwrite && dtype_is_numeric(dtype) && i < count; i++) {
        struct ndarray *array = mapping->operands[i];
        if (array->dtype == dtype && ndarray_is_sole(array) && array->rank == shape.rank &&
            !memcmp(array->dims, shape.dims, (size_t)shape.rank * sizeof *shape.dims))
            return array;
    }
    return call_array(call, dtype, shape.rank, shape.dims);
}

struct ndarray *elementwise_map(struct op_call *call, const struct mapping *mapping) {
    struct walk walk; /* too large to zero for a scalar */
    int count = 1;
    while (count < MOST_OPERANDS && mapping->operands[count])
        count++;
    const struct dtype *dtype = mapping->operands[count - 1]->dtype;
    walk.result = mapping->target
                      ? mapping->target
                      : make_result(call, mapping, count, mapping->gives ? mapping->gives : dtype);
    if (!walk.result || !walk.result->size)
        return walk.result;
    walk.stretch =
        (struct stretch){.form = mapping->form, .parameter = mapping->parameter, .dtype = dtype};
    walk.operands = mapping->operands;
    walk.operand_count = count;
    choose_loop(&walk, mapping->loops);
    walk.written = mapping->gives ? NULL : walk.working;
    walk.block = BLOCK_BYTES / (walk.working ? walk.working : dtype)->width;
    join_axes(&walk);
    fit_block(&walk);
    const int64_t size = walk.result->size, part = walk.block * BLOCKS_IN_PART;
    if (size < FEWEST_PARTS * part || call->runtime->threads == 1)
        walk_range(&walk, 0, size);
    else
        call_parallel(call, (size + part - 1) / part, walk_part, &walk);
    return walk.result;
}

struct mapping elementwise_mapping(const struct op_call *call) {
    struct mapping mapping = {call->op->aid, call->op->form, .operands = {call->inputs[0]},
                              .may_overwrite = true};
    for (size_t i = 1; i < MIN(call->input_count, MOST_OPERANDS); i++)
        mapping.operands[i] = call->inputs[i];
    return mapping;
}

bool elementwise_compute(struct op_call *call) {
    const struct mapping mapping = elementwise_mapping(call);
    return call_return(call, 0, elementwise_map(call, &mapping));
}

bool elementwise_test(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    mapping.gives = DTYPE(BOOL);
    return call_return(call, 0, elementwise_map(call, &mapping));
}

bool elementwise_leak(struct op_call *call) {
    struct mapping mapping = elementwise_mapping(call);
    mapping.parameter = attr_float(call, "alpha", 0.2f);
    return call_return(call, 0, elementwise_map(call, &mapping));
}
