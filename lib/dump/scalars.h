/* The reader of the scalars in a TensorBoard event file. */
#pragma once

#include "dump/dump.h"

bool scalars_claim(struct dump *dump, struct error *error);
