/* Loops that the compiler vectorizes well, inlined into each level's kernels. */
#pragma once

#include <math.h>

#include "base/bytes.h"
#include "tensor/kernels.h"

#define KERNEL_LOOP static inline __attribute__((always_inline))

/* Adding the lowest special bit to them all carries into the sign, in every number of a word. */
KERNEL_LOOP bool any_special_loop(const struct dtype *dtype, const uint8_t *bytes, size_t size) {
    const unsigned bits = 8u * dtype_from_number(dtype->part)->width;
    uint64_t special = 0, lowest = 0, signs = 0;
    for (unsigned shift = 0; shift < 64; shift += bits) {
        special |= dtype->special_bits << shift;
        lowest |= (dtype->special_bits & -dtype->special_bits) << shift;
        signs |= UINT64_C(1) << (shift + bits - 1);
    }
    uint64_t tail = 0;
    memcpy(&tail, bytes + size - size % 8, size % 8);
    uint64_t carries = (tail & special) + lowest;
    for (size_t i = 0; i < size / 8; i++)
        carries |= (load_u64(bytes + 8 * i) & special) + lowest;
    return carries & signs;
}

KERNEL_LOOP float float16_value(uint32_t bits) {
    const uint32_t magnitude = bits & 0x7fff;
    const uint32_t special = magnitude >= 0x7c00 ? 0x7f800000 : 0;
    /* Moved into a float32's fields, it is too small by the difference of the biases. */
    return float_from_bits((bits & 0x8000) << 16 | magnitude << 13 | special) * 0x1p112f;
}

KERNEL_LOOP void widen_loop(const struct dtype *dtype, const uint8_t *restrict bytes, size_t count,
                            double *restrict numbers) {
    switch (dtype->number) {
    case DT_FLOAT64: memcpy(numbers, bytes, count * sizeof *numbers); return;
    case DT_FLOAT32:
        for (size_t i = 0; i < count; i++)
            numbers[i] = float_from_bits(load_u32(bytes + 4 * i));
        return;
    case DT_FLOAT16:
        for (size_t i = 0; i < count; i++)
            numbers[i] = float16_value(load_u16(bytes + 2 * i));
        return;
    case DT_BFLOAT16:
        for (size_t i = 0; i < count; i++)
            numbers[i] = float_from_bits((uint32_t)load_u16(bytes + 2 * i) << 16);
        return;
    case DT_INT32:
        for (size_t i = 0; i < count; i++)
            numbers[i] = (int32_t)load_u32(bytes + 4 * i);
        return;
    case DT_INT64:
        for (size_t i = 0; i < count; i++)
            numbers[i] = (double)(int64_t)load_u64(bytes + 8 * i);
        return;
    case DT_UINT8:
        for (size_t i = 0; i < count; i++)
            numbers[i] = bytes[i];
        return;
    case DT_BOOL:
        for (size_t i = 0; i < count; i++)
            numbers[i] = bytes[i] != 0;
        return;
    default:
        for (size_t i = 0; i < count; i++)
            numbers[i] = dtype_load_rare(dtype, bytes + i * dtype->width);
    }
}

KERNEL_LOOP void count_infinities_loop(const double *numbers, size_t count, int64_t *positive,
                                       int64_t *negative) {
    int64_t above = 0, below = 0;
    for (size_t i = 0; i < count; i++) {
        above += numbers[i] == HUGE_VAL;
        below += numbers[i] == -HUGE_VAL;
    }
    *positive = above;
    *negative = below;
}
