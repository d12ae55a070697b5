/* The entries of a run's execution or trace files, in order of time. They have no steps yet. */
#pragma once

#include "dump/v2/decode.h"

struct stream *v2_read_files(const struct v2_run *run, enum v2_file file,
                             const struct request *request, struct error *error);
