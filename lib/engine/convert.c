/* A conversion goes by blocks through doubles or 64-bit integers, which lose nothing. */
#include "engine/convert.h"

#include <math.h>

#include "base/bytes.h"

enum { BLOCK = 512 };

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* No step has a subnormal float32, so these hold while those are flushed. */
static inline float float_from_half(uint16_t half) {
    const uint32_t size = half & 0x7fffu, sign = (uint32_t)(half & 0x8000u) << 16;
    const uint32_t normal = (size << 13) + (size >= 0x7c00 ? 0x70000000u : 0x38000000u);
    return float_from_bits(sign | (size < 0x400 ? bits_of_float((float)size * 0x1p-24f) : normal));
}

static inline uint16_t half_from_float(float value) {
    const uint32_t size = bits_of_float(value) & 0x7fffffffu;
    const uint32_t subnormal = bits_of_float(float_from_bits(size) + 0.5f) - bits_of_float(0.5f);
    const uint32_t normal = (size - 0x38000000u + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t half = size > 0x7f800000u    ? 0x7e00
                          : size >= 0x47800000u ? 0x7c00
                          : size < 0x38800000u  ? subnormal
                                                : normal;
    return (uint16_t)(half | (bits_of_float(value) >> 16 & 0x8000));
}

static inline uint16_t bfloat_from_float(float value) {
    const uint32_t bits = bits_of_float(value);
    return (uint16_t)((isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* What does not fit, and NaN, give what x86 gives. */
static inline int32_t int32_from_real(double value) {
    return fabs(value) < 0x1p31 ? (int32_t)value : INT32_MIN;
}

static inline int64_t int64_from_real(double value) {
    return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
}

static inline uint64_t uint64_from_real(double value) {
    return value >= 0x1p63 ? (uint64_t)int64_from_real(value - 0x1p63) ^ UINT64_C(1) << 63
                           : (uint64_t)int64_from_real(value);
}

#define EACH(to_type, from_type, expression)                \
    for (int64_t i = 0; i < count; i++) {                   \
        const from_type x = ((const from_type *)source)[i]; \
        ((to_type *)target)[i] = (to_type)(expression);     \
    }                                                       \
    break

VECTORIZED static void to_reals(enum dtype_number from, void *restrict target,
                                const void *restrict source, int64_t count) {
    switch (from) {
    case DT_FLOAT16: EACH(double, uint16_t, float_from_half(x));
    case DT_BFLOAT16: EACH(double, uint16_t, float_from_bits((uint32_t)x << 16));
    case DT_FLOAT32: EACH(double, float, x);
    default: EACH(double, double, x);
    }
}

VECTORIZED static void to_integers(enum dtype_number from, void *restrict target,
                                   const void *restrict source, int64_t count) {
    switch (from) {
    case DT_BOOL: EACH(int64_t, uint8_t, x != 0);
    case DT_UINT8: EACH(int64_t, uint8_t, x);
    case DT_INT8: EACH(int64_t, int8_t, x);
    case DT_UINT16: EACH(int64_t, uint16_t, x);
    case DT_INT16: EACH(int64_t, int16_t, x);
    case DT_UINT32: EACH(int64_t, uint32_t, x);
    case DT_INT32: EACH(int64_t, int32_t, x);
    default: EACH(int64_t, int64_t, x);
    }
}

VECTORIZED static void from_reals(const struct dtype *to, void *restrict target,
                                  const void *restrict source, int64_t count) {
    switch (to->part) {
    case DT_BOOL: EACH(uint8_t, double, x != 0);
    case DT_FLOAT16: EACH(uint16_t, double, half_from_float((float)x));
    case DT_BFLOAT16: EACH(uint16_t, double, bfloat_from_float((float)x));
    case DT_FLOAT32: EACH(float, double, x);
    case DT_FLOAT64: EACH(double, double, x);
    case DT_INT8:
    case DT_UINT8: EACH(uint8_t, double, int32_from_real(x));
    case DT_INT16:
    case DT_UINT16: EACH(uint16_t, double, int32_from_real(x));
    case DT_INT32: EACH(int32_t, double, int32_from_real(x));
    case DT_UINT32: EACH(uint32_t, double, int64_from_real(x));
    case DT_INT64: EACH(int64_t, double, int64_from_real(x));
    default: EACH(uint64_t, double, uint64_from_real(x));
    }
}

VECTORIZED static void from_integers(const struct dtype *to, bool is_unsigned,
                                     void *restrict target, const void *restrict source,
                                     int64_t count) {
#define AS(type) (is_unsigned ? (type)(uint64_t)x : (type)x)
    switch (to->part) {
    case DT_BOOL: EACH(uint8_t, int64_t, x != 0);
    case DT_FLOAT16: EACH(uint16_t, int64_t, half_from_float(AS(float)));
    case DT_BFLOAT16: EACH(uint16_t, int64_t, bfloat_from_float(AS(float)));
    case DT_FLOAT32: EACH(float, int64_t, AS(float));
    case DT_FLOAT64: EACH(double, int64_t, AS(double));
    case DT_INT8:
    case DT_UINT8: EACH(uint8_t, int64_t, x);
    case DT_INT16:
    case DT_UINT16: EACH(uint16_t, int64_t, x);
    case DT_INT32:
    case DT_UINT32: EACH(uint32_t, int64_t, x);
    default: EACH(int64_t, int64_t, x);
    }
#undef AS
}

/* The commonest conversions take one pass. These two tell whether they had a loop for it. */
VECTORIZED static bool to_floats(enum dtype_number from, void *restrict target,
                                 const void *restrict source, int64_t count) {
    switch (from) {
    case DT_BOOL: EACH(float, uint8_t, x != 0);
    case DT_UINT8: EACH(float, uint8_t, x);
    case DT_INT32: EACH(float, int32_t, x);
    case DT_FLOAT16: EACH(float, uint16_t, float_from_half(x));
    case DT_BFLOAT16: EACH(float, uint16_t, float_from_bits((uint32_t)x << 16));
    default: return false;
    }
    return true;
}

VECTORIZED static bool from_floats(enum dtype_number to, void *restrict target,
                                   const void *restrict source, int64_t count) {
    switch (to) {
    case DT_FLOAT16: EACH(uint16_t, float, half_from_float(x));
    case DT_BFLOAT16: EACH(uint16_t, float, bfloat_from_float(x));
    default: return false;
    }
    return true;
}

static bool convert_directly(const struct dtype *to, void *target, const struct dtype *from,
                             const void *source, int64_t count) {
    if (to->class == CLASS_COMPLEX || from->class == CLASS_COMPLEX)
        return false;
    if (to->number == (from->class == CLASS_FLOAT ? DT_FLOAT64 : DT_INT64))
        (from->class == CLASS_FLOAT ? to_reals : to_integers)(from->number, target, source, count);
    else if (from->number == DT_FLOAT64)
        from_reals(to, target, source, count);
    else if (from->number == DT_INT64)
        from_integers(to, false, target, source, count);
    else if (to->number == DT_FLOAT32)
        return to_floats(from->number, target, source, count);
    else
        return from->number == DT_FLOAT32 && from_floats(to->number, target, source, count);
    return true;
}

union block {
    double reals[2 * BLOCK];
    int64_t integers[2 * BLOCK];
};

/* A zero has the same bits in both halves of the union. */
static void add_or_drop_imaginary_parts(union block *block, int64_t count, bool adds) {
    for (int64_t i = 0; !adds && i < count; i++)
        block->integers[i] = block->integers[2 * i];
    for (int64_t i = count; adds && i--;) {
        block->integers[2 * i] = block->integers[i];
        block->integers[2 * i + 1] = 0;
    }
}

void convert_elements(const struct dtype *to, void *target, const struct dtype *from,
                      const void *source, int64_t count) {
    const int from_parts = 1 + (from->class == CLASS_COMPLEX);
    const int to_parts = 1 + (to->class == CLASS_COMPLEX);
    union block block;
    if (convert_directly(to, target, from, source, count))
        return;
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t size = MIN(count - done, BLOCK);
        const char *input = (const char *)source + done * from->width;
        char *output = (char *)target + done * to->width;
        (dtype_is_floating(from) ? to_reals : to_integers)(from->part, &block, input,
                                                           size * from_parts);
        if (from_parts != to_parts)
            add_or_drop_imaginary_parts(&block, size, to_parts > from_parts);
        if (dtype_is_floating(from))
            from_reals(to, output, &block, size * to_parts);
        else
            from_integers(to, from->number == DT_UINT64, output, &block, size * to_parts);
    }
}
