#include "tensor/dtype.h"

#include <math.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

enum { REFERENCE_OFFSET = 100, SPAN = sizeof(struct span) };

#define EXPONENT_32 0x7f800000u
#define EXPONENT_64 0x7ff0000000000000u

/* clang-format off */
static const struct dtype dtypes[] = {
    {"float32",            DT_FLOAT32,            CLASS_FLOAT,    4,    5,  DT_FLOAT32, EXPONENT_32},
    {"float64",            DT_FLOAT64,            CLASS_FLOAT,    8,    6,  DT_FLOAT64, EXPONENT_64},
    {"int32",              DT_INT32,              CLASS_SIGNED,   4,    7,  DT_INT32, 0},
    {"uint8",              DT_UINT8,              CLASS_UNSIGNED, 1,    7,  DT_UINT8, 0},
    {"int16",              DT_INT16,              CLASS_SIGNED,   2,    7,  DT_INT16, 0},
    {"int8",               DT_INT8,               CLASS_SIGNED,   1,    7,  DT_INT8, 0},
    {"string",             DT_STRING,             CLASS_STRING,   SPAN, 8,  DT_STRING, 0},
    {"complex64",          DT_COMPLEX64,          CLASS_COMPLEX,  8,    9,  DT_FLOAT32, EXPONENT_32},
    {"int64",              DT_INT64,              CLASS_SIGNED,   8,    10, DT_INT64, 0},
    {"bool",               DT_BOOL,               CLASS_BOOL,     1,    11, DT_BOOL, 0},
    {"qint8",              DT_QINT8,              CLASS_SIGNED,   1,    7,  DT_INT8, 0},
    {"quint8",             DT_QUINT8,             CLASS_UNSIGNED, 1,    7,  DT_UINT8, 0},
    {"qint32",             DT_QINT32,             CLASS_SIGNED,   4,    7,  DT_INT32, 0},
    {"bfloat16",           DT_BFLOAT16,           CLASS_FLOAT,    2,    13, DT_BFLOAT16, 0x7f80},
    {"qint16",             DT_QINT16,             CLASS_SIGNED,   2,    7,  DT_INT16, 0},
    {"quint16",            DT_QUINT16,            CLASS_UNSIGNED, 2,    7,  DT_UINT16, 0},
    {"uint16",             DT_UINT16,             CLASS_UNSIGNED, 2,    7,  DT_UINT16, 0},
    {"complex128",         DT_COMPLEX128,         CLASS_COMPLEX,  16,   12, DT_FLOAT64, EXPONENT_64},
    {"float16",            DT_FLOAT16,            CLASS_FLOAT,    2,    13, DT_FLOAT16, 0x7c00},
    {"resource",           DT_RESOURCE,           CLASS_RESOURCE, SPAN, 14, DT_RESOURCE, 0},
    {"variant",            DT_VARIANT,            CLASS_VARIANT,  SPAN, 15, DT_VARIANT, 0},
    {"uint32",             DT_UINT32,             CLASS_UNSIGNED, 4,    16, DT_UINT32, 0},
    {"uint64",             DT_UINT64,             CLASS_UNSIGNED, 8,    17, DT_UINT64, 0},
    {"float8_e5m2",        DT_FLOAT8_E5M2,        CLASS_FLOAT,    1,    18, DT_FLOAT8_E5M2, 0x7c},
    {"float8_e4m3fn",      DT_FLOAT8_E4M3FN,      CLASS_FLOAT,    1,    18, DT_FLOAT8_E4M3FN, 0x7f},
    {"float8_e4m3fnuz",    DT_FLOAT8_E4M3FNUZ,    CLASS_FLOAT,    1,    18, DT_FLOAT8_E4M3FNUZ, 0},
    {"float8_e4m3b11fnuz", DT_FLOAT8_E4M3B11FNUZ, CLASS_FLOAT,    1,    18, DT_FLOAT8_E4M3B11FNUZ, 0},
    {"float8_e5m2fnuz",    DT_FLOAT8_E5M2FNUZ,    CLASS_FLOAT,    1,    18, DT_FLOAT8_E5M2FNUZ, 0},
    {"int4",               DT_INT4,               CLASS_SIGNED,   1,    7,  DT_INT4, 0},
    {"uint4",              DT_UINT4,              CLASS_UNSIGNED, 1,    7,  DT_UINT4, 0},
};
/* clang-format on */

const struct dtype *dtype_from_number(uint64_t number) {
    if (number > REFERENCE_OFFSET)
        number -= REFERENCE_OFFSET;
    return number >= 1 && number <= COUNT_OF(dtypes) ? &dtypes[number - 1] : NULL;
}

const struct dtype *dtype_from_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        if (text_is(dtypes[i].name, name))
            return &dtypes[i];
    }
    return NULL;
}

uint64_t dtype_load_integer(const struct dtype *dtype, const uint8_t *element) {
    if (dtype->class == CLASS_BOOL)
        return *element != 0;
    uint64_t value = 0;
    memcpy(&value, element, dtype->width);
    const bool nibble = dtype->number == DT_INT4 || dtype->number == DT_UINT4;
    const uint64_t sign = nibble ? 8 : UINT64_C(1) << (8 * dtype->width - 1);
    value &= sign | (sign - 1);
    return dtype->class == CLASS_SIGNED ? (value ^ sign) - sign : value;
}

static double finite_float8(uint8_t bits, int fraction_bits, int bias) {
    const int exponent = (bits & 0x7f) >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    const double magnitude = ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                                   MAX(exponent, 1) - bias - fraction_bits);
    return bits & 0x80 ? -magnitude : magnitude;
}

static double float8_value(enum dtype_number number, uint8_t bits) {
    switch (number) {
    case DT_FLOAT8_E5M2:
        if ((bits & 0x7f) == 0x7c)
            return bits & 0x80 ? -HUGE_VAL : HUGE_VAL;
        return (bits & 0x7f) > 0x7c ? NAN : finite_float8(bits, 2, 15);
    case DT_FLOAT8_E4M3FN: return (bits & 0x7f) == 0x7f ? NAN : finite_float8(bits, 3, 7);
    case DT_FLOAT8_E4M3FNUZ: return bits == 0x80 ? NAN : finite_float8(bits, 3, 8);
    case DT_FLOAT8_E4M3B11FNUZ: return bits == 0x80 ? NAN : finite_float8(bits, 3, 11);
    default: return bits == 0x80 ? NAN : finite_float8(bits, 2, 16);
    }
}

double dtype_load_rare(const struct dtype *dtype, const uint8_t *element) {
    if (dtype->class == CLASS_FLOAT)
        return float8_value(dtype->number, *element);
    const uint64_t integer = dtype_load_integer(dtype, element);
    return dtype->class == CLASS_SIGNED ? (double)(int64_t)integer : (double)integer;
}
