/* Converts elements from one numeric dtype to another, as TensorFlow's Cast does. */
#pragma once

#include "tensor/dtype.h"

/* A loop that is compiled for each level of CPU, and chosen when the program starts. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif

/* Whether it is a bool, or a number that ops compute on: not quantized, 8-bit float or 4-bit. */
static inline bool dtype_is_computable(const struct dtype *dtype) {
    return dtype->class == CLASS_COMPLEX ||
           (dtype_is_numeric(dtype) && dtype->part == dtype->number && dtype->number <= DT_UINT64);
}

/* Both dtypes are computable, and the two ranges do not overlap. */
void convert_elements(const struct dtype *to, void *target, const struct dtype *from,
                      const void *source, int64_t count);
