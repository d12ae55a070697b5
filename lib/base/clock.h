/* The two clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t nanoseconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Since 1970. It can be set back. */
static inline int64_t wall_ns(void) {
    return nanoseconds_on(CLOCK_REALTIME);
}

static inline int64_t steady_ns(void) {
    return nanoseconds_on(CLOCK_MONOTONIC);
}
