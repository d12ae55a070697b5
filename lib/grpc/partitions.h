/* The graphs that clients sent. Each comes once, and every later run that uses it needs it too. */
#pragma once

#include "dump/outlet.h"
#include "graph/graph.h"
#include "grpc/gates.h"

/* One device's part of a run's graph. */
struct partition {
    uint64_t hash; /* of its device and its bytes, by which others refer to it */
    char *device;
    struct graph *graph;
    struct outlet_file file;
    uint64_t bit; /* stands for it in a set; every 64th graph has the same */
};

/* The most recently used is last, and the first is forgotten when there are too many. */
struct partitions {
    ARRAY(struct partition *) list;
    size_t node_count, added;
};

/* Takes a finished graph file, unless it is known already. */
struct partition *partitions_add(struct partitions *partitions, const char *device, uint64_t hash,
                                 struct outlet_file *file, struct error *error);

/* NULL if it is forgotten. */
struct partition *partitions_find(const struct partitions *partitions, uint64_t hash);
void partitions_touch(struct partitions *partitions, struct partition *partition);

enum watching { NOT_WATCHED, WATCHED_ALWAYS, WATCHED_BY_GATE };
enum watching partition_watching(const struct partition *partition, const struct watch_key *key);

void partitions_release(struct partitions *partitions);
