/* The files that a run reads. */
#pragma once

#include "run/feeds.h"

/* Ends the command if the trace's path leads to one of them, by whatever name. */
void check_trace_path(const char *path, const struct session *session,
                      const struct feeding *feeding);
