/* Margins around a tensor: of a constant, or of its own mirror image. */
#include "engine/ops/filling.h"
#include "engine/ops/indexing.h"

/* So that an extent and its two margins can be added. */
#define WIDEST_MARGIN (INT64_C(1) << 60)

enum padding { REFLECT, SYMMETRIC, CONSTANT };

const int64_t *filling_margins(struct op_call *call, struct ndarray *margins, int rank) {
    const int64_t *pairs = call_integers(call, margins, "the margins");
    bool ok = pairs &&
              REQUIRE(call, margins->rank == 2 && margins->dims[0] == rank && margins->dims[1] == 2,
                      "the margins must have the shape [%d,2]", rank);
    for (int i = 0; ok && i < 2 * rank; i++)
        ok = REQUIRE(call, pairs[i] >= 0 && pairs[i] <= WIDEST_MARGIN,
                     "a margin cannot be %" PRId64, pairs[i]);
    return ok ? pairs : NULL;
}

static bool check_mirror(struct op_call *call, enum padding padding, const int64_t *margins,
                         int rank, const int64_t *dims) {
    for (int i = 0; padding != CONSTANT && i < 2 * rank; i++) {
        if (margins[i] && margins[i] > dims[i / 2] - (padding == REFLECT))
            return REFUSE(call, "axis %d is too short to mirror %" PRId64 " elements", i / 2,
                          margins[i]);
    }
    return true;
}

/* The strides of the padded array, from the first element that is no margin. */
static void find_inside(struct strides *inside, const struct ndarray *padded,
                        const int64_t *margins) {
    strides_of(inside, padded->rank, padded->dims);
    for (int axis = 0; axis < padded->rank; axis++)
        inside->first += margins[2 * axis] * inside->steps[axis];
}

/* From the last axis to the first, each widens the box that is filled so far. */
static void fill_margins(struct op_call *call, struct ndarray *result, const int64_t *margins,
                         enum padding padding, const struct ndarray *constant) {
    static const struct strides still = {0};
    const int rank = result->rank;
    struct strides to, from;
    struct extents box;
    find_inside(&to, result, margins);
    find_inside(&from, result, margins);
    extents_copy(&box, call->inputs[0]);
    for (int axis = rank; axis--;) {
        const int64_t first = to.first, step = to.steps[axis], extent = box.dims[axis];
        const int64_t before = margins[2 * axis], edge = padding == REFLECT;
        const int64_t starts[] = {-before, extent},
                      images[] = {before - 1 + edge, extent - 1 - edge};
        from.steps[axis] = -step;
        for (int side = 0; side < 2; side++) {
            box.dims[axis] = margins[2 * axis + side];
            to.first = first + starts[side] * step;
            from.first = first + images[side] * step;
            call_copy_strided(call, result, &to, padding == CONSTANT ? constant : result,
                              padding == CONSTANT ? &still : &from, rank, box.dims);
        }
        from.steps[axis] = step;
        to.first = first - before * step;
        box.dims[axis] = result->dims[axis];
    }
}

static bool pad(struct op_call *call, enum padding padding, const struct ndarray *constant) {
    struct ndarray *array = call->inputs[0];
    const int64_t *margins = filling_margins(call, call->inputs[1], array->rank);
    struct strides to, from;
    int64_t dims[MAX_RANK];
    bool has_margin = false;
    if (!margins || !check_mirror(call, padding, margins, array->rank, array->dims))
        return false;
    for (int axis = 0; axis < array->rank; axis++) {
        dims[axis] = margins[2 * axis] + array->dims[axis] + margins[2 * axis + 1];
        has_margin |= dims[axis] != array->dims[axis];
    }
    if (!has_margin)
        return call_return(call, 0, array);
    struct ndarray *result = call_output(call, 0, array->dtype, array->rank, dims);
    if (!result)
        return false;
    find_inside(&to, result, margins);
    strides_of(&from, array->rank, array->dims);
    call_copy_strided(call, result, &to, array, &from, array->rank, array->dims);
    fill_margins(call, result, margins, padding, constant);
    return true;
}

bool filling_pad(struct op_call *call) {
    const struct ndarray *constant =
        call->input_count > 2 ? call->inputs[2] : call_zeros(call, call->inputs[0]->dtype, 0, NULL);
    return call_check_rank(call, constant, 0, "the constant") && pad(call, CONSTANT, constant);
}

static enum padding mirror_mode(struct op_call *call) {
    static const char *const modes[] = {[REFLECT] = "REFLECT", [SYMMETRIC] = "SYMMETRIC", NULL};
    return (enum padding)attr_choice(call, "mode", modes);
}

bool filling_mirror(struct op_call *call) {
    return pad(call, mirror_mode(call), NULL);
}

/* Adds each row of an axis's margins to the row of which it is the image. */
static void fold_axis(struct ndarray *sums, int axis, int64_t before, int64_t after, int64_t edge) {
    const int64_t length = ndarray_span(sums, axis + 1, sums->rank), extent = sums->dims[axis];
    const int64_t bytes = length * sums->dtype->width, end = extent - after;
    char *const last = (char *)sums->data + ndarray_bytes(sums);
    for (char *block = sums->data; block < last; block += extent * bytes) {
        for (int64_t i = 0; i < before; i++)
            indexing_combine(UPDATE_ADD, sums->dtype, block + (before + edge + i) * bytes,
                             block + (before - 1 - i) * bytes, length);
        for (int64_t i = 0; i < after; i++)
            indexing_combine(UPDATE_ADD, sums->dtype, block + (end - 1 - edge - i) * bytes,
                             block + (end + i) * bytes, length);
    }
}

bool filling_fold_mirrored(struct op_call *call) {
    const enum padding padding = mirror_mode(call);
    struct ndarray *sums = call_writable(call, call->inputs[0]);
    const int64_t *margins = sums ? filling_margins(call, call->inputs[1], sums->rank) : NULL;
    struct strides inside;
    int64_t dims[MAX_RANK] = {0};
    if (!margins)
        return false;
    for (int axis = 0; axis < sums->rank; axis++)
        dims[axis] = sums->dims[axis] - margins[2 * axis] - margins[2 * axis + 1];
    if (!check_mirror(call, padding, margins, sums->rank, dims))
        return false;
    for (int axis = 0; axis < sums->rank; axis++) {
        if (dims[axis] != sums->dims[axis])
            fold_axis(sums, axis, margins[2 * axis], margins[2 * axis + 1], padding == REFLECT);
    }
    find_inside(&inside, sums, margins);
    return call_return(call, 0, call_pick(call, sums, &inside, sums->rank, dims));
}
