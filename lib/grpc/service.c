#include "grpc/service.h"

#include "base/clock.h"

/* After a doubtful tensor, this much silence is taken for a wait. */
#define PATIENCE_NS INT64_C(2000000000)
enum { MOST_DOUBTS = 4, MOST_UNREAD_BYTES = 16 << 20, MOST_HOLDS = 4096 };

enum method method_at(const char *path, size_t size) {
    static const char *const paths[] = {
        [METHOD_EVENTS] = "/tensorflow.EventListener/SendEvents",
        [METHOD_TRACEBACKS] = "/tensorflow.EventListener/SendTracebacks",
        [METHOD_SOURCE_FILES] = "/tensorflow.EventListener/SendSourceFiles"};
    for (enum method method = METHOD_EVENTS; method < COUNT_OF(paths); method++) {
        if (strlen(paths[method]) == size && memcmp(paths[method], path, size) == 0)
            return method;
    }
    return METHOD_UNKNOWN;
}

static void warn(const struct call *call, const char *what, const char *cause) {
    struct error message;
    error_set(&message, FAULT_MALFORMED, "%s: warning: %s: %.4000s", call->feed.sender.origin.name,
              what, cause);
    call->service->intake.audience->warn(message.text);
}

static bool reply(struct call *call, struct error *error) {
    static const uint8_t prefix[MESSAGE_PREFIX_SIZE] = {0};
    struct encoder *replies = &call->replies;
    replies->error = error;
    if (!encode_bytes(replies, prefix, sizeof prefix))
        return false;
    const size_t start = replies->bytes.count;
    if (call->method == METHOD_EVENTS && !gates_tell(&call->service->gates, &call->view, replies))
        return false;
    const uint32_t size = __builtin_bswap32((uint32_t)(replies->bytes.count - start));
    memcpy(replies->bytes.items + start - sizeof size, &size, sizeof size);
    return true;
}

static bool reply_in_turn(struct call *call, struct error *error) {
    if (call->replies.bytes.count > MOST_UNREAD_BYTES)
        return FAIL(error, FAULT_MALFORMED, "the client does not read its replies");
    call->deferred += call->holds > 0;
    return call->holds || reply(call, error);
}

static bool doubt(struct call *call, const char *key, struct error *error) {
    free(call->doubted_key);
    call->doubted_key = strdup(key);
    call->doubts = call->doubted_key ? MIN(call->doubts + 1, MOST_DOUBTS) : 0;
    return call->doubted_key || out_of_memory(error);
}

static bool take_tensor(struct call *call, const struct event *event) {
    struct service *service = call->service;
    struct error *error = event->whole.error;
    const struct gate *gate = map_get_text(&service->gates.by_key, event->key.text);
    const bool waits = !call->has_path && gate && gate_stops(gate, &call->view);
    struct passage passage = {.stops = waits && gate->wanted == GATE_BREAK,
                              .is_closed = gate && gate->is_users && gate->wanted == GATE_DISABLED};
    if (passage.stops && call->holds == MOST_HOLDS)
        return FAIL(error, FAULT_MALFORMED, "the client does not stop at its breakpoints");
    if (!intake_take(&service->intake, &call->feed, event, &passage))
        return false;
    if (!event_is_last(event))
        return true;
    if (passage.stops)
        return ARRAY_PUSH(service->held, call, error) && ++call->holds;
    if (waits)
        return reply_in_turn(call, error);
    /* If this server never opened the gate, an earlier one did, perhaps as a breakpoint. */
    const bool is_doubtful = !call->has_path && passage.may_be_gated && !(gate && gate->last_told);
    return !is_doubtful || doubt(call, event->key.text, error);
}

/* TensorFlow files a gate under the URL without its path, and looks it up with it. */
static void take_path(struct call *call, const char *path) {
    struct service *service = call->service;
    call->has_path = *path;
    if (!call->has_path || !service->gates.list.count || service->warned_of_path)
        return;
    service->warned_of_path = true;
    warn(call, "TensorFlow obeys no gate or breakpoint while its URL has a path", path);
}

static bool take_event(struct call *call, struct wire message) {
    struct arena arena = {0};
    struct event event;
    bool ok = event_read(&event, message, &arena);
    if (ok && event.kind == EVENT_METADATA)
        take_path(call, event.run.path);
    if (ok && event.kind == EVENT_TENSOR) {
        ok = take_tensor(call, &event);
    } else if (ok && event.kind != EVENT_OTHER) {
        ok = intake_take(&call->service->intake, &call->feed, &event, NULL) &&
             ((event.kind == EVENT_GRAPH && !event_is_last(&event)) ||
              reply_in_turn(call, message.error));
    }
    arena_release(&arena);
    return ok;
}

static bool take_message(void *context, struct wire message) {
    struct call *call = context;
    struct intake *intake = &call->service->intake;
    if (call->method == METHOD_EVENTS)
        return take_event(call, message);
    return (call->method == METHOD_TRACEBACKS ? programs_take_tracebacks : programs_take_sources)(
               &intake->roots.programs, &intake->writer.outlet, &call->feed.sender.origin,
               message) &&
           reply_in_turn(call, message.error);
}

void call_open(struct call *call, struct service *service, const struct origin *origin) {
    service->mailroom.outlet = &service->intake.writer.outlet;
    *call = (struct call){.service = service,
                          .inbox = {&service->mailroom, take_message, .context = call},
                          .feed.sender.origin = *origin,
                          .heard_ns = steady_ns()};
}

static void drop_unfinished(struct call *call) {
    struct service *service = call->service;
    size_t kept = 0;
    for (size_t i = 0; i < service->held.count; i++) {
        if (service->held.items[i] != call)
            service->held.items[kept++] = service->held.items[i];
    }
    service->held.count = kept;
    call->holds = call->deferred = call->doubts = 0;
    inbox_clear(&call->inbox);
    feed_release(&call->feed);
}

/* TensorFlow's client ignores the status, so its job goes on with its tensors lost. */
static void mark_loss(const struct call *call) {
    const struct root *root = call->feed.sender.root;
    struct error error;
    if (call->method == METHOD_EVENTS &&
        !v1_mark_loss(&call->service->intake.writer, root ? root->name : ".", &error))
        warn(call, "the dump cannot be marked as incomplete", error.text);
}

void call_fail(struct call *call, enum call_status status, const char *cause) {
    mark_loss(call);
    drop_unfinished(call);
    call->has_ended = true;
    call->status = status;
    warn(call, "stream dropped", cause);
}

bool call_take(struct call *call, const uint8_t *bytes, size_t size, struct error *error) {
    const bool ok = call->has_ended || inbox_take(&call->inbox, bytes, size, error);
    call->heard_ns = steady_ns();
    if (!ok && error->fault == FAULT_FATAL) {
        mark_loss(call);
        drop_unfinished(call);
    } else if (!ok) {
        call_fail(call, CALL_INVALID, error->text);
    }
    return ok || error->fault != FAULT_FATAL;
}

static const char *unfinished(const struct call *call) {
    return call->feed.assemblies.list.count || !inbox_is_empty(&call->inbox)
               ? "it ended in the middle of a message or a tensor"
               : NULL;
}

void call_take_end(struct call *call) {
    if (unfinished(call))
        call_fail(call, CALL_INVALID, unfinished(call));
    call->has_ended = true;
    call->doubts = 0;
}

/* The gate is closed, so that the client does not stop there in every run. */
static bool free_client(struct call *call, struct error *error) {
    struct gates *gates = &call->service->gates;
    call->doubts--;
    if (!map_get_text(&gates->by_key, call->doubted_key)) {
        warn(call, "letting go of what may be an earlier server's breakpoint", call->doubted_key);
        if (!gates_set(gates, call->doubted_key, GATE_DISABLED, error))
            return false;
    }
    return reply(call, error);
}

bool call_wait(struct call *call, int64_t timeout_ns, int64_t *wake_ns, struct error *error) {
    const int64_t now = steady_ns();
    if (call->holds || call->has_ended)
        return true;
    if (call->doubts && now - call->heard_ns >= PATIENCE_NS) {
        call->heard_ns = now;
        if (!free_client(call, error))
            return false;
    }
    if (now - call->heard_ns >= timeout_ns)
        call_fail(call, CALL_TIMED_OUT, "it was silent for longer than --timeout");
    else
        *wake_ns = MIN(*wake_ns,
                       call->heard_ns + (call->doubts ? MIN(PATIENCE_NS, timeout_ns) : timeout_ns));
    return true;
}

void call_close(struct call *call) {
    if (unfinished(call))
        mark_loss(call);
    if (unfinished(call) || call->holds)
        warn(call, "stream dropped", call->holds ? "it ended at a breakpoint" : unfinished(call));
    drop_unfinished(call);
    free(call->replies.bytes.items);
    free(call->view.by_id.items);
    free(call->doubted_key);
}

bool service_set(struct service *service, const char *key, enum gate_state state, bool *is_offered,
                 struct error *error) {
    const struct partitions *partitions = &service->intake.roots.partitions;
    struct gate *gate = gates_set(&service->gates, key, state, error);
    if (!gate)
        return false;
    gate->is_users = true;
    *is_offered = !partitions->list.count;
    for (size_t i = 0; i < partitions->list.count; i++)
        *is_offered |= partition_watching(partitions->list.items[i], &gate->key) != NOT_WATCHED;
    return true;
}

bool service_continue(struct service *service, struct error *error) {
    if (!service->held.count)
        return FAIL(error, FAULT_MALFORMED, "no client is held at a breakpoint");
    struct call *call = service->held.items[0];
    memmove(service->held.items, service->held.items + 1,
            --service->held.count * sizeof(struct call *));
    call->holds--;
    call->heard_ns = steady_ns();
    bool ok = reply(call, error);
    for (; ok && !call->holds && call->deferred; call->deferred--)
        ok = reply(call, error);
    return ok;
}

bool service_stop_holding(struct service *service, struct error *error) {
    bool ok = true;
    for (size_t i = 0; i < service->gates.list.count; i++) {
        struct gate *gate = service->gates.list.items[i];
        gate->wanted = MIN(gate->wanted, GATE_ENABLED);
    }
    while (ok && service->held.count)
        ok = service_continue(service, error);
    return ok;
}

static bool list_gated(const struct service *service, const struct node *node,
                       struct watch_list *watches, struct error *error) {
    for (const struct watch *watch = node->gates; watch; watch = watch->next) {
        const char *key = arena_format(&watches->arena, error, "%s:%d:%s", node->name, watch->slot,
                                       watch->debug_op);
        if (!key)
            return false;
        const struct gate *gate = map_get_text(&service->gates.by_key, key);
        const struct listed_watch listed = {key, gate ? gate->wanted : GATE_DISABLED, true};
        if (!ARRAY_PUSH(watches->list, listed, error))
            return false;
    }
    return true;
}

static int by_key(const void *left, const void *right) {
    const struct listed_watch *a = left, *b = right;
    const int order = strcmp(a->key, b->key);
    return order ? order : COMPARE(b->is_gated, a->is_gated);
}

bool service_list(const struct service *service, struct watch_list *watches, struct error *error) {
    const struct partitions *partitions = &service->intake.roots.partitions;
    for (size_t i = 0; i < partitions->list.count; i++) {
        const struct graph *graph = partitions->list.items[i]->graph;
        for (size_t k = 0; k < graph->nodes.count; k++) {
            if (!list_gated(service, graph->nodes.items[k], watches, error))
                return false;
        }
    }
    for (size_t i = 0; i < service->gates.list.count; i++) {
        const struct gate *gate = service->gates.list.items[i];
        const struct listed_watch listed = {gate->key.text, gate->wanted, false};
        if (gate->wanted != GATE_DISABLED && !ARRAY_PUSH(watches->list, listed, error))
            return false;
    }
    ARRAY_SORT(watches->list, by_key);
    struct listed_watch *items = watches->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < watches->list.count; i++) {
        if (!kept || !text_is(items[i].key, items[kept - 1].key))
            items[kept++] = items[i];
    }
    watches->list.count = kept;
    return true;
}

void service_close(struct service *service) {
    intake_close(&service->intake);
    gates_release(&service->gates);
    free(service->held.items);
}
