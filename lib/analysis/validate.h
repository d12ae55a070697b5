/* Reads every byte of a dump that can be checked, and reports all that is wrong with it. */
#pragma once

#include "dump/dump.h"

struct validation {
    bool finite;               /* a NaN or an infinity is a finding too */
    const struct graph *graph; /* stands in for graphs that a v1 dump lacks; may be NULL */
    problem_handler *report;
    void *context;
    void (*on_progress)(int64_t records); /* may be NULL */
};

/* Fails if it cannot finish, or if `finite` is asked of a dump that cannot tell. */
bool validate(struct dump *dump, const struct validation *validation, int64_t *records,
              struct error *error);
