/* Each node's time and memory, as tfprof defines them. */
#pragma once

#include "trace/records.h"

enum figure {
    FIGURE_COUNT,
    FIGURE_EXEC_MICROS,
    FIGURE_CPU_MICROS,
    FIGURE_ACCELERATOR_MICROS,
    FIGURE_REQUESTED_BYTES,
    FIGURE_PEAK_BYTES,
    FIGURE_RESIDUAL_BYTES,
    FIGURE_OUTPUT_BYTES,
    FIGURES,
};

struct figures {
    int64_t of[FIGURES];
};

struct profile_device {
    const char *name, *lowercase;
    enum device_role {
        ROLE_HOST,    /* it runs ops */
        ROLE_KERNELS, /* it has every kernel of a GPU */
        ROLE_ECHO,    /* it repeats what others have, or holds copies and waits */
        ROLE_UNKNOWN,
    } role;
    bool has_records;
};

struct profile_node {
    const char *name;
    const char *op;                      /* NULL if its records do not tell */
    const struct profile_device *device; /* NULL if it has only kernels */
    const char *inputs;                  /* as its label lists them, if they are kept */
    struct figures sums;
    uint32_t steps, last_step; /* how many it ran in, and the latest, counted from 1 */
};

/* Zeroed but for `keeps_inputs`, it is empty. */
struct profile {
    bool keeps_inputs;
    ARRAY(struct profile_node *) nodes;
    ARRAY(struct profile_device *) devices;
    uint32_t steps;
    /* Records that do not count because their node was first seen on another device. */
    int64_t strays;
    const struct profile_node *first_stray;
    struct map nodes_by_name, devices_by_name, ops;
    struct profile_device *device; /* that is being read */
    struct arena arena;
};

/* After an error that is not fatal, the records before it count. */
bool profile_add_step(struct profile *profile, struct trace_reader *reader, struct error *error);

/* Over the steps in which it ran, truncated. */
struct figures profile_mean(const struct profile_node *node);

void figures_add(struct figures *sum, const struct figures *more);

void profile_release(struct profile *profile);
