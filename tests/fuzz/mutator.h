/* Changes one field of an input, however deep. */
#pragma once

#include "fuzz.h"

/* Both return the new size, which is at most `most`. */
size_t mutate(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t cross_over(struct bytes input, struct bytes donor, uint8_t *out, size_t most, unsigned seed);
