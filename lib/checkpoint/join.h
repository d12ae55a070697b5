/* A variable's values as one tensor, whatever its type and however it was sliced. */
#pragma once

#include "checkpoint/variable.h"

/* Tests every checksum. Afterwards `tensor` lies in the reader's window, which is over a spool. */
bool variable_join(const struct variable *variable, const struct bundle *bundle,
                   struct member_reader *reader, struct tensor *tensor, struct error *error);
