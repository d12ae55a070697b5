/* Writes an .npy file. */
#pragma once

#include <stdio.h>

#include "tensor/kernels.h"
#include "tensor/view.h"

/*
 * Writes the view of a numeric or string tensor. A type that numpy lacks becomes the smallest one
 * that holds it: float32 or a plain integer. The caller checks `file` for write errors.
 */
bool npy_write(FILE *file, const struct kernels *kernels, const struct view *view,
               struct values *values, struct error *error);
