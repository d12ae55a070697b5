/*
 * The debug server from gRPC's framing on, with no socket, and then the dump that it has written.
 *
 *     message Input { repeated Call call = 1; uint64 question = 2; }
 *     message Call {   // its fields happen in order
 *       uint64 method = 1;
 *       repeated bytes message = 2;
 *       repeated bytes raw = 3;
 *       repeated string enable = 4;
 *       repeated string break = 5;
 *       repeated bool continue = 6;
 *       repeated bool end = 7;   // without it, the call stays open beside the later ones
 *     }
 */
#include "../questions.h"
#include "../seeds.h"
#include "base/text.h"
#include "cli/value.h"
#include "grpc/service.h"

enum { INPUT_CALL = 1, INPUT_QUESTION };
enum { CALL_METHOD = 1, CALL_MESSAGE, CALL_RAW, CALL_ENABLE, CALL_BREAK, CALL_CONTINUE, CALL_END };
enum { MOST_CALLS = 16, DISK_LIMIT = 1 << 20 };

static void hear_run(const char *root, int64_t step, int64_t time_us, const char *client,
                     const struct run_metadata *metadata) {
    (void)step, (void)time_us;
    printf("%s %s %s\n", root, client, metadata ? metadata->path : "");
}

static void hear_tensor(const struct record *record, const char *key) {
    puts(key);
    for (enum field field = FIELD_DUMP; field < FIELD_COUNT; field++) {
        const struct value value = field_get(field, record);
        print_value(stdout, &value, STYLE_JSON);
    }
}

static void hear_warning(const char *text) {
    EXPECT(*text);
}

/* False if the connection must go. */
static bool act(struct call *call, struct input_field field) {
    struct service *service = call->service;
    const uint32_t size = __builtin_bswap32((uint32_t)field.bytes.size);
    uint8_t prefix[MESSAGE_PREFIX_SIZE] = {0};
    bool is_offered;
    switch (field.tag) {
    case BYTES_FIELD(CALL_MESSAGE):
        memcpy(prefix + 1, &size, sizeof size);
        return call_take(call, prefix, sizeof prefix, &last_error) &&
               call_take(call, field.bytes.data, field.bytes.size, &last_error);
    case BYTES_FIELD(CALL_RAW):
        return call_take(call, field.bytes.data, field.bytes.size, &last_error);
    case BYTES_FIELD(CALL_ENABLE):
    case BYTES_FIELD(CALL_BREAK):
        accepts(service_set(service, text_of(field.bytes),
                            field.tag == BYTES_FIELD(CALL_BREAK) ? GATE_BREAK : GATE_ENABLED,
                            &is_offered, &last_error));
        break;
    case VARINT_FIELD(CALL_CONTINUE): accepts(service_continue(service, &last_error)); break;
    case VARINT_FIELD(CALL_END): call_take_end(call); break;
    default: break;
    }
    return true;
}

static void take_calls(struct service *service, struct bytes input) {
    static struct call calls[MOST_CALLS];
    size_t count = 0;
    for (struct input_field script; count < MOST_CALLS && next_field(&input, &script);) {
        if (script.tag != BYTES_FIELD(INPUT_CALL))
            continue;
        const uint64_t method = find_field(script.bytes, VARINT_FIELD(CALL_METHOD)).value;
        struct call *call = &calls[count++];
        call_open(call, service, &(struct origin){"client", "client:1", count});
        call->method = (enum method)MIN(MAX(method, METHOD_EVENTS), METHOD_SOURCE_FILES);
        bool is_connected = true;
        for (struct input_field field; is_connected && next_field(&script.bytes, &field);)
            is_connected = accepts(act(call, field));
        if (!is_connected || call_is_over(call)) {
            call_close(call);
            call->service = NULL;
        }
    }
    EXPECT(service_stop_holding(service, &last_error));
    for (size_t i = 0; i < count; i++) {
        if (calls[i].service)
            call_close(&calls[i]);
    }
}

static void serve(struct bytes input) {
    static const struct audience audience = {hear_run, hear_tensor, hear_tensor, hear_warning};
    const char *root = format_text("%s/dump", scratch_folder());
    const uint64_t question = find_field(input, VARINT_FIELD(INPUT_QUESTION)).value;
    struct service *service = ARENA_NEW(&input_arena, struct service, &last_error);
    struct watch_list watches = {0};
    EXPECT(service);
    service->intake.audience = &audience;
    service->intake.selection = &everything;
    service->intake.writer.outlet = (struct outlet){
        root, question < UINT8_MAX ? DISK_LIMIT : MIN(question, DISK_LIMIT), .folder = -1};
    EXPECT(intake_open(&service->intake, &last_error));
    take_calls(service, input);
    EXPECT(service_list(service, &watches, &last_error));
    free(watches.list.items);
    arena_release(&watches.arena);
    EXPECT(!service->mailroom.bytes_in_memory);
    service_close(service);
    if (question < QUESTION_COUNT)
        ask_path(root, question);
}

/* An Event of a chunk, as TensorFlow's C++ sends it. */
static struct bytes chunk_of(struct bytes tensor, int index) {
    const char *plugin = format_text(
        "{\"device\":\"/job:a/replica:0/task:0/device:CPU:0\",\"numChunks\":2,\"chunkIndex\":%d}",
        index);
    const struct bytes metadata = wrap_bytes(1, join_bytes(wrap_bytes(1, bytes_of_text("debugger")),
                                                           wrap_bytes(2, bytes_of_text(plugin))));
    const struct bytes value =
        join_bytes(wrap_bytes(7, bytes_of_text("a/b:0:DebugIdentity")),
                   join_bytes(wrap_bytes(8, tensor), wrap_bytes(9, metadata)));
    return wrap_bytes(CALL_MESSAGE, wrap_bytes(5, wrap_bytes(1, value)));
}

/* The recorded chunks are of megabytes. */
static void add_chunk_seed(enum dtype_number dtype, uint32_t values_field) {
    const struct bytes head =
        join_bytes(wrap_number(1, dtype), wrap_bytes(2, wrap_bytes(2, wrap_number(1, 2))));
    const struct bytes tensor = join_bytes(head, wrap_bytes(values_field, bytes_of_text("abcd")));
    add_seed(wrap_bytes(INPUT_CALL, join_bytes(chunk_of(tensor, 0), chunk_of(tensor, 1))));
}

static struct bytes call_of(const char *path, struct bytes before) {
    const char *method = format_text("/tensorflow.EventListener/%s", strrchr(path, '.') + 1);
    struct bytes call =
        join_bytes(wrap_number(CALL_METHOD, method_at(method, strlen(method))), before);
    for (struct bytes file = read_file(path); file.size;) {
        const size_t size = MESSAGE_PREFIX_SIZE + __builtin_bswap32(load_u32(file.data + 1));
        const struct bytes message = {file.data + MESSAGE_PREFIX_SIZE, size - MESSAGE_PREFIX_SIZE};
        /* The last keeps its framing. */
        call = join_bytes(call, size == file.size ? wrap_bytes(CALL_RAW, file)
                                                  : wrap_bytes(CALL_MESSAGE, message));
        file = (struct bytes){file.data + size, file.size - size};
    }
    return wrap_bytes(INPUT_CALL, join_bytes(call, wrap_number(CALL_END, 1)));
}

static void seed_grpc(void) {
    const struct bytes gates =
        join_bytes(wrap_bytes(CALL_BREAK, bytes_of_text("logs:0:DebugIdentity")),
                   join_bytes(wrap_bytes(CALL_ENABLE, bytes_of_text("terms:0:DebugIdentity")),
                              wrap_number(CALL_CONTINUE, 1)));
    for (const char *const *stream = data_paths("streams/{plain,gated,wrapper*,cluster}"); *stream;
         stream++) {
        struct bytes calls = bytes_of_text("");
        for (const char *const *path = data_paths(format_text("streams/%s/*", basename(*stream)));
             *path; path++) {
            const bool is_gated = ends_with(*stream, "gated");
            calls = join_bytes(calls, call_of(*path, is_gated ? gates : bytes_of_text("")));
            add_seed(join_bytes(calls, wrap_number(INPUT_QUESTION, QUESTION_COUNT)));
        }
        for (unsigned question = 0; question < QUESTION_COUNT; question++)
            add_seed(join_bytes(calls, wrap_number(INPUT_QUESTION, question)));
    }
    add_chunk_seed(DT_FLOAT32, 4);
    add_chunk_seed(DT_STRING, 8);
}

const struct fuzz_target grpc_target = {"grpc", serve, seed_grpc};
