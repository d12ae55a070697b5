/* Every graph of a dump or a model, with each edge reachable from both of its ends. */
#pragma once

#include "cli/inputs.h"
#include "graph/model.h"

enum link_kind { LINK_DATA, LINK_CONTROL, LINK_TRANSFER /* from a _Send to its _Recv */ };
enum health { HEALTH_UNREMARKED, HEALTH_INF, HEALTH_NAN, HEALTH_BAD /* one or the other */ };
enum direction { UPSTREAM, DOWNSTREAM };

struct link {
    struct vertex *ends[2]; /* by direction: the producer, then the consumer */
    int32_t slot;           /* of the producer */
    enum link_kind kind;
};

struct vertex {
    const struct node *node; /* its op is NULL if nothing but its name is known */
    const struct part *part;
    ARRAY(const struct link *) links[2]; /* by direction */
    bool is_missing;                     /* an input names it, but its graph lacks it */
    bool is_chosen;
    /* What `walk` leaves. */
    bool is_reached, was_passed[2]; /* by direction */
    int64_t depth;
    const struct link *reached_by;
    /* For whoever is printing. */
    size_t drawn_as;
    enum health health; /* of its first bad record */
    int64_t bad_step;
};

struct part {
    const struct graph *graph;
    size_t number;
    bool is_traced;          /* from tfdbg2, which records no attributes or control edges */
    struct vertex *vertices; /* by position */
    struct map missing;      /* by name */
};

struct vertices {
    ARRAY(struct vertex *) list;
};

struct program {
    struct input *input; /* it has no dump if it is a model */
    struct model model;
    ARRAY(struct part *) parts;
    struct vertices all; /* part by part; the missing ones come after a part's own */
    bool is_cut;         /* so missing nodes are no news */
    struct arena arena;
};

/* Damage is trouble, and the rest is loaded. False, after trouble, if there is nothing to show. */
bool program_load(struct program *program, struct input *input, enum model_detail detail);

/* For program_load. */
void program_add_graph(struct program *program, const struct graph *graph, bool is_traced);

void program_release(struct program *program);

void vertices_add(struct vertices *vertices, struct vertex *vertex);

struct route {
    enum direction direction;
    int64_t depth;
    bool follows_control;
};

static inline bool route_takes(const struct route *route, const struct link *link) {
    return route->follows_control || link->kind != LINK_CONTROL;
}

/* Marks what the route reaches from any of the starts, each vertex by a shortest way. */
void walk(const struct vertices *starts, const struct route *route);
