#include "find/vigil.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "cli/report.h"

enum {
    /* A record is read at the second look after it is written, and is due within a second. */
    SHORTEST_REST_MS = 100,
    LONGEST_REST_MS = 300,
    /* A rest is this many times as long as the look before it, within those bounds. */
    BUSY_FACTOR = 20,
    WAITING_FACTOR = 200,
    /* timeout(1) sends its signal twice at once, and that is no sign of impatience. */
    IMPATIENCE_MS = 500,
    NS_PER_MS = 1000000,
};

static _Atomic int64_t signalled_ns;

static void take_signal(int number) {
    const int64_t now = steady_ns();
    int64_t first = 0;
    if (!atomic_compare_exchange_strong(&signalled_ns, &first, now) &&
        (now - first) / NS_PER_MS > IMPATIENCE_MS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

void vigil_start(struct vigil *vigil, double idle_seconds) {
    const struct sigaction action = {.sa_handler = take_signal, .sa_flags = SA_RESTART};
    *vigil = (struct vigil){.idle_seconds = idle_seconds, .quiet_since_ns = steady_ns()};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void rest(const struct vigil *vigil) {
    const int64_t ms =
        vigil->looking_ns * (vigil->has_news ? BUSY_FACTOR : WAITING_FACTOR) / NS_PER_MS;
    if (!signalled_ns)
        poll(NULL, 0, (int)MIN(MAX(ms, SHORTEST_REST_MS), LONGEST_REST_MS));
}

/* Before the end comes a look everywhere. Unless a signal asked for it, news calls the end off. */
void vigil_wait(struct vigil *vigil) {
    report_waiting();
    if (vigil->look == LOOK_EVERYWHERE && (vigil->was_signalled || !vigil->has_news)) {
        vigil->look = LOOK_LAST;
        return;
    }
    if (vigil->has_news)
        vigil->quiet_since_ns = steady_ns();
    rest(vigil);
    const bool is_idle = (double)(steady_ns() - vigil->quiet_since_ns) >= 1e9 * vigil->idle_seconds;
    vigil->was_signalled = signalled_ns != 0;
    vigil->look = is_idle || vigil->was_signalled ? LOOK_EVERYWHERE : LOOK_USUAL;
    vigil->has_news = false;
    vigil->looking_ns = 0;
}
