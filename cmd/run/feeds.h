/* --feed and --feed-steps. */
#pragma once

#include "cli/options.h"
#include "engine/session.h"

struct feeding {
    struct words fixed, stepped; /* the options' arguments */
    ARRAY(struct stepped_feed) series;
    struct arena arena;
};

/* Reads each value and feeds it, or its first slice. These end the command on a mistake. */
void feeding_start(struct feeding *feeding, struct session *session, int64_t steps);
void feeding_advance(const struct feeding *feeding, struct session *session, int64_t step);

/* Before the session is closed. */
void feeding_release(struct feeding *feeding);
