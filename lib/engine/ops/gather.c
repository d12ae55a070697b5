/* Reading the rows that indices name, and dealing rows out and back. */
#include "engine/ops/gather.h"

#include "engine/ops/indexing.h"

enum { PART_BYTES = 1 << 18 };

/* The source is blocks of `limit` rows. Each gives `count` rows, by the indices of its batch. */
struct gathering {
    char *target;
    const char *source;
    const int64_t *indices;
    int64_t count, limit, blocks_in_batch, bytes;
    int64_t rows, rows_in_part; /* of the target */
};

static void gather_from_block(char *target, const char *block, const int64_t *indices,
                              int64_t count, int64_t bytes) {
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] == UNKNOWN)
            memset(target + i * bytes, 0, (size_t)bytes);
        else
            copy_one_row(target + i * bytes, block + indices[i] * bytes, bytes);
    }
}

static void gather_part(void *context, int64_t part, unsigned thread) {
    const struct gathering job = *(const struct gathering *)context;
    int64_t row = part * job.rows_in_part, block = row / job.count, first = row % job.count;
    int64_t batch = block / job.blocks_in_batch;
    (void)thread;
    for (const int64_t end = MIN(job.rows, row + job.rows_in_part); row < end; first = 0) {
        const int64_t count = MIN(job.count - first, end - row);
        gather_from_block(job.target + row * job.bytes, job.source + block * job.limit * job.bytes,
                          job.indices + batch * job.count + first, count, job.bytes);
        row += count;
        batch += ++block == (batch + 1) * job.blocks_in_batch;
    }
}

static void run_gathering(struct op_call *call, struct gathering job, struct ndarray *result) {
    job.target = result->data;
    job.rows = (int64_t)ndarray_bytes(result) / job.bytes;
    job.rows_in_part = PART_BYTES / job.bytes + 1;
    call_parallel(call, (job.rows - 1) / job.rows_in_part + 1, gather_part, &job);
}

static struct ndarray *gather_rows(struct op_call *call, const struct ndarray *array,
                                   const int64_t *numbers, int64_t count,
                                   const struct extents *shape) {
    struct ndarray *result = call_array(call, array->dtype, shape->rank, shape->dims);
    if (result && result->size)
        run_gathering(call,
                      (struct gathering){.source = array->data,
                                         .indices = numbers,
                                         .count = count,
                                         .blocks_in_batch = 1,
                                         .bytes = (int64_t)ndarray_bytes(result) / count},
                      result);
    return result;
}

struct ndarray *call_gather(struct op_call *call, const struct ndarray *array,
                            const int64_t *numbers, int64_t count) {
    struct extents shape;
    if (!array || !numbers)
        return NULL;
    extents_copy(&shape, array);
    shape.dims[0] = count;
    return gather_rows(call, array, numbers, count, &shape);
}

static bool take_axes(struct op_call *call, const struct ndarray *array, int *batch_rank,
                      int *axis) {
    const struct ndarray *indices = call->inputs[1];
    int64_t batch = attr_int(call, "batch_dims", 0);
    if (batch < -indices->rank || batch > indices->rank)
        return REFUSE(call, "the indices cannot have %" PRId64 " axes of batches", batch);
    batch += batch < 0 ? indices->rank : 0;
    int64_t given = batch;
    *batch_rank = (int)batch;
    return (call->input_count < 3 || call_integer(call, call->inputs[2], "the axis", &given)) &&
           call_axis(call, given, array->rank, axis) &&
           REQUIRE(call, *axis >= batch, "axis %d is among those of the batches", *axis) &&
           REQUIRE(call, !memcmp(array->dims, indices->dims, (size_t)batch * sizeof *array->dims),
                   "the batches of the indices are not those of %s", SHAPE_TEXT(array));
}

static bool check_dtype_attr(struct op_call *call, const struct ndarray *array) {
    return array &&
           (!call->op->references || REQUIRE(call, array->dtype == attr_dtype(call, "dtype", 0),
                                             "the variable is %s", array->dtype->name));
}

static bool gather(struct op_call *call) {
    struct ndarray *array = indexing_subject(call), *indices = call->inputs[1];
    struct extents shape;
    int batch, axis;
    shape.rank = 0;
    if (!check_dtype_attr(call, array) || !take_axes(call, array, &batch, &axis) ||
        !indexing_append(call, &shape, array, 0, axis) ||
        !indexing_append(call, &shape, indices, batch, indices->rank) ||
        !indexing_append(call, &shape, array, axis + 1, array->rank))
        return false;
    struct ndarray *result = call_output(call, 0, array->dtype, shape.rank, shape.dims);
    if (!result || !result->size)
        return result != NULL;
    const struct gathering job = {.source = array->data,
                                  .indices = indexing_below(call, indices, array->dims[axis]),
                                  .count = ndarray_span(indices, batch, indices->rank),
                                  .limit = array->dims[axis],
                                  .blocks_in_batch = ndarray_span(array, batch, axis),
                                  .bytes = ndarray_span(array, axis + 1, array->rank) *
                                           array->dtype->width};
    if (job.indices)
        run_gathering(call, job, result);
    return job.indices != NULL;
}

static bool gather_nd(struct op_call *call) {
    const struct ndarray *array = indexing_subject(call);
    struct indexed_rows rows;
    return check_dtype_attr(call, array) &&
           indexing_rows(call, array, call->inputs[1], true, &rows) &&
           call_return(call, 0, gather_rows(call, array, rows.numbers, rows.count, &rows.shape));
}

/* A cast to bool would miss a complex number whose real part is 0. */
static struct ndarray *nonzero(struct op_call *call, struct ndarray *array) {
    if (array->dtype->class != CLASS_COMPLEX)
        return call_cast(call, array, DTYPE(BOOL));
    const struct ndarray *wide = call_cast(call, array, DTYPE(COMPLEX128));
    struct ndarray *mask = wide ? call_array(call, DTYPE(BOOL), array->rank, array->dims) : NULL;
    for (int64_t i = 0; mask && i < mask->size; i++) {
        const double *parts = (const double *)wide->data + 2 * i;
        ((bool *)mask->data)[i] = parts[0] != 0 || parts[1] != 0;
    }
    return mask;
}

static bool where(struct op_call *call) {
    const struct ndarray *mask = nonzero(call, call->inputs[0]);
    if (!mask)
        return false;
    const uint8_t *is_set = mask->data;
    const int rank = mask->rank;
    int64_t count = 0, at[MAX_RANK];
    for (int64_t i = 0; i < mask->size; i++)
        count += is_set[i] != 0;
    struct ndarray *result = call_output(call, 0, DTYPE(INT64), 2, (int64_t[]){count, rank});
    if (!result || !result->size)
        return result != NULL;
    const int64_t columns = mask->dims[rank - 1];
    memset(at, 0, (size_t)rank * sizeof *at);
    /* Each place is written, and kept only if it is set: a branch would be mispredicted. */
    for (int64_t *next = result->data, *end = next + result->size; next < end; is_set += columns) {
        for (int64_t column = 0; column < columns && next < end; column++) {
            copy_one_row((char *)next, (char *)at, (rank - 1) * (int64_t)sizeof *at);
            next[rank - 1] = column;
            next += (is_set[column] != 0) * rank;
        }
        for (int axis = rank - 1; axis-- > 0 && ++at[axis] == mask->dims[axis];)
            at[axis] = 0;
    }
    return true;
}

/* A number of rows, and then the shape of the row that the data have for each index. */
static bool shape_of_rows(struct op_call *call, const struct ndarray *data,
                          const struct ndarray *indices, struct extents *shape) {
    shape->rank = 1;
    shape->dims[0] = 0;
    return REQUIRE(
               call,
               data->rank >= indices->rank &&
                   !memcmp(data->dims, indices->dims, (size_t)indices->rank * sizeof *data->dims),
               "the shape %s does not start with %s", SHAPE_TEXT(data), SHAPE_TEXT(indices)) &&
           indexing_append(call, shape, data, indices->rank, data->rank);
}

static bool partition(struct op_call *call) {
    struct ndarray *data = call->inputs[0], *indices = call->inputs[1];
    const int64_t parts = (int64_t)call->output_count;
    const int64_t *part_of = indexing_below(call, indices, parts);
    struct ndarray *tally = part_of ? call_zeros(call, DTYPE(INT64), 1, &parts) : NULL;
    struct extents shape;
    if (!tally || !shape_of_rows(call, data, indices, &shape))
        return false;
    int64_t *counts = tally->data;
    for (int64_t i = 0; i < indices->size; i++)
        counts[part_of[i]]++;
    for (size_t part = 0; part < call->output_count; part++) {
        shape.dims[0] = counts[part];
        counts[part] = 0;
        if (!call_output(call, part, data->dtype, shape.rank, shape.dims))
            return false;
    }
    const int64_t bytes = ndarray_span(data, indices->rank, data->rank) * data->dtype->width;
    for (int64_t i = 0; i < indices->size; i++)
        copy_one_row((char *)call->outputs[part_of[i]]->data + counts[part_of[i]]++ * bytes,
                     (char *)data->data + i * bytes, bytes);
    return true;
}

static bool check_piece(struct op_call *call, const struct ndarray *data,
                        const struct ndarray *indices, const struct extents *shape) {
    struct extents own;
    return call_check_same_dtype(call, data, call->inputs[call->input_count - 1]) &&
           shape_of_rows(call, data, indices, &own) &&
           REQUIRE(call,
                   own.rank == shape->rank && !memcmp(own.dims + 1, shape->dims + 1,
                                                      (size_t)(own.rank - 1) * sizeof *own.dims),
                   "the rows of its data differ in shape");
}

/* A row that no index names is zeros; of several for one index, the last is kept. */
static bool stitch(struct op_call *call) {
    const size_t pieces = call->input_count / 2;
    struct ndarray **indices = call->inputs, **data = indices + pieces;
    const int64_t **places = call_scratch(call, (int64_t)pieces, sizeof *places);
    struct extents shape;
    if (!places || !REQUIRE(call, call->input_count % 2 == 0, "its inputs must come in pairs") ||
        !shape_of_rows(call, data[0], indices[0], &shape))
        return false;
    for (size_t piece = 0; piece < pieces; piece++) {
        places[piece] = indexing_below(call, indices[piece], INT32_MAX);
        if (!places[piece] || !check_piece(call, data[piece], indices[piece], &shape))
            return false;
        for (int64_t i = 0; i < indices[piece]->size; i++)
            shape.dims[0] = MAX(shape.dims[0], places[piece][i] + 1);
    }
    struct ndarray *result = call_zeros(call, data[0]->dtype, shape.rank, shape.dims);
    if (!result)
        return false;
    const int64_t bytes = ndarray_span(result, 1, result->rank) * result->dtype->width;
    for (size_t piece = 0; piece < pieces; piece++) {
        for (int64_t i = 0; i < indices[piece]->size; i++)
            copy_one_row((char *)result->data + places[piece][i] * bytes,
                         (char *)data[piece]->data + i * bytes, bytes);
    }
    return call_return(call, 0, result);
}

const struct op_family gather_ops = {
    "Gathering",
    (const struct op[]){
        {"DynamicPartition", partition, .inputs = 2, .outputs = 1, .output_attr = "num_partitions"},
        {"DynamicStitch", stitch, .inputs = 2, .outputs = 1, .is_variadic = true},
        {"Gather", gather, .inputs = 2, .outputs = 1},
        {"GatherNd", gather_nd, .inputs = 2, .outputs = 1},
        {"GatherV2", gather, .inputs = 3, .outputs = 1},
        {"ParallelDynamicStitch", stitch, .inputs = 2, .outputs = 1, .is_variadic = true},
        {"ResourceGather", gather, .inputs = 2, .outputs = 1, .references = INPUT(0)},
        {"ResourceGatherNd", gather_nd, .inputs = 2, .outputs = 1, .references = INPUT(0)},
        {"Where", where, .inputs = 1, .outputs = 1},
        {0},
    },
};
