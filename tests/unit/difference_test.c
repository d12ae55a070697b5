/* The comparison of two tensors: every kernel level against the definition, element by element. */
#include "tensor/difference.h"

#include "harness.h"

static double random_number(void) {
    static const double specials[] = {NAN, HUGE_VAL, -HUGE_VAL, 0, -0.0, 5e-324, 1e150};
    return random_below(20) ? (double)random_between(-1000, 1000) / 64 : RANDOM_ITEM(specials);
}

static struct difference measure(enum cpu_level level, const double *a, const double *b,
                                 size_t count, struct tolerance tolerance) {
    const struct tensor tensor = {
        dtype_from_number(DT_FLOAT64), (int64_t)count, {0, count * sizeof *a}, ENCODING_CONTENT};
    struct window left = {(const uint8_t *)a, 0, tensor.span.size, NULL};
    struct window right = {(const uint8_t *)b, 0, tensor.span.size, NULL};
    struct values *sides = scratch(2 * sizeof *sides);
    struct difference difference;
    values_open(&sides[0], &left, &tensor);
    values_open(&sides[1], &right, &tensor);
    CHECK_OK(difference_measure(kernels_for(level), &sides[0], &sides[1], tolerance, &difference,
                                &last_error));
    return difference;
}

static int64_t count_mismatches(const double *a, const double *b, size_t count,
                                struct tolerance tolerance) {
    int64_t mismatched = 0;
    for (size_t i = 0; i < count; i++) {
        const bool is_close = isfinite(a[i]) && isfinite(b[i]) &&
                              fabs(a[i] - b[i]) <= tolerance.atol + tolerance.rtol * fabs(b[i]);
        mismatched +=
            !is_close && a[i] != b[i] && !(tolerance.equal_nan && isnan(a[i]) && isnan(b[i]));
    }
    return mismatched;
}

TEST(every_level_counts_mismatches_by_the_definition_and_gives_the_same_bits) {
    static const size_t counts[] = {1, 7, 8, 9, 1023, 1025, 20000};
    static const double bounds[] = {0, 1e-6, 0.01, 0.5};
    for (int round = 0; round < 100; round++) {
        const size_t count = RANDOM_ITEM(counts);
        const struct tolerance tolerance = {RANDOM_ITEM(bounds), RANDOM_ITEM(bounds),
                                            random_below(2)};
        double *a = scratch(count * sizeof *a), *b = scratch(count * sizeof *b);
        for (size_t i = 0; i < count; i++) {
            a[i] = random_number();
            b[i] = round % 2 && !random_below(8) ? random_number()
                                                 : a[i] * (1 + (double)random_below(3) / 100);
        }
        const struct difference portable = measure(CPU_PORTABLE, a, b, count, tolerance);
        CHECK_INT(portable.mismatched, count_mismatches(a, b, count, tolerance));
        for (enum cpu_level level = CPU_PORTABLE + 1; level <= cpu_level(); level++) {
            const struct difference vector = measure(level, a, b, count, tolerance);
            note("round %d, level %d", round, level);
            CHECK_BYTES(&vector, &portable, sizeof vector);
        }
    }
}

TEST(the_figures_of_a_small_pair) {
    const double a[] = {1, 2, 3, NAN, 0.5}, b[] = {1, 4, 2, NAN, 0};
    const struct difference difference =
        measure(cpu_level(), a, b, COUNT_OF(a), (struct tolerance){0.25, 0.5, true});
    CHECK_INT(difference.mismatched, 1);
    CHECK_REAL(difference.max_abs, 2);
    CHECK_REAL(difference.max_rel, 0.5);
    CHECK_REAL(difference.needed_rtol, 0.375);
    CHECK_REAL(difference.needed_atol, 1);
    CHECK_REAL(difference.aa, 14.25);
    CHECK_REAL(difference.bb, 21);
    CHECK_REAL(difference.ab, 15);
}
