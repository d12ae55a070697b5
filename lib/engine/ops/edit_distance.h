/* Levenshtein distances between the sequences of two SparseTensors, as in a label error rate. */
#pragma once

#include "engine/call.h"

bool edit_distance(struct op_call *call);
