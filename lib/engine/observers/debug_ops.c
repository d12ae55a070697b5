#include "engine/observers/debug_ops.h"

#include <math.h>

#include "engine/convert.h"
#include "tensor/stats.h"

const char *const debug_op_names[] = {"DebugIdentity", "DebugNanCount", "DebugNumericSummary"};

enum { BLOCK = 1024 };

/* The items of a DebugNumericSummary. The extents follow. */
enum {
    INITIALIZED,
    ELEMENTS,
    NANS,
    NEG_INFS,
    NEGATIVES,
    ZEROS,
    POSITIVES,
    POS_INFS,
    LEAST,
    MOST,
    MEAN,
    VARIANCE,
    DTYPE_ITEM,
    RANK,
    ITEM_COUNT
};

bool can_summarize(const struct dtype *dtype) {
    return dtype_is_computable(dtype) && dtype->class != CLASS_COMPLEX;
}

VECTORIZED static void count_block(const double *numbers, int count, double *items) {
    int nans = 0, neg_infs = 0, pos_infs = 0, below = 0, above = 0;
    for (int i = 0; i < count; i++) {
        nans += numbers[i] != numbers[i];
        neg_infs += numbers[i] == -HUGE_VAL;
        pos_infs += numbers[i] == HUGE_VAL;
        below += numbers[i] < 0;
        above += numbers[i] > 0;
    }
    items[NANS] += nans;
    items[NEG_INFS] += neg_infs;
    items[POS_INFS] += pos_infs;
    items[NEGATIVES] += below - neg_infs;
    items[POSITIVES] += above - pos_infs;
    items[ZEROS] += count - nans - below - above;
}

static bool fill_moments(const struct ndarray *array, double *items, struct error *error) {
    struct window window;
    const struct tensor tensor = tensor_of(array, &window);
    struct stats stats;
    items[LEAST] = HUGE_VAL;
    items[MOST] = -HUGE_VAL;
    items[MEAN] = items[VARIANCE] = NAN;
    if (!(items[NEGATIVES] + items[ZEROS] + items[POSITIVES] > 0))
        return true;
    if (!stats_measure(kernels_for(cpu_level()), &window, &tensor, DEPTH_FULL, &stats, error))
        return false;
    items[LEAST] = stats.moments.min;
    items[MOST] = stats.moments.max;
    items[MEAN] = stats.moments.mean;
    items[VARIANCE] = stats.moments.std * stats.moments.std;
    return true;
}

struct ndarray *summarize(enum debug_op op, const struct ndarray *array, struct error *error) {
    double items[ITEM_COUNT + MAX_RANK] = {[INITIALIZED] = array->data != NULL,
                                           [ELEMENTS] = array->data ? (double)array->size : 0,
                                           [DTYPE_ITEM] = array->dtype->number,
                                           [RANK] = array->rank};
    const struct dtype *reals = dtype_from_number(DT_FLOAT64);
    for (int64_t done = 0; array->data && done < array->size; done += BLOCK) {
        double numbers[BLOCK];
        const int count = (int)MIN(array->size - done, BLOCK);
        convert_elements(reals, numbers, array->dtype,
                         (const char *)array->data + done * array->dtype->width, count);
        count_block(numbers, count, items);
    }
    const bool counts = op == DEBUG_NAN_COUNT;
    if (!counts && !fill_moments(array, items, error))
        return NULL;
    convert_elements(reals, items + ITEM_COUNT, dtype_from_number(DT_INT64), array->dims,
                     array->rank);
    const int64_t size = counts ? 1 : ITEM_COUNT + array->rank;
    struct ndarray *summary = ndarray_new(
        array->object.heap, counts ? dtype_from_number(DT_INT64) : reals, 1, &size, error);
    if (summary)
        convert_elements(summary->dtype, summary->data, reals, counts ? &items[NANS] : items, size);
    return summary;
}
