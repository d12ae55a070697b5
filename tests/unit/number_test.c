#include <float.h>

#include "cli/number.h"
#include "harness.h"

static const char *formatted(double number, bool is_float32) {
    static char text[NUMBER_SIZE];
    const size_t size = format_real(text, number, is_float32);
    CHECK_INT(size, strlen(text));
    return text;
}

static double read_back(const char *text, bool is_float32) {
    return is_float32 ? (double)strtof(text, NULL) : strtod(text, NULL);
}

static int significant_digits(const char *text) {
    int count = 0, trailing_zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        if (*text == '.')
            continue;
        count++;
        trailing_zeros = *text == '0' ? trailing_zeros + 1 : 0;
    }
    return count - trailing_zeros;
}

/* Above a power of two the gap is twice as wide, so a decimal may do that is not the nearest. */
static void check_none_reads_back(double magnitude, bool is_float32, int digits) {
    char text[64], *end;
    snprintf(text, sizeof text, "%.*e", digits - 1, magnitude);
    if (text[1] == '.')
        memmove(text + 1, text + 2, strlen(text + 1));
    const long long nearest = strtoll(text, &end, 10);
    const long exponent = strtol(end + 1, NULL, 10) - (digits - 1);
    for (long long candidate = nearest - 1; candidate <= nearest + 1; candidate++) {
        snprintf(text, sizeof text, "%llde%ld", candidate, exponent);
        if (read_back(text, is_float32) == magnitude)
            fail_at(PLACE(formatted(magnitude, is_float32)), "is longer than %s", text);
    }
}

static void check_shortest(double number, bool is_float32) {
    if (!isfinite(number))
        return;
    note("%a as float%d", number, is_float32 ? 32 : 64);
    const char *text = formatted(number, is_float32);
    CHECK_REAL(read_back(text, is_float32), number);
    const int digits = significant_digits(text);
    if (digits > 1)
        check_none_reads_back(fabs(number), is_float32, digits - 1);
}

TEST(reals_are_laid_out_as_in_python) {
    static const struct {
        double number;
        const char *as_float64, *as_float32;
    } cases[] = {
        {0.0, "0.0", "0.0"},
        {-0.0, "-0.0", "-0.0"},
        {NAN, "NaN", "NaN"},
        {-NAN, "NaN", "NaN"},
        {HUGE_VAL, "Infinity", "Infinity"},
        {-HUGE_VAL, "-Infinity", "-Infinity"},
        {100, "100.0", "100.0"},
        {-1.5, "-1.5", "-1.5"},
        {0.1f, "0.10000000149011612", "0.1"},
        {1e-4, "0.0001", "0.0001"},
        {1.5e-5, "1.5e-05", "1.5e-05"},
        {1e15, "1000000000000000.0", "1000000000000000.0"},
        {1e16, "1e+16", "1e+16"},
        {1e23, "1e+23", "1e+23"},
        {16777216, "16777216.0", "16777216.0"},
        {FLT_MAX, "3.4028234663852886e+38", "3.4028235e+38"},
        {FLT_MIN, "1.1754943508222875e-38", "1.1754944e-38"},
        {FLT_TRUE_MIN, "1.401298464324817e-45", "1e-45"},
        {-DBL_MAX, "-1.7976931348623157e+308", NULL},
        {-DBL_MIN, "-2.2250738585072014e-308", NULL},
        {DBL_TRUE_MIN, "5e-324", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_TEXT(formatted(cases[i].number, false), cases[i].as_float64);
        if (cases[i].as_float32)
            CHECK_TEXT(formatted((float)cases[i].number, true), cases[i].as_float32);
    }
}

TEST(random_reals_are_shortest) {
    for (int round = 0; round < 10000; round++) {
        const double fraction = (double)random_bits() * 0x1p-64;
        const double everyday = ldexp(fraction, (int)random_between(-46, 20));
        const double rounded = (double)random_below(100000) / 1000;
        check_shortest(double_from_bits(random_bits()), false);
        check_shortest(float_from_bits((uint32_t)random_bits()), true);
        check_shortest(everyday, false);
        check_shortest((float)everyday, true);
        check_shortest((float)rounded, true);
    }
}

static void check_around_float32(float number) {
    check_shortest(nextafterf(number, 0), true);
    check_shortest(number, true);
    check_shortest(nextafterf(number, INFINITY), true);
}

static void check_around_float64(double number) {
    check_shortest(nextafter(number, 0), false);
    check_shortest(number, false);
    check_shortest(nextafter(number, HUGE_VAL), false);
}

TEST(reals_around_powers_of_ten_are_shortest) {
    for (int power = -323; power <= 308; power++) {
        check_around_float32(strtof(scratch_format("1e%d", power), NULL));
        check_around_float64(strtod(scratch_format("1e%d", power), NULL));
    }
}

TEST(float32_around_powers_of_two_is_shortest) {
    for (int power = -149; power <= 127; power++)
        check_around_float32(ldexpf(1, power));
}

TEST(float64_around_powers_of_two_is_shortest) {
    for (int power = -1074; power <= 1023; power++)
        check_around_float64(ldexp(1, power));
}

TEST(numbers_are_printed_exactly) {
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    print_integer(out, 0);
    print_integer(out, INT64_MIN);
    print_real(out, -HUGE_VAL, false, true);
    print_unsigned(out, UINT64_MAX);
    print_real(out, NAN, false, false);
    print_real(out, 0.1f, true, true);
    fclose(out);
    CHECK_TEXT(text, "0-9223372036854775808\"-Infinity\"18446744073709551615NaN0.1");
}
