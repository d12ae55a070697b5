/* A whole program: a graph with its attributes and functions, and what its file says about it. */
#pragma once

#include "graph/graph_def.h"
#include "model.pb-c.h"

enum model_format {
    MODEL_GRAPH_DEF,
    MODEL_META_GRAPH,
    MODEL_SAVED_MODEL,
    MODEL_RUN_METADATA,
    MODEL_EVENT, /* a graph file of a v1 dump */
};

/* Each loads more than the one before. */
enum model_detail {
    DETAIL_TOP_LEVEL, /* the outermost graph's nodes and edges */
    DETAIL_FUNCTIONS, /* and the rest of the model, but for those nodes' `definition` */
    DETAIL_ATTRS,     /* and that, but for the values of large tensors */
    DETAIL_CONSTANTS,
};

struct function {
    const Pb__FunctionDef *definition; /* it has a signature with a name */
    struct graph *graph;               /* see function_graph.h */
};

/* Zeroed but for `detail`, it is empty. Add to it, finish it, and then read it. */
struct model {
    enum model_detail detail;
    enum model_format format; /* of what was added last */
    struct graph *graph;      /* the outermost */
    ARRAY(struct function) functions;
    struct map functions_by_name; /* to their definitions */
    struct map op_defs; /* by name: each function's signature, and the ops that `meta` defines */
    /* Each of these is NULL if the file has none. */
    const Pb__Versions *versions;
    const Pb__Library *gradients; /* the library without its functions */
    const Pb__MetaGraph *meta;    /* without its graph: signatures, saver, assets and tags */
    const char *repeated_name;    /* one that two outermost nodes have; the first is kept */
    ARRAY(const char *) flaws;    /* why a function, or a node's definition, is left out */
    struct graph_builder builder;
    struct arena arena;
};

/* TensorFlow's name for the message. */
const char *model_format_name(enum model_format format);

/* A guess from a binary message's fields. What fits nothing else is taken for a GraphDef. */
enum model_format model_format_of(struct wire message);

/*
 * Of nodes or functions with one name, the first is kept. Of a SavedModel's graphs it takes the one
 * tagged "serve", or else the first. After an error that is not fatal, what came before it stays.
 */
bool model_add(struct model *model, struct wire message, enum model_format format);

/* Links the nodes. Fails only for memory. */
bool model_finish(struct model *model, struct error *error);

void model_release(struct model *model);
