/* What the command line asks of tfdump-run. */
#pragma once

#include "analysis/selection.h"
#include "engine/observers/watcher.h"
#include "run/feeds.h"

extern struct run_options {
    const char *checkpoint, *signature;
    struct words inits, fetches, targets;
    struct feeding feeding;
    int64_t steps; /* UNKNOWN if not given, as are the three of --bench */
    bool lists_ops;
    struct watch_request watches;
    bool checks_numerics, is_interactive;
    struct selection stops; /* --until and --exclude-node */
    uint64_t max_memory;
    const char *trace;
    struct selection traced;
    bool benches;
    int64_t burn_iters, min_iters, batch_size;
} options;

/* Returns the model's path; NULL with --list-ops. Ends the command on a mistake. */
const char *read_options(int argc, char **argv);

/* But for the feeding, which must go before its session. */
void release_options(void);
