/* Stores what a SendEvents stream brings: runs, graphs, and the tensors that are selected. */
#pragma once

#include "analysis/selection.h"
#include "grpc/audience.h"
#include "grpc/chunks.h"
#include "grpc/roots.h"

/* Zeroed but for the first two fields and its outlet's, it can be opened. */
struct intake {
    const struct audience *audience;
    const struct selection *selection;
    struct v1_writer writer;
    struct roots roots;
    struct dump *dump;  /* an empty one, for its kernels and its shapes */
    struct map tallies; /* by NODE:SLOT */
    struct arena arena;
    bool said_full;
};

/* One stream's side of it. Zeroed but for the sender's origin, it is new. */
struct feed {
    struct sender sender;
    struct assemblies assemblies;
};

/* What the gates say of a tensor, and what its graph says in return. */
struct passage {
    bool stops;     /* its client waits, so it is stored whatever the selection */
    bool is_closed; /* the user has closed its gate, though its client may not have heard */
    bool may_be_gated;
};

/* It needs closing either way. */
bool intake_open(struct intake *intake, struct error *error);

/* A fatal error is the disk's or memory's; any other is the stream's own. */
bool intake_take(struct intake *intake, struct feed *feed, const struct event *event,
                 struct passage *passage);

void feed_release(struct feed *feed);
void intake_close(struct intake *intake);
