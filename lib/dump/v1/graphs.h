/*
 * Which graph a v1 tensor belongs to. A graph is written just before the first run that uses it,
 * and a later run with the same feeds and fetches uses it again. One name can be a different op
 * in two graphs of a root, so their union is only the last resort.
 */
#pragma once

#include "dump/v1/annex.h"
#include "dump/v1/layout.h"
#include "graph/model.h"

/* The distinct graphs of a dump. A folder of runs repeats one graph thousands of times. */
struct v1_graph_set {
    ARRAY(struct graph *) graphs;
    struct map by_fingerprint;
    struct v1_annex annex;
    bool has_odd_names; /* that a path cannot keep */
};

void v1_graph_set_release(struct v1_graph_set *set);

/* Adds every root's graphs to a model. Damage goes to the dump's problems. */
bool v1_add_to_model(struct dump *dump, const struct v1_layout *layout, struct v1_graph_set *set,
                     struct model *model, struct error *error);

/* One root's graphs, as its files are taken in order. Zeroed but for the first three fields. */
struct v1_graphs {
    struct dump *dump;
    struct v1_graph_set *set;
    const struct v1_root *root;
    struct graph_builder *unused; /* the graph files since the last run began */
    const struct graph *current, *all;
    struct map by_signature;
};

/* Takes a graph file. Unless the error is fatal, the file is damaged and reading can go on. */
bool v1_graphs_add(struct v1_graphs *graphs, uint32_t member, struct error *error);

/* Takes a metadata file's signature. */
bool v1_graphs_start_run(struct v1_graphs *graphs, uint64_t signature, struct error *error);

/* The graph of the current run; NULL if there is none. */
bool v1_graphs_current(struct v1_graphs *graphs, const struct graph **graph, struct error *error);

/* The union of the root's graphs; NULL if there are none. */
bool v1_graphs_all(struct v1_graphs *graphs, const struct graph **graph, struct error *error);

void v1_graphs_release(struct v1_graphs *graphs);
