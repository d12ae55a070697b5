/* The observer that finds the first record to meet any of some conditions. It ends no step. */
#pragma once

#include "engine/observers/recall.h"
#include "engine/observers/watcher.h"

/* Zeroed but for the fields up to `watcher`, it can be opened and closed. */
struct sentry {
    struct observer observer;
    const struct selection *selection; /* its conditions, and the nodes to leave out */
    const struct watcher *watcher;     /* if not NULL, only what it dumps is a record */
    int64_t step;
    bool has_match;
    bool has_answer; /* some record could tell whether it matches */
    struct live_record match;
    bool *is_tested; /* by task */
    struct recall recall;
};

bool sentry_open(struct sentry *sentry, struct plan *plan, struct error *error);
void sentry_close(struct sentry *sentry);
