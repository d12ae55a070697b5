/* Joins the chunks of a stream's graphs and tensors, straight into their files. */
#pragma once

#include "dump/v1_writer.h"
#include "grpc/event.h"

enum { MOST_UNFINISHED = 256 };

struct assembly {
    char *identity;
    int64_t next, count;
    int64_t string_count;
    uint64_t hash;         /* of a graph's bytes so far; of a tensor's dtype and shape */
    struct v1_draft draft; /* its file is not open if the chunks are to be passed over */
};

/* A zeroed list is empty. */
struct assemblies {
    ARRAY(struct assembly) list;
};

/* What the chunk belongs to, until the list next changes. A first chunk adds one. */
struct assembly *assembly_for(struct assemblies *assemblies, const struct event *chunk);

/* Opens its file, at the first chunk. */
bool assembly_begin(struct assembly *assembly, struct v1_writer *writer, const struct event *chunk);

/* Appends the chunk, if the file is open. The last one finishes it. */
bool assembly_add(struct assembly *assembly, struct v1_writer *writer, const struct event *chunk);

void assembly_remove(struct assemblies *assemblies, struct assembly *assembly);
void assemblies_release(struct assemblies *assemblies);
