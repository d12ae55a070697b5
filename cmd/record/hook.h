/* The Python hook: putting it in front of an interpreter, and hearing back from it. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/error.h"

/* tfdump_record/command.py reads these. */
struct hook_settings {
    const char *plan, *mode;
    int64_t first_step, stop_step, check_every;
    const char *folder; /* absolute, since the program may change its own */
};

struct hook {
    char home[PATH_MAX]; /* a temporary folder; empty until it is made */
};

/* Unpacks the hook, and puts it first on this process's PYTHONPATH. */
bool hook_install(struct hook *hook, const struct hook_settings *settings, struct error *error);

/* Whether any process has reported one of the facts that command.py lists. */
bool hook_reported(const struct hook *hook, const char *fact);

/* Whether no process has left work undone: a dump to flush or steps to check. */
bool hook_is_settled(const struct hook *hook, bool *is_settled, struct error *error);

/* Also after hook_install has failed. */
void hook_remove(const struct hook *hook);
