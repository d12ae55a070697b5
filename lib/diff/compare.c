#include "diff/compare.h"

#include <math.h>

#include "diff/tolerances.h"
#include "dump/payload.h"

static bool counts_may_agree(int64_t a, int64_t b) {
    return a == b || a == UNKNOWN || b == UNKNOWN;
}

static bool shapes_may_agree(const struct record *a, const struct record *b) {
    if (!counts_may_agree(a->rank, b->rank) || !counts_may_agree(a->tensor.size, b->tensor.size))
        return false;
    for (int axis = 0; a->shape && b->shape && axis < a->shape->rank; axis++) {
        if (!counts_may_agree(a->shape->dims[axis], b->shape->dims[axis]))
            return false;
    }
    return true;
}

static void differ_in(struct outcome *outcome, const char *what) {
    if (outcome->status != PAIR_DIFFERS)
        outcome->differs_in = what;
    outcome->status = PAIR_DIFFERS;
}

static void differ_beyond_tolerance(struct outcome *outcome, const char *what) {
    differ_in(outcome, what);
    outcome->needed_rtol = outcome->needed_atol = HUGE_VAL;
}

static bool may_be_numeric(const struct record *a, const struct record *b) {
    const struct dtype *dtype = a->tensor.dtype ? a->tensor.dtype : b->tensor.dtype;
    if (dtype)
        return dtype_is_numeric(dtype);
    /* What one mode does not cover is an integer or a handle, which no dump of it can tell. */
    return a->contents != CONTENTS_UNCOVERED || b->contents != CONTENTS_UNCOVERED ||
           op_is_always_float(a->site->op);
}

/* Numbers of any two dtypes can be compared, but not a number with a string or a handle. */
static bool dtypes_agree(const struct dtype *a, const struct dtype *b, bool exactly) {
    return !a || !b || a == b || (!exactly && dtype_is_numeric(a) && dtype_is_numeric(b));
}

static bool has_whole_shape(const struct record *record) {
    return record->shape && (!record->shape->rank || record->shape->dims[0] != UNKNOWN);
}

/* ---- Statistics */

static void compare_exactly(struct outcome *outcome, const char *name, int64_t a, int64_t b) {
    if (a == UNKNOWN || b == UNKNOWN)
        return;
    outcome->basis = BASIS_STATISTICS;
    if (a != b)
        differ_beyond_tolerance(outcome, name);
}

static void compare_within(struct outcome *outcome, const char *name, double a, double b,
                           double scale, struct tolerance tolerance) {
    struct difference difference = {0};
    if (!isfinite(a) || !isfinite(b))
        return;
    difference_add(&difference, fabs(a - b), scale, tolerance);
    outcome->basis = BASIS_STATISTICS;
    outcome->needed_rtol = MAX(outcome->needed_rtol, difference.needed_rtol);
    outcome->needed_atol = MAX(outcome->needed_atol, difference.needed_atol);
    if (difference.mismatched)
        differ_in(outcome, name);
}

static void compare_count(struct outcome *outcome, const char *name, int64_t a, int64_t b,
                          struct tolerance tolerance) {
    if (a != UNKNOWN && b != UNKNOWN)
        compare_within(outcome, name, (double)a, (double)b, (double)b, tolerance);
}

static bool is_never_bad(const struct record *record) {
    return record->tensor.dtype && !dtype_is_floating(record->tensor.dtype);
}

static void compare_health(struct outcome *outcome, const struct stats *a, const struct stats *b,
                           struct tolerance tolerance) {
    compare_exactly(outcome, "nan", a->nan, b->nan);
    compare_exactly(outcome, "pos_inf", a->pos_inf, b->pos_inf);
    compare_exactly(outcome, "neg_inf", a->neg_inf, b->neg_inf);
    if (a->bad != TRUTH_UNKNOWN && b->bad != TRUTH_UNKNOWN)
        compare_exactly(outcome, "bad", a->bad, b->bad);
    if (!tolerance.equal_nan && (a->nan > 0 || b->nan > 0))
        differ_beyond_tolerance(outcome, "nan");
}

static void compare_statistics(struct outcome *outcome, const struct record *left,
                               const struct record *right, struct tolerance tolerance) {
    const struct stats *a = &left->stats, *b = &right->stats;
    /* That two integer tensors hold no NaN says nothing of their values. */
    if (!is_never_bad(left) || !is_never_bad(right))
        compare_health(outcome, a, b, tolerance);
    if (a->has_moments && b->has_moments) {
        const struct moments *x = &a->moments, *y = &b->moments;
        /* Elements that pass move the mean by a share of their own size, which may be larger. */
        const double typical = hypot(y->mean, y->std);
        compare_within(outcome, "min", x->min, y->min, fabs(y->min), tolerance);
        compare_within(outcome, "max", x->max, y->max, fabs(y->max), tolerance);
        compare_within(outcome, "mean", x->mean, y->mean, typical, tolerance);
        compare_within(outcome, "std", x->std, y->std, typical, tolerance);
    }
    compare_count(outcome, "zero", a->zero, b->zero, tolerance);
    compare_count(outcome, "negative", a->negative, b->negative, tolerance);
    /* A tensor that is empty, or has no finite element, has no magnitudes to record. */
    const bool has_finite = a->nan + a->pos_inf + a->neg_inf != left->tensor.size;
    outcome->is_on_counts =
        outcome->basis == BASIS_STATISTICS && has_finite && !(a->has_moments && b->has_moments);
    if (outcome->basis == BASIS_STATISTICS && outcome->status != PAIR_DIFFERS)
        outcome->status = PAIR_EQUAL;
}

/* ---- Values */

/* B is A times a constant if little but rounding is left after the best one is taken out. */
static double find_scale(const struct difference *difference, double cosine, double rounding) {
    const double scale = difference->ab / difference->aa, leeway = MIN(10 * rounding, 0.02);
    const double left = sqrt(1 - cosine * cosine), moved = fabs(scale - 1);
    /* Drift has a best constant too; one near 1 counts only if it fits many elements far better. */
    const bool is_clear = moved > MAX(5 * leeway, 0.01) ||
                          (difference->mismatched > 2 && moved > MAX(100 * left, leeway));
    return left <= leeway && is_clear && isfinite(difference->max_abs) ? scale : NAN;
}

/*
 * A sum is rounded in proportion to its terms, so one that comes out near 0 fails a tolerance that
 * is relative to itself. The second bound is for a tensor whose size is that of a mask, like -1e9.
 */
static bool may_be_rounding(const struct difference *difference, const struct tensor *a,
                            const struct tensor *b) {
    const struct tolerance usual = default_tolerance(a->dtype, b->dtype);
    const double typical = sqrt(difference->bb / (double)b->size);
    return dtype_is_floating(a->dtype) && dtype_is_floating(b->dtype) &&
           isfinite(difference->needed_atol) &&
           difference->max_abs <= MIN(4 * usual.rtol * typical, 1000 * usual.atol);
}

static void take_figures(struct outcome *outcome, const struct difference *difference,
                         const struct tensor *a, const struct tensor *b) {
    outcome->mismatched = difference->mismatched;
    outcome->status = PAIR_EQUAL;
    if (difference->mismatched && !dtype_is_numeric(a->dtype))
        differ_beyond_tolerance(outcome, "values");
    if (!dtype_is_numeric(a->dtype) || !a->size)
        return;
    outcome->max_abs = difference->max_abs;
    outcome->max_rel = difference->max_rel;
    outcome->needed_rtol = difference->needed_rtol;
    outcome->needed_atol = difference->needed_atol;
    if (isnormal(difference->aa) && isnormal(difference->bb)) {
        const double cosine =
            (double)(difference->ab / sqrtl((long double)difference->aa * difference->bb));
        outcome->cosine = fmax(-1, fmin(cosine, 1));
    }
    if (!difference->mismatched)
        return;
    differ_in(outcome, "values");
    outcome->may_be_rounding = may_be_rounding(difference, a, b);
    outcome->scale =
        find_scale(difference, outcome->cosine, default_tolerance(a->dtype, b->dtype).rtol);
}

static bool compare_opened(const struct kernels *kernels, struct values *a, struct values *b,
                           struct comparison_terms terms, struct outcome *outcome,
                           struct error *error) {
    struct difference difference = {0};
    bool identical = false;
    if (terms.tolerance.equal_nan && !terms.wants_cosine && dtype_is_numeric(a->tensor.dtype) &&
        !values_are_identical(a, b, &identical, error))
        return false;
    if (!identical && !difference_measure(kernels, a, b, terms.tolerance, &difference, error))
        return false;
    outcome->basis = BASIS_VALUES;
    take_figures(outcome, &difference, &a->tensor, &b->tensor);
    return true;
}

static bool measure_both(const struct comparand *sides, enum side *failed, struct error *error) {
    for (*failed = SIDE_A; *failed < SIDE_COUNT; (*failed)++) {
        const struct comparand *side = &sides[*failed];
        if (!payload_measure(side->dump, side->workspace, side->record, DEPTH_FULL, error))
            return false;
    }
    *failed = SIDE_A;
    return true;
}

static bool compare_values(const struct comparand *sides, struct comparison_terms terms,
                           struct outcome *outcome, enum side *failed, struct error *error) {
    const struct comparand *a = &sides[SIDE_A], *b = &sides[SIDE_B];
    struct values left, right;
    *failed = SIDE_A;
    if (!payload_open(a->dump, a->workspace, a->record, &left, error))
        return false;
    *failed = SIDE_B;
    bool ok = payload_open(b->dump, b->workspace, b->record, &right, error);
    if (ok) {
        ok = compare_opened(a->dump->kernels, &left, &right, terms, outcome, error);
        values_close(&right);
        if (!ok && error->fault != FAULT_FATAL) /* reading each alone shows whose fault it is */
            measure_both(sides, failed, error);
    }
    values_close(&left);
    return ok;
}

bool compare_records(const struct comparand sides[SIDE_COUNT], struct comparison_terms terms,
                     struct outcome *outcome, enum side *failed, struct error *error) {
    const struct record *a = sides[SIDE_A].record, *b = sides[SIDE_B].record;
    const struct dtype *dtype = a->tensor.dtype ? a->tensor.dtype : b->tensor.dtype;
    const int uninitialized =
        (a->contents == CONTENTS_UNINITIALIZED) + (b->contents == CONTENTS_UNINITIALIZED);
    const bool both_tell = MIN(a->contents, b->contents) >= CONTENTS_SUMMARY;
    *outcome = bare_outcome(PAIR_INCOMPARABLE);
    outcome->may_be_numeric = may_be_numeric(a, b);
    if (!dtypes_agree(a->tensor.dtype, b->tensor.dtype, terms.shapes_only))
        differ_beyond_tolerance(outcome, "dtype");
    else if (uninitialized == 1 && both_tell && !terms.shapes_only)
        differ_beyond_tolerance(outcome, "initialized");
    else if (!shapes_may_agree(a, b))
        differ_beyond_tolerance(outcome, "shape");
    else if (terms.shapes_only ? has_whole_shape(a) && has_whole_shape(b) : uninitialized == 2)
        outcome->status = PAIR_EQUAL;
    if (outcome->status != PAIR_INCOMPARABLE) {
        outcome->basis = BASIS_SHAPES;
        return true;
    }
    if (terms.shapes_only || !both_tell || (dtype && dtype->class > CLASS_STRING))
        return true;
    if (a->contents == CONTENTS_VALUES && b->contents == CONTENTS_VALUES)
        return compare_values(sides, terms, outcome, failed, error);
    if (!measure_both(sides, failed, error))
        return false;
    compare_statistics(outcome, a, b, terms.tolerance);
    return true;
}
