/*
 * The state that each watch should have in the clients. A client keeps its own across runs and
 * never reports it, so the first reply on each stream tells it all of them.
 */
#pragma once

#include "base/map.h"
#include "graph/encoder.h"

/* As the protocol numbers them. */
enum gate_state { GATE_UNSET, GATE_DISABLED, GATE_ENABLED, GATE_BREAK };

struct watch_key {
    const char *text; /* NODE:SLOT:DEBUG_OP */
    const char *tensor, *node, *debug_op;
    int32_t slot;
};

bool watch_key_parse(struct watch_key *key, const char *text, struct arena *arena,
                     struct error *error);

struct gate {
    struct watch_key key;
    size_t id;
    enum gate_state wanted;
    enum gate_state last_told; /* to any client */
    bool is_users;             /* or else the server closed it, to free a client */
};

/* Those that were ever set. A zeroed list is empty. */
struct gates {
    ARRAY(struct gate *) list;
    struct map by_key;
    struct arena arena;
};

/* What one stream's client was told. Zeroed, it was told nothing; free(by_id.items) releases it. */
struct gate_view {
    ARRAY(uint8_t) by_id; /* each a gate_state */
    bool has_heard;
};

struct gate *gates_set(struct gates *gates, const char *key, enum gate_state state,
                       struct error *error);

/*
 * Appends the fields of an EventReply, with all that the client has yet to hear. A breakpoint stays
 * for as long as the stream: were it cleared, a thread that is about to send might wait or not.
 */
bool gates_tell(const struct gates *gates, struct gate_view *view, struct encoder *reply);

/* Whether the client waits after it sends the gate's tensor. */
bool gate_stops(const struct gate *gate, const struct gate_view *view);

void gates_release(struct gates *gates);
