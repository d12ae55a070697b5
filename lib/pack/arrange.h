/* Cuts each file into pieces, and orders the files so that equal payloads lie side by side. */
#pragma once

#include "pack/plan.h"

/* Also moves the payloads' statistics into the index, and numbers files there by that order. */
bool arrange_files(struct pack_plan *plan, struct error *error);
