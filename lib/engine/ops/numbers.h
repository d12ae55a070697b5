/* Arithmetic that kernels of any family share. */
#pragma once

#include <float.h>

#include "engine/call.h"

/* These run the statements with `number` as the C type of float32, float64, int64 or uint64. */
#define WITH_NUMBER(type, ...) \
    {                          \
        typedef type number;   \
        __VA_ARGS__            \
    }
#define WITH_FLOAT(dtype, ...)               \
    do {                                     \
        if ((dtype)->number == DT_FLOAT32)   \
            WITH_NUMBER(float, __VA_ARGS__)  \
        else                                 \
            WITH_NUMBER(double, __VA_ARGS__) \
    } while (0)
#define WITH_REAL(dtype, ...)                  \
    do {                                       \
        if ((dtype)->number == DT_INT64)       \
            WITH_NUMBER(int64_t, __VA_ARGS__)  \
        else if ((dtype)->number == DT_UINT64) \
            WITH_NUMBER(uint64_t, __VA_ARGS__) \
        else                                   \
            WITH_FLOAT(dtype, __VA_ARGS__);    \
    } while (0)

/* The greatest finite number of a float dtype that is computable. */
static inline double greatest_float(const struct dtype *dtype) {
    switch (dtype->number) {
    case DT_FLOAT16: return 0x1.ffcp15;
    case DT_BFLOAT16: return 0x1.fep127;
    case DT_FLOAT32: return FLT_MAX;
    default: return DBL_MAX;
    }
}

/* The nearest number of a float dtype of 16 bits. */
static inline double nearest_narrow(const struct dtype *dtype, double value) {
    uint16_t narrow;
    convert_elements(dtype, &narrow, DTYPE(FLOAT64), &value, 1);
    convert_elements(DTYPE(FLOAT64), &value, dtype, &narrow, 1);
    return value;
}

static inline int64_t divide_up(int64_t dividend, int64_t divisor) {
    return (dividend + divisor - 1) / divisor;
}

/* Of a range whose step is not 0. It is empty if it leads away, and at most INT64_MAX long. */
static inline int64_t count_steps(int64_t start, int64_t limit, int64_t step) {
    if (step > 0 ? start >= limit : start <= limit)
        return 0;
    const uint64_t distance = (uint64_t)(step > 0 ? limit - start : start - limit);
    return (int64_t)MIN((distance - 1) / (uint64_t)(step > 0 ? step : -step) + 1, INT64_MAX);
}
