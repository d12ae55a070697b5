/* The reader of numpy's .npy and .npz files. */
#pragma once

#include "dump/dump.h"

bool arrays_claim(struct dump *dump, struct error *error);
