#include "grpc/server.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define SECOND_NS INT64_C(1000000000)
enum { POLLED_LISTENER = OTHER_FILES, POLLED_CONNECTIONS };

static void set_option(int socket, int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

static bool start_listening(struct server *server, struct error *error) {
    union address *address = &server->address;
    socklen_t size = sizeof *address;
    server->listener =
        socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server->listener >= 0) {
        set_option(server->listener, SOL_SOCKET, SO_REUSEADDR, 1);
        if (bind(server->listener, &address->any, size) == 0 &&
            listen(server->listener, SOMAXCONN) == 0 &&
            getsockname(server->listener, &address->any, &size) == 0)
            return true;
    }
    file_fail(error);
    error_prefix(error, address_describe(address).name);
    return false;
}

struct server *server_open(const struct server_request *request, struct error *error) {
    struct server *server = calloc(1, sizeof *server);
    if (!server) {
        out_of_memory(error);
        return NULL;
    }
    struct intake *intake = &server->service.intake;
    intake->audience = request->audience;
    intake->selection = request->selection;
    intake->writer.outlet = (struct outlet){request->folder, request->limit, .folder = -1};
    server->address = request->address;
    server->most_connections = (size_t)request->most_connections;
    server->timeout_ns = MIN(request->timeout_seconds, INT32_MAX) * SECOND_NS;
    if (start_listening(server, error) && intake_open(intake, error))
        return server;
    server_close(server);
    return NULL;
}

static void drop_connection(struct server *server, size_t place) {
    connection_free(server->connections.items[place]);
    server->connections.items[place] = server->connections.items[--server->connections.count];
}

/* A client connects anew for each call, so one that has none open loses nothing. */
static bool make_room(struct server *server) {
    size_t idlest = 0;
    if (server->connections.count < server->most_connections)
        return true;
    for (size_t i = 1; i < server->connections.count; i++) {
        if (connection_idle_since(server->connections.items[i]) <
            connection_idle_since(server->connections.items[idlest]))
            idlest = i;
    }
    /* One that has just come may be about to call. */
    if (connection_idle_since(server->connections.items[idlest]) > steady_ns() - SECOND_NS)
        return false;
    drop_connection(server, idlest);
    return true;
}

/* Clients try again every second, so only the first of a series is told. */
static void refuse(struct server *server, const char *cause) {
    struct error message;
    error_set(&message, FAULT_FATAL, "warning: refusing connections: %.200s", cause);
    if (!server->is_refusing)
        server->service.intake.audience->warn(message.text);
    server->is_refusing = true;
}

static void accept_client(struct server *server) {
    union address peer = {0};
    socklen_t size = sizeof peer;
    struct error error;
    const int socket = accept4(server->listener, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
            refuse(server, strerror(errno));
            server->rests_until_ns = steady_ns() + SECOND_NS / 10;
        }
        return;
    }
    if (!make_room(server)) {
        refuse(server, "as many are open as --max-connections allows");
        close(socket);
        return;
    }
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    /* So that a host that vanishes at a breakpoint is noticed. */
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 300);
    struct origin origin = address_describe(&peer);
    origin.connection = ++server->accepted;
    struct connection *connection = connection_new(socket, &origin, &server->service, &error);
    if (connection && ARRAY_PUSH(server->connections, connection, &error)) {
        server->is_refusing = false;
        return;
    }
    if (connection)
        connection_free(connection);
    refuse(server, error.text);
}

bool server_turn(struct server *server, struct pollfd others[OTHER_FILES], struct error *error) {
    const bool rests = steady_ns() < server->rests_until_ns;
    int64_t wake_ns = rests ? server->rests_until_ns : INT64_MAX;
    for (size_t i = server->connections.count; i--;) {
        if (!connection_tend(server->connections.items[i], server->timeout_ns, &wake_ns))
            drop_connection(server, i);
    }
    const size_t count = server->connections.count;
    if (!ARRAY_RESERVE(server->polled, POLLED_CONNECTIONS + count, error))
        return false;
    struct pollfd *polled = server->polled.items;
    memcpy(polled, others, OTHER_FILES * sizeof *others);
    polled[POLLED_LISTENER] = (struct pollfd){rests ? -1 : server->listener, POLLIN, 0};
    for (size_t i = 0; i < count; i++)
        polled[POLLED_CONNECTIONS + i] = connection_interest(server->connections.items[i]);

    const int64_t now = steady_ns(), wait_ns = MAX(wake_ns - now, 0);
    const struct timespec wait = {wait_ns / SECOND_NS, wait_ns % SECOND_NS};
    if (ppoll(polled, POLLED_CONNECTIONS + count, wake_ns == INT64_MAX ? NULL : &wait, NULL) < 0)
        return errno == EINTR || file_fail(error);

    memcpy(others, polled, OTHER_FILES * sizeof *others);
    for (size_t i = count; i--;) {
        if (polled[POLLED_CONNECTIONS + i].revents & ~POLLOUT &&
            !connection_read(server->connections.items[i], server->buffer, sizeof server->buffer))
            drop_connection(server, i);
    }
    if (polled[POLLED_LISTENER].revents)
        accept_client(server);
    return true;
}

void server_close(struct server *server) {
    while (server->connections.count)
        drop_connection(server, server->connections.count - 1);
    if (server->listener >= 0)
        close(server->listener);
    service_close(&server->service);
    free(server->connections.items);
    free(server->polled.items);
    free(server);
}
