/*
 * How bad values flowed through a history. A linker replays the program, op by op, on values
 * that say only how a tensor was. Whatever is bad, or unrecorded and fed by something bad, becomes
 * a vertex; so the flow is as small as the trouble.
 */
#pragma once

#include "graph/traits.h"
#include "why/history.h"

/* In rising order of how much they matter. */
enum state {
    STATE_IRRELEVANT, /* not floating-point, or never computed */
    STATE_HEALTHY,
    STATE_EXTERNAL, /* a feed, argument or constant with no record */
    STATE_GAP,      /* computed, with no record of how it was */
    STATE_BAD,
};

/* Why there is no record. */
enum gap {
    GAP_NONE,
    GAP_FILTER,
    GAP_LOST,
    GAP_FUNCTION,
    GAP_TYPE,
    GAP_LOOSE,
    GAP_MODE,
    GAP_NO_GRAPH
};

struct flow_value {
    uint64_t variable; /* which one, if this is a handle; else anything */
    uint32_t item;     /* the record that has its values, or NONE */
    uint32_t vertex;   /* if it is bad */
    uint8_t state, gap;
    bool is_loose; /* it may be another tensor than the one that it was taken for */
};

static inline struct flow_value plain_value(enum state state, enum gap gap) {
    return (struct flow_value){
        .item = NONE, .vertex = NONE, .state = (uint8_t)state, .gap = (uint8_t)gap};
}

/* An op as the report names it. */
struct op_place {
    const char *node, *op;
    const struct frame *source;
};

struct operand {
    uint32_t item, vertex; /* either may be NONE */
};

struct vertex {
    uint32_t item; /* NONE for an op with no record of its health */
    uint32_t first_operand, operand_count;
    uint32_t absorber; /* a healthy record that read it, or NONE */
    uint32_t writer;   /* in `writers`: the write that this is, or the last before this read */
    unsigned traits;
    uint8_t inputs, gap; /* the worst state among its data inputs, and the gap if that is one */
    uint8_t kinds;       /* as an item's; of what fed it, if it has none */

    bool has_unknown_input : 1; /* external or a gap, also beside a bad one */
    bool is_uncertain : 1;      /* it has no record, and may have mended what it was fed */
    bool is_constant : 1;       /* so is all that fed it */
    bool is_batch : 1;          /* an iterator gave it, perhaps in a wrapper */
    bool is_consumed : 1;
    bool is_read : 1;             /* by something recorded */
    bool is_result : 1;           /* fetched, returned or stored */
    bool is_spare : 1;            /* no result, though nothing may read it */
    bool has_nan_or_plus_inf : 1; /* or may have */
    bool is_compared : 1;         /* or read by another op whose output is not floating-point */
    bool is_tested : 1;
    bool is_skipped : 1; /* tested, and then handed to a branch */
};

struct flow {
    struct history *history;
    bool is_filtered;  /* an op with no record may be floating-point all the same */
    bool is_truncated; /* the start of the run may be lost */
    ARRAY(struct vertex) vertices;
    ARRAY(struct operand) operands;
    ARRAY(struct op_place) writers;
    struct map variables;
    struct flow_value spoiled; /* the variable that last went bad */
    struct trait_cache trait_cache;
    struct arena arena;
    struct error *error;
};

/* One output of an op that ran, or an op that has none. */
struct op_run {
    struct op_place place;
    struct traits traits;
    uint32_t slot;
    uint32_t item;     /* NONE if there is no record */
    enum gap gap;      /* why not; GAP_NONE if that is presumably for its type */
    uint64_t variable; /* that it reads or writes */
    const struct flow_value *inputs;
    size_t input_count;
};

bool flow_apply(struct flow *flow, const struct op_run *run, struct flow_value *output);

/* The value of a record by itself, whether or not its op has been applied. */
bool flow_value_of(struct flow *flow, uint32_t item, struct flow_value *value);

/* Makes `*joined` stand, loosely, for either itself or `value`. */
bool flow_join(struct flow *flow, struct flow_value *joined, struct flow_value value);

/* The bad value that a variable holds, if it is known to hold one. */
struct flow_value flow_variable(const struct flow *flow, uint64_t key);

/* NULL unless the value is bad. It moves when a vertex is added. */
static inline struct vertex *flow_vertex(const struct flow *flow, struct flow_value value) {
    return value.state == STATE_BAD ? &flow->vertices.items[value.vertex] : NULL;
}

/* Replays the steps that hold a bad record, and the one before each. */
bool flow_link_v1(struct flow *flow);
bool flow_link_v2(struct flow *flow);

/* Zeroed but for the history, the two switches and the error, a flow is ready for this. */
bool flow_link(struct flow *flow);
void flow_release(struct flow *flow);
