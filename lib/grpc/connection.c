#include "grpc/connection.h"

#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

/* Bytes are taken as they come, so a wide window costs no memory here. */
enum { FLOW_WINDOW = 32 << 20, LARGEST_FRAME = 1 << 20, LARGEST_HEADERS = 16 << 10 };

struct h2_stream {
    struct call call;
    int32_t id;
    size_t sent; /* of the call's replies */
    bool is_paused;
};

struct connection {
    int socket;
    struct origin origin;
    struct service *service;
    nghttp2_session *session;
    ARRAY(struct h2_stream *) streams;
    int64_t idle_since_ns;
    bool is_blocked, lacked_memory;
    struct error error; /* why a callback failed; its text is empty if the client has just gone */
};

#define HEADER(name, value) \
    ((nghttp2_nv){(uint8_t[]){name}, (uint8_t *)(value), sizeof(name) - 1, strlen(value), 0})

static struct h2_stream *stream_of(nghttp2_session *session, int32_t id) {
    return nghttp2_session_get_stream_user_data(session, id);
}

static ssize_t send_bytes(nghttp2_session *session, const uint8_t *bytes, size_t size, int flags,
                          void *context) {
    struct connection *connection = context;
    (void)session, (void)flags;
    const ssize_t count = send(connection->socket, bytes, size, MSG_NOSIGNAL);
    connection->is_blocked = count < 0 && (errno == EAGAIN || errno == EINTR);
    return count >= 0               ? count
           : connection->is_blocked ? NGHTTP2_ERR_WOULDBLOCK
                                    : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* Gives the replies as they are made, and then the status. */
static ssize_t give_replies(nghttp2_session *session, int32_t id, uint8_t *buffer, size_t room,
                            uint32_t *flags, nghttp2_data_source *source, void *context) {
    struct h2_stream *stream = source->ptr;
    struct encoder *replies = &stream->call.replies;
    const size_t size = MIN(room, replies->bytes.count - stream->sent);
    (void)context;
    if (size) {
        memcpy(buffer, replies->bytes.items + stream->sent, size);
        stream->sent += size;
        if (stream->sent == replies->bytes.count)
            stream->sent = replies->bytes.count = 0;
        return (ssize_t)size;
    }
    stream->is_paused = !call_is_over(&stream->call);
    if (stream->is_paused)
        return NGHTTP2_ERR_DEFERRED;
    char status[16];
    snprintf(status, sizeof status, "%d", stream->call.status);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(session, id, &HEADER("grpc-status", status), 1)
               ? NGHTTP2_ERR_CALLBACK_FAILURE
               : 0;
}

static int begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct connection *connection = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct h2_stream *stream = calloc(1, sizeof *stream);
    if (!stream || !ARRAY_PUSH(connection->streams, stream, &connection->error)) {
        free(stream);
        out_of_memory(&connection->error);
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    stream->id = frame->hd.stream_id;
    call_open(&stream->call, connection->service, &connection->origin);
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t size, uint8_t flags,
                       void *context) {
    struct h2_stream *stream = stream_of(session, frame->hd.stream_id);
    (void)name_size, (void)flags, (void)context;
    if (stream && text_is((const char *)name, ":path"))
        stream->call.method = method_at((const char *)value, size);
    return 0;
}

static int respond(nghttp2_session *session, struct h2_stream *stream) {
    char status[] = "200", type[] = "application/grpc";
    const nghttp2_nv headers[] = {HEADER(":status", status), HEADER("content-type", type)};
    const nghttp2_data_provider body = {{.ptr = stream}, give_replies};
    if (stream->call.method == METHOD_UNKNOWN)
        call_fail(&stream->call, CALL_UNIMPLEMENTED, "it is no call of tensorflow.EventListener");
    return nghttp2_submit_response(session, stream->id, headers, COUNT_OF(headers), &body);
}

static int take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct h2_stream *stream = stream_of(session, frame->hd.stream_id);
    struct connection *connection = context;
    const bool is_headers = frame->hd.type == NGHTTP2_HEADERS;
    if (!stream || (!is_headers && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (is_headers && frame->headers.cat == NGHTTP2_HCAT_REQUEST && respond(session, stream)) {
        out_of_memory(&connection->error);
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    }
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        call_take_end(&stream->call);
    return 0;
}

static int take_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                     size_t size, void *context) {
    struct connection *connection = context;
    struct h2_stream *stream = stream_of(session, id);
    struct error error;
    (void)flags;
    if (!stream || call_take(&stream->call, bytes, size, &error))
        return 0;
    connection->error = error;
    return NGHTTP2_ERR_CALLBACK_FAILURE;
}

static int note_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    struct connection *connection = context;
    const int32_t id = frame->hd.stream_id;
    const bool has_failed = frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code;
    if (has_failed && (connection->lacked_memory || errno == ENOMEM))
        out_of_memory(&connection->error);
    else if (has_failed)
        error_set(&connection->error, FAULT_MALFORMED, "it broke the rules of HTTP/2 (%s)",
                  nghttp2_http2_strerror(frame->goaway.error_code));
    /* A call that failed has sent its status while the client is still sending. */
    if (frame->hd.type == NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        !nghttp2_session_get_stream_remote_close(session, id))
        return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

static void remove_stream(struct connection *connection, size_t place) {
    struct h2_stream *stream = connection->streams.items[place];
    connection->streams.items[place] = connection->streams.items[--connection->streams.count];
    connection->idle_since_ns = steady_ns();
    call_close(&stream->call);
    free(stream);
}

static int close_stream(nghttp2_session *session, int32_t id, uint32_t code, void *context) {
    struct connection *connection = context;
    (void)session, (void)code;
    for (size_t i = connection->streams.count; i--;) {
        if (connection->streams.items[i]->id == id)
            remove_stream(connection, i);
    }
    return 0;
}

static bool start_session(struct connection *connection) {
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, FLOW_WINDOW},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, LARGEST_FRAME},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, LARGEST_HEADERS}};
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks))
        return false;
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, note_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
    const int failure = nghttp2_session_server_new(&connection->session, callbacks, connection);
    nghttp2_session_callbacks_del(callbacks);
    return !failure &&
           !nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings,
                                    COUNT_OF(settings)) &&
           !nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0,
                                                  FLOW_WINDOW);
}

struct connection *connection_new(int socket, const struct origin *origin, struct service *service,
                                  struct error *error) {
    struct connection *connection = malloc(sizeof *connection);
    if (connection) {
        *connection = (struct connection){socket, *origin, service, .idle_since_ns = steady_ns()};
        if (start_session(connection))
            return connection;
        connection_free(connection);
    } else {
        close(socket);
    }
    out_of_memory(error);
    return NULL;
}

/* Always false. */
static bool explain_end(struct connection *connection) {
    struct error message;
    error_set(&message, FAULT_FATAL, "%s: %sconnection closed: %.4400s", connection->origin.name,
              connection->error.fault == FAULT_FATAL ? "" : "warning: ", connection->error.text);
    if (*connection->error.text)
        connection->service->intake.audience->warn(message.text);
    return false;
}

bool connection_read(struct connection *connection, uint8_t *buffer, size_t size) {
    const ssize_t count = recv(connection->socket, buffer, size, 0);
    if (count <= 0)
        return count < 0 && (errno == EAGAIN || errno == EINTR);
    errno = 0;
    const ssize_t result = nghttp2_session_mem_recv(connection->session, buffer, (size_t)count);
    connection->lacked_memory = errno == ENOMEM; /* nghttp2 may only say goodbye to the client */
    if (result == NGHTTP2_ERR_NOMEM)
        out_of_memory(&connection->error);
    else if (result < 0 && result != NGHTTP2_ERR_CALLBACK_FAILURE)
        error_set(&connection->error, FAULT_MALFORMED, "%s",
                  result == NGHTTP2_ERR_BAD_CLIENT_MAGIC ? "it does not speak HTTP/2 in clear text"
                                                         : nghttp2_strerror((int)result));
    return result >= 0 || explain_end(connection);
}

/* A client that reads nothing never takes its status, so its call would stay for ever. */
static bool is_only_lingering(const struct connection *connection, int64_t *since_ns) {
    *since_ns = connection->idle_since_ns;
    for (size_t i = 0; i < connection->streams.count; i++) {
        const struct call *call = &connection->streams.items[i]->call;
        if (!call_is_over(call))
            return false;
        *since_ns = MAX(*since_ns, call->heard_ns);
    }
    return true;
}

bool connection_tend(struct connection *connection, int64_t timeout_ns, int64_t *wake_ns) {
    nghttp2_session *session = connection->session;
    for (size_t i = 0; i < connection->streams.count; i++) {
        struct h2_stream *stream = connection->streams.items[i];
        struct call *call = &stream->call;
        if (!call_wait(call, timeout_ns, wake_ns, &connection->error))
            return explain_end(connection);
        if (stream->is_paused && (call->replies.bytes.count || call_is_over(call)))
            stream->is_paused = nghttp2_session_resume_data(session, stream->id) != 0;
    }
    errno = 0;
    const int failure = nghttp2_session_send(session);
    if (failure && errno == ENOMEM)
        out_of_memory(&connection->error);
    if (failure || !(nghttp2_session_want_read(session) || nghttp2_session_want_write(session)))
        return explain_end(connection);
    int64_t since_ns;
    if (!is_only_lingering(connection, &since_ns))
        return true;
    *wake_ns = MIN(*wake_ns, since_ns + timeout_ns);
    return steady_ns() - since_ns < timeout_ns;
}

struct pollfd connection_interest(const struct connection *connection) {
    return (struct pollfd){connection->socket, connection->is_blocked ? POLLIN | POLLOUT : POLLIN,
                           0};
}

int64_t connection_idle_since(const struct connection *connection) {
    return connection->streams.count ? INT64_MAX : connection->idle_since_ns;
}

void connection_free(struct connection *connection) {
    nghttp2_session_del(connection->session);
    while (connection->streams.count)
        remove_stream(connection, connection->streams.count - 1);
    free(connection->streams.items);
    close(connection->socket);
    free(connection);
}
