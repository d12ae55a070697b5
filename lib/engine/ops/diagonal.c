/* Making, reading and replacing diagonals. */
#include "engine/ops/filling.h"
#include "engine/ops/indexing.h"

/*
 * Some neighbouring diagonals of each matrix. 0 is the main one, and those above it are positive.
 * Packed, each is a row as long as the longest, the highest first.
 */
struct band {
    int64_t lowest, highest, rows, columns;
    bool is_upper_left, is_lower_left; /* where a shorter one lies in its row */
};

static int64_t longest_between(const struct band *band, int64_t lowest, int64_t highest) {
    return MIN(band->rows + MIN(highest, 0), band->columns - MAX(lowest, 0));
}

static void move_band(const struct band *band, struct ndarray *matrices, struct ndarray *packed,
                      bool is_packing) {
    if (!matrices->size || !packed->size)
        return;
    const int64_t count = matrices->size / (band->rows * band->columns);
    const int64_t longest = longest_between(band, band->lowest, band->highest);
    struct strides spread = {0, {matrices->size / count, band->columns + 1}};
    struct strides dense = {0, {packed->size / count, 1}};
    for (int64_t k = band->lowest; k <= band->highest; k++) {
        const int64_t dims[] = {count, MAX(longest_between(band, k, k), 0)};
        const bool is_left = k >= 0 ? band->is_upper_left : band->is_lower_left;
        spread.first = k >= 0 ? k : -k * band->columns;
        dense.first = (band->highest - k) * longest + (is_left ? 0 : longest - dims[1]);
        if (is_packing)
            copy_strided(packed->data, &dense, matrices->data, &spread, 2, dims,
                         packed->dtype->width);
        else
            copy_strided(matrices->data, &spread, packed->data, &dense, 2, dims,
                         packed->dtype->width);
    }
}

bool filling_diag(struct op_call *call) {
    struct ndarray *diagonal = call->inputs[0];
    struct extents shape;
    extents_copy(&shape, diagonal);
    if (!REQUIRE(call, diagonal->rank, "its input cannot be a scalar") ||
        !indexing_append(call, &shape, diagonal, 0, diagonal->rank))
        return false;
    struct ndarray *result = call_zeros(call, diagonal->dtype, shape.rank, shape.dims);
    if (result)
        move_band(&(struct band){.rows = diagonal->size, .columns = diagonal->size}, result,
                  diagonal, false);
    return call_return(call, 0, result);
}

bool filling_diag_part(struct op_call *call) {
    struct ndarray *array = call->inputs[0];
    const int half = array->rank / 2;
    if (!half || array->rank % 2 ||
        memcmp(array->dims, array->dims + half, (size_t)half * sizeof *array->dims) != 0)
        return REFUSE(call, "the two halves of its input's shape must be equal");
    struct ndarray *result = call_output(call, 0, array->dtype, half, array->dims);
    if (result)
        move_band(&(struct band){.rows = result->size, .columns = result->size}, array, result,
                  true);
    return result != NULL;
}

/* All but the size of the matrices. */
static bool take_band(struct op_call *call, size_t input, struct band *band) {
    enum { RIGHT_LEFT, LEFT_RIGHT, LEFT_LEFT, RIGHT_RIGHT };
    static const char *const names[] = {"RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT",
                                        NULL};
    const int align =
        call->op->form == ALIGNED_BAND ? attr_choice(call, "align", names) : LEFT_LEFT;
    struct extents ends;
    *band = (struct band){.is_upper_left = align == LEFT_RIGHT || align == LEFT_LEFT,
                          .is_lower_left = align == RIGHT_LEFT || align == LEFT_LEFT};
    if (call->op->form == MAIN_DIAGONAL)
        return true;
    if (!call_extents(call, call->inputs[input], "the diagonals", &ends) ||
        !REQUIRE(call, ends.rank == 1 || ends.rank == 2,
                 "the diagonals must be one or two numbers"))
        return false;
    band->lowest = ends.dims[0];
    band->highest = ends.dims[ends.rank - 1];
    return REQUIRE(
        call,
        INT32_MIN <= band->lowest && band->lowest <= band->highest && band->highest <= INT32_MAX,
        "there are no diagonals from %" PRId64 " to %" PRId64, band->lowest, band->highest);
}

/* What lies outside the diagonals: the last input, or zeros. */
static struct ndarray *background(struct op_call *call, const struct extents *shape) {
    const struct ndarray *last = call->inputs[call->input_count - 1];
    if (call->op->form == MAIN_DIAGONAL)
        return call_zeros(call, last->dtype, shape->rank, shape->dims);
    return call_check_rank(call, last, 0, "the padding")
               ? call_filled(call, last, shape->rank, shape->dims)
               : NULL;
}

/* A size of -1 is the least that holds the diagonals; with both so, the matrices are square. */
static bool choose_size(struct op_call *call, struct band *band, int64_t longest) {
    const int64_t rows = longest - MIN(band->highest, 0), columns = longest + MAX(band->lowest, 0);
    band->rows = band->columns = UNKNOWN;
    if (call->op->form != MAIN_DIAGONAL &&
        !(call_integer(call, call->inputs[2], "the number of rows", &band->rows) &&
          call_integer(call, call->inputs[3], "the number of columns", &band->columns)))
        return false;
    if (band->rows == UNKNOWN && band->columns == UNKNOWN)
        band->rows = band->columns = MAX(rows, columns);
    band->rows = band->rows == UNKNOWN ? rows : band->rows;
    band->columns = band->columns == UNKNOWN ? columns : band->columns;
    return REQUIRE(call,
                   band->rows >= rows && band->columns >= columns &&
                       (band->rows == rows || band->columns == columns),
                   "the diagonals do not fit %" PRId64 " rows and %" PRId64 " columns", band->rows,
                   band->columns);
}

bool filling_matrix_diag(struct op_call *call) {
    struct ndarray *packed = call->inputs[0];
    struct extents shape;
    struct band band;
    if (!take_band(call, 1, &band))
        return false;
    const int64_t count = band.highest - band.lowest + 1;
    const int batch = packed->rank - 1 - (count > 1);
    if (!REQUIRE(call,
                 batch >= 0 && batch + 2 <= MAX_RANK &&
                     (count == 1 || packed->dims[batch] == count),
                 "%s is not the shape of %" PRId64 " diagonals", SHAPE_TEXT(packed), count) ||
        !choose_size(call, &band, packed->dims[packed->rank - 1]))
        return false;
    extents_copy(&shape, packed);
    shape.rank = batch + 2;
    shape.dims[batch] = band.rows;
    shape.dims[batch + 1] = band.columns;
    struct ndarray *matrices = background(call, &shape);
    if (matrices)
        move_band(&band, matrices, packed, false);
    return call_return(call, 0, matrices);
}

static bool take_size(struct op_call *call, struct band *band) {
    const struct ndarray *matrices = call->inputs[0];
    if (matrices->rank < 2)
        return REFUSE(call, "its input must have at least 2 axes");
    band->rows = matrices->dims[matrices->rank - 2];
    band->columns = matrices->dims[matrices->rank - 1];
    return true;
}

static bool has_diagonal(const struct band *band, int64_t k) {
    return !k || (k > -band->rows && k < band->columns);
}

/* A band of the first input, and the shape that it has when packed. */
static bool find_band(struct op_call *call, size_t input, struct band *band,
                      struct extents *shape) {
    if (!take_band(call, input, band) || !take_size(call, band) ||
        !REQUIRE(call, has_diagonal(band, band->lowest) && has_diagonal(band, band->highest),
                 "a diagonal is outside the matrix"))
        return false;
    extents_copy(shape, call->inputs[0]);
    shape->dims[shape->rank - 2] = band->highest - band->lowest + 1;
    shape->rank -= band->lowest == band->highest;
    shape->dims[shape->rank - 1] = longest_between(band, band->lowest, band->highest);
    return true;
}

bool filling_matrix_diag_part(struct op_call *call) {
    struct extents shape;
    struct band band;
    struct ndarray *packed = find_band(call, 1, &band, &shape) ? background(call, &shape) : NULL;
    if (packed)
        move_band(&band, call->inputs[0], packed, true);
    return call_return(call, 0, packed);
}

bool filling_matrix_set_diag(struct op_call *call) {
    struct extents shape;
    struct band band;
    if (!find_band(call, 2, &band, &shape) ||
        !REQUIRE(call, extents_allow(&shape, call->inputs[1]),
                 "the diagonals must have the shape %s", SHAPE_TEXT(&shape)))
        return false;
    struct ndarray *matrices = call_writable(call, call->inputs[0]);
    if (matrices)
        move_band(&band, matrices, call->inputs[1], false);
    return call_return(call, 0, matrices);
}

/* A negative number of diagonals keeps all on that side. */
bool filling_matrix_band_part(struct op_call *call) {
    struct band band;
    int64_t below, above;
    if (!take_size(call, &band) ||
        !call_integer(call, call->inputs[1], "the number of lower diagonals", &below) ||
        !call_integer(call, call->inputs[2], "the number of upper diagonals", &above) ||
        !REQUIRE(call, below <= band.rows && above <= band.columns,
                 "the band is wider than the matrix"))
        return false;
    struct ndarray *result = call_writable(call, call->inputs[0]);
    for (int64_t i = 0; result && result->size && i < result->size / band.columns; i++) {
        const int64_t row = i % band.rows, width = result->dtype->width;
        const int64_t first = below < 0 ? 0 : MIN(MAX(row - below, 0), band.columns);
        const int64_t end = above < 0 ? band.columns : MIN(row + above + 1, band.columns);
        char *start = (char *)result->data + i * band.columns * width;
        memset(start, 0, (size_t)(first * width));
        memset(start + end * width, 0, (size_t)((band.columns - end) * width));
    }
    return call_return(call, 0, result);
}
