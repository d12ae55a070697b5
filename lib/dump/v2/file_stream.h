/* The entries of a run's execution or trace files, in order of time. They have no steps yet. */
#pragma once

#include "dump/v2/decode.h"

/* Which part of a followed file is read. Any other file is read whole. */
enum v2_stretch {
    V2_NEW, /* this round's; it counts as read once the stream is closed */
    V2_OLD,
    V2_OLD_AND_NEW,
};

struct stream *v2_read_files(const struct v2_run *run, enum v2_file file, enum v2_stretch stretch,
                             const struct request *request, struct error *error);
