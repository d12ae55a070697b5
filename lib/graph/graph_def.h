/*
 * Builds one graph from binary GraphDefs, such as the partitions of a run, and undoes what the
 * debugger did to them. Constants are never read, so memory does not grow with their size.
 */
#pragma once

#include "base/wire.h"
#include "graph/graph.h"

/* A zeroed builder is ready for use. */
struct graph_builder {
    struct graph *graph;
    struct map copies;  /* from a __copy_ node's name to the edge that it copies */
    struct map senders; /* from a rendezvous name to its _Send */
    ARRAY(struct pending_link) watches, receivers;
    ARRAY(struct span) inputs; /* of the node being read */
    struct arena scratch;
    const char *repeated_name; /* the last that a node was passed over for */
    size_t nodes_read;         /* by graph_builder_add_node */
};

/*
 * Adds the nodes of a GraphDef, of a RunMetadata's partition graphs, or of an Event that holds a
 * GraphDef. Of nodes with one name, the first is kept.
 */
bool graph_builder_add(struct graph_builder *builder, struct wire *message);

/* Adds one NodeDef. `*added` is NULL if it is the debugger's, or if its name is taken. */
bool graph_builder_add_node(struct graph_builder *builder, struct wire node_def,
                            struct node **added);

/* Releases the builder, and returns the graph unless memory ran out. */
struct graph *graph_builder_finish(struct graph_builder *builder, struct error *error);
