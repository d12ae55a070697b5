/* Reloads the records of pairs and compares them. Damage goes to their listing's handler. */
#pragma once

#include "diff/diff.h"

/* On every thread. Adds to the diff's rows and totals, in order. */
bool judge_selected_pairs(struct diff *diff, struct error *error);

/* Sets only its status. */
bool judge_one_pair(struct diff *diff, struct pair *pair, struct error *error);
