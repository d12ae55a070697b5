/* Chooses the steps that the operands hold, and reads each with what is wrong reported. */
#pragma once

#include "analysis/selection.h"
#include "cli/options.h"
#include "trace/records.h"

/* Leaves those in the selection's ranges whose tag is one of `tags`, if there are any. */
void find_steps(const struct words *operands, const struct selection *selection,
                const struct words *tags, struct trace_steps *steps);

typedef bool step_handler(void *context, struct trace_reader *reader, struct error *error);

/* A failure of the handler that is not fatal is trouble, and the next step is still read. */
void read_steps(const struct trace_steps *steps, step_handler *handler, void *context);
