/*
 * A root for each run, with the graphs and tracebacks that go with it. A client sends a graph only
 * in its first run, and a task in another process never says which run a tensor is of.
 */
#pragma once

#include "dump/v1_writer.h"
#include "grpc/event.h"
#include "grpc/partitions.h"
#include "grpc/programs.h"

struct root_graph {
    uint64_t hash;
    /* It may be another run's. These have the bits of the graphs that all its tensors fit too. */
    uint64_t heirs;
};

struct root {
    char name[32];
    int64_t step; /* the number of roots before it */
    int64_t time_us;
    struct origin origin;
    struct run_metadata run; /* without its path */
    ARRAY(struct root_graph) graphs;
    uint64_t program;
    size_t users;       /* streams, which keep it from being forgotten */
    bool is_local;      /* a session with no tasks */
    bool awaits_graphs; /* as the first run of a distributed session does */
    bool lost_graph;    /* its graph went to an earlier server, or is forgotten */
    bool has_successor;
};

/* Zeroed but for the first two fields, it is empty. */
struct roots {
    struct v1_writer *writer;
    bool has_selection;
    struct partitions partitions;
    struct programs programs;
    ARRAY(struct root *) recent; /* in order of arrival */
    int64_t count;
};

/* What is known of one SendEvents stream. Zeroed but for `origin`, it is new. */
struct sender {
    struct origin origin;
    struct root *root;       /* of its last metadata */
    ARRAY(uint64_t) unowned; /* the graphs that it sent outside any run of its own */
};

/* These make a root, or add to one, unless the outlet is full. That is no failure. */

/* The event is a run's metadata, or else a tensor of a run that is not known. */
struct root *roots_start(struct roots *roots, struct sender *sender, const struct event *event);
bool roots_take_graph(struct roots *roots, struct sender *sender, const struct event *event,
                      struct partition *partition);

/* The root of a tensor; NULL if none is known. */
struct root *roots_find(const struct roots *roots, const struct sender *sender,
                        const struct event *event);

/* Makes sure that the root has the graph that a tensor is of. It is NULL if none is known. */
bool roots_find_graph(struct roots *roots, struct root *root, const struct sender *sender,
                      const struct event *tensor, struct partition **partition);

void sender_release(struct sender *sender);
void roots_release(struct roots *roots);
