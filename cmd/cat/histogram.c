/* --hist: equal bins from the least to the greatest finite element, then the others by kind. */
#include <math.h>

#include "cat/piece.h"
#include "cli/report.h"

enum { DEFAULT_BINS = 10, MAX_BINS = 1000000, BAR_WIDTH = 40 };

static struct table table;

struct histogram {
    const struct piece *piece;
    double min, max;
    int64_t bins, *counts; /* NULL while the range is being found */
    int64_t neg_inf, pos_inf, nan;
};

static unsigned open_histogram(const char *argument, bool has_several_dumps) {
    static const struct layout layout = {
        .is_of_records = true,
        .own = {"low", "high", "count", "bar", NULL},
        .json = RECORD_KEYS ",low,high,count",
        .pipe = RECORD_COLUMNS ",low,high,count",
        .terminal = "ref,low,high,count,bar",
    };
    (void)argument;
    if (cat_options.bins > MAX_BINS)
        die("--bins: at most %d", MAX_BINS);
    table_open(&table, &layout, has_several_dumps);
    return table.needs;
}

/* In long doubles, since the range of a float64 tensor may not fit one. */
static double edge_of(const struct histogram *histogram, int64_t bin) {
    const long double range = (long double)histogram->max - histogram->min;
    return bin == histogram->bins ? histogram->max
                                  : (double)(histogram->min + range * bin / histogram->bins);
}

/* A bin holds its low edge as printed, and only the last its high edge too. */
static int64_t bin_of(const struct histogram *histogram, double number) {
    if (number >= histogram->max)
        return histogram->bins - 1;
    const long double range = (long double)histogram->max - histogram->min;
    const long double above = MAX((long double)number - histogram->min, 0);
    int64_t bin = MIN((int64_t)(above / range * histogram->bins), histogram->bins - 1);
    bin -= bin > 0 && number < edge_of(histogram, bin);
    return bin + (bin + 1 < histogram->bins && number >= edge_of(histogram, bin + 1));
}

static bool take(void *context, struct elements elements, int64_t index, struct error *error) {
    (void)index, (void)error;
    struct histogram *histogram = context;
    double numbers[BLOCK_ELEMENTS];
    elements_widen(histogram->piece->kernels, histogram->piece->record->tensor.dtype, elements,
                   numbers);
    for (size_t i = 0; i < elements.count; i++) {
        const double number = numbers[i];
        if (histogram->counts) {
            if (isfinite(number))
                histogram->counts[bin_of(histogram, number)]++;
        } else if (isfinite(number)) {
            histogram->min = MIN(number, histogram->min);
            histogram->max = MAX(number, histogram->max);
        } else {
            ++*(isnan(number) ? &histogram->nan
                : number > 0  ? &histogram->pos_inf
                              : &histogram->neg_inf);
        }
    }
    return true;
}

static void print_bin(const struct record *record, double low, double high, int64_t count,
                      int64_t largest) {
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)ceil((double)count / (double)largest * BAR_WIDTH));
    const struct value row[] = {
        {VALUE_REAL, .real = low}, {VALUE_REAL, .real = high}, count_value(count), text_value(bar)};
    table_row(&table, record, row, !isfinite(low));
}

static void print_histogram(const struct histogram *histogram) {
    const struct record *record = histogram->piece->record;
    const int64_t others[] = {histogram->neg_inf, histogram->pos_inf, histogram->nan};
    const double other_values[] = {-HUGE_VAL, HUGE_VAL, NAN};
    int64_t largest = MAX(MAX(others[0], others[1]), MAX(others[2], 1));
    for (int64_t bin = 0; bin < histogram->bins; bin++)
        largest = MAX(largest, histogram->counts[bin]);
    for (int64_t bin = 0; bin < histogram->bins; bin++)
        print_bin(record, edge_of(histogram, bin), edge_of(histogram, bin + 1),
                  histogram->counts[bin], largest);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i])
            print_bin(record, other_values[i], other_values[i], others[i], largest);
    }
}

static enum outcome show_histogram(const struct piece *piece, struct error *error) {
    const struct dtype *dtype = piece->record->tensor.dtype;
    if (!dtype_is_numeric(dtype) || dtype->class == CLASS_COMPLEX)
        return OUTCOME_WRONG_TYPE;
    struct histogram histogram = {.piece = piece, .min = HUGE_VAL, .max = -HUGE_VAL};
    if (!view_visit(piece->view, piece->values, take, &histogram, error))
        return OUTCOME_FAILED;
    histogram.bins = cat_options.bins ? cat_options.bins : DEFAULT_BINS;
    if (histogram.min >= histogram.max)
        histogram.bins = histogram.min == histogram.max;
    histogram.counts = calloc((size_t)histogram.bins + 1, sizeof *histogram.counts);
    if (!histogram.counts)
        die("out of memory");
    const bool ok =
        !histogram.bins || view_visit(piece->view, piece->values, take, &histogram, error);
    if (ok)
        print_histogram(&histogram);
    free(histogram.counts);
    return !ok ? OUTCOME_FAILED : piece->view->size ? OUTCOME_SHOWN : OUTCOME_EMPTY;
}

static void close_histogram(void) {
    table_close(&table);
}

const struct mode histogram_mode = {"hist", open_histogram, show_histogram, close_histogram, false};
