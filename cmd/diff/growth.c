/* How the error grows by step, for a terminal. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "diff/printing.h"

enum { MOST_ROWS = 16, BAR_WIDTH = 30 };

struct band {
    struct step_total total;
    int64_t last_step;
};

/* On a scale of logarithms, from one mark for the least error to a full bar for the largest. */
static int bar_length(double error, double least, double largest) {
    if (!(error > 0))
        return 0;
    if (error >= largest)
        return BAR_WIDTH;
    return 1 + (int)((BAR_WIDTH - 1) * (log(error) - log(least)) / (log(largest) - log(least)));
}

static void print_band(const struct band *band, int bar) {
    char steps[48], error[32] = "-";
    const int size = snprintf(steps, sizeof steps, "%" PRId64, band->total.step);
    if (band->last_step != band->total.step)
        snprintf(steps + size, sizeof steps - (size_t)size, "-%" PRId64, band->last_step);
    if (!isnan(band->total.max_abs))
        snprintf(error, sizeof error, "%.3g", band->total.max_abs);
    fprintf(stderr, "%13s %8" PRId64 " %8" PRId64 " %13s%s", steps, band->total.compared,
            band->total.differing, error, bar ? "  " : "");
    while (bar--)
        putc('#', stderr);
    putc('\n', stderr);
}

void print_growth(const struct totals *totals) {
    const size_t per_band = (totals->steps.count + MOST_ROWS - 1) / MOST_ROWS;
    struct band bands[MOST_ROWS];
    size_t count = 0;
    for (size_t i = 0; i < totals->steps.count; i++) {
        const struct step_total *step = &totals->steps.items[i];
        if (i % per_band == 0)
            bands[count++].total = *step;
        else
            step_total_merge(&bands[count - 1].total, step);
        bands[count - 1].last_step = step->step;
    }
    double least = HUGE_VAL, largest = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(bands[i].total.max_abs) || bands[i].total.max_abs == 0)
            continue;
        least = MIN(least, bands[i].total.max_abs);
        largest = MAX(largest, bands[i].total.max_abs);
    }
    /* Or a steady error would look like growth. */
    least = MIN(least, MAX(largest / 1000, DBL_TRUE_MIN));
    fprintf(stderr, "\n%13s %8s %8s %13s\n", "STEP", "PAIRS", "DIFFER", "MAX_ABS_DIFF");
    for (size_t i = 0; i < count; i++)
        print_band(&bands[i], bar_length(bands[i].total.max_abs, least, largest));
}
