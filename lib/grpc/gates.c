#include "grpc/gates.h"

#include "base/text.h"

/* The fields of an EventReply, and of its changes. */
enum { CHANGE = 1, STATE = 1, NODE_NAME = 2, OUTPUT_SLOT = 3, DEBUG_OP = 4 };
enum { LONGEST_DEBUG_OP = 32 };

static bool is_debug_op(const char *name) {
    static const char characters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    const size_t size = strspn(name, characters);
    return starts_with(name, "Debug") && !name[size] && size <= LONGEST_DEBUG_OP;
}

bool watch_key_parse(struct watch_key *key, const char *text, struct arena *arena,
                     struct error *error) {
    const char *colon = strrchr(text, ':');
    const size_t tensor_size = colon ? (size_t)(colon - text) : 0;
    const size_t node_size = split_slot(text, tensor_size, &key->slot);
    if (!colon || !node_size || node_size == tensor_size || !is_debug_op(colon + 1) ||
        tensor_size > MAX_NAME_SIZE)
        return FAIL(error, FAULT_MALFORMED,
                    "'%.200s' is not NODE:SLOT:DEBUGOP, like loss:0:DebugIdentity", text);
    key->node = arena_copy(arena, text, node_size, error);
    key->debug_op = key->node ? arena_string(arena, colon + 1, error) : NULL;
    key->tensor = key->debug_op ? arena_format(arena, error, "%s:%d", key->node, key->slot) : NULL;
    key->text =
        key->tensor ? arena_format(arena, error, "%s:%s", key->tensor, key->debug_op) : NULL;
    return key->text != NULL;
}

struct gate *gates_set(struct gates *gates, const char *key, enum gate_state state,
                       struct error *error) {
    struct gate *gate = map_get_text(&gates->by_key, key);
    if (!gate) {
        struct watch_key parsed;
        if (!watch_key_parse(&parsed, key, &gates->arena, error))
            return NULL;
        if (!text_is(parsed.text, key)) /* its slot has zeros in front */
            return gates_set(gates, parsed.text, state, error);
        gate = ARENA_NEW(&gates->arena, struct gate, error);
        if (!gate)
            return NULL;
        *gate = (struct gate){parsed, .id = gates->list.count};
        if (!ARRAY_PUSH(gates->list, gate, error) ||
            !map_put_text(&gates->by_key, parsed.text, gate, error))
            return NULL;
    }
    gate->wanted = state;
    return gate;
}

static bool encode_change(struct encoder *reply, const struct watch_key *key,
                          enum gate_state state) {
    size_t start;
    if (!encode_open(reply, CHANGE, &start) || !encode_varint(reply, VARINT_FIELD(STATE)) ||
        !encode_varint(reply, state) ||
        !encode_field(reply, NODE_NAME, key->node, strlen(key->node)) ||
        !encode_varint(reply, VARINT_FIELD(OUTPUT_SLOT)) ||
        !encode_varint(reply, (uint64_t)key->slot) ||
        !encode_field(reply, DEBUG_OP, key->debug_op, strlen(key->debug_op)))
        return false;
    encode_close(reply, start);
    return true;
}

bool gates_tell(const struct gates *gates, struct gate_view *view, struct encoder *reply) {
    view->has_heard = true;
    if (!ARRAY_COVER(view->by_id, gates->list.count, reply->error))
        return false;
    for (size_t i = 0; i < gates->list.count; i++) {
        struct gate *gate = gates->list.items[i];
        uint8_t *told = &view->by_id.items[i];
        if (*told == gate->wanted || *told == GATE_BREAK)
            continue;
        /* TensorFlow logs an error when it is told to close a gate that is not open. */
        if (gate->wanted == GATE_DISABLED && *told == GATE_UNSET &&
            !encode_change(reply, &gate->key, GATE_ENABLED))
            return false;
        if (!encode_change(reply, &gate->key, gate->wanted))
            return false;
        *told = (uint8_t)gate->wanted;
        gate->last_told = gate->wanted;
    }
    return true;
}

bool gate_stops(const struct gate *gate, const struct gate_view *view) {
    if (!view->has_heard)
        return gate->last_told == GATE_BREAK;
    return gate->id < view->by_id.capacity && view->by_id.items[gate->id] == GATE_BREAK;
}

void gates_release(struct gates *gates) {
    free(gates->list.items);
    map_release(&gates->by_key);
    arena_release(&gates->arena);
}
