/* tfdump-serve: the debug server of a grpc:// URL, which stores each run as a v1 root. */
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/fields.h"
#include "base/file.h"
#include "cli/report.h"
#include "cli/settings.h"
#include "grpc/server.h"
#include "serve/commands.h"
#include "serve/events.h"

static struct server_request request = {.most_connections = 1024,
                                        .timeout_seconds = 86400,
                                        .selection = &settings.selection,
                                        .audience = &printing_audience};
static const char *listen_at = "127.0.0.1:6064";
static struct words enabled, breakpoints;
static int stop_event = -1;

static bool take_key(const struct flag *flag, const char *argument, struct error *error) {
    struct arena arena = {0};
    struct watch_key key;
    const bool ok = watch_key_parse(&key, argument, &arena, error);
    arena_release(&arena);
    return ok && take_word(flag, argument, error);
}

static const struct flag serve_flags[] = {
    {"output", 'o', "DIR", "store the runs in DIR, which must be new or empty", take_text,
     &request.folder},
    {"listen", 0, "ADDR:PORT", "where (default: 127.0.0.1:6064); port 0 picks a free one",
     take_text, &listen_at},
    {"enable", 0, "KEY", "open the gate of the watch NODE:SLOT:DEBUGOP", take_key, &enabled},
    {"break", 0, "KEY", "open it, and hold the client there until 'continue'", take_key,
     &breakpoints},
    {"json", 0, NULL, "print one JSON object for each event", take_switch, &settings.json},
    {0},
};

static const struct flag limit_flags[] = {
    {"max-bytes", 0, "SIZE", "store no more than SIZE, such as 20G", take_size, &request.limit},
    {"max-connections", 0, "N", "refuse more than N at once (default: 1024)", take_positive,
     &request.most_connections},
    {"timeout", 0, "SECONDS", "drop a stream that is silent this long (default: 86400)",
     take_positive, &request.timeout_seconds},
    {0},
};

static const struct command command = {
    .name = "tfdump-serve",
    .operands = "-o DIR",
    .about = "Receive what TensorFlow sends to a grpc:// debug URL, and store each run as a dump.\n"
             "Commands on standard input: enable KEY, disable KEY, break KEY, continue, list.",
    .examples = "  tfdump-serve -o dump --listen 127.0.0.1:6064\n"
                "  tfdump-serve -o dump --where bad --max-bytes 20G\n"
                "  tfdump-serve -o dump --break loss:0:DebugIdentity\n",
    .groups = (const struct flag_group[]){{"Serving", serve_flags},
                                          {"Limits", limit_flags},
                                          {"Selection of what is stored", selection_flags},
                                          {0}},
};

static void check_request(const struct words *operands) {
    struct error error;
    if (operands->list.count)
        usage_error("unexpected operand '%s'", operands->list.items[0]);
    if (!request.folder)
        usage_error("-o DIR is needed");
    if (selection_counts_from_end(&settings.selection))
        usage_error("--step: a job that is running has no end to count from");
    if (settings.selection.step_at)
        usage_error("--step-at: each run that arrives is a step");
    if (settings.selection.needs & NEEDS_EARLIER_RECORDS)
        usage_error("--where: 'change' and 'nth' are not known as a tensor arrives");
    if (!address_parse(listen_at, &request.address, &error))
        die("--listen: %s", error.text);
}

static void on_signal(int number) {
    (void)number;
    is_stopping = true;
    eventfd_write(stop_event, 1); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is one write
}

static void prepare_process(void) {
    struct error error;
    struct rlimit files;
    stop_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    require(stop_event >= 0 || file_fail(&error), &error);
    /* With no SA_RESTART, a signal also ends a write that nobody reads. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_signal}, NULL);
    /* This would stop it; ignored, it is an error of a read. */
    signal(SIGTTIN, SIG_IGN);
    /* Each connection, kept graph and unfinished tensor is an open file. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool set_gates(struct service *service, struct words *keys, enum gate_state state,
                      struct error *error) {
    bool ok = true, is_offered;
    for (size_t i = 0; ok && i < keys->list.count; i++)
        ok = service_set(service, keys->list.items[i], state, &is_offered, error);
    return ok;
}

static bool serve(struct server *server, bool has_commands, struct error *error) {
    struct command_reader reader = {.service = &server->service};
    if (!set_gates(&server->service, &enabled, GATE_ENABLED, error) ||
        !set_gates(&server->service, &breakpoints, GATE_BREAK, error) ||
        (!has_commands && !service_stop_holding(&server->service, error)))
        return false;
    const struct origin own = address_describe(&server->address);
    if (!address_is_loopback(&server->address))
        note("%s: warning: the protocol has no authentication or encryption, so whoever can reach "
             "this port can fill %s",
             own.name, request.folder);
    print_listening(own.name, address_port(&server->address));
    while (!is_stopping) {
        struct pollfd others[OTHER_FILES] = {{has_commands ? STDIN_FILENO : -1, POLLIN, 0},
                                             {stop_event, POLLIN, 0}};
        if (!server_turn(server, others, error) ||
            (others[0].revents && !read_commands(&reader, &has_commands, error)))
            return false;
    }
    return true;
}

int main(int argc, char **argv) {
    struct words operands = {0};
    struct error error;
    const bool has_commands = fcntl(STDIN_FILENO, F_GETFD) >= 0;
    parse_command_line(&command, argc, argv, &operands);
    check_request(&operands);
    prepare_process();
    struct server *server = server_open(&request, &error);
    require(server, &error);
    open_events();
    if (!serve(server, has_commands, &error))
        trouble("%s", error.text);
    server_close(server);
    return finish(true);
}
