/* When --follow looks at its dumps, and when it stops. */
#pragma once

#include "dump/follow.h"

struct vigil {
    enum look look; /* to be taken next */
    /* The caller sets these in each round. */
    bool has_news;
    int64_t looking_ns;

    double idle_seconds;
    int64_t quiet_since_ns;
    bool was_signalled;
};

/* From now on, SIGINT and SIGTERM end the vigil and not the command. */
void vigil_start(struct vigil *vigil, double idle_seconds);

/* Passes on what was printed, rests, and chooses the next look. */
void vigil_wait(struct vigil *vigil);
