/*
 * tensorflow.EventListener: its three calls, and when each is owed a reply. A client matches
 * replies by count alone, so one too few hangs it, and one too many lets it pass a breakpoint.
 */
#pragma once

#include "grpc/inbox.h"
#include "grpc/intake.h"

enum method { METHOD_UNKNOWN, METHOD_EVENTS, METHOD_TRACEBACKS, METHOD_SOURCE_FILES };

/* As gRPC numbers them. */
enum call_status { CALL_OK = 0, CALL_INVALID = 3, CALL_TIMED_OUT = 4, CALL_UNIMPLEMENTED = 12 };

/* Zeroed but for the intake, which is open, it is ready. */
struct service {
    struct intake intake;
    struct gates gates;
    struct mailroom mailroom;
    ARRAY(struct call *) held; /* once for each breakpoint, oldest first */
    bool warned_of_path;
};

struct call {
    struct service *service;
    enum method method;
    struct inbox inbox;
    struct feed feed;
    struct gate_view view;
    struct encoder replies; /* framed, and yet to be sent */
    size_t holds;
    size_t deferred; /* replies that would have let a held thread go */
    /* Tensors after which the client may be waiting at a breakpoint that is not known here. */
    size_t doubts;
    char *doubted_key;
    int64_t heard_ns;
    bool has_path;  /* in its URL, so it waits at no breakpoint */
    bool has_ended; /* on the client's side, or by failing */
    enum call_status status;
};

enum method method_at(const char *path, size_t size);

void call_open(struct call *call, struct service *service, const struct origin *origin);

/* Each of these fails only if the connection must go. A call's own fault ends the call. */
bool call_take(struct call *call, const uint8_t *bytes, size_t size, struct error *error);
void call_take_end(struct call *call);

/* Does what the passing of time asks, and lowers `*wake_ns` to when it next will. */
bool call_wait(struct call *call, int64_t timeout_ns, int64_t *wake_ns, struct error *error);

/* Drops what is unfinished, with a warning. */
void call_fail(struct call *call, enum call_status status, const char *cause);

/* Whether only its replies and its status remain to be sent. */
static inline bool call_is_over(const struct call *call) {
    return call->has_ended && !call->holds;
}

void call_close(struct call *call);

/* ---- What the user can ask. Only a failure of memory is fatal. */

/* `*is_offered` is false if graphs have come, and none of them has the watch. */
bool service_set(struct service *service, const char *key, enum gate_state state, bool *is_offered,
                 struct error *error);

/* Lets go the breakpoint that was reached first. */
bool service_continue(struct service *service, struct error *error);

/* Lets all go, and makes each breakpoint an enabled watch. */
bool service_stop_holding(struct service *service, struct error *error);

struct listed_watch {
    const char *key;
    enum gate_state state;
    bool is_gated; /* in some graph; else it is listed only because it was set */
};

struct watch_list {
    ARRAY(struct listed_watch) list;
    struct arena arena;
};

/* In order of their keys. The caller releases the list and its arena. */
bool service_list(const struct service *service, struct watch_list *watches, struct error *error);

void service_close(struct service *service);
