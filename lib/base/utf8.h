/* One character of UTF-8, read or written. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_UTF8_SIZE = 4 };

/* The size of the character at `bytes`, or 0 if it is not well-formed. `size` is at least 1. */
size_t utf8_decode(const uint8_t *bytes, size_t size, uint32_t *code);

/* Returns the size. The code must be below 2^21. */
size_t utf8_encode(uint32_t code, uint8_t bytes[MAX_UTF8_SIZE]);
