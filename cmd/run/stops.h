/* What standard error is told when a control stops a run. */
#pragma once

#include "engine/observers/ledger.h"
#include "engine/observers/numerics.h"

void report_fault(const struct numeric_fault *fault, int64_t step);
void report_match(const struct live_record *match);
void report_memory(const struct ledger *ledger);
