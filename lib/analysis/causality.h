/*
 * The causal check of a v1 dump: within a step, every dumped node is in the graph, and no tensor
 * is first dumped before an input of its node is. docs/formats.md gives the exceptions.
 */
#pragma once

#include "dump/dump.h"

/* Zeroed but for the first four fields, it has seen nothing. */
struct causality {
    const struct dump *dump;
    const struct graph *supplied; /* by the user; may be NULL */
    problem_handler *report;
    void *context;
    bool graph_damaged;              /* so a node may be missing through no fault of the run */
    ARRAY(struct first_dump) firsts; /* of each tensor in each step */
    ARRAY(struct name_state) names;  /* by name */
    ARRAY(struct run_state) runs;    /* by run */
    struct map has_loop;             /* by graph */
};

bool causality_note(struct causality *causality, const struct record *record, struct error *error);

/* Reports what is wrong, once the scan has ended. */
bool causality_check(struct causality *causality, struct error *error);

void causality_release(struct causality *causality);
