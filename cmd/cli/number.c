#include "cli/number.h"
#include "base/bytes.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* digits * 10^exponent */
struct decimal {
    uint64_t digits;
    int exponent;
};

static char *write_digits(char *end, uint64_t number) {
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

static struct decimal parse_printed(const char *text, int precision) {
    struct decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        decimal.digits = *at == '.' ? decimal.digits : decimal.digits * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
    return decimal;
}

static bool reads_back(const char *text, double magnitude, bool is_float32) {
    return (is_float32 ? (double)strtof(text, NULL) : strtod(text, NULL)) == magnitude;
}

/* Any decimal of up to *_DIG digits survives the round trip, so shorter ones need no try. */
static struct decimal shortest_by_printing(double magnitude, bool is_float32) {
    char text[2 * NUMBER_SIZE];
    int exponent;
    const bool is_power_of_two = frexp(magnitude, &exponent) == 0.5;
    const bool is_denormal = magnitude < (is_float32 ? FLT_MIN : DBL_MIN);
    for (int precision = is_denormal ? 1 : is_float32 ? FLT_DIG : DBL_DIG;; precision++) {
        snprintf(text, sizeof text, "%.*e", precision - 1, magnitude);
        struct decimal decimal = parse_printed(text, precision);
        if (precision == DBL_DECIMAL_DIG || reads_back(text, magnitude, is_float32))
            return decimal;
        if (!is_power_of_two)
            continue;
        /* The gap above is twice that below, so the next decimal up may do though it is further. */
        snprintf(text, sizeof text, "%" PRIu64 "e%d", ++decimal.digits, decimal.exponent);
        if (reads_back(text, magnitude, is_float32))
            return decimal;
    }
}

/* Ten times faster, for the float32 values whose scaling by a power of ten rounds only once. */
static bool shortest_by_scaling(double magnitude, struct decimal *decimal) {
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (magnitude < 1e-13 || magnitude >= 1e5)
        return false;
    const int first = FLT_DIG - 1 - (int)floor(log10(magnitude));
    for (int power = first; power <= first + FLT_DECIMAL_DIG - FLT_DIG; power++) {
        const double digits = rint(magnitude * tens[power]), back = digits / tens[power];
        if ((bits_of_double(back) & 0x1fffffff) == 0x10000000)
            return false; /* halfway between two floats, perhaps only by rounding */
        if ((double)(float)back == magnitude) {
            *decimal = (struct decimal){(uint64_t)digits, -power};
            return true;
        }
    }
    return false;
}

static char *lay_out(char *out, struct decimal decimal) {
    for (; decimal.digits && decimal.digits % 10 == 0; decimal.digits /= 10)
        decimal.exponent++;
    char buffer[NUMBER_SIZE] = "";
    const char *digits = write_digits(buffer + sizeof buffer - 1, decimal.digits);
    const int count = (int)strlen(digits), point = count + decimal.exponent;
    if (point < -3 || point > 16)
        return out + snprintf(out, NUMBER_SIZE - 1, "%c%s%.17se%+03d", digits[0],
                              count > 1 ? "." : "", digits + 1, (point - 1) % 1000);
    const int end = count > point ? count : point + 1;
    for (int place = point > 0 ? 0 : point - 1; place < end; place++) {
        if (place == point)
            *out++ = '.';
        *out++ = (char)(place >= 0 && place < count ? digits[place] : '0');
    }
    *out = '\0';
    return out;
}

size_t format_real(char text[NUMBER_SIZE], double number, bool is_float32) {
    char *out = stpcpy(text, signbit(number) && !isnan(number) ? "-" : "");
    if (!isfinite(number))
        return (size_t)(stpcpy(out, isnan(number) ? "NaN" : "Infinity") - text);
    struct decimal decimal = {0};
    const double magnitude = fabs(number);
    if (magnitude != 0 && !(is_float32 && shortest_by_scaling(magnitude, &decimal)))
        decimal = shortest_by_printing(magnitude, is_float32);
    return (size_t)(lay_out(out, decimal) - text);
}

void print_real(FILE *out, double number, bool is_float32, bool json) {
    char text[NUMBER_SIZE];
    const size_t size = format_real(text, number, is_float32);
    if (json && !isfinite(number))
        fprintf(out, "\"%s\"", text);
    else
        fwrite_unlocked(text, 1, size, out);
}

void print_unsigned(FILE *out, uint64_t number) {
    char text[NUMBER_SIZE];
    const char *digits = write_digits(text + sizeof text, number);
    fwrite_unlocked(digits, 1, (size_t)(text + sizeof text - digits), out);
}

void print_integer(FILE *out, int64_t number) {
    if (number < 0)
        putc_unlocked('-', out);
    print_unsigned(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

const char *format_bytes(char text[NUMBER_SIZE], uint64_t bytes) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    snprintf(text, NUMBER_SIZE, "%.*f %s", unit && amount < 99.95, amount, units[unit]);
    return text;
}
