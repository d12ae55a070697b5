/*
 * A client for tfdump-serve's tests, which needs no TensorFlow: replay PORT STEP...
 *
 *   call METHOD   opens a stream; the steps below use it
 *   play FILE     sends recorded messages, and waits for replies where TensorFlow does
 *   gated         from now on, `play` sends only the tensors whose gates are open
 *   open KEY      makes a breakpoint of KEY, as an earlier server would have left it
 *   raw FILE      sends bytes as they are, and waits for nothing
 *   ones NODE TIME FIRST:END/COUNT ELEMENTS
 *                 sends these chunks of a float32 vector, with ELEMENTS ones in each
 *   end           ends the stream, and then does as `wait`
 *   wait          prints the stream's status and its number of replies
 *   pause         prints "paused" once the server has read all, and waits for a line or a kill
 *
 * If the server closes the connection, it prints "closed" and exits with status 1.
 */
#include <inttypes.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/report.h"
#include "dump/v1_writer.h"
#include "grpc/address.h"
#include "grpc/event.h"
#include "grpc/inbox.h"

static struct error error;
static nghttp2_session *session;
static int peer;
static bool is_gated, awaits_ping;
static struct gates gates;

static struct stream_state {
    int32_t id;
    const uint8_t *bytes; /* being sent */
    size_t size;
    bool is_ending, is_closed, wants_replies;
    char status[16];
    size_t taken, reply_count; /* bytes of `replies`, and messages */
} stream;
static struct encoder replies = {.error = &error};

static _Noreturn void note_closed(void) {
    puts("closed");
    exit(finish(false));
}

static ssize_t send_bytes(nghttp2_session *own, const uint8_t *bytes, size_t size, int flags,
                          void *context) {
    (void)own, (void)flags, (void)context;
    const ssize_t count = send(peer, bytes, size, MSG_NOSIGNAL);
    if (count < 0)
        note_closed();
    return count;
}

static ssize_t give_bytes(nghttp2_session *own, int32_t id, uint8_t *buffer, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)own, (void)source, (void)context;
    const size_t size = MIN(room, stream.size);
    if (id != stream.id || (!size && !stream.is_ending))
        return NGHTTP2_ERR_DEFERRED;
    *flags |= size ? 0 : NGHTTP2_DATA_FLAG_EOF;
    if (size) {
        memcpy(buffer, stream.bytes, size);
        stream.bytes += size;
        stream.size -= size;
    }
    return (ssize_t)size;
}

static int take_bytes(nghttp2_session *own, uint8_t flags, int32_t id, const uint8_t *bytes,
                      size_t size, void *context) {
    (void)own, (void)flags, (void)context;
    require(id != stream.id || encode_bytes(&replies, bytes, size), &error);
    return 0;
}

static int take_header(nghttp2_session *own, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t size, uint8_t flags,
                       void *context) {
    (void)own, (void)name_size, (void)size, (void)flags, (void)context;
    if (frame->hd.stream_id == stream.id && text_is((const char *)name, "grpc-status"))
        snprintf(stream.status, sizeof stream.status, "%s", value);
    return 0;
}

static int take_frame(nghttp2_session *own, const nghttp2_frame *frame, void *context) {
    (void)own, (void)context;
    awaits_ping &= frame->hd.type != NGHTTP2_PING;
    return 0;
}

static int close_stream(nghttp2_session *own, int32_t id, uint32_t code, void *context) {
    (void)own, (void)code, (void)context;
    stream.is_closed |= id == stream.id;
    return 0;
}

static void flush(void) {
    nghttp2_session_resume_data(session, stream.id);
    if (nghttp2_session_send(session))
        die("cannot send");
}

static void receive(void) {
    static uint8_t buffer[1 << 16];
    const ssize_t count = recv(peer, buffer, sizeof buffer, 0);
    if (count <= 0)
        note_closed();
    if (nghttp2_session_mem_recv(session, buffer, (size_t)count) < 0)
        die("the server broke the rules of HTTP/2");
    flush();
}

static void connect_to(const char *port) {
    union address address;
    nghttp2_session_callbacks *callbacks;
    require(address_parse(port, &address, &error), &error);
    peer = socket(address.any.sa_family, SOCK_STREAM, 0);
    if (connect(peer, &address.any, sizeof address) || nghttp2_session_callbacks_new(&callbacks))
        die("cannot connect to %s", port);
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    nghttp2_session_callbacks_set_send_callback(callbacks, send_bytes);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, take_bytes);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, close_stream);
    if (nghttp2_session_client_new(&session, callbacks, NULL) ||
        nghttp2_submit_settings(session, 0, NULL, 0))
        die("out of memory");
    nghttp2_session_callbacks_del(callbacks);
}

static void call(const char *method) {
    char texts[][2][80] = {{":path"},
                           {":method", "POST"},
                           {":scheme", "http"},
                           {":authority", "server"},
                           {"content-type", "application/grpc"},
                           {"te", "trailers"}};
    nghttp2_nv headers[COUNT_OF(texts)];
    snprintf(texts[0][1], sizeof texts[0][1], "/tensorflow.EventListener/%s", method);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        headers[i] = (nghttp2_nv){(uint8_t *)texts[i][0], (uint8_t *)texts[i][1],
                                  strlen(texts[i][0]), strlen(texts[i][1]), 0};
    stream = (struct stream_state){
        nghttp2_submit_request(session, NULL, headers, COUNT_OF(headers),
                               &(nghttp2_data_provider){.read_callback = give_bytes}, NULL),
        .wants_replies = text_is(method, "SendEvents"), .status = "none"};
    replies.bytes.count = 0;
    flush();
}

static void send_all(const uint8_t *bytes, size_t size) {
    stream.bytes = bytes;
    stream.size = size;
    for (flush(); stream.size && !stream.is_closed;)
        receive();
    stream.size = 0;
}

static size_t message_size(const uint8_t *prefix) {
    return __builtin_bswap32(load_u32(prefix + 1));
}

static void apply_change(struct wire change) {
    uint64_t numbers[5] = {0};
    const char *texts[5] = {0};
    for (struct wire_field field; wire_next(&change, &field) && field.tag >> 3 < COUNT_OF(texts);) {
        numbers[field.tag >> 3] = field.value;
        texts[field.tag >> 3] = window_name(
            change.window, field.tag & 7 ? field.span : (struct span){0}, &gates.arena, &error);
    }
    const char *key =
        arena_format(&gates.arena, &error, "%s:%" PRIu64 ":%s", texts[2], numbers[3], texts[4]);
    const struct gate *gate = map_get_text(&gates.by_key, key);
    if (numbers[1] == GATE_DISABLED && (!gate || gate->wanted == GATE_DISABLED))
        note("told to close %s, which is not open", key);
    require(gates_set(&gates, key, (enum gate_state)numbers[1], &error), &error);
}

/* False if the stream closes first. */
static bool take_reply(void) {
    while (replies.bytes.count < stream.taken + MESSAGE_PREFIX_SIZE ||
           replies.bytes.count < stream.taken + MESSAGE_PREFIX_SIZE +
                                     message_size(replies.bytes.items + stream.taken)) {
        if (stream.is_closed)
            return false;
        receive();
    }
    struct window window = {replies.bytes.items, .size = replies.bytes.count};
    const struct span span = {stream.taken + MESSAGE_PREFIX_SIZE,
                              message_size(window.bytes + stream.taken)};
    struct wire reply = wire_over(&window, span, &error);
    for (struct wire_field field; wire_next(&reply, &field);)
        apply_change(wire_enter(&reply, &field));
    stream.taken = span.offset + span.size;
    stream.reply_count++;
    return true;
}

static void play_message(const uint8_t *prefix) {
    struct window window = {prefix + MESSAGE_PREFIX_SIZE, .size = message_size(prefix)};
    struct arena arena = {0};
    struct event event = {EVENT_OTHER};
    require(
        !stream.wants_replies ||
            event_read(&event, wire_over(&window, (struct span){0, window.size}, &error), &arena),
        &error);
    const bool is_tensor = event.kind == EVENT_TENSOR;
    const struct gate *gate = is_tensor ? map_get_text(&gates.by_key, event.key.text) : NULL;
    const enum gate_state state = gate ? gate->wanted : GATE_DISABLED;
    if (!is_tensor || !is_gated || state != GATE_DISABLED)
        send_all(prefix, MESSAGE_PREFIX_SIZE + window.size);
    if (event.kind == EVENT_METADATA ||
        (event_is_last(&event) && (!is_tensor || state == GATE_BREAK)))
        take_reply();
    arena_release(&arena);
}

static void send_file(const char *path, bool is_raw) {
    struct encoder bytes = {.error = &error};
    char buffer[1 << 16];
    FILE *file = fopen(path, "rb");
    if (!file)
        die("cannot open %s", path);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));)
        require(encode_bytes(&bytes, buffer, size), &error);
    fclose(file);
    if (is_raw)
        send_all(bytes.bytes.items, bytes.bytes.count);
    for (size_t at = 0; !is_raw && at < bytes.bytes.count;
         at += MESSAGE_PREFIX_SIZE + message_size(bytes.bytes.items + at))
        play_message(bytes.bytes.items + at);
    free(bytes.bytes.items);
}

static int64_t take_number(char **text) {
    const int64_t number = strtoll(*text, text, 10);
    *text += **text != '\0';
    return number;
}

static void send_ones(char **words) {
    static float ones[1 << 20];
    const double time = (double)take_number(&words[1]);
    const int64_t first = take_number(&words[2]), end = take_number(&words[2]),
                  count = take_number(&words[2]);
    const uint64_t elements = (uint64_t)take_number(&words[3]);
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    for (int64_t index = first; index < end; index++) {
        struct encoder head = {.error = &error};
        char key[8192], json[256];
        size_t open[4], inner[2];
        snprintf(key, sizeof key, "%s:0:DebugIdentity", words[0]);
        snprintf(json, sizeof json,
                 "{\"device\":\"" LOCAL_CPU "\",\"numChunks\":%" PRId64 ",\"chunkIndex\":%" PRId64
                 "}",
                 count, index);
        bool ok = encode_bytes(&head, "\0\0\0\0\0\x09", 6) &&
                  encode_bytes(&head, &time, sizeof time) && encode_open(&head, 5, &open[0]) &&
                  encode_open(&head, 1, &open[1]) && encode_field(&head, 7, key, strlen(key)) &&
                  encode_open(&head, 9, &inner[0]) && encode_open(&head, 1, &inner[1]) &&
                  encode_field(&head, 2, json, strlen(json));
        require(ok, &error);
        encode_close(&head, inner[0]);
        encode_close(&head, inner[1]);
        ok = encode_open(&head, 8, &open[2]) && encode_bytes(&head, "\x08\x01", 2) &&
             encode_open(&head, 2, &inner[0]) && encode_open(&head, 2, &inner[1]) &&
             encode_varint(&head, VARINT_FIELD(1)) &&
             encode_varint(&head, elements * (uint64_t)count);
        require(ok, &error);
        encode_close(&head, inner[0]);
        encode_close(&head, inner[1]);
        require(encode_open(&head, 4, &open[3]), &error);
        const size_t rest = elements * sizeof *ones;
        for (size_t i = 0; i < COUNT_OF(open); i++)
            encode_close_before(&head, open[i], rest);
        const uint32_t size =
            __builtin_bswap32((uint32_t)(head.bytes.count + rest - MESSAGE_PREFIX_SIZE));
        memcpy(head.bytes.items + 1, &size, sizeof size);
        send_all(head.bytes.items, head.bytes.count);
        for (size_t done = 0; done < rest; done += sizeof ones)
            send_all((const uint8_t *)ones, MIN(rest - done, sizeof ones));
        free(head.bytes.items);
    }
}

static void wait_for_status(bool ends) {
    stream.is_ending = ends;
    flush();
    while (take_reply()) {
    }
    printf("status %s, %zu replies\n", stream.status, stream.reply_count);
}

static void pause_for_line(void) {
    awaits_ping = !nghttp2_submit_ping(session, 0, NULL);
    for (flush(); awaits_ping;)
        receive();
    puts("paused");
    for (int byte; (byte = getchar()) != '\n' && byte != EOF;) {
    }
}

/* Returns how many words it took. */
static int take_step(char **words, int count) {
    const char *step = words[0];
    if (text_is(step, "ones") && count > 4) {
        send_ones(words + 1);
        return 5;
    }
    if (text_is(step, "end") || text_is(step, "wait"))
        wait_for_status(text_is(step, "end"));
    else if (text_is(step, "pause"))
        pause_for_line();
    else if (text_is(step, "gated"))
        is_gated = true;
    else if (count > 1 && text_is(step, "call"))
        return call(words[1]), 2;
    else if (count > 1 && text_is(step, "open"))
        return require(gates_set(&gates, words[1], GATE_BREAK, &error), &error), 2;
    else if (count > 1 && (text_is(step, "play") || text_is(step, "raw")))
        return send_file(words[1], text_is(step, "raw")), 2;
    else
        die("bad step '%s'", step);
    return 1;
}

int main(int argc, char **argv) {
    report_start("replay");
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc < 2)
        die("usage: replay PORT STEP...");
    connect_to(argv[1]);
    for (int at = 2; at < argc;)
        at += take_step(argv + at, argc - at);
    return 0;
}
