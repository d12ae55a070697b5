/* Snappy's raw format, in which some builds of TensorFlow write the blocks of an index. */
#pragma once

#include "base/wire.h"

/* Decodes what is left of `packed` into the arena, and puts `plain` over the result. */
bool snappy_decode(struct wire packed, struct arena *arena, struct window *plain);
