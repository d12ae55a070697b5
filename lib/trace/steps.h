/* Finds the traced steps in RunMetadata files, event files and folders of either. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "dump/problem.h"

/* One RunMetadata that has statistics. */
struct trace_step {
    const char *path;
    const char *tag; /* NULL unless it is in an event file */
    int64_t number;  /* its event's step, or else its place among the files that are one step */
    struct span span;
    bool is_bare; /* a StepStats with no RunMetadata around it */
};

/* A zeroed list is empty. */
struct trace_steps {
    ARRAY(struct trace_step) list;
    ARRAY(struct problem *) problems;
    int64_t plain_files;
    struct arena arena;
};

/* Adds the steps at a path, and a problem if it has none. Fails if the path cannot be opened. */
bool trace_steps_add(struct trace_steps *steps, const char *path, struct error *error);

void trace_steps_release(struct trace_steps *steps);
