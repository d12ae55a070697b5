/* Reads a pack back, both as tar would and by its index, and holds it to the dump. */
#pragma once

#include "pack/plan.h"

/* The file stays the caller's. The error says what differs first. */
bool pack_verify(const struct pack_plan *plan, int file, struct error *error);
