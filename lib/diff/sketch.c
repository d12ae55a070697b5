#include "diff/sketch.h"

#include <math.h>

#include "dump/payload.h"

/* A list's last value stands for the rest at no cost in bytes, so only so many are added up. */
enum { MOST_REPEATS = 1 << 16 };

static uint64_t scramble(uint64_t place) {
    place *= 0x9e3779b97f4a7c15u;
    return (place ^ place >> 29) * 0xbf58476d1ce4e5b9u;
}

static void add_numbers(struct sketch *sketch, const double *numbers, size_t count, uint64_t first,
                        bool fits_buckets) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t hash = scramble(first + i);
        const double number = isfinite(numbers[i]) ? numbers[i] : 0;
        sketch->buckets[fits_buckets ? first + i : hash >> 60] +=
            double_from_bits(bits_of_double(number) ^ (hash << 4 & UINT64_C(1) << 63));
        sketch->negative += number < 0;
    }
}

static bool add_values(const struct dump *dump, struct workspace *workspace,
                       const struct record *record, struct sketch *sketch, struct error *error) {
    const struct tensor *tensor = &record->tensor;
    const size_t parts = tensor->dtype->class == CLASS_COMPLEX ? 2 : 1;
    struct values values;
    struct elements elements;
    double numbers[2 * BLOCK_ELEMENTS];
    if (!payload_open(dump, workspace, record, &values, error))
        return false;
    bool ok = true;
    sketch->negative = 0;
    for (int64_t at = 0; at < tensor->size; at += (int64_t)elements.count) {
        ok = values_get(&values, at, BLOCK_ELEMENTS, &elements, error);
        if (!ok)
            break;
        if (tensor->size - values.listed > MOST_REPEATS) {
            memset(sketch->buckets, 0, sizeof sketch->buckets);
            sketch->negative = record->stats.negative;
            sketch->detail = DETAIL_MOMENTS;
            break;
        }
        elements_widen(dump->kernels, tensor->dtype, elements, numbers);
        add_numbers(sketch, numbers, elements.count * parts, (uint64_t)at * parts,
                    (uint64_t)tensor->size * parts <= SKETCH_BUCKETS);
    }
    values_close(&values);
    return ok;
}

bool sketch_make(const struct dump *dump, struct workspace *workspace, struct record *record,
                 struct sketch *sketch, struct error *error) {
    const struct stats *stats = &record->stats;
    const struct moments *moments = &stats->moments;
    const int64_t size = record->tensor.size;
    *sketch = (struct sketch){.shape = record->shape, .rank = record->rank, .size = size};
    if (!payload_measure(dump, workspace, record, DEPTH_FULL, error))
        return false;
    if (size <= 0 || stats->zero == UNKNOWN)
        return true;
    sketch->negative = stats->negative;
    sketch->zero = stats->zero;
    sketch->non_finite = stats->nan + stats->pos_inf + stats->neg_inf;
    if (!stats->has_moments) {
        sketch->detail = stats->negative == UNKNOWN ? DETAIL_NONE : DETAIL_SIGNS;
        sketch->is_uniform =
            stats->zero == size || stats->negative == size || stats->zero + stats->negative == 0;
        return true;
    }
    const bool has_values = record->contents == CONTENTS_VALUES;
    sketch->detail = has_values ? DETAIL_VALUES : DETAIL_MOMENTS;
    sketch->is_uniform = size == 1 || moments->min == moments->max;
    sketch->norm =
        has_values ? moments->l2
                   : hypot(moments->mean, moments->std) * sqrt((double)(size - sketch->non_finite));
    memcpy(sketch->moments, (double[]){moments->min, moments->max, moments->mean, moments->std},
           sizeof sketch->moments);
    return !has_values || add_values(dump, workspace, record, sketch, error);
}

bool sketch_shapes_agree(const struct sketch *a, const struct sketch *b) {
    if (a->size != b->size || (a->rank != b->rank && MIN(a->rank, b->rank) != UNKNOWN))
        return false;
    return !a->shape || !b->shape ||
           !memcmp(a->shape->dims, b->shape->dims, (size_t)a->shape->rank * sizeof(int64_t));
}

static double gap_between(const double *a, const double *b, size_t count, double scale) {
    double squares = 0;
    for (size_t i = 0; scale > 0 && i < count; i++)
        squares += (a[i] - b[i]) / scale * ((a[i] - b[i]) / scale);
    return isnan(squares) ? HUGE_VAL : sqrt(squares);
}

double sketch_distance(const struct sketch *a, const struct sketch *b) {
    if (!sketch_shapes_agree(a, b) || a->non_finite != b->non_finite)
        return HUGE_VAL;
    switch (MIN(a->detail, b->detail)) {
    case DETAIL_VALUES:
        return gap_between(a->buckets, b->buckets, SKETCH_BUCKETS, MAX(a->norm, b->norm));
    case DETAIL_MOMENTS:
        return gap_between(
            a->moments, b->moments, COUNT_OF(a->moments),
            MAX(MAX(-a->moments[0], a->moments[1]), MAX(-b->moments[0], b->moments[1])));
    case DETAIL_SIGNS: return a->zero == b->zero && a->negative == b->negative ? 0 : HUGE_VAL;
    default: return HUGE_VAL;
    }
}
