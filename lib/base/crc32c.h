#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cpu.h"

/* Extends `crc`, which starts as 0, over more bytes. */
typedef uint32_t crc32c_function(uint32_t crc, const uint8_t *bytes, size_t size);

crc32c_function *crc32c_for(enum cpu_level level);

/* The form in which TensorFlow stores one. */
static inline uint32_t crc32c_mask(uint32_t crc) {
    return ((crc >> 15) | (crc << 17)) + 0xa282ead8u;
}
