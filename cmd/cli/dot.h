/* A drawing in Graphviz's DOT language, with a box around each scope. Any text stays text. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/array.h"

enum dot_tone {
    DOT_PLAIN,
    DOT_ABSENT, /* named, but not recorded */
    DOT_INF,
    DOT_NAN,
};

struct dot_node {
    const char *name;   /* what comes before a slash is a scope */
    const char *detail; /* under the name; each newline starts a line. May be NULL */
    const char *group;  /* the title of a box around its scopes, such as a function's; or NULL */
    size_t group_id;    /* tells apart groups with one title */
    enum dot_tone tone;
    bool is_focus; /* drawn with a heavy border */
};

struct dot_edge {
    size_t from, to;   /* nodes are numbered from 0 as they are added */
    const char *label; /* may be NULL */
    bool is_dashed;
};

/* A zeroed drawing is empty. */
struct dot {
    ARRAY(struct dot_entry) nodes;
    ARRAY(struct dot_edge) edges;
    struct arena arena;
};

/* Both copy their text. Returns the node's number. */
size_t dot_add_node(struct dot *dot, struct dot_node node);
void dot_add_edge(struct dot *dot, struct dot_edge edge);

/* Prints the drawing, and releases it. */
void dot_finish(struct dot *dot, FILE *out);
