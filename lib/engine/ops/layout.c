/* Ops that put the elements of a tensor in another order. */
#include "engine/ops/filling.h"
#include "engine/ops/matmul.h"

static struct ndarray *transposed(struct op_call *call) {
    struct ndarray *array = call->inputs[0];
    bool is_taken[MAX_RANK] = {0};
    struct extents order;
    bool ok = call_extents(call, call->inputs[1], "the permutation", &order) &&
              REQUIRE(call, order.rank == array->rank, "the permutation must be a vector of %d",
                      array->rank);
    for (int i = 0, axis; ok && i < order.rank; i++) {
        if (!call_axis(call, order.dims[i], order.rank, &axis))
            return NULL;
        ok = REQUIRE(call, !is_taken[axis], "the permutation repeats axis %d", axis);
        is_taken[axis] = true;
        order.dims[i] = axis;
    }
    return ok ? call_transpose(call, array, order.dims) : NULL;
}

static bool transpose(struct op_call *call) {
    return call_return(call, 0, transposed(call));
}

static bool conjugate_transpose(struct op_call *call) {
    return call_return(call, 0, matmul_conjugate(call, transposed(call)));
}

static bool reverse(struct op_call *call, const uint8_t *is_reversed) {
    const struct ndarray *array = call->inputs[0];
    struct strides from;
    strides_of(&from, array->rank, array->dims);
    for (int axis = 0; axis < array->rank; axis++) {
        if (is_reversed[axis]) {
            from.first += (array->dims[axis] - 1) * from.steps[axis];
            from.steps[axis] *= -1;
        }
    }
    return call_return(call, 0, call_pick(call, array, &from, array->rank, array->dims));
}

static bool reverse_by_mask(struct op_call *call) {
    const struct ndarray *mask = call->inputs[1];
    const int rank = call->inputs[0]->rank;
    return call_check_dtype(call, mask, TYPES_BOOL, "the mask") &&
           REQUIRE(call, !rank || (mask->rank == 1 && mask->size == rank),
                   "the mask must be a vector of %d", rank) &&
           reverse(call, mask->data);
}

static bool reverse_by_axes(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    uint8_t is_reversed[MAX_RANK] = {0};
    struct extents axes;
    if (!call_extents(call, call->inputs[1], "the axes", &axes))
        return false;
    for (int i = 0, axis; array->rank && array->size && i < axes.rank; i++) {
        if (!call_axis(call, axes.dims[i], array->rank, &axis) ||
            !REQUIRE(call, !is_reversed[axis], "axis %d is named twice", axis))
            return false;
        is_reversed[axis] = true;
    }
    return reverse(call, is_reversed);
}

static bool reverse_sequences(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    const int64_t *lengths = call_integers(call, call->inputs[1], "the lengths");
    struct strides to, from;
    struct extents box;
    int batch, time;
    if (!lengths || !call_axis(call, attr_int(call, "batch_dim", 0), array->rank, &batch) ||
        !call_axis(call, attr_int(call, "seq_dim", 0), array->rank, &time) ||
        !REQUIRE(call, batch != time, "the sequences and the batch cannot share an axis") ||
        !REQUIRE(call, call->inputs[1]->rank == 1 && call->inputs[1]->size == array->dims[batch],
                 "it needs a length for each sequence"))
        return false;
    struct ndarray *result = call_duplicate(call, array);
    strides_of(&to, array->rank, array->dims);
    strides_of(&from, array->rank, array->dims);
    extents_copy(&box, array);
    from.steps[time] *= -1;
    box.dims[batch] = 1;
    for (int64_t i = 0; result && i < array->dims[batch]; i++) {
        if (lengths[i] < 0 || lengths[i] > array->dims[time])
            return REFUSE(call, "a length cannot be %" PRId64, lengths[i]);
        box.dims[time] = lengths[i];
        to.first = i * to.steps[batch];
        from.first = to.first + (lengths[i] - 1) * to.steps[time];
        call_copy_strided(call, result, &to, array, &from, box.rank, box.dims);
    }
    return call_return(call, 0, result);
}

/* The shift of each axis, from 0 and below its extent. */
static bool take_shifts(struct op_call *call, const struct ndarray *array, int64_t *shifts) {
    const int64_t *given = call_integers(call, call->inputs[1], "the shifts");
    const int64_t *axes = given ? call_integers(call, call->inputs[2], "the axes") : NULL;
    if (!axes || !call_check_same_shape(call, call->inputs[1], call->inputs[2]))
        return false;
    memset(shifts, 0, (size_t)array->rank * sizeof *shifts);
    for (int64_t i = 0; i < call->inputs[1]->size; i++) {
        int axis;
        if (!call_axis(call, axes[i], array->rank, &axis))
            return false;
        const int64_t extent = MAX(array->dims[axis], 1);
        shifts[axis] = (shifts[axis] + given[i] % extent + extent) % extent;
    }
    return true;
}

/* Each axis that is shifted cuts the tensor in two: what wraps round, and what does not. */
static bool roll(struct op_call *call) {
    const struct ndarray *array = call->inputs[0];
    int64_t shifts[MAX_RANK], dims[MAX_RANK];
    struct strides to, from;
    if (!take_shifts(call, array, shifts))
        return false;
    struct ndarray *result = call_output(call, 0, array->dtype, array->rank, array->dims);
    if (!result || !result->size)
        return result != NULL;
    strides_of(&to, array->rank, array->dims);
    strides_of(&from, array->rank, array->dims);
    for (uint64_t box = 0;; box++) {
        uint64_t choices = box;
        to.first = from.first = 0;
        for (int axis = 0; axis < array->rank; axis++) {
            const int64_t shift = shifts[axis], rest = array->dims[axis] - shift;
            const bool wraps = shift && choices & 1;
            choices >>= shift != 0;
            dims[axis] = wraps ? shift : rest;
            to.first += wraps ? 0 : shift * to.steps[axis];
            from.first += wraps ? rest * from.steps[axis] : 0;
        }
        if (choices)
            return true;
        call_copy_strided(call, result, &to, array, &from, array->rank, dims);
    }
}

enum direction { FROM_SPACE, TO_SPACE };

/* They cover the axes that follow the batch, margins included. */
struct blocks {
    struct extents shape;
    int64_t cells; /* of one block */
    const int64_t *margins;
};

static bool take_block_size(struct op_call *call, int64_t *size) {
    *size = attr_int(call, "block_size", 0);
    return call_check_rank(call, call->inputs[0], 4, "its input") &&
           REQUIRE(call, *size > 1 && *size <= INT32_MAX, "a block's size cannot be %" PRId64,
                   *size);
}

static bool take_blocks(struct op_call *call, struct blocks *blocks) {
    struct extents *shape = &blocks->shape;
    if (call->input_count == 2) {
        if (!take_block_size(call, &shape->dims[0]))
            return false;
        shape->rank = 2;
        shape->dims[1] = shape->dims[0];
    } else if (!call_extents(call, call->inputs[1], "the block's shape", shape)) {
        return false;
    }
    blocks->cells = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dims[axis] < 1 ||
            __builtin_mul_overflow(blocks->cells, shape->dims[axis], &blocks->cells))
            return REFUSE(call, "a block cannot have an extent of %" PRId64, shape->dims[axis]);
    }
    blocks->margins = filling_margins(call, call->inputs[call->input_count - 1], shape->rank);
    return blocks->margins && REQUIRE(call, shape->rank < call->inputs[0]->rank,
                                      "its input has too few axes for the block");
}

static int64_t blocks_to_cover(int64_t length, int64_t size) {
    return length > 0 ? (length - 1) / size + 1 : 0;
}

/* For each cell of a block there is a batch, of that cell from every block. */
static void move_cells(struct op_call *call, const struct blocks *blocks, struct ndarray *space,
                       struct ndarray *batches) {
    struct strides own, spread, dense;
    struct extents box;
    strides_of(&own, space->rank, space->dims);
    strides_of(&spread, space->rank, space->dims);
    strides_of(&dense, batches->rank, batches->dims);
    extents_copy(&box, space);
    for (int64_t cell = 0; space->size && cell < blocks->cells; cell++) {
        int64_t rest = cell;
        spread.first = 0;
        dense.first = cell * space->dims[0] * dense.steps[0];
        for (int axis = blocks->shape.rank; axis > 0; axis--) {
            const int64_t size = blocks->shape.dims[axis - 1];
            const int64_t start = rest % size - blocks->margins[2 * (axis - 1)];
            const int64_t skipped = blocks_to_cover(-start, size);
            box.dims[axis] = blocks_to_cover(space->dims[axis] - start, size) - skipped;
            spread.first += (start + skipped * size) * own.steps[axis];
            spread.steps[axis] = size * own.steps[axis];
            dense.first += skipped * dense.steps[axis];
            rest /= size;
        }
        if (call->op->form == TO_SPACE)
            call_copy_strided(call, space, &spread, batches, &dense, box.rank, box.dims);
        else
            call_copy_strided(call, batches, &dense, space, &spread, box.rank, box.dims);
    }
}

static bool space_to_batch(struct op_call *call) {
    struct ndarray *space = call->inputs[0];
    struct blocks blocks;
    struct extents shape;
    extents_copy(&shape, space);
    if (!take_blocks(call, &blocks) ||
        !REQUIRE(call, !__builtin_mul_overflow(space->dims[0], blocks.cells, &shape.dims[0]),
                 "the block is too large"))
        return false;
    for (int i = 0; i < blocks.shape.rank; i++) {
        const int64_t padded =
            blocks.margins[2 * i] + space->dims[i + 1] + blocks.margins[2 * i + 1];
        if (padded % blocks.shape.dims[i])
            return REFUSE(call, "the blocks do not divide axis %d", i + 1);
        shape.dims[i + 1] = padded / blocks.shape.dims[i];
    }
    struct ndarray *batches = call_output(call, 0, space->dtype, shape.rank, shape.dims);
    if (!batches)
        return false;
    if (batches->size != space->size)
        memset(batches->data, 0, ndarray_bytes(batches));
    move_cells(call, &blocks, space, batches);
    return true;
}

static bool batch_to_space(struct op_call *call) {
    struct ndarray *batches = call->inputs[0];
    struct blocks blocks;
    struct extents shape;
    extents_copy(&shape, batches);
    if (!take_blocks(call, &blocks) ||
        !REQUIRE(call, batches->dims[0] % blocks.cells == 0, "the blocks do not divide axis 0"))
        return false;
    shape.dims[0] /= blocks.cells;
    for (int i = 0; i < blocks.shape.rank; i++) {
        if (__builtin_mul_overflow(batches->dims[i + 1], blocks.shape.dims[i], &shape.dims[i + 1]))
            return REFUSE(call, "the block is too large");
        shape.dims[i + 1] -= blocks.margins[2 * i] + blocks.margins[2 * i + 1];
    }
    struct ndarray *space = call_output(call, 0, batches->dtype, shape.rank, shape.dims);
    if (space)
        move_cells(call, &blocks, space, batches);
    return space != NULL;
}

/* Both are a transposition, of six axes that pair up in different ways on the two sides. */
static bool trade_space_and_depth(struct op_call *call) {
    enum { BATCH, ROW, COLUMN, DEPTH, BLOCK_ROW, BLOCK_COLUMN, PARTS };
    static const char *const formats[] = {"NHWC", "NCHW", NULL};
    static const int orders[2][2][PARTS] = {{{BATCH, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN, DEPTH},
                                             {BATCH, ROW, COLUMN, BLOCK_ROW, BLOCK_COLUMN, DEPTH}},
                                            {{BATCH, DEPTH, ROW, BLOCK_ROW, COLUMN, BLOCK_COLUMN},
                                             {BATCH, BLOCK_ROW, BLOCK_COLUMN, DEPTH, ROW, COLUMN}}};
    struct ndarray *array = call->inputs[0];
    const int is_nchw = attr_choice(call, "data_format", formats);
    const int row = 1 + is_nchw, column = row + 1, depth = is_nchw ? 1 : 3;
    const bool to_space = call->op->form == TO_SPACE;
    int64_t size, dims[4], parted[PARTS], place[PARTS], order[PARTS];
    if (!take_block_size(call, &size))
        return false;
    const int64_t side = to_space ? 1 : size, area = to_space ? size * size : 1;
    if (array->dims[row] % side || array->dims[column] % side || array->dims[depth] % area)
        return REFUSE(call, "the blocks do not divide the %s", to_space ? "depth" : "image");
    const int64_t extents[PARTS] = {array->dims[0],
                                    array->dims[row] / side,
                                    array->dims[column] / side,
                                    array->dims[depth] / area,
                                    size,
                                    size};
    for (int i = 0; i < PARTS; i++) {
        parted[i] = extents[orders[is_nchw][to_space][i]];
        place[orders[is_nchw][to_space][i]] = i;
    }
    for (int i = 0; i < PARTS; i++)
        order[i] = place[orders[is_nchw][!to_space][i]];
    struct ndarray *result = call_transpose(call, call_reshape(call, array, PARTS, parted), order);
    dims[0] = extents[BATCH];
    dims[row] = extents[ROW] * (size / side);
    dims[column] = extents[COLUMN] * (size / side);
    dims[depth] = extents[DEPTH] * side * side;
    return call_return(call, 0, call_reshape(call, result, 4, dims));
}

const struct op_family layout_ops = {
    "Reordering",
    (const struct op[]){
        {"BatchToSpace", batch_to_space, .inputs = 2, .outputs = 1, .form = TO_SPACE},
        {"BatchToSpaceND", batch_to_space, .inputs = 3, .outputs = 1, .form = TO_SPACE},
        {"ConjugateTranspose", conjugate_transpose, .inputs = 2, .outputs = 1},
        {"DepthToSpace", trade_space_and_depth, .inputs = 1, .outputs = 1, .form = TO_SPACE},
        {"Reverse", reverse_by_mask, .inputs = 2, .outputs = 1},
        {"ReverseSequence", reverse_sequences, .inputs = 2, .outputs = 1},
        {"ReverseV2", reverse_by_axes, .inputs = 2, .outputs = 1},
        {"Roll", roll, .inputs = 3, .outputs = 1},
        {"SpaceToBatch", space_to_batch, .inputs = 2, .outputs = 1, .form = FROM_SPACE},
        {"SpaceToBatchND", space_to_batch, .inputs = 3, .outputs = 1, .form = FROM_SPACE},
        {"SpaceToDepth", trade_space_and_depth, .inputs = 1, .outputs = 1, .form = FROM_SPACE},
        {"Transpose", transpose, .inputs = 2, .outputs = 1},
        {0},
    },
};
