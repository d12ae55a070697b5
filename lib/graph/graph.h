/* One model of a computation graph, whichever format it came from. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/map.h"
#include "base/text.h"
#include "graph/frame.h"

/* An input is kept by name, because it may name a node that the graph does not have. */
struct edge {
    const char *node;
    int32_t slot;
};

/* A debug op that the dump's graph had on one of a node's outputs. */
struct watch {
    const struct watch *next;
    const char *debug_op;
    int32_t slot;
    bool muted; /* it writes nothing while the tensor is healthy */
};

struct node {
    const char *name;
    const char *op;
    const char *device; /* NULL if not known */
    struct edge *inputs, *control_inputs;
    size_t input_count, control_count;
    const struct node *sender; /* the _Send of a _Recv */
    const struct watch *watches;
    const struct watch *gates; /* the watches that write only while a debug server asks them to */
    uint32_t position;         /* among its graph's nodes */
    /* Its attributes, if a model loaded them. The inputs there may name the debugger's nodes. */
    const struct Pb__NodeDef *definition;
    /* Only tfdbg2 tells these, and for the first three the tracebacks that tfdump-serve keeps. */
    const struct frame *source; /* the user's innermost frame */
    const struct frame **stack; /* outermost first, without those that the dump lost */
    size_t stack_size;
    uint32_t sequence; /* its place in the order of creation, across graphs */
    bool lacks_frames;
    const int32_t *output_ids;
    size_t output_count;
};

static inline bool node_is_merge(const struct node *node) {
    return text_is(node->op, "Merge") || text_is(node->op, "RefMerge");
}

/* A zeroed graph is empty. */
struct graph {
    const char *name, *id; /* of a function; NULL otherwise */
    const struct graph *outer;
    uint32_t number;            /* its place among the graphs of its run */
    ARRAY(struct node *) nodes; /* in order of creation */
    struct map nodes_by_name;
    struct arena arena; /* for the nodes and all that they point to */
};

static inline bool graph_is_in_dataset(const struct graph *graph) {
    while (graph && !(graph->name && starts_with(graph->name, "Dataset_")))
        graph = graph->outer;
    return graph != NULL;
}

static inline struct node *graph_find(const struct graph *graph, const char *name) {
    return graph ? map_get_text(&graph->nodes_by_name, name) : NULL;
}

/* The node is in the graph's arena, and no other has its name. */
bool graph_add(struct graph *graph, struct node *node, struct error *error);

/* Splits "node:slot" in place. */
struct edge edge_from_name(char *name);

/* Equal for graphs with the same nodes, edges and watches in the same order. */
uint64_t graph_fingerprint(const struct graph *graph);

void graph_free(struct graph *graph);
