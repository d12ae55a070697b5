/* The sites of traces and of eager outputs: names and stacks, resolved once for each. */
#pragma once

#include "dump/v2/model.h"

struct eager_site {
    struct site site;
    uint64_t identity; /* the same for each call from one place in the program */
    uint64_t position; /* its outermost lines of user code: less is earlier in the program's text */
    unsigned work;     /* enum v2_work */
    const char *function_name; /* as its op type gives it */
    bool is_function;
    bool lacks_frames, lacks_files, lacks_device;
};

/* Where a record's fields lie. */
struct trace_place {
    struct span graph_id, op_name, device;
    int32_t slot;
    uint32_t set;
};

struct eager_place {
    struct span op, graph_id, stack;
    uint64_t stack_hash;
    int32_t slot;
    int32_t device; /* UNKNOWN if there is no output */
};

const struct site *v2_trace_site(const struct v2_run *run, struct workspace *workspace,
                                 struct window *window, const struct trace_place *place,
                                 struct error *error);

const struct site *v2_eager_site(const struct v2_run *run, struct workspace *workspace,
                                 struct window *window, const struct eager_place *place,
                                 struct error *error);

/* For a followed run whose program has grown: tells its sites what they lacked. */
bool v2_revise_sites(struct v2_run *run, struct error *error);
