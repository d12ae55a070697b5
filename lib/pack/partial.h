/* Plans the records of a partial pack, and the files that hold them. */
#pragma once

#include "pack/plan.h"

bool plan_part(struct pack_plan *plan, struct error *error);
